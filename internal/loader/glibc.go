package loader

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// glibc is the model of its ld.so.
type glibc struct {
	interpreter
	*glibcSystem
}

func (g *glibc) start(b *builder) {
	b.name(b.Images[0].File.ID, b.Images[0])
	b.preloadAll(b.setting(ldPreload).text, Preloaded)
	b.preloadAll(g.preloads, SystemPreload)
	b.loadBreadthFirst()
}

func (g *glibc) loaded(b *builder, need *Need) *Image {
	if image := b.names[need.Name]; image != nil {
		return image
	}
	if g.file != nil && (need.Name == g.file.ID || need.Name == g.path) {
		return g.image(b, need)
	}
	return nil
}

func (g *glibc) admit(b *builder, need *Need) *Image {
	image := b.addOnce(need)
	if !strings.Contains(need.Name, "$") { // a token means something else to each requester
		b.name(need.Name, image)
	}
	if image.File.ID != need.Name {
		b.name(image.File.ID, image)
	}
	return image
}

// A glibcSearch is a search for one file name.
type glibcSearch struct {
	*search
	*glibcSystem
	name string
	// abandoned means that an error such as a link loop has ended the present list of folders.
	abandoned bool
}

func (g *glibc) search(outer *search) {
	by := outer.need.By
	s := glibcSearch{search: outer, glibcSystem: g.glibcSystem, name: outer.need.Name}
	if s.need.Role == Linked || strings.Contains(s.name, "/") {
		s.name = s.expand(s.name, by)
	}
	if strings.Contains(s.name, "/") {
		s.tryFile(Step{Source: OwnPath}, s.name)
		return
	}
	for image := by; image != nil && !by.File.Runpath; image = image.parent {
		if !image.File.Runpath {
			s.tryRunPath(image)
		}
	}
	s.tryLibraryPath()
	if by.File.Runpath {
		s.tryRunPath(by)
	}
	s.tryCache()
	s.abandoned = false
	for i := 0; i < len(s.folders) && !s.over && !by.File.NoDefaultPaths; i++ {
		s.tryFolder(Step{Source: Default}, s.folders[i])
	}
}

func (s *glibcSearch) tryRunPath(owner *Image) {
	s.abandoned = false
	for _, entry := range owner.File.Rpaths {
		if s.over {
			return
		}
		step, folder := rpathStep(owner, entry), s.expand(entry, owner)
		if s.process.Restricted != Unrestricted && owner.index == 0 && strings.Contains(entry, "ORIGIN") && folder != entry && !s.trusted(folder) {
			s.offerAs(step, machine.Join(folder, s.name), Refused, "is ignored, as the program is "+string(s.process.Restricted))
		} else {
			s.tryFolder(step, folder)
		}
	}
}

// trusted reports whether a path is in or below a default folder.
func (g *glibcSystem) trusted(name string) bool {
	name = path.Clean(name)
	return slices.ContainsFunc(g.folders, func(folder string) bool { return machine.Within(name, folder) })
}

func (s *glibcSearch) tryLibraryPath() {
	s.abandoned = false
	for step, entry := range s.process.entries(ldLibraryPath) {
		for folder := range strings.SplitSeq(entry, ";") {
			if s.over {
				return
			}
			s.tryFolder(step, s.expand(folder, s.process.Images[0]))
		}
	}
}

func (s *glibcSearch) tryCache() {
	if s.over || s.process.launch.noCache {
		return
	}
	file, certain := s.cached(s.name)
	switch {
	case !certain:
		s.offerAs(Step{Source: Cache}, file, NotKnown, "depends on the processor, or on a cache that cannot be read")
	case file == "":
	case s.need.By.File.NoDefaultPaths && s.trusted(file):
		s.offerAs(Step{Source: Cache}, file, Refused, "is ignored, as "+leafOf(s.need.By.Path)+" was linked with -z nodefaultlib")
	default:
		s.abandoned = false
		s.tryFile(Step{Source: Cache}, file)
	}
}

func (s *glibcSearch) tryFolder(step Step, written string) {
	folder, ok := s.absolute(&step, written)
	if !ok {
		return
	}
	about := searchFolders.Get(s.View, folderKey{folder, s.glibcSystem})
	relative := !strings.HasPrefix(written, "/")
	if !about.info.IsFolder() && !about.info.Denied() && !relative && s.loading != nil {
		return
	}
	for _, sub := range about.subfolders {
		if file := sub.path + s.name; sub.certain {
			s.tryFile(step, file)
		} else if s.Stat(file).Exists() {
			s.offerAs(step, file, NotKnown, "is used only by some processors")
		}
	}
	err := s.tryFile(step, about.prefix+s.name)
	if (err == unix.ELOOP || err == unix.ENOTDIR) && (relative || about.info.IsFolder()) {
		s.abandoned = true
	}
}

// tryFile returns the error that opening the file gives.
func (s *glibcSearch) tryFile(step Step, written string) unix.Errno {
	var ok bool
	if step.Path, ok = s.absolute(&step, written); !ok {
		return 0
	}
	found := s.look(&step)
	if step.File != nil && step.File.Format == object.ELF {
		s.judge(&step)
	}
	step.Stops = step.Verdict == NotLibrary || step.Verdict == Refused
	if s.abandoned && step.Verdict != Absent {
		step.Verdict, step.Stops = Refused, false
		step.Why = "is never tried: an earlier entry is a link loop or a file, which ends the list"
	}
	s.offer(&step)
	return found.info.Err
}

// judge follows open_verify, which passes over another class or machine, and gives up on anything else.
func (s *glibcSearch) judge(step *Step) {
	const systemV, gnu = 0, 3
	file, program := step.File, s.process.Images[0].File
	switch {
	case step.Verdict == WrongArch:
	case file.BigEndian != program.BigEndian:
		step.Verdict, step.Why = NotLibrary, "has the wrong byte order"
	case file.OSABI != systemV && file.OSABI != gnu:
		step.Verdict, step.Why = NotLibrary, fmt.Sprintf("is built for another system (OS ABI %d)", file.OSABI)
	case file.Executable:
		step.Verdict, step.Why = NotLibrary, "is a program, not a library"
	}
}

// expand replaces the tokens that glibc knows, and leaves any other $ alone.
func (s *glibcSearch) expand(text string, owner *Image) string {
	done := ""
	for {
		before, after, found := strings.Cut(text, "$")
		if !found {
			return done + text
		}
		token := env.NamePrefix(after)
		rest := after[len(token):]
		if inside, braced := strings.CutPrefix(after, "{"); braced {
			if token = env.NamePrefix(inside); !strings.HasPrefix(inside[len(token):], "}") {
				token = ""
			}
			rest = inside[min(len(token)+1, len(inside)):]
		}
		switch token {
		case "ORIGIN":
			done, text = done+before+s.process.origin(owner), rest
		case "LIB":
			done, text = done+before+s.lib, rest
		case "PLATFORM":
			done, text = done+before+s.platform(s.View), rest
		default:
			done, text = done+before+"$", after
		}
		if len(done) > unix.PathMax {
			return done
		}
	}
}

func (g *glibc) check(b *builder, group *group) {
	g.checkStacks(b, group)
	b.checkStaticTLS(group)
	for _, image := range group.fresh {
		if group.opened && image.File.NoDlopen {
			b.fault(Fault{Kind: RefusedImage, Image: image, Need: image.LoadedBy, Detail: "was linked with -z nodlopen, so dlopen refuses it"})
		}
		if b.launch.bind {
			b.bindELF(image, group, g.checkVersions(b, image))
		}
	}
}

func (g *glibc) checkStacks(b *builder, group *group) {
	if !g.version.AtLeast(2, 41) {
		return
	}
	tunables := b.setting(glibcTunables).text
	opened := group.opened || b.Images[0].File.Kind == object.Plugin
	if !strings.Contains(tunables, "glibc.rtld.execstack=0") {
		earlier := b.Images[:group.start()]
		if !opened || strings.Contains(tunables, "glibc.rtld.execstack=2") || strings.Contains(tunables, unknown) ||
			slices.ContainsFunc(earlier, func(image *Image) bool { return image.File.ExecutableStack }) {
			return
		}
	}
	for _, image := range group.fresh {
		if image.File.ExecutableStack {
			b.fault(Fault{Kind: RefusedImage, Image: image, Need: image.LoadedBy,
				Detail: "asks for an executable stack, which glibc " + g.version.String() + " refuses"})
		}
	}
}

// start returns how many images were loaded before the group.
func (g *group) start() int {
	if len(g.fresh) == 0 {
		return 0
	}
	return g.fresh[0].index
}
