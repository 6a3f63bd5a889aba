package packages

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pierrec/lz4/v4"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/terminal"
)

// maxListBytes is the most that is read of one list, once unpacked.
const maxListBytes = 1 << 30

// debianPorts give Debian's name for each processor, and the folder of its libraries.
var debianPorts = map[platform.Arch]struct{ name, folder string }{
	platform.AMD64: {"amd64", "x86_64-linux-gnu"}, platform.ARM64: {"arm64", "aarch64-linux-gnu"}, platform.I386: {"i386", "i386-linux-gnu"},
}

// isOnDefaultPath reports whether the loader would find a packaged file, whose path may lack its first slash.
func isOnDefaultPath(file, portFolder string) bool {
	folder := strings.TrimPrefix(strings.TrimPrefix(path.Dir(file), "/"), "usr/")
	return folder == "lib" || folder == "lib/"+portFolder
}

// fromDpkg finds the installed package whose file has gone.
func fromDpkg(view *machine.View, query Query) (Answer, bool) {
	name := installedLibraries.Get(view, query.Arch)[query.Library]
	return Answer{"it has gone from the package " + name + ", which is installed", terminal.Command("sudo", "apt", "install", "--reinstall", name)}, isPackageName(name)
}

// installedLibraries maps the libraries that dpkg has installed, and that are not there, to their packages.
var installedLibraries = machine.NewMemo(func(view *machine.View, arch platform.Arch) map[string]string {
	const records = "/var/lib/dpkg/info"
	port := debianPorts[arch]
	gone := map[string]string{}
	// Only packages of libraries are installed for a named processor, so that few lists need be read.
	for _, entry := range view.List(records) {
		owner, isList := strings.CutSuffix(entry.Name, ".list")
		name, isPorts := strings.CutSuffix(owner, ":"+port.name)
		if !isList || !isPorts && (!strings.HasPrefix(name, "lib") || strings.Contains(name, ":")) {
			continue
		}
		if arch != view.Arch {
			name = owner
		}
		for line := range strings.Lines(view.Contents(records + "/" + entry.Name)) {
			file := strings.TrimSuffix(line, "\n")
			if strings.Contains(file, ".so") && isOnDefaultPath(file, port.folder) && !view.Stat(file).Exists() {
				gone[path.Base(file)] = name
			}
		}
	}
	return gone
})

// fromApt looks in the lists of files that apt-file fetches, and then for the name that Debian's policy gives a library's package.
func fromApt(view *machine.View, query Query) (Answer, bool) {
	if query.Quick {
		return Answer{}, false
	}
	name, verb := aptContents.Get(view, query.Arch)[query.Library], " has it"
	for _, candidate := range policyNames(query.Library) {
		if name == "" {
			name, verb = packageCalled(view, query.Arch, candidate), " should have it"
		}
	}
	if name != "" && query.Arch != view.Arch {
		name += ":" + debianPorts[query.Arch].name
	}
	return Answer{"the package " + name + verb, terminal.Command("sudo", "apt", "install", name)}, isPackageName(name)
}

// policyNames returns what Debian would call the package of a soname: libfoo2 for libfoo.so.2, and libbar3-1 for libbar3.so.1.
func policyNames(soname string) []string {
	name, version, isLibrary := strings.Cut(strings.ToLower(strings.ReplaceAll(soname, "_", "-")), ".so")
	version = strings.TrimPrefix(version, ".")
	endsInDigit := strings.TrimRight(name, "0123456789") != name
	switch {
	case !isLibrary:
		return nil
	case version == "" && !endsInDigit:
		return []string{name + "-dev"} // the link that a linker uses
	case version != "" && endsInDigit:
		return []string{name + "-" + version, name + "-" + version + "t64"}
	}
	return []string{name + version, name + version + "t64"}
}

// packageCalled returns the library package of a name, or else the first that provides that name, or "".
func packageCalled(view *machine.View, arch platform.Arch, name string) string {
	index := aptNames.Get(view, arch)
	if strings.HasPrefix(name, "lib") && strings.Contains(index, "\n"+name+"\n") {
		return name
	}
	_, rest, _ := strings.Cut(index, "\n"+name+" ")
	provider, _, _ := strings.Cut(rest, "\n")
	return provider
}

// aptNames has a line for each library's package, and a line "NAME PACKAGE" for each name that a package provides.
// There are tens of thousands, and few are asked for, so a text costs less than a map.
var aptNames = machine.NewMemo(func(view *machine.View, arch platform.Arch) string {
	index := []byte("\n")
	var current []byte
	eachLine(view, "*_binary-"+debianPorts[arch].name+"_Packages*", "P", func(line []byte) {
		if name, found := bytes.CutPrefix(line, []byte("Package: ")); found {
			current = append(append(current[:0], name...), '\n')
			if bytes.HasPrefix(name, []byte("lib")) {
				index = append(index, current...)
			}
		} else if bytes.HasPrefix(line, []byte("Provides: lib")) {
			for item := range bytes.SplitSeq(line[len("Provides: "):], []byte(", ")) {
				name, _, _ := bytes.Cut(item, []byte(" "))
				index = append(append(append(index, name...), ' '), current...)
			}
		}
	})
	return string(index)
})

// aptContents maps each library on the loader's default path to its package.
var aptContents = machine.NewMemo(func(view *machine.View, arch platform.Arch) map[string]string {
	port := debianPorts[arch]
	owners := map[string]string{}
	eachLine(view, "*_Contents-"+port.name+"*", ".so", func(line []byte) {
		if !bytes.HasPrefix(bytes.TrimPrefix(line, []byte("usr/")), []byte("lib/")) {
			return
		}
		words := strings.Fields(string(line))
		if len(words) == 2 && isOnDefaultPath(words[0], port.folder) {
			first, _, _ := strings.Cut(words[1], ",")
			owners[path.Base(words[0])] = path.Base(first) // a section comes before the name
		}
	})
	return owners
})

// eachLine calls do for those lines of apt's lists that hold some text, as far as they can be read.
func eachLine(view *machine.View, pattern, mark string, do func(line []byte)) {
	for _, name := range view.Glob("/var/lib/apt/lists/" + pattern) {
		if !slices.Contains([]string{".xz", ".zst", ".diff_Index"}, path.Ext(name)) {
			readList(view, view.Stat(name), []byte(mark), do)
		}
	}
}

func readList(view *machine.View, info *machine.Info, mark []byte, do func(line []byte)) {
	const usualPiece, longestLine = 128 << 10, 1 << 20
	file, err := view.Open(info)
	if err != nil {
		return
	}
	defer file.Close()
	var text io.Reader = io.NewSectionReader(file, 0, info.Size)
	switch path.Ext(info.Path) {
	case ".lz4":
		text = lz4.NewReader(text)
	case ".gz":
		text, err = gzip.NewReader(text)
	}
	if err != nil {
		return
	}
	lines := bufio.NewScanner(io.LimitReader(text, maxListBytes))
	lines.Buffer(make([]byte, usualPiece), longestLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		before, _, _ := bytes.Cut(data, mark)
		skipped := bytes.LastIndexByte(before, '\n') + 1
		length, line, err := bufio.ScanLines(data[skipped:], atEOF)
		return skipped + length, line, err
	})
	for lines.Scan() {
		do(lines.Bytes())
	}
}
