package needs

import (
	"encoding/json"
	"strings"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
)

func of(t *testing.T, lines string) *Report {
	t.Helper()
	_, options := fixture.Build(t, "-- machine --\n"+lines)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Of(m.View(), "/d")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestNeeds(t *testing.T) {
	// Each wants its glibc, GLIBCXX, macOS, outside libraries and tag.
	for _, row := range []struct{ name, machine, want string }{
		{"versions are numbers", "exe /d/a needs=libc.so.6:f@GLIBC_2.4,g@GLIBC_2.14 needs=libstdc++.so.6:h@GLIBCXX_3.4.9,i@GLIBCXX_3.4.21",
			`["2.14","3.4.21",null,[],"manylinux_2_24_x86_64"]`},
		{"a shipped libstdc++ is not asked of the system", `
			exe /d/bin/z rpath=$ORIGIN/../lib needs=liba.so
			lib /d/lib/liba.so needs=libstdc++.so.6:h@GLIBCXX_3.4.30
			lib /d/lib/libstdc++.so.6 defines=h@GLIBCXX_3.4.30 needs=libm.so.6:exp@GLIBC_2.29`,
			`["2.29",null,null,[],"manylinux_2_31_x86_64"]`},
		{"unless nothing reaches it", "exe /d/bin/a needs=libstdc++.so.6:h@GLIBCXX_3.4.30\nlib /d/lib/libstdc++.so.6 defines=h@GLIBCXX_3.4.30",
			`[null,"3.4.30",null,[],"manylinux_2_35_x86_64"]`},
		{"what is installed here is outside", "lib /usr/lib/libgeo.so.2\nexe /d/a needs=libgeo.so.2 needs=libexpat.so.1 needs=libown.so\nlib /d/lib/libown.so",
			`[null,null,null,["libexpat.so.1","libgeo.so.2"],"manylinux_2_12_x86_64"]`},
		{"a version that is a name", "exe /d/a needs=libc.so.6:f@GLIBC_2.34,g@GLIBC_ABI_DT_RELR", `["2.36",null,null,[],"manylinux_2_36_x86_64"]`},
		{"glibc's private parts fit no tag", "lib /d/liba.so needs=libc.so.6:f@GLIBC_PRIVATE", `[null,null,null,[],null]`},
		{"another processor", "lib /d/liba.so arch=arm64 needs=libc.so.6:f@GLIBC_2.17 needs=ld-linux-aarch64.so.1", `["2.17",null,null,[],"manylinux_2_17_aarch64"]`},
		{"musl", "lib /d/liba.so needs=libc.musl-x86_64.so.1 needs=libgcc_s.so.1", `[null,null,null,["libgcc_s.so.1"],"musllinux_1_2_x86_64"]`},
		{"a universal folder", `
			exe /d/a format=macho arch=universal minos=10.15 needs=@loader_path/libb.dylib needs=/usr/lib/libz.1.dylib
			lib /d/libb.dylib format=macho arch=universal minos=12.0 needs=/opt/homebrew/lib/libc.dylib`,
			`[null,null,"12.0",["/opt/homebrew/lib/libc.dylib"],"macosx_12_0_universal2"]`},
		{"a thin library, for a point release", "exe /d/a format=macho arch=universal minos=11.0\nlib /d/libb.dylib format=macho arch=arm64 minos=13.3",
			`[null,null,"13.3",[],"macosx_14_0_arm64"]`},
		{"no binaries", "dir /d", `[null,null,null,[],null]`},
	} {
		t.Run(row.name, func(t *testing.T) {
			r := of(t, row.machine)
			got, err := json.Marshal([]any{r.Glibc, r.Glibcxx, r.MacOS, r.Outside, r.Tag})
			if err != nil || string(got) != row.want {
				t.Errorf("got %s, %v\nwant %s", got, err, row.want)
			}
		})
	}
}

// musl's loader opens a library that names no C library, and refuses one that asks for a part of glibc.
func TestAlpineTakesOnlyWhatNamesNoPartOfGlibc(t *testing.T) {
	for needs, want := range map[string]bool{"": true, "needs=libc.so.6": false, "needs=ld-linux-x86-64.so.2": false, "needs=libmvec.so.1": false} {
		systems := of(t, "lib /d/liba.so "+needs).Systems
		if alpine := systems[len(systems)-1]; alpine.Runs != want {
			t.Errorf("with %q, it runs on %s: %v", needs, alpine.Name, alpine.Runs)
		}
	}
}

func TestText(t *testing.T) {
	text := string(of(t, `
		exe /d/bin/kiln runpath=$ORIGIN/../lib needs=libc.so.6:puts@GLIBC_2.17 needs=libclay.so needs=libglaze.so.2
		lib /d/lib/libclay.so needs=libc.so.6:dlopen@GLIBC_2.34`).Text(false))
	text = strings.Join(strings.Fields(text), " ")
	for _, want := range []string{
		"needs glibc 2.34", "GLIBC_2.34 in lib/libclay.so (for dlopen); the rest needs GLIBC_2.17", "outside libglaze.so.2, for bin/kiln",
		"manylinux_2_34_x86_64, once the wheel holds libglaze.so.2", "RHEL 9* 10* 7 8", "Alpine - 3.16 to",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
