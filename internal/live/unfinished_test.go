package live

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ldlens/internal/fixture"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

// A bench is a screen whose files are in memory, and whose clock moves only when the test sleeps.
type bench struct {
	*screen
	files *fixture.Memory
}

func onBench(t *testing.T, archive string, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		files, target := fixture.InMemory(t, archive)
		time.Sleep(time.Minute) // the files are old by now
		b := &bench{newScreen(t, target, workspace.Options{Source: files}, watch.Budget{}), files}
		synctest.Wait()
		b.takeHistory()
		test(b)
	})
}

// put changes a file, or removes it if data is nil, and has the change noticed.
func (b *bench) put(name string, data []byte) {
	if data == nil {
		b.files.Remove(name)
	} else {
		b.files.Put(name, 0o755, data)
	}
	b.Saved()
}

// after lets some time pass, and demands that just these findings were published in it.
func (b *bench) after(wait time.Duration, want ...string) {
	b.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	if got := b.takeHistory(); !slices.Equal(got, want) {
		b.t.Errorf("after %v:\n got %q\nwant %q", wait, got, want)
	}
}

const library = "/p/build/libgeo.so"

func TestAFinishedFileIsJudgedAtOnce(t *testing.T) {
	onBench(t, healthy, func(b *bench) {
		b.await()
		b.put(library, fixture.Bytes(b.t, b.target, badLibrary))
		b.after(0, "/p/run.sh:2 missing-symbol")
	})
}

func TestAnUnfinishedFileIsGivenJustItsTime(t *testing.T) {
	for name, test := range map[string]struct {
		data     []byte
		patience time.Duration
		then     string
	}{
		"removed": {nil, vanishingTime, "/p/run.sh:2 missing-library"},
		"emptied": {[]byte{}, linkingTime, "/p/run.sh:1 unusable-library"},
		"zeros":   {make([]byte, 512), linkingTime, "cleared /p/run.sh"}, // a check takes it for a link that is going on
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, strings.Replace(healthy, goodLibrary, badLibrary, 1), func(b *bench) {
				b.put(library, test.data)
				b.after(test.patience - time.Millisecond)
				b.after(time.Millisecond, test.then)
			})
		})
	}
}

func TestRelinkingShowsNothingInBetween(t *testing.T) {
	for _, line := range []string{goodLibrary, badLibrary} {
		onBench(t, "-- machine --\n"+line+"\n"+program+"\n-- p/run.sh --\n"+launcher, func(b *bench) {
			for path, line := range map[string]string{library: line, "/p/build/app": program} {
				whole := fixture.Bytes(b.t, b.target, line)
				for _, stage := range [][]byte{nil, {}, slices.Concat(make([]byte, 64), whole[64:]), whole[:len(whole)/2], whole} {
					b.put(path, stage)
					b.after(vanishingTime / 2)
				}
				b.after(2 * linkingTime)
			}
		})
	}
}

func TestTypingGoesOnDuringALink(t *testing.T) {
	onBench(t, healthy, func(b *bench) {
		b.put(library, []byte{})
		b.after(0)
		b.SetDocument(Document{Name: b.root + "/p/run.sh", Text: launcher + "export PATH = /opt\n"})
		b.after(0, "/p/run.sh:3 space-around-equals")
	})
}

func TestAFileThatComesAheadOfItsEventRaisesNoAlarm(t *testing.T) {
	onBench(t, healthy+"-- p/probe.sh --\n[ -f /p/build/libnew.so ]\n", func(b *bench) {
		// As in a checkout, the library has come by the time that the change to its program is heard of.
		b.put("/p/run.sh", []byte(launcher+"\n"))
		synctest.Wait()
		b.takeHistory()
		b.files.Put("/p/build/libnew.so", 0o755, fixture.Bytes(b.t, b.target, "lib /p/build/libnew.so"))
		b.SetDocument(Document{Name: b.root + "/p/probe.sh", Text: "LD_PRELOAD=/p/build/libnew.so LD_LIBRARY_PATH=/p/build /p/build/app\n"})
		time.Sleep(linkingTime)
		synctest.Wait()
		if shown := b.takeHistory(); slices.ContainsFunc(shown, func(line string) bool { return strings.Contains(line, "missing") }) {
			b.t.Errorf("shown: %q", shown)
		}
	})
}

func TestALibraryThatIsRelinkedInPlaceAheadOfItsEventRaisesNoAlarm(t *testing.T) {
	onBench(t, healthy+"-- p/probe.sh --\n", func(b *bench) {
		b.await()
		b.put(library, fixture.Bytes(b.t, b.target, badLibrary))
		b.after(time.Millisecond, "/p/run.sh:2 missing-symbol")
		b.files.Put(library, 0o755, fixture.Bytes(b.t, b.target, goodLibrary))
		b.SetDocument(Document{Name: b.root + "/p/probe.sh", Text: launcher})
		time.Sleep(vanishingTime)
		synctest.Wait()
		if shown := b.takeHistory(); slices.ContainsFunc(shown, func(line string) bool { return strings.Contains(line, "missing") }) {
			b.t.Errorf("shown: %q", shown)
		}
		b.await()
	})
}

func TestASourcedFileThatStaysEmptyIsJudged(t *testing.T) {
	const files = "-- p/env.sh --\nexport LD_LIBRARY_PATH=/p/build\n-- p/run.sh --\n. /p/env.sh\n/p/build/app\n"
	onBench(t, "-- machine --\n"+goodLibrary+"\n"+program+"\n"+files, func(b *bench) {
		b.put("/p/env.sh", []byte{})
		b.after(closingTime - time.Millisecond)
		b.after(time.Millisecond, "/p/run.sh:2 missing-library")
	})
}
