package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script/flat"
)

// An Interpreter is a Python, and the settings that decide where it looks for modules.
type Interpreter struct {
	Program string // as it was started: a venv is told by the link, not by its target
	Home    string // the user's
	Prefix  string // PYTHONHOME
	Path    string // the folders of PYTHONPATH that are known, absolute and joined by colons
	// NoSite and NoUserSite are -S and -s.
	NoSite, NoUserSite bool
}

// IsInterpreter reports whether a program's name is CPython's.
func IsInterpreter(program string) bool {
	version, ok := strings.CutPrefix(strings.ToLower(path.Base(program)), "python")
	return ok && strings.Trim(version, "0123456789.tmw") == ""
}

// A searchPath is where an interpreter finds modules, apart from the program's own folder.
type searchPath struct {
	program string
	version string // "3.12"; "" if unknown
	folders []string
	stdlib  string
	prefix  string // sys.prefix
	// hooks are the lines of code in .pth files, and editable the places of the packages that pip installed with -e.
	hooks    []string
	editable map[string]string
}

var searchPaths = machine.NewMemo(func(view *machine.View, in Interpreter) searchPath {
	resolved := view.RealPath(in.Program)
	venv, settings := venvOf(view, in.Program)
	prefix := path.Dir(path.Dir(resolved))
	if settings["home"] != "" && prefix == view.RealPath(venv) {
		prefix = path.Dir(settings["home"]) // the venv holds a copy of the program
	}
	prefix = cmp.Or(in.Prefix, prefix)
	s := searchPath{program: resolved, prefix: cmp.Or(venv, prefix), editable: map[string]string{}, version: cmp.Or(
		shortVersion(strings.TrimPrefix(path.Base(resolved), "python")), shortVersion(cmp.Or(settings["version"], settings["version_info"])),
		onlyVersion(view, cmp.Or(venv, prefix)+"/lib/python"), onlyVersion(view, "/Library/Python/"),
	)}
	s.add(view, strings.Split(in.Path, ":")...)
	for _, lib := range []string{"/lib/python", "/lib64/python"} {
		if folder := prefix + lib + s.version; view.Stat(folder + "/os.py").IsFile() {
			s.stdlib = folder
			s.add(view, folder, folder+"/lib-dynload")
		}
	}
	if in.NoSite || s.version == "" {
		return s
	}
	s.addSites(view, venv, prefixSites)
	if venv == "" || strings.EqualFold(settings["include-system-site-packages"], "true") {
		if !in.NoUserSite {
			s.addSites(view, in.Home, userSites)
		}
		if prefix == "/usr" || machine.Within(prefix, "/System") {
			s.addSites(view, "/", systemSites)
		}
		s.addSites(view, prefix, prefixSites)
	}
	return s
})

// The folders of installed packages, in the order that they are searched. # is the version.
var (
	prefixSites = []string{"lib/python#/site-packages", "lib64/python#/site-packages"}
	userSites   = []string{".local/lib/python#/site-packages", "Library/Python/#/lib/python/site-packages"}
	systemSites = []string{
		"usr/local/lib/python#/dist-packages", "usr/lib/python3/dist-packages", "usr/lib/python#/dist-packages",
		"usr/local/lib64/python#/site-packages", "usr/local/lib/python#/site-packages", "Library/Python/#/site-packages",
	}
)

func (s *searchPath) add(view *machine.View, folders ...string) {
	for _, folder := range folders {
		folder = path.Clean(folder)
		if view.Stat(folder).IsFolder() && !slices.Contains(s.folders, folder) {
			s.folders = append(s.folders, folder)
		}
	}
}

// addSites adds folders of packages, and those that their .pth files name.
func (s *searchPath) addSites(view *machine.View, top string, sites []string) {
	for _, site := range sites {
		if top == "" || strings.Contains(site, "python3/") && s.version[0] != '3' {
			continue
		}
		site = machine.Join(top, strings.Replace(site, "#", s.version, 1))
		s.add(view, site)
		for _, name := range view.Glob(machine.EscapeGlob(site) + "/*.pth") {
			for line := range strings.Lines(view.Contents(name)) {
				line = strings.TrimSpace(line)
				switch {
				case firstWord(line) == "import":
					s.addHook(view, site, line)
				case line != "" && line[0] != '#':
					s.add(view, machine.Join(site, line))
				}
			}
		}
	}
}

// addHook notes a line of code in a .pth file. With setuptools' own, it reads where the finder of an editable install leads.
func (s *searchPath) addHook(view *machine.View, site, line string) {
	finder := firstWord(strings.TrimSpace(line[len("import"):]))
	if !strings.HasPrefix(finder, "__editable___") {
		s.hooks = append(s.hooks, line)
		return
	}
	e := (&world{view: view, variables: map[string]value{}}).evaluator("", identity{name: finder})
	e.block(statements(view.Contents(site+"/"+finder+".py"), true))
	for pair := range slices.Chunk(e.names.values["MAPPING"].items, 2) {
		if place, known := pair[len(pair)-1].known(); known && path.IsAbs(place) {
			s.editable[pair[0].text] = place
		}
	}
}

// venvOf returns the virtual environment that a program is in, with its settings.
func venvOf(view *machine.View, program string) (string, map[string]string) {
	top := path.Dir(view.RealPath(path.Dir(program)))
	file, err := view.Text(top + "/pyvenv.cfg")
	if err != nil {
		return "", nil
	}
	return top, flat.Section(file, "")
}

// shortVersion turns 3.12.1 into 3.12, and keeps the t of a free-threaded build.
func shortVersion(text string) string {
	major, rest, _ := strings.Cut(text, ".")
	minor, _, _ := strings.Cut(rest, ".")
	if minor == "" {
		return ""
	}
	return major + "." + strings.TrimSuffix(minor, "m")
}

// onlyVersion returns the version that completes a path, if there is just one.
func onlyVersion(view *machine.View, stem string) string {
	found := slices.DeleteFunc(view.Glob(machine.EscapeGlob(stem)+"[23].*"), func(name string) bool { return !view.Lstat(name).IsFolder() })
	if len(found) != 1 {
		return ""
	}
	return found[0][strings.LastIndexAny(found[0], "/n")+1:]
}

// A module is where a name was found.
type module struct {
	file    string   // its code; "" for a namespace package
	folders []string // where its submodules are
	stray   string   // if it was not found, an extension of its name for another Python, or ""
}

// find looks for one name in some folders, as the path finder does.
func (s searchPath) find(view *machine.View, folders []string, name string) (module, bool) {
	var found module
	for _, folder := range folders {
		here := folderContents.Get(view, folderKey{folder, s.version})[name]
		if here.mayBeFolder && view.Stat(machine.Join(folder, name)).IsFolder() {
			inner := machine.Join(folder, name)
			if file := folderContents.Get(view, folderKey{inner, s.version})["__init__"].file; file != "" {
				return module{file: machine.Join(inner, file), folders: []string{inner}}, true
			}
			found.folders = append(found.folders, inner)
		}
		if here.file != "" {
			return module{file: machine.Join(folder, here.file)}, true
		}
		if here.stray != "" && found.stray == "" && s.version != "" {
			found.stray = machine.Join(folder, here.stray)
		}
	}
	return found, found.folders != nil
}

type folderKey struct{ folder, version string }

// A holding is what a folder has for the name of one module.
type holding struct {
	file, stray string
	rank        int
	mayBeFolder bool
}

// folderContents prefers an extension built for this version, then one for any version, then source.
var folderContents = machine.NewMemo(func(view *machine.View, key folderKey) map[string]holding {
	contents := map[string]holding{}
	for _, listed := range view.List(key.folder) {
		name, ending, hasEnding := strings.Cut(listed.Name, ".")
		here, rank := contents[name], slices.Index([]string{"pyc", "py", "so", "abi3.so"}, ending)+1
		tag, isTagged := strings.CutPrefix(ending, "cpython-")
		switch {
		case !hasEnding && listed.Kind != machine.File:
			here.mayBeFolder = true
		case isTagged && takes(view, key.version, tag):
			here.file, here.rank = listed.Name, 5
		case isTagged && strings.HasSuffix(tag, ".so"), strings.HasPrefix(ending, "pypy") && strings.HasSuffix(ending, ".so"), path.Ext(listed.Name) == ".pyd":
			here.stray = listed.Name
		case rank > here.rank:
			here.file, here.rank = listed.Name, rank
		default:
			continue
		}
		contents[name] = here
	}
	return contents
})

// TagOf returns what an extension's name says that it is for, as "3.9" and "x86_64-linux-gnu".
func TagOf(file string) (version, system string) {
	_, tag, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".so"), ".cpython-")
	version, system, _ = strings.Cut(tag, "-")
	if len(version) > 1 {
		version = version[:1] + "." + strings.TrimSuffix(version[1:], "m")
	}
	return version, system
}

// takes reports whether the rest of a file name, such as 312-x86_64-linux-gnu.so, is for an interpreter of some version.
func takes(view *machine.View, own, tag string) bool {
	tag, isLibrary := strings.CutSuffix(tag, ".so")
	version, system, _ := strings.Cut(tag, "-")
	want := "darwin"
	if view.OS == platform.Linux {
		want = view.System().Processor(view.Arch)
	}
	// musl's Pythons have named their modules after either C library.
	isForMusl := strings.HasSuffix(system, "-musl") && !loader.HasMusl(view)
	isForMachine := system == "" || strings.HasPrefix(system, want) && !isForMusl
	return isLibrary && isForMachine && strings.TrimSuffix(version, "m") == strings.Replace(own, ".", "", 1)
}
