package live

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

// A screen is what an editor would show of a Live workspace on the folder /p of a small machine.
type screen struct {
	*Live
	t       testing.TB
	root    string
	target  machine.Options
	options workspace.Options
	runs    atomic.Int64 // checks of any script

	mu      sync.Mutex
	files   map[string]File
	history []string // every problem ever shown, and "cleared FILE"
}

// show starts a screen on disk. A nil budget is the system's.
func show(t testing.TB, archive string, budget *watch.Budget) *screen {
	t.Helper()
	_, target := fixture.Build(t, archive)
	return newScreen(t, target, workspace.Options{}, *cmp.Or(budget, new(watch.SystemBudget())))
}

func newScreen(t testing.TB, target machine.Options, options workspace.Options, budget watch.Budget) *screen {
	t.Helper()
	s := &screen{t: t, root: target.Root, target: target, options: options, files: map[string]File{}}
	counter := &analysis.Analyzer{Run: func(pass *analysis.Pass) {
		if pass.Entry.Format != nil {
			s.runs.Add(1)
		}
	}}
	s.options.Root, s.options.Analyzers = s.root, append(slices.Clone(analyzers.All), counter)
	var err error
	s.Live, err = start(s.options, []string{s.root + "/p"}, s.update, budget)
	must(t, err)
	t.Cleanup(func() {
		if s.Live != nil {
			s.Stop()
		}
	})
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func (s *screen) update(update Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range update.Files {
		s.files[file.Name] = file
		if len(file.Findings) == 0 {
			s.history = append(s.history, "cleared "+file.Name[len(s.root):])
		}
		for _, f := range file.Findings {
			s.history = append(s.history, s.brief(file.Name, f))
		}
	}
}

func (s *screen) brief(name string, f check.Finding) string {
	return fmt.Sprintf("%s:%d %s", name[len(s.root):], f.Span.Line(), f.Rule)
}

func (s *screen) list(describe func(string, check.Finding) string) (lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, file := range s.files {
		for _, f := range file.Findings {
			if line := describe(name, f); line != "" {
				lines = append(lines, line)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// await waits until the workspace is at rest, and shows just these problems.
func (s *screen) await(want ...string) {
	s.t.Helper()
	var got []string
	if !eventually(func() bool {
		wasAtRest := s.atRest()
		got = s.list(func(name string, f check.Finding) string {
			if !f.Severity.IsProblem() {
				return ""
			}
			return s.brief(name, f)
		})
		return wasAtRest && slices.Equal(got, want)
	}) {
		s.t.Fatalf("\n got %q\nwant %q", got, want)
	}
}

// atRest reports whether no work is known of. Events may still be on their way, and so may the last update.
func (s *screen) atRest() bool {
	s.Live.mu.Lock()
	defer s.Live.mu.Unlock()
	for _, p := range s.points {
		if p.due {
			return false
		}
	}
	return s.idle() && !s.edited && !s.saved && len(s.pending.keys)+len(s.later)+len(s.outbox) == 0
}

// patience is how long a test waits for what must come. It is long, for the sake of a loaded computer.
const patience = time.Minute

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (s *screen) takeHistory() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	history := s.history
	s.history = nil
	return history
}

func (s *screen) write(path, text string) { testenv.WriteFile(s.t, s.root+path, text) }

func (s *screen) build(lines ...string) { fixture.Write(s.t, s.target, lines...) }

const (
	goodLibrary = "lib /p/build/libgeo.so defines=area"
	badLibrary  = "lib /p/build/libgeo.so defines=other"
	program     = "exe /p/build/app needs=libgeo.so:area"
	launcher    = "export LD_LIBRARY_PATH=/p/build\n/p/build/app\n"
	healthy     = "-- machine --\n" + goodLibrary + "\n" + program + "\n-- p/run.sh --\n" + launcher
)

func TestFollowsTheDisk(t *testing.T) {
	for name, budget := range map[string]*watch.Budget{"watched": nil, "polled": {}, "mixed": {Limit: 5}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := show(t, healthy, budget)
			s.await()
			s.build(badLibrary)
			s.await("/p/run.sh:2 missing-symbol")

			must(t, os.RemoveAll(s.root+"/p/build"))
			s.build(goodLibrary, program)
			s.await()
			s.build(badLibrary) // in a folder that was made again
			s.await("/p/run.sh:2 missing-symbol")

			s.write("/p/new/deep/env.sh", "export PATH = /opt\n")
			s.build(goodLibrary)
			s.await("/p/new/deep/env.sh:1 space-around-equals")
			must(t, os.Rename(s.root+"/p/new", s.root+"/p/moved"))
			s.await("/p/moved/deep/env.sh:1 space-around-equals")
			must(t, os.Remove(s.root+"/p/moved/deep/env.sh"))
			s.await()

			// Without its script, the program is judged alone.
			must(t, os.Remove(s.root+"/p/run.sh"))
			s.await("/p/build/app:0 missing-library")
			s.build("lib /usr/lib/libgeo.so defines=area") // outside the workspace
			s.await()
		})
	}
}

func TestSettingsApplyWhenSaved(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/sub/env.sh --\nexport PATH = /opt\n", nil)
	s.await("/p/sub/env.sh:1 space-around-equals")
	s.write("/p/ldlens.toml", "exclude = ['sub']\nbuild = ['/out/debug']\n")
	s.await()
	s.build("exe /out/debug/app needs=libgone.so")
	s.await("/out/debug/app:0 missing-library")
	s.SetDocument(Document{Name: s.root + "/p/ldlens.toml", Text: "os = 'amiga'\n"})
	s.await("/out/debug/app:0 missing-library", "/p/ldlens.toml:1 bad-setting")
	s.CloseDocument(s.root + "/p/ldlens.toml")
	must(t, os.Remove(s.root+"/p/ldlens.toml"))
	s.await("/p/sub/env.sh:1 space-around-equals")
}

func TestBinaryFilledThroughAMappingIsNoticed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/run.sh --\n", nil)
	s.await()
	whole := fixture.Bytes(t, s.target, "exe /p/app needs=libgone.so")
	must(t, os.WriteFile(s.root+"/p/app", make([]byte, len(whole)), 0o755))
	file, err := os.OpenFile(s.root+"/p/app", os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	mapped, err := syscall.Mmap(int(file.Fd()), 0, len(whole), syscall.PROT_WRITE, syscall.MAP_SHARED)
	must(t, err)
	time.Sleep(100 * time.Millisecond)
	copy(mapped, whole)
	must(t, syscall.Munmap(mapped))
	s.await("/p/app:0 missing-library")
}

func TestEditsReachCallersAndNothingElse(t *testing.T) {
	const scripts = "-- p/run.sh --\n. ./env.sh\n/p/build/app\n-- p/env.sh --\nexport LD_LIBRARY_PATH=/p/build\n-- p/other.sh --\nexport PATH = /opt\n"
	onBench(t, healthy+scripts, func(b *bench) {
		b.runs.Store(0)
		b.SetDocument(Document{Name: b.root + "/p/env.sh", Text: "export LD_LIBRARY_PATH=/p/build:/usr/lib\n", Version: 1})
		b.after(linkingTime, "cleared /p/env.sh")
		if b.runs.Load() != 2 {
			b.t.Errorf("%d scripts checked for an edit to a file with one caller", b.runs.Load())
		}
		b.SetDocument(Document{Name: b.root + "/p/env.sh", Text: "\n", Version: 2})
		b.await("/p/other.sh:1 space-around-equals", "/p/run.sh:2 missing-library")
		b.CloseDocument(b.root + "/p/env.sh")
		b.await("/p/other.sh:1 space-around-equals")
	})
}

func TestSavingCatchesAChangeThatRaisedNoEvent(t *testing.T) {
	t.Parallel()
	s := show(t, healthy, nil)
	s.await()
	// Neither the making of a name elsewhere nor a write by way of it raises an event in the workspace.
	elsewhere := t.TempDir() + "/libgeo.so"
	must(t, os.Link(s.root+"/p/build/libgeo.so", elsewhere))
	must(t, os.WriteFile(elsewhere, fixture.Bytes(t, s.target, badLibrary), 0o755))
	s.Saved()
	s.await("/p/run.sh:2 missing-symbol")
}

func TestWatchReportsEachChange(t *testing.T) {
	t.Parallel()
	root, target := fixture.Build(t, healthy)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var seen []string
	must(t, Watch(ctx, workspace.Options{Root: root, Analyzers: analyzers.All}, []string{root + "/p/run.sh"}, func(report *workspace.Report) {
		rules := ""
		for _, f := range report.Findings {
			rules += f.Rule
		}
		seen = append(seen, rules)
		if len(seen) == 1 {
			fixture.Write(t, target, badLibrary)
		} else {
			cancel()
		}
	}))
	expect(t, seen, "", "missing-symbol")
	if err := Watch(ctx, workspace.Options{}, []string{root + "/absent"}, nil); err == nil {
		t.Error("a missing path is watched without a word")
	}
}
