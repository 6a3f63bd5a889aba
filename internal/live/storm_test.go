package live

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"ldlens/internal/check"
	"ldlens/internal/fixture"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

var (
	stormSeed  = flag.Uint64("storm.seed", 1, "the seed of TestStorm")
	stormSteps = flag.Int("storm.steps", 3000, "how many changes TestStorm makes")
)

// A storm changes a few scripts, libraries and programs at random. Any change may fail, as when its file is gone.
type storm struct {
	*screen
	*rand.Rand
	open    map[string]string
	version int32
}

func (s *storm) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *storm) folder() string { return s.pick("/p/a", "/p/b", "/p/a/deep", "/p/build", "/opt/geo") }

func (s *storm) script() string {
	return s.pick("/p", "/p/a", "/p/b") + s.pick("/run.sh", "/env.sh", "/job")
}

func (s *storm) binary() string { return s.folder() + s.pick("/app", "/libgeo.so", "/libmid.so") }

func (s *storm) text() string {
	text := "#!/bin/sh\n"
	for range s.IntN(5) {
		text += s.pick("export LD_LIBRARY_PATH="+s.folder()+":"+s.folder(), "export PATH = /opt", ". "+s.script(), s.script(), s.folder()+"/app", s.folder()+"/app") + "\n"
	}
	return text
}

func (s *storm) put(path string, data []byte) {
	_ = os.MkdirAll(filepath.Dir(s.root+path), 0o755)
	if s.IntN(2) == 0 {
		_ = os.Remove(s.root + path)
	}
	_ = os.WriteFile(s.root+path, data, 0o755)
}

func (s *storm) link() {
	path := s.binary()
	line := map[string]string{
		"app":       "exe " + path + " needs=" + s.pick("libgeo.so:area", "libmid.so:mid"),
		"libgeo.so": "lib " + path + " defines=" + s.pick("area", "area", "other"),
		"libmid.so": "lib " + path + " defines=mid needs=libgeo.so:area",
	}[filepath.Base(path)]
	s.put(path, fixture.Bytes(s.t, s.target, line+s.pick("", " runpath=$ORIGIN", " runpath="+s.folder())))
}

func (s *storm) relink(path, text string) {
	_ = os.Remove(s.root + path)
	_ = os.Symlink(text, s.root+path)
}

func (s *storm) step() {
	switch roll := s.IntN(100); {
	case roll < 8:
		path := s.script()
		if text, isOpen := s.open[path]; isOpen {
			s.version++
			s.open[path] = strings.Replace(text, "\n", "\n# a comment\n", 1)
			s.SetDocument(Document{Name: s.root + path, Text: s.open[path], Version: s.version})
		} else if text, err := os.ReadFile(s.root + path); err == nil {
			s.put(path, []byte(strings.Replace(string(text), "\n", "\n# a comment\n", 1)))
		}
	case roll < 25:
		path := s.script()
		s.version++
		s.open[path] = s.text()
		s.SetDocument(Document{Name: s.root + path, Text: s.open[path], Version: s.version})
	case roll < 35:
		path := s.script()
		delete(s.open, path)
		s.CloseDocument(s.root + path)
	case roll < 50:
		s.put(s.script(), []byte(s.text()))
	case roll < 54:
		s.relink(s.pick("/p/link.sh", "/p/a/link.sh", "/opt/link.sh"), s.pick(s.script(), "/opt/link.sh", "/opt/geo/env.sh"))
	case roll < 55:
		s.relink(s.pick("/p/dist", "/p/b/out", "/opt/current"), s.pick(s.folder(), "/opt/current"))
	case roll < 57:
		s.put("/opt/geo/env.sh", []byte(s.text()))
	case roll < 59:
		copied := s.script()
		_ = os.Remove(s.root + copied)
		_ = os.Link(s.root+s.script(), s.root+copied)
	case roll < 82:
		s.link()
	case roll < 85:
		_ = os.Rename(s.root+s.script(), s.root+s.script())
	case roll < 88:
		_ = os.Rename(s.root+s.folder(), s.root+s.folder())
	case roll < 90:
		_ = os.Symlink(s.folder()+"/libgeo.so", s.root+s.folder()+"/libgeo.so")
	case roll < 96:
		_ = os.Remove(s.root + s.pick(s.script(), s.binary()))
	case roll < 98:
		_ = os.RemoveAll(s.root + s.folder())
	case roll < 99:
		s.Saved()
	default:
		s.put("/p/ldlens.toml", []byte(s.pick("", "exclude = ['b']", "env.LD_LIBRARY_PATH = '/opt/geo'", "os =")))
	}
}

func inFull(name string, f check.Finding) string {
	text := fmt.Sprintf("%s:%d:%d %s %s: %s", name, f.Span.Line(), f.Span.Column(), f.Severity, f.Rule, blamedBuild.ReplaceAllString(f.Message, ""))
	for _, note := range f.Related {
		text += fmt.Sprintf(" | %s:%d %s", note.Span.Path(), note.Span.Line(), note.Message)
	}
	return text
}

// blamedBuild matches the one clause that a fresh check cannot know.
var blamedBuild = regexp.MustCompile(`; [^;]* dropped what is missing$`)

// compare waits for the screen to equal a fresh one with the same documents, or in
// every other round closes them and waits for it to equal a check. It returns the number of findings.
func (s *storm) compare(round int) int {
	var got, want []string
	if round%2 == 0 {
		want = s.freshScreen()
	} else {
		want = s.closeAndCheck()
	}
	if !eventually(func() bool { got = s.list(inFull); return s.atRest() && slices.Equal(got, want) }) {
		only := func(a, b []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) }), "\n")
		}
		s.t.Fatalf("round %d, at rest %v\nshown, but not found afresh:\n%s\nfound afresh, but not shown:\n%s", round, s.atRest(), only(got, want), only(want, got))
	}
	return len(want)
}

func (s *storm) freshScreen() []string {
	fresh := newScreen(s.t, s.target, s.options, watch.Budget{})
	for path, text := range s.open {
		fresh.SetDocument(Document{Name: s.root + path, Text: text})
	}
	if !eventually(fresh.atRest) {
		s.t.Fatal("a fresh workspace never came to rest")
	}
	fresh.Stop() // it waits for the last update
	shown := fresh.list(inFull)
	fresh.Live, fresh.files, fresh.history = nil, nil, nil // the test keeps the screen, which must not count as growth
	return shown
}

func (s *storm) closeAndCheck() (findings []string) {
	for path := range s.open {
		delete(s.open, path)
		s.CloseDocument(s.root + path)
	}
	w, err := workspace.New(s.options, s.root+"/p")
	must(s.t, err)
	report, err := w.Check(s.t.Context())
	must(s.t, err)
	for _, f := range report.Findings {
		findings = append(findings, inFull(report.Name(f.Result.Checker.Machine, f.Span.Path()), f))
	}
	slices.Sort(findings)
	return findings
}

func heapInUse() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/dev/fd")
	must(t, err)
	return len(open)
}

// watchedFolders counts this process's inotify watches.
func watchedFolders() (count int) {
	infos, _ := filepath.Glob("/proc/self/fdinfo/*")
	for _, info := range infos {
		text, _ := os.ReadFile(info)
		count += strings.Count(string(text), "inotify wd:")
	}
	return count
}

func TestStormEndsEqualToAFreshCheck(t *testing.T) {
	const rounds = 10
	must(t, os.WriteFile(t.TempDir()+"/first", nil, 0o600)) // the runtime opens its poller once
	idle := descriptors(t)
	s := &storm{screen: show(t, healthy, nil), Rand: rand.New(rand.NewPCG(*stormSeed, 0)), open: map[string]string{}}
	findings, heap := 0, 0
	for round := range rounds {
		for range *stormSteps / rounds {
			s.step()
			if s.IntN(10) == 0 {
				time.Sleep(time.Duration(s.IntN(8)) * time.Millisecond)
			}
		}
		findings += s.compare(round)
		s.takeHistory()
		if round == 1 {
			heap = heapInUse()
		}
	}
	if findings < rounds {
		t.Errorf("only %d findings were compared", findings)
	}
	if grown := heapInUse() - heap; grown > 3<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	// A file that was written a moment ago is read again, so one may be open just now.
	if runtime.GOOS == "linux" && !eventually(func() bool { return descriptors(t)-idle <= 1 && watchedFolders() <= 40 }) {
		t.Errorf("%d descriptors and %d watches are held", descriptors(t)-idle, watchedFolders())
	}
	s.Stop()
	if descriptors(t) > idle || watchedFolders() != 0 {
		t.Errorf("%d descriptors and %d watches are left after Stop", descriptors(t)-idle, watchedFolders())
	}
}

func TestAnswersAndWatchesThatNoResultNeedsAreDropped(t *testing.T) {
	s := show(t, healthy, nil)
	s.await()
	s.Saved() // once that is dealt with, all that the scan read is watched
	s.await()
	size, watches := s.Checker().Machine.Size(), watchedFolders()
	for i := range 200 {
		s.write(fmt.Sprintf("/var/data/x/%d/file", i), "")
		s.SetDocument(Document{Name: s.root + "/p/run.sh", Text: fmt.Sprintf("%s[ -f /var/data/x/%d/file ]\n", launcher, i)})
		eventually(s.atRest)
	}
	s.CloseDocument(s.root + "/p/run.sh")
	if !eventually(func() bool { return s.Checker().Machine.Size() < 2*size && watchedFolders() <= watches+int(size/4) }) {
		t.Errorf("%d answers and %d watches, from %d and %d", s.Checker().Machine.Size(), watchedFolders(), size, watches)
	}
}

func TestLostEventsAreMadeGood(t *testing.T) {
	s := show(t, healthy, nil)
	s.await()
	s.reading.Lock() // holds up the disk's goroutine, while the watcher's queue overflows
	s.write("/p/first", "")
	time.Sleep(100 * time.Millisecond)
	for i := range 20_000 {
		must(t, os.Rename(s.root+"/p/first", fmt.Sprint(s.root, "/p/", i)))
		must(t, os.Rename(fmt.Sprint(s.root, "/p/", i), s.root+"/p/first"))
	}
	s.build(badLibrary)
	s.write("/p/new/env.sh", "export PATH = /opt\n")
	s.reading.Unlock()
	s.await("/p/new/env.sh:1 space-around-equals", "/p/run.sh:2 missing-symbol")
	s.build(goodLibrary)
	s.await("/p/new/env.sh:1 space-around-equals")
}
