package loader

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
)

// musl is the model of its dynamic linker, which is also its C library.
type musl struct {
	interpreter
	folders []string // the default path
	preload string   // the library that gcompat's loader has it preload, or ""
}

// muslForGlibc returns the rules of the musl that glibc's loader stands for, or nil if that is really glibc's.
// Alpine's libc6-compat makes it a link to musl, and gcompat a program that starts musl.
func muslForGlibc(v *machine.View, named interpreter) *musl {
	if named.file == nil || named.file.ID != "" && !strings.Contains(named.file.ID, "musl") && named.file.ID != "libc.so" {
		return nil
	}
	const gcompat = "/lib/libgcompat.so.0"
	path := ports[named.file.Arch].musl
	own := files.Get(v, path).binary
	if own == nil {
		return nil
	}
	m := &musl{interpreter: interpreter{path, own.Slice(named.file.Arch)}, folders: muslFolders.Get(v, path)}
	switch {
	case own.Info.ID == named.file.Info().ID:
	case v.Stat(gcompat).IsFile():
		m.preload = gcompat
	default:
		return nil
	}
	return m
}

var muslFolders = machine.NewMemo(func(v *machine.View, interpreter string) []string {
	// /opt/x/lib/ld-musl-ARCH.so.1 reads /opt/x/etc/ld-musl-ARCH.path.
	name, _, _ := strings.Cut(leafOf(interpreter), ".so")
	path := machine.Join(folderOf(folderOf(interpreter)), "etc/"+name+".path")
	if !v.Stat(path).Exists() {
		return []string{"/lib", "/usr/local/lib", "/usr/lib"}
	}
	return strings.FieldsFunc(string(readWhole(v, path)), func(c rune) bool { return c == ':' || c == '\n' })
})

// muslParts are the libraries that musl serves itself, under any version.
var muslParts = []string{"libc", "libpthread", "librt", "libm", "libdl", "libutil", "libxnet"}

// IsPartOfMusl reports whether musl serves a library's name itself.
func IsPartOfMusl(name string) bool {
	stem, _, dotted := strings.Cut(name, ".")
	return dotted && slices.Contains(muslParts, stem)
}

// HasMusl reports whether a machine has musl's loader.
func HasMusl(v *machine.View) bool { return v.Glob("/lib/ld-musl-*") != nil }

func (m *musl) start(b *builder) {
	b.preloadAll(m.preload, SystemPreload)
	b.preloadAll(b.setting(ldPreload).text, Preloaded)
	for _, image := range b.Images {
		image.parent = nil // a preload inherits no run path
	}
	b.loadBreadthFirst()
}

func (m *musl) loaded(b *builder, need *Need) *Image {
	if IsPartOfMusl(need.Name) || need.Name == m.path {
		return m.image(b, need)
	}
	return b.names[need.Name]
}

// admit remembers one short name for each image, and none until it is found by a search. Sonames play no part.
func (m *musl) admit(b *builder, need *Need) *Image {
	image := b.addOnce(need)
	if !strings.Contains(need.Name, "/") {
		b.name(leafOf(image.Path), image)
	}
	return image
}

func (m *musl) search(s *search) {
	name := s.need.Name
	if strings.Contains(name, "/") {
		m.try(s, Step{Source: OwnPath}, name)
		return
	}
	for step, entry := range s.process.entries(ldLibraryPath) {
		m.tryFolders(s, step, entry)
	}
	for image := s.need.By; image != nil && s.need.Role != Preloaded && !s.over; image = image.parent {
		m.tryRunPath(s, image)
	}
	for _, folder := range m.folders {
		m.tryFolders(s, Step{Source: Default}, folder)
	}
}

func (m *musl) tryRunPath(s *search, owner *Image) {
	void := ""
	for _, entry := range owner.File.Rpaths {
		if strings.Contains(expandOrigin(entry, ""), "$") {
			void = "is ignored: musl drops a whole run path that has any token but $ORIGIN"
		} else if strings.Contains(entry, "$") && owner.index == 0 && s.process.Restricted != Unrestricted {
			void = "is ignored, as the program is " + string(s.process.Restricted)
		}
	}
	for _, entry := range owner.File.Rpaths {
		step, folder := rpathStep(owner, entry), expandOrigin(entry, s.process.origin(owner))
		if void != "" {
			s.offerAs(step, machine.Join(folder, s.need.Name), Refused, void)
		} else {
			m.tryFolders(s, step, folder)
		}
	}
}

func expandOrigin(entry, origin string) string {
	return strings.ReplaceAll(strings.ReplaceAll(entry, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin)
}

func (m *musl) tryFolders(s *search, step Step, entry string) {
	for folder := range strings.SplitSeq(entry, "\n") {
		if folder != "" && !s.over {
			m.try(s, step, folder+"/"+s.need.Name)
		}
	}
}

// try offers a file. musl takes the first that opens, whatever it is.
func (m *musl) try(s *search, step Step, path string) {
	var ok bool
	if step.Path, ok = s.absolute(&step, path); !ok {
		return
	}
	if s.look(&step).info.Err == unix.ELOOP {
		step.Verdict = NotLibrary
	}
	step.Stops = step.Verdict == NotLibrary || step.Verdict == WrongArch
	s.offer(&step)
}

func (m *musl) check(b *builder, g *group) {
	for _, image := range g.fresh {
		if b.launch.bind {
			b.bindELF(image, g, nil)
		}
	}
}
