package source

import "testing"

func TestDerivationsOfFilesThatAreNoLongerUsedAreDropped(t *testing.T) {
	computed := map[*File]int{}
	derive := func(f *File) { Derive(f, "key", func() bool { computed[f]++; return true }) }
	once, often := NewFile("/once", "a"), NewFile("/often", "b")
	derive(once)
	for range 3 * maxKeptText / leastText {
		derive(often)
		derive(NewFile("/other", "c"))
	}
	derive(once)
	if computed[once] != 2 || computed[often] != 1 {
		t.Errorf("computed %d and %d times, want 2 and 1", computed[once], computed[often])
	}
	often.Retire()
	if derive(often); computed[often] != 2 {
		t.Error("a retired file kept what was derived from it")
	}
}
