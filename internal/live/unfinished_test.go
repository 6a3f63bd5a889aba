package live

import (
	"slices"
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
		b.put(library, fixture.Bytes(b.t, b.target, badLibrary))
		b.after(0, "/p/run.sh:2 missing-symbol")
	})
}

func TestAnUnfinishedFileIsGivenJustItsTime(t *testing.T) {
	for name, test := range map[string]struct {
		data     []byte
		patience time.Duration
	}{
		"removed": {nil, vanishingTime},
		"emptied": {[]byte{}, linkingTime},
		"zeros":   {make([]byte, 512), linkingTime},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, healthy, func(b *bench) {
				b.put(library, test.data)
				b.after(test.patience - time.Millisecond)
				time.Sleep(time.Millisecond)
				synctest.Wait()
				if len(b.takeHistory()) == 0 {
					b.t.Errorf("nothing is shown after %v", test.patience)
				}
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
