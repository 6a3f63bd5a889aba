package testenv

import (
	"runtime"
	"testing"
)

// PrivateCache keeps the originals of the binaries that a test repairs out of the user's cache folder.
func PrivateCache(t testing.TB) {
	if runtime.GOOS == "darwin" {
		t.Setenv("HOME", t.TempDir())
	} else {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
	}
}
