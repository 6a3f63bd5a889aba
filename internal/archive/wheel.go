package archive

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

// install moves a wheel's entries to where an installer puts them, since their run paths count from there.
// The top of the files then stands for the environment. A wheel whose parts all go to one folder is left as it is.
func (f *Files) install(entries []entry, python string) {
	outsidePackages := func(e entry) bool {
		scheme, _ := schemeOf(e.name)
		return e.node.kind == machine.File && (scheme == "scripts" || scheme == "data")
	}
	packages := "/"
	if slices.ContainsFunc(entries, outsidePackages) {
		packages = "/lib/" + python + "/site-packages"
	}
	homes := map[string]string{"scripts": "/bin", "data": "/", "headers": "/include"}
	f.moved = map[string]string{}
	for i, e := range entries {
		scheme, rest := schemeOf(e.name)
		if scheme == "scripts" {
			e.node.mode |= 0o111
		}
		entries[i].name = path.Join(cmp.Or(homes[scheme], packages), rest)
		if entries[i].name != e.name {
			f.moved[entries[i].name] = e.name
		}
	}
}

// schemeOf splits a name such as /pkg-1.0.data/scripts/tool. Outside the .data folder the scheme is "".
func schemeOf(name string) (scheme, rest string) {
	top, below, _ := strings.Cut(name[1:], "/")
	if path.Ext(top) != ".data" || !strings.Contains(top, "-") {
		return "", name
	}
	scheme, rest, _ = strings.Cut(below, "/")
	return scheme, rest
}

// pythonOf returns the name of the folder that holds site-packages, for a wheel such as pkg-1.0-cp312-cp312-TAG.whl.
func pythonOf(wheel string) string {
	const fromEnd = 3
	parts := strings.Split(path.Base(wheel), "-")
	minor, isCPython := strings.CutPrefix(parts[max(len(parts)-fromEnd, 0)], "cp3")
	if !isCPython || minor == "" {
		return "python3"
	}
	return "python3." + minor
}

// TaggedName returns a wheel's name. If it was renamed and lost its tags, they are put back from its WHEEL file.
func (f *Files) TaggedName(wheel string) string {
	const leastDashes, largestFile = 4, 64 << 10
	if strings.Count(path.Base(wheel), "-") >= leastDashes {
		return wheel
	}
	var platforms []string
	for _, name := range f.Paths() {
		if isOwn, _ := path.Match("/*.dist-info/WHEEL", f.Member(name)); !isOwn {
			continue
		}
		reader := &memberReader{files: f, name: name, node: f.find(name)}
		text, _ := io.ReadAll(io.NewSectionReader(reader, 0, largestFile)) // Err has the failure
		for line := range strings.Lines(string(text)) {
			if tag, isTag := strings.CutPrefix(line, "Tag:"); isTag {
				platforms = append(platforms, strings.TrimSpace(tag[strings.LastIndexByte(tag, '-')+1:]))
			}
		}
	}
	return "renamed-0-py3-none-" + strings.Join(platforms, ".") + ".whl"
}

// Member returns the name in the archive of a file at a path. They differ only in a wheel with a .data folder.
func (f *Files) Member(name string) string { return cmp.Or(f.moved[name], name) }

// PathOf is the reverse of Member.
func (f *Files) PathOf(member string) string {
	for name, moved := range f.moved {
		if moved == member {
			return name
		}
	}
	return member
}
