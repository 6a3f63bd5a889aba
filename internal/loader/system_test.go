package loader_test

import (
	"bufio"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/testenv"
)

// binariesIn returns the files of one format at or below some folders.
func binariesIn(t testing.TB, format object.Format, folders ...string) []string {
	var paths []string
	for _, folder := range folders {
		must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil
			}
			if file, err := os.Open(path); err == nil {
				defer file.Close()
				head := make([]byte, 8)
				if n, _ := file.Read(head); object.Sniff(string(head[:n])) == format {
					paths = append(paths, path)
				}
			}
			return nil
		}))
	}
	return paths
}

const glibcLoader = "/lib64/ld-linux-x86-64.so.2"

// trace asks glibc what ldd -r asks it, and returns the files, the missing libraries and the undefined symbols.
func trace(t *testing.T, path string) (files, missing, undefined []string) {
	command := exec.CommandContext(t.Context(), glibcLoader, path)
	command.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"}
	output, _ := command.CombinedOutput()
	for lines := bufio.NewScanner(strings.NewReader(string(output))); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); {
		case strings.HasPrefix(lines.Text(), "undefined symbol:"):
			undefined = append(undefined, strings.TrimSuffix(words[2], ","))
		case strings.HasSuffix(lines.Text(), "=> not found"):
			missing = append(missing, words[0])
		case strings.Contains(lines.Text(), " (0x") && strings.HasPrefix(words[len(words)-2], "/"):
			files = append(files, words[len(words)-2])
		}
	}
	return files, missing, undefined
}

func set(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func TestSystemBinariesLoadAsInGlibc(t *testing.T) {
	needLinux(t)
	t.Parallel()
	testenv.Tool(t, glibcLoader)
	m, work := hostView(t).Machine, make(chan string)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for path := range work {
				compareWithGlibc(t, m.View(), path)
			}
		})
	}
	paths := binariesIn(t, object.ELF, "/usr/bin", "/usr/sbin", "/usr/lib")
	for _, path := range paths {
		work <- path
	}
	close(work)
	workers.Wait()
	t.Logf("%d files", len(paths))
}

func compareWithGlibc(t *testing.T, v *machine.View, path string) {
	binary, err := object.Open(v, path)
	if err != nil {
		t.Errorf("%s: %v", path, err)
		return
	}
	if file := binary.Slices[0]; len(file.Needs) == 0 || file.Arch != platform.AMD64 {
		return
	}
	process := loader.Load(v, loader.Request{Program: path, Dir: "/"})
	if process.Model != loader.Glibc || process.Restricted != loader.Unrestricted && len(process.Images[0].File.Rpaths) > 0 {
		return // run by way of the loader, a program has no privileges
	}
	var files, missing, undefined []string
	for _, image := range process.Images[1:] {
		files = append(files, image.Path)
	}
	for _, fault := range process.Faults {
		if undefined = append(undefined, fault.Symbols...); fault.Kind == loader.MissingLibrary {
			missing = append(missing, fault.Need.Name)
		}
	}
	wantFiles, wantMissing, wantUndefined := trace(t, path)
	if !slices.Equal(files, wantFiles) || !slices.Equal(set(missing), set(wantMissing)) {
		t.Errorf("%s loads\n%v and misses %v; glibc loads\n%v and misses %v", path, files, missing, wantFiles, wantMissing)
	}
	if process.Standalone && len(missing) == 0 { // glibc has no host to ask, so give the model one that offers nothing
		undefined = undefinedInHost(v, path)
	}
	if len(missing) == 0 && !slices.Equal(set(undefined), set(wantUndefined)) {
		t.Errorf("%s lacks %v; glibc says %v", path, set(undefined), set(wantUndefined))
	}
}

func undefinedInHost(v *machine.View, library string) (undefined []string) {
	for _, fault := range loader.Load(v, loader.Request{Program: "/usr/bin/true", Plugins: []loader.Plugin{{Name: library}}}).Faults {
		undefined = append(undefined, fault.Symbols...)
	}
	return undefined
}

func macView(t testing.TB, arch platform.Arch) *machine.View {
	return view(t, machine.Options{OS: platform.MacOS, Version: platform.Version{14, 5}, Arch: arch})
}

func TestRealMacTreesHaveOnlyTheirStaleSignatures(t *testing.T) {
	for name, arch := range map[string]platform.Arch{"mac-x64": platform.AMD64, "mac-arm64": platform.ARM64, "sharp": platform.ARM64} {
		t.Run(name, func(t *testing.T) {
			tree, v := testenv.Tree(t, name), macView(t, arch)
			var stale, edited []string
			paths := binariesIn(t, object.MachO, tree)
			for _, path := range paths {
				process := loader.Load(v, loader.Request{Program: path})
				if process == nil {
					continue
				}
				for _, fault := range process.Faults {
					if stale = append(stale, fault.Image.File.Path); !strings.Contains(fault.Detail, "changed after it was signed") {
						t.Errorf("%s: %s", path, faults(process))
					}
				}
				if process.Undecided > 0 {
					t.Errorf("%s has undecided libraries", path)
				}
				// The installer writes its prefix into these files, and on Linux nothing signs them again.
				if data, _ := os.ReadFile(path); arch == platform.ARM64 && strings.Contains(string(data), tree) {
					edited = append(edited, path)
				}
			}
			if len(paths) == 0 || !slices.Equal(set(stale), set(edited)) || (name == "mac-arm64") != (len(stale) > 0) {
				t.Errorf("of %d files, these are stale: %v; want %v", len(paths), set(stale), edited)
			}
		})
	}
}

// benchmark loads files on two cores, on a machine that has read nothing yet.
func benchmark(b *testing.B, fresh func() *machine.View, load func(*machine.View, loader.Request) *loader.Process, paths []string) {
	b.ReportAllocs()
	for b.Loop() {
		m := fresh().Machine
		var workers sync.WaitGroup
		for part := range slices.Chunk(paths, (len(paths)+1)/2) {
			workers.Go(func() {
				for _, path := range part {
					load(m.View(), loader.Request{Program: path, Dir: "/"})
				}
			})
		}
		workers.Wait()
	}
	b.ReportMetric(float64(len(paths)), "files")
}

func BenchmarkSystem(b *testing.B) {
	needLinux(b)
	paths, fresh := binariesIn(b, object.ELF, "/usr/bin", "/usr/sbin", "/usr/lib/x86_64-linux-gnu"), func() *machine.View { return hostView(b) }
	b.Run("Closure", func(b *testing.B) { benchmark(b, fresh, loader.Closure, paths) })
	b.Run("Load", func(b *testing.B) { benchmark(b, fresh, loader.Load, paths) })
	b.Run("gdb", func(b *testing.B) { benchmark(b, fresh, loader.Load, []string{testenv.Tool(b, "gdb")}) })
}

func BenchmarkMacTree(b *testing.B) {
	for name, arch := range map[string]platform.Arch{"mac-x64": platform.AMD64, "mac-arm64": platform.ARM64} {
		b.Run(name, func(b *testing.B) {
			benchmark(b, func() *machine.View { return macView(b, arch) }, loader.Load, binariesIn(b, object.MachO, testenv.Tree(b, name)))
		})
	}
}

func BenchmarkRepeatedLaunch(b *testing.B) {
	m, request := hostView(b).Machine, loader.Request{Program: testenv.Tool(b, "sed"), Dir: "/"}
	b.ReportAllocs()
	for b.Loop() {
		loader.Load(m.View(), request)
	}
}
