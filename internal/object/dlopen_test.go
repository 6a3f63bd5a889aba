package object_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/testenv"
)

func TestDlopenCallsOfRealCompilers(t *testing.T) {
	const code = `void *dlopen(const char *, int); char *getenv(const char *); void use(void *);
		void plain(void) { use(dlopen("libplain.so.1", 2)); }
		void *last(void) { return dlopen("/opt/last.so", 0x101); }
		void chosen(void) { const char *name = getenv("LIB"); use(dlopen(name ? name : "libdefault.so", 1)); }
		void itself(void) { use(dlopen(0, 1)); }
		void use(void *handle) { *(volatile char *)handle = 1; }
		int main(void) { return 0; }`
	want := []string{"", "/opt/last.so", "libplain.so.1"}
	const arm = "clang-19 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -fPIC "
	for _, compiler := range []string{
		"gcc -O0", "gcc -O2", "gcc -Os -fno-plt -shared -fPIC", "gcc -O2 -no-pie -fno-pic", "gcc -O2 -fcf-protection -Wl,-z,ibtplt,-z,now",
		"clang-19 -O0 -no-pie -fno-pic", "clang-19 -O2 -fuse-ld=lld", arm + "-O0", arm + "-O2 -mbranch-protection=standard",
	} {
		t.Run(compiler, func(t *testing.T) {
			folder, words := t.TempDir(), strings.Fields(compiler)
			testenv.WriteFile(t, filepath.Join(folder, "a.c"), code)
			testenv.Run(t, folder, words[0], append(words[1:], "a.c", "-o", "a")...)
			m, err := machine.New(machine.Options{})
			if err != nil {
				t.Fatal(err)
			}
			binary, err := object.Open(m.View(), filepath.Join(folder, "a"))
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			for _, call := range binary.Slices[0].DlopenCalls(m.View()) {
				names = append(names, call.Name)
				if call.Name == "/opt/last.so" && call.Flags != 0x101 {
					t.Errorf("flags %#x, want 0x101", call.Flags)
				}
			}
			slices.Sort(names)
			if !slices.Equal(names, want) {
				t.Errorf("got %q, want %q", names, want)
			}
		})
	}
}
