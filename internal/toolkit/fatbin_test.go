package toolkit

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

func TestListingEqualsCuobjdump(t *testing.T) {
	tree, folder := testenv.Tree(t, "cuda"), t.TempDir()
	testenv.WriteFile(t, filepath.Join(folder, "k.cu"), "__global__ void k(int *p) { *p = 7; }\nint main() { k<<<1, 1>>>(0); }\n")
	for i, test := range []struct{ flags, kernels string }{
		{"-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80] -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_100f,code=sm_100f", "[sm_80 sm_86 compute_80 sm_90a sm_100f]"},
		{"-shared -Xcompiler=-fPIC -arch=sm_120 -Xfatbin=-compress-all", "[sm_120 compute_120]"},
		{"-rdc=true -arch=sm_80", "[sm_80]"},
	} {
		out := filepath.Join(folder, fmt.Sprint("out", i))
		testenv.Run(t, folder, tree+"/bin/nvcc", append(strings.Fields(test.flags), "-ccbin", testenv.Tool(t, "g++"), "-o", out, "k.cu")...)
		view := viewWith(t, machine.Options{})
		file, err := object.Open(view, out)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, code := range slices.Concat(Containers(view, file.Slices[0])...) {
			// cuobjdump calls everything sm, and leaves out the f.
			got = append(got, fmt.Sprintf("sm_%d%s.%s", code.SM, strings.Trim(code.Variant, "f"), map[bool]string{true: "ptx", false: "cubin"}[code.PTX]))
			if code.PTX && code.Toolkit != At(view, tree).Version {
				t.Errorf("%s: PTX from %s", test.flags, code.Toolkit)
			}
		}
		want := regexp.MustCompile(`sm_\w+\.\w+`).FindAllString(testenv.Run(t, folder, tree+"/bin/cuobjdump", "-lelf", "-lptx", out), -1)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, cuobjdump lists %q", test.flags, got, want)
		}
		if got := fmt.Sprint(Kernels(view, file.Slices[0])); got != test.kernels {
			t.Errorf("%s: kernels are %s, want %s", test.flags, got, test.kernels)
		}
	}
}

func TestRealToolkit(t *testing.T) {
	tree, folder, view := testenv.Tree(t, "cuda"), t.TempDir(), viewWith(t, machine.Options{})
	found := Of(view, tree+"/lib/libcudart.so")
	release := VersionAfter(testenv.Run(t, folder, tree+"/bin/nvcc", "--version"), "release ")
	if found == nil || found.Root != tree || found.Kind != Conda || found.Version != release {
		t.Fatalf("got %+v, want conda's %s", found, release)
	}
	for i, source := range []func(*machine.View, *Toolkit) platform.Version{fromHeader, fromRuntime, fromCompiler} {
		if got := source(view, found); got[0] != release[0] || got[1] != release[1] {
			t.Errorf("source %d gives %s, want %s", i, got, release)
		}
	}
	if newest, certain := found.NewestHost(view, "gcc"); !certain || newest != releaseFor(release).gcc {
		t.Errorf("the header allows gcc %d (%t), and the table %d", newest, certain, releaseFor(release).gcc)
	}

	stub, err := os.ReadFile(tree + "/lib/stubs/libcuda.so")
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, folder+"/libcuda.so.1", string(stub))
	for library, want := range map[string]bool{tree + "/lib/stubs/libcuda.so": true, folder + "/libcuda.so.1": true, found.Runtime: false} {
		if IsStub(view, library) != want {
			t.Errorf("IsStub(%s) = %t", library, !want)
		}
	}
}

func TestUnfit(t *testing.T) {
	sass := func(sm int, variant string) Code { return Code{SM: sm, Variant: variant} }
	ptx := func(sm int) Code { return Code{PTX: true, SM: sm, Toolkit: version{13, 2}} }
	for _, test := range []struct {
		codes  []Code
		gpu    int
		driver Release
		want   int
	}{
		{[]Code{sass(80, "")}, 90, "", 209}, {[]Code{sass(80, "")}, 86, "", 0}, {[]Code{sass(86, "")}, 80, "", 209},
		{[]Code{sass(100, ""), ptx(100)}, 90, "", 209}, {[]Code{sass(100, ""), ptx(80)}, 90, "", 0},
		{[]Code{sass(90, "a")}, 90, "", 0}, {[]Code{sass(100, "a")}, 103, "", 209}, {[]Code{sass(100, "f")}, 103, "", 0},
		{[]Code{ptx(80)}, 90, "580.65.06", 222}, {[]Code{ptx(80)}, 90, "595.45.04", 0}, {[]Code{ptx(80), sass(90, "")}, 90, "580.65.06", 0},
		{nil, 90, "", 0},
	} {
		if why, got := Unfit(test.codes, test.gpu, test.driver); got != test.want {
			t.Errorf("%v on sm_%d with %q: got %d (%s), want %d", test.codes, test.gpu, test.driver, got, why, test.want)
		}
	}
}

func FuzzContainers(f *testing.F) {
	le, seed := binary.LittleEndian, make([]byte, 16+64+8)
	le.PutUint32(seed, containerMagic)
	le.PutUint16(seed[6:], 16)
	le.PutUint64(seed[8:], 64+8)
	le.PutUint16(seed[16:], kindSASS)
	le.PutUint32(seed[20:], 64)
	le.PutUint64(seed[24:], 8)
	le.PutUint32(seed[44:], 90)
	read := func(data []byte) []Container {
		return readContainers(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
	if got := fmt.Sprint(read(seed)); got != "[[sm_90]]" {
		f.Fatalf("the seed lists %s", got)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if codes := slices.Concat(read(data)...); len(codes)*entryHeaderSize > len(data) {
			t.Errorf("%d codes in %d bytes", len(codes), len(data))
		}
	})
}
