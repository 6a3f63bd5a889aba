package watch

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ldlens/internal/testenv"
)

func start(t *testing.T, budget Budget) (*Watcher, string) {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := New(budget)
	t.Cleanup(w.Close)
	return w, folder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience is how long a test waits for what must come. It is long, for the sake of a loaded computer.
const patience = time.Minute

func await(t *testing.T, w *Watcher, path string) {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case <-w.Ready:
			if slices.Contains(w.Take().Paths, path) {
				return
			}
		case <-timeout:
			t.Fatalf("no change was reported at %s", path)
		}
	}
}

func eachWay(t *testing.T, test func(t *testing.T, w *Watcher, folder string)) {
	for name, budget := range map[string]Budget{"watched": SystemBudget(), "polled": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, folder := start(t, budget)
			test(t, w, folder)
		})
	}
}

func TestEachKindOfChange(t *testing.T) {
	eachWay(t, func(t *testing.T, w *Watcher, folder string) {
		if !w.Add(folder) || w.Add(folder) || w.Add(folder+"/absent") {
			t.Fatal("Add must be true only the first time, for a folder that exists")
		}
		file := folder + "/lib"
		for _, change := range []func() error{
			func() error { return os.WriteFile(file, nil, 0o644) },
			func() error { return os.WriteFile(file, []byte("more"), 0o644) },
			func() error { return os.Chmod(file, 0o755) },
			func() error { return os.Remove(file) },
		} {
			must(t, change())
			await(t, w, file)
		}
	})
}

func TestReplacedFolderCanBeWatchedAgain(t *testing.T) {
	eachWay(t, func(t *testing.T, w *Watcher, folder string) {
		build, deep := folder+"/build", folder+"/build/deep"
		must(t, os.MkdirAll(deep, 0o755))
		for _, watched := range []string{folder, build, deep} {
			w.Add(watched)
		}
		must(t, os.Rename(build, folder+"/old"))
		must(t, os.MkdirAll(deep, 0o755))
		await(t, w, build)
		if !w.Add(deep) {
			t.Fatal("the watch that went with the old folder still counts")
		}
		testenv.WriteFile(t, deep+"/lib", "x")
		await(t, w, deep+"/lib")
	})
}

func TestFoldersBeyondTheDescriptorBudgetArePolled(t *testing.T) {
	w, folder := start(t, Budget{Limit: 6, PerName: true})
	for _, name := range []string{"a/1", "a/2", "b/1", "b/2", "b/3", "c/1"} {
		testenv.WriteFile(t, filepath.Join(folder, name), "x")
	}
	must(t, os.Symlink("nowhere", folder+"/c/dangling"))
	for _, name := range []string{"a", "b", "c"} {
		w.Add(filepath.Join(folder, name))
	}
	if w.spent != 3 || len(w.polled) != 2 {
		t.Errorf("spent %d and polls %d folders, want 3 and 2", w.spent, len(w.polled))
	}
	testenv.WriteFile(t, folder+"/b/4", "x")
	await(t, w, folder+"/b/4")
	w.Drop(func(string) bool { return true })
	if w.spent != 0 || len(w.polled)+len(w.system.WatchList()) != 0 {
		t.Errorf("left after Drop: %d spent, %v, %v", w.spent, w.polled, w.system.WatchList())
	}
}

func TestFolderThatTheSystemRefusesIsPolled(t *testing.T) {
	w, folder := start(t, Budget{Limit: math.MaxInt})
	must(t, w.system.Close()) // from now on it refuses, as when it has run out
	w.Add(folder)
	testenv.WriteFile(t, folder+"/lib", "x")
	await(t, w, folder+"/lib")
}

func TestOverflowIsReportedAsLost(t *testing.T) {
	limit, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	queue, _ := strconv.Atoi(strings.TrimSpace(string(limit)))
	if queue == 0 || queue > 1<<16 {
		t.Skip("no inotify queue small enough to fill on " + runtime.GOOS)
	}
	w, folder := start(t, SystemBudget())
	for i := range 2 {
		testenv.WriteFile(t, fmt.Sprint(folder, "/", i), "x")
	}
	w.Add(folder)
	w.pendingMu.Lock() // holds up the receiver, so that the kernel's queue fills
	for i := range queue + 8192 {
		_ = os.Chmod(fmt.Sprint(folder, "/", i%2), 0o600)
	}
	w.pendingMu.Unlock()
	for lost := false; !lost; {
		select {
		case <-w.Ready:
			lost = w.Take().Lost
		case <-time.After(patience):
			t.Fatal("the overflow was not reported")
		}
	}
	if !w.Add(folder) {
		t.Error("a watch outlived the loss, though its folder may have moved")
	}
}
