package loader

import (
	"cmp"
	"path"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

const cryptex = "/System/Volumes/Preboot/Cryptexes/OS"

// A dyldSearch is a search for one install name.
type dyldSearch struct {
	*search
	*dyld
	name      string
	framework string // the X.framework/…/X that the name ends with, if it does

	takesUnsigned, sawUnsigned bool
}

// search passes over unsigned arm64 libraries, as dyld does. If a needed one is the only
// copy, it is taken after all, so that the fault is its signature and the rest is still checked.
func (d *dyld) search(outer *search) {
	first := dyldSearch{search: outer, dyld: d}
	first.run()
	if outer.loading != nil && first.sawUnsigned && !outer.over && !outer.doubt && !outer.need.Weak {
		(&dyldSearch{search: outer, dyld: d, takesUnsigned: true}).run()
	}
}

func (s *dyldSearch) run() {
	s.name, s.framework = s.need.Name, frameworkTail(s.need.Name)
	if s.name == "" {
		return
	}
	if s.old && s.loading != nil {
		s.onlyLoaded = true
		s.tryAll()
		s.onlyLoaded, s.over, s.doubt, s.passedOver = false, s.need.Outcome == Found, false, Step{}
	}
	s.tryAll()
	if !s.old && !s.over && strings.HasPrefix(s.name, "/") {
		if resolved := s.RealPath(s.name); leafOf(resolved) != leafOf(s.name) {
			s.name, s.framework = resolved, frameworkTail(resolved)
			s.tryOverrides()
			s.tryFallbacks()
		}
	}
}

// Tail returns the part of a library's name that is joined to a search folder: the file's name, or a framework's path.
func Tail(name string) string { return cmp.Or(frameworkTail(name), leafOf(name)) }

func frameworkTail(name string) string {
	at := strings.LastIndex(name, ".framework/")
	if at < 0 {
		return ""
	}
	if bundle := leafOf(name[:at]); bundle == leafOf(name) {
		return name[at-len(bundle):]
	}
	return ""
}

func (s *dyldSearch) tryAll() {
	if s.need.Role == Preloaded && s.old {
		s.tryName()
		return
	}
	openedLeaf := s.need.Role == Opened && !strings.Contains(s.name, "/")
	if s.old && openedLeaf {
		s.tryVariable(ldLibraryPath, s.name)
	}
	s.tryOverrides()
	if s.need.Role == Opened && !strings.HasPrefix(s.name, "/") && !strings.HasPrefix(s.name, "@") {
		s.tryOpenedName()
	} else {
		s.tryName()
	}
	if s.old && strings.HasPrefix(s.name, "@rpath/") {
		s.tryVariable(ldLibraryPath, leafOf(s.name))
	}
	s.tryFallbacks()
}

// usesLibraryPaths reports whether the paths for plain libraries are searched for the name.
func (s *dyldSearch) usesLibraryPaths() bool { return s.framework == "" || !s.version.AtLeast(10, 9) }

func (s *dyldSearch) tryOverrides() {
	if s.framework != "" {
		s.tryVariable(frameworkPath, s.framework)
	}
	if s.usesLibraryPaths() {
		s.tryVariable(libraryPath, leafOf(s.name))
	}
	if s.version.AtLeast(10, 7) {
		s.tryVersioned()
	}
}

// eachFolder visits the entries of a variable, then those that the program sets for itself.
func (s *dyldSearch) eachFolder(which variable, visit func(Step, string)) {
	for step, folder := range s.process.entries(which) {
		if !s.over {
			visit(step, folder)
		}
	}
	for _, embedded := range s.embedded {
		if program := s.process.Images[0]; embedded.variable == which && !s.over {
			step := Step{Source: Embedded, Variable: variables[which].name, Owner: program, Entry: embedded.entry}
			if folder, ok := s.expand(step, embedded.entry, program); ok {
				visit(step, folder)
			}
		}
	}
}

func (s *dyldSearch) tryVariable(which variable, tail string) {
	s.eachFolder(which, func(step Step, folder string) { s.tryInVariable(step, folder, tail) })
}

// tryInVariable looks in one entry of a variable. Since macOS 12 that may start with a token, as a library's name may.
func (s *dyldSearch) tryInVariable(step Step, folder, tail string) {
	if s.old {
		s.try(step, inFolder(folder, tail))
	} else {
		s.tryPath(step, inFolder(folder, tail))
	}
}

// inFolder makes an empty folder the root, as dyld does.
func inFolder(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// tryVersioned offers the newest file on the versioned paths that has the install name, if it is newer than the original.
func (s *dyldSearch) tryVersioned() {
	var newest Step
	visit := func(step Step, written string) {
		folder, ok := s.absolute(&step, written)
		if !ok {
			return
		}
		for _, entry := range s.List(folder) {
			step.Path = inFolder(folder, entry.Name)
			if bundle, isBundle := strings.CutSuffix(entry.Name, ".framework"); isBundle {
				step.Path += "/" + bundle
			}
			step.File = s.sliceAt(step.Path)
			if step.File != nil && step.File.ID == s.name && (newest.File == nil || step.File.Current.Compare(newest.File.Current) > 0) {
				newest = step
			}
		}
	}
	s.eachFolder(versionedLibraryPath, visit)
	s.eachFolder(versionedFrameworkPath, visit)
	if newest.File == nil {
		return
	}
	switch original := s.sliceAt(s.name); {
	case original == nil && s.system.has(s.name, true):
		s.offerAs(newest, newest.Path, NotKnown, "wins if it is newer than the system's")
	case original == nil && s.version.AtLeast(10, 15), original != nil && newest.File.Current.Compare(original.Current) > 0:
		s.try(newest, newest.Path)
	}
}

func (s *dyldSearch) sliceAt(path string) *object.File {
	return files.Get(s.View, path).slice(s.process.Images[0].File.Arch)
}

func (s *dyldSearch) tryName() { s.tryPath(Step{Source: OwnPath}, s.name) }

// tryPath tries each place that a path stands for, which may start with a token.
func (s *dyldSearch) tryPath(step Step, path string) {
	tail, isRpath := strings.CutPrefix(path, "@rpath/")
	switch {
	case s.over:
	case !strings.HasPrefix(path, "@"):
		s.try(step, path)
	case s.need.Role == Preloaded && (isRpath || strings.HasPrefix(path, "@loader_path")):
		s.offerAs(step, path, Refused, "is not expanded in DYLD_INSERT_LIBRARIES")
	case isRpath:
		s.tryRpaths(tail)
	default:
		s.tryToken(step, path)
	}
}

// tryToken tries a path that starts with @loader_path or @executable_path.
func (s *dyldSearch) tryToken(step Step, path string) {
	by := s.need.By
	owner, rest := s.tokenOwner(path, by)
	throughLink := owner != nil && folderOf(owner.Path) != folderOf(owner.File.Path)
	if s.old && throughLink && !s.barred(step, path, by) { // the folder as it was found comes before the real one
		s.try(step, folderOf(owner.Path)+rest)
	}
	if expanded, ok := s.expand(step, path, by); ok {
		s.try(step, expanded)
	}
	if !s.old && owner != nil && strings.HasPrefix(path, "@loader_path") {
		if bundle, ok := s.oldFrameworkFolder(owner.File); ok {
			s.try(step, bundle+rest)
		}
	}
}

// oldFrameworkFolder returns a framework's folder without its Versions/A. A framework
// that was built for the old dyld may count on @loader_path meaning that.
func (d *dyld) oldFrameworkFolder(file *object.File) (string, bool) {
	realPathsFrom := min(d.version[0], 13) // the SDK: 12 on macOS 12, and 13 since
	version := folderOf(file.Path)
	bundle, versioned := strings.CutSuffix(folderOf(version), "/Versions")
	return bundle, versioned && len(leafOf(version)) == 1 && file.Kind == object.Library && file.SDK[0] < realPathsFrom
}

// tryOpenedName tries a relative name that was given to dlopen.
func (s *dyldSearch) tryOpenedName() {
	if !s.version.AtLeast(13, 0) {
		s.tryRpaths(s.name)
		s.try(Step{Source: OwnPath}, s.name)
		return
	}
	s.try(Step{Source: OwnPath}, s.name)
	s.tryRpaths(s.name)
	s.try(Step{Source: Default}, "/usr/lib/"+s.name)
}

func (s *dyldSearch) tryRpaths(tail string) {
	for image := s.need.By; image != nil; image = image.parent {
		if image.File == nil {
			continue
		}
		for _, entry := range image.File.Rpaths {
			if s.over {
				return
			}
			step := Step{Source: Rpath, Owner: image, Entry: entry}
			if folder, ok := s.expand(step, entry, image); ok {
				s.try(step, inFolder(folder, tail))
			}
		}
	}
}

// tokenOwner returns the image whose folder a leading token stands for, or nil, and the rest of the path.
func (s *dyldSearch) tokenOwner(path string, by *Image) (*Image, string) {
	token, _, slashed := strings.Cut(path, "/")
	switch {
	case !slashed && !s.version.AtLeast(10, 10):
	case token == "@loader_path" && by.File != nil:
		return by, path[len(token):]
	case token == "@executable_path" && !s.process.hostUnknown():
		return s.process.Images[0], path[len(token):]
	}
	return nil, path
}

// barred reports whether the program's policy forbids the token that a path starts with.
func (s *dyldSearch) barred(step Step, path string, by *Image) bool {
	if !s.old && step.Source == OwnPath && strings.HasPrefix(path, "@loader_path") {
		return false
	}
	owner, _ := s.tokenOwner(path, by)
	return s.noProgramTokens && owner != nil && owner.index == 0
}

// expand replaces a leading token. If it cannot, it offers the step with the reason.
func (s *dyldSearch) expand(step Step, path string, by *Image) (string, bool) {
	if !strings.HasPrefix(path, "@") {
		return path, true
	}
	owner, rest := s.tokenOwner(path, by)
	switch {
	case s.process.hostUnknown() && strings.HasPrefix(path, "@executable_path"):
		step.tentative = true
		s.offerAs(step, "", NotKnown, "depends on the program that loads it")
	case owner == nil: // dyld takes any other token for a folder's name
		return path, true
	case s.barred(step, path, by):
		s.bar(step, path, "starts with a token that is not allowed")
	default:
		return folderOf(owner.File.Path) + rest, true
	}
	return "", false
}

// bar offers a place that the program's policy forbids. In a library's own name that ends an old dyld's search.
func (s *dyldSearch) bar(step Step, path, why string) {
	step.Stops = s.old && step.Source == OwnPath && s.need.Role == Linked
	s.offerAs(step, path, Refused, why+", as the program is "+string(s.process.Restricted))
}

func (s *dyldSearch) try(step Step, written string) {
	if !s.old && !strings.HasPrefix(written, "/") && s.offerLoaded(step, written) { // by a relative install name
		return
	}
	if s.noRelativePaths && !strings.HasPrefix(written, "/") && !s.over {
		s.bar(step, written, "is a relative path, which is not allowed")
		return
	}
	file, ok := s.absolute(&step, written)
	if !ok {
		return
	}
	if suffixes := s.process.setting(imageSuffix).text; suffixes != "" && !strings.Contains(suffixes, unknown) {
		extension := path.Ext(file)
		for suffix := range strings.SplitSeq(suffixes, ":") {
			s.tryFile(step, file[:len(file)-len(extension)]+suffix+extension)
		}
	}
	s.tryFile(step, file)
}

// offerLoaded offers the loaded image that a path leads to or is the install name of, and reports whether there is one.
func (s *dyldSearch) offerLoaded(step Step, path string) bool {
	if s.loading == nil {
		return false
	}
	image := s.loading.names[path]
	if image == nil || image.File == nil || s.old && image.Path != path {
		return false
	}
	if image.Path != path {
		step = Step{Source: AlreadyLoaded}
	}
	step.Path, step.File, step.Verdict = image.Path, image.File, Usable
	s.offer(&step)
	return true
}

func (s *dyldSearch) tryFile(step Step, file string) {
	if s.over || s.offerLoaded(step, file) || s.onlyLoaded {
		return
	}
	step.Path = file
	s.look(&step)
	if step.Verdict != Usable && step.Verdict != WrongArch {
		s.lookInSystem(&step)
	}
	if step.Verdict == Usable && step.File != nil {
		s.judge(&step)
	}
	s.offer(&step)
}

// lookInSystem fills in a step whose file is not on disk, but may be part of macOS.
func (s *dyldSearch) lookInSystem(step *Step) {
	name, named := step.Path, step.Path == s.name
	// Since macOS 12, only a name without a token is followed through links into the cache.
	followed := s.old || step.Source == OwnPath && !strings.HasPrefix(s.name, "@")
	if step.Verdict == Absent && followed && (named || step.Why != "") {
		name = s.followLinks(name)
	}
	if name = path.Clean(name); !inSystemFolder(name) {
		return
	}
	if s.version.AtLeast(13, 0) && files.Get(s.View, cryptex+name).binary != nil {
		step.Path = cryptex + name
		s.look(step)
		return
	}
	// Whatever else is there belongs to another system: that of this computer, under --os.
	step.Verdict, step.Why, step.File = Absent, s.system.withdrawn(name), nil
	if s.system.has(name, named) {
		step.Path, step.Verdict = name, Usable
		if step.Source == OwnPath || step.Source == Default {
			step.Source = SharedCache
		}
	}
}

// followLinks returns where a path leads, although nothing is there.
func (s *dyldSearch) followLinks(name string) string {
	const maxLinks = 32
	for range maxLinks {
		link := s.Lstat(name)
		if link.Kind != machine.Link {
			break
		}
		name = machine.Join(folderOf(link.Path), link.Link)
	}
	if inSystemFolder(name) {
		return name
	}
	return inFolder(s.RealPath(folderOf(name)), leafOf(name))
}
