// Package guest follows a machine that a file describes, such as a stage of an image or
// a CI runner, as files are copied to it and commands run on it.
//
// Invariant: its view holds only what is known to be there, and nothing of the machine
// that is being read but what was copied. Whether something absent may be there
// after all is asked of MayHave, Lacks and MayHaveLibrary.
package guest

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// maxPaths bounds each list of paths that a machine keeps. Past it, nothing is known to be absent or unchanged.
const maxPaths = 256

// A Machine is a base, and what has been done on it so far. It is immutable, and a script.Site.
type Machine struct {
	*Base
	// Named is the text that names the base.
	Named source.Span
	// IsArchKnown means that the file names its processor.
	IsArchKnown bool

	home, view *machine.View
	// overlay is the machine now, and clean as it began.
	overlay, clean *machine.Overlay
	copies         []Copy
	products       []Product
	// changed are the paths that hold something unknown, and executable those that chmod was given.
	changed, executable []string
	packages, folders   []string
	cached              []string // the libraries that ldconfig last saw
	installs            int      // how often a package was asked for
	// disturbances counts the programs that may have written anywhere.
	disturbances int
	removals     int
}

// A Copy is a file or folder that was laid on a machine.
type Copy struct {
	At       string
	Span     source.Span // what asked for it
	IsFolder bool
	layer    machine.Layer
	// disturbances and installs are the machine's counts at the time.
	disturbances, installs int
}

// New returns a base on which nothing has been done. Its system and processor count where the base does not tell.
func New(view *machine.View, base *Base, named source.Span, os platform.OS, arch platform.Arch) *Machine {
	m := &Machine{Base: base, Named: named, home: view.Home(), IsArchKnown: arch != ""}
	key := systemKey{onlyLibc: base.onlyLibc, mergesUsr: !base.bare && !base.isMusl(), os: os, arch: arch}
	if system := base.Newest(); system != nil {
		key.name = system.Name
		if len(system.Arches) == 1 {
			key.arch, m.IsArchKnown = system.Arches[0], true
		}
	}
	if key.arch == "" {
		key.arch = m.home.Arch
	}
	m.clean = systems.Get(m.home, key)
	m.overlay = m.clean
	m.view = m.home.On(m.overlay)
	return m
}

// Of returns the machine that some effects are on, or nil.
func Of(effects script.Effects) *Machine {
	m, _ := effects.Site.(*Machine)
	return m
}

// View implements script.Site.
func (m *Machine) View() *machine.View { return m.view }

func (m *Machine) clone() *Machine {
	changed := *m
	return &changed
}

func (m *Machine) lay(layer machine.Layer) *Machine {
	if len(m.overlay.Layers) == maxPaths {
		return m.forgetAll()
	}
	m = m.clone()
	m.overlay = stacks.Get(m.home, stackKey{m.overlay, layer})
	m.view = m.home.On(m.overlay)
	return m
}

func (m *Machine) forgetAll() *Machine {
	m = New(m.home, &Base{Title: m.Title}, m.Named, m.view.OS, "")
	m.disturbances++
	return m
}

// Lay returns the machine with a file or folder of the home machine, or of another guest, copied to it.
func (m *Machine) Lay(layer machine.Layer, isFolder bool, by source.Span) *Machine {
	layer.At = m.Resolve(layer.At)
	if isFolder && m.view.Stat(layer.At).IsFolder() {
		layer.At = m.view.RealPath(layer.At)
	}
	if !isFolder && path.Ext(layer.At) == "" && path.Base(layer.From) != path.Base(layer.At) && m.MayHave(layer.At) {
		// Something unseen may have made a folder there, which the file then goes into.
		m = m.Unknown(path.Join(layer.At, path.Base(layer.From)))
	}
	m = m.lay(layer)
	m.copies = with(m.copies, Copy{layer.At, by, isFolder, layer, m.disturbances, m.installs})
	return m
}

// Resolve returns a path with the links among its folders followed.
func (m *Machine) Resolve(name string) string {
	name = path.Clean(name)
	if name == "/" {
		return name
	}
	if folder := m.view.Stat(path.Dir(name)); folder.IsFolder() {
		return path.Join(folder.Path, path.Base(name))
	}
	return name
}

// CopyFrom returns the machine with a path of another copied to it. IntoFolder means that the destination is spelt as a folder.
func (m *Machine) CopyFrom(other *Machine, from, to string, intoFolder bool, by source.Span) *Machine {
	info := other.view.Stat(from)
	product, isProduct := other.ProductAt(from)
	if (info.IsFile() || isProduct) && (intoFolder || m.IsFolder(to)) {
		to = path.Join(to, path.Base(from))
	}
	if isProduct {
		product.IsCopied = true
		return m.Unknown(to).adding(product.movedTo(to))
	}
	first, isCopy := other.CopyOf(from)
	isIntact := isCopy && info.IsFile() && other.IsUndisturbedSince(first) || (isCopy || other.holdsCopy(from)) && other.disturbances == 0
	if info.Exists() && isIntact {
		m = m.Lay(machine.Layer{At: to, From: info.Path, Of: other.overlay}, info.IsFolder(), by)
		if slices.ContainsFunc(other.executable, overlaps(from)) {
			m = m.Chmod(to)
		}
		mayHaveGrown := info.IsFolder() && other.hasUnknownPackages()
		if isCopy && !other.IsChanged(from) && !mayHaveGrown {
			return m
		}
	}
	m = m.Unknown(to)
	for _, made := range other.products {
		if machine.Within(made.Path, from) {
			made.Path, made.IsCopied = path.Join(to, strings.TrimPrefix(made.Path, from)), true
			m = m.adding(made)
		}
	}
	return m
}

func (m *Machine) holdsCopy(folder string) bool {
	return slices.ContainsFunc(m.copies, func(c Copy) bool { return machine.Within(c.At, folder) })
}

func overlaps(name string) func(string) bool {
	return func(other string) bool { return machine.Within(name, other) || machine.Within(other, name) }
}

// Unknown returns the machine with something that is not known added at a path. A folder there keeps what it holds.
func (m *Machine) Unknown(name string) *Machine {
	name = path.Clean(name)
	if len(m.copies) > 0 && m.view.Stat(name).IsFile() {
		m = m.lay(fileLayer(m.home, m.view.RealPath(name), ""))
	}
	m = m.clone()
	m.products = slices.DeleteFunc(slices.Clone(m.products), func(p Product) bool { return p.Path == name && !p.IsFolder })
	if len(m.changed) == maxPaths {
		m.changed = []string{"/"}
	} else if !slices.Contains(m.changed, name) {
		m.changed = with(m.changed, name)
	}
	return m
}

// Hide returns the machine with all that is at a path replaced by something unknown, as by a mount.
func (m *Machine) Hide(name string) *Machine {
	name = path.Clean(name)
	if len(m.copies) > 0 && name != "/" && m.view.Stat(name).Exists() {
		m = m.lay(fileLayer(m.home, m.view.RealPath(name), ""))
	}
	return m.Unknown(name)
}

// Remove returns the machine without a file or folder that was copied to it.
func (m *Machine) Remove(name string) *Machine {
	const maxRemovals = 8 // each makes every later look-up go one overlay deeper
	_, isCopy := m.CopyOf(name)
	if name == "" || !isCopy && !m.holdsCopy(name) || m.removals == maxRemovals {
		return m
	}
	rest := machine.Layer{At: "/", From: "/", Of: m.overlay, Omit: removal(m.Resolve(name))}
	m = m.clone()
	m.overlay, m.removals = m.clean, m.removals+1
	return m.lay(rest)
}

// A removal is a path that is left out of a layer, with all below it.
type removal string

func (r removal) Omits(name string, _ bool) bool { return machine.Within(name, string(r)) }

// Chmod returns the machine on which the files at and below a path may be executable.
func (m *Machine) Chmod(name string) *Machine {
	m = m.clone()
	m.executable = with(m.executable, m.view.RealPath(path.Clean(name)))
	if len(m.executable) > maxPaths {
		m.executable = []string{"/"}
	}
	return m
}

// Wrote implements script.Site.
func (m *Machine) Wrote(name string) script.Site {
	if machine.Within(name, "/dev") {
		return m
	}
	return m.Unknown(name)
}

// Disturbed implements script.Site.
func (m *Machine) Disturbed() script.Site { return m.disturb() }

func (m *Machine) disturb() *Machine {
	m = m.clone()
	m.disturbances++
	return m
}

// Disturbances counts the programs that may have written anywhere.
func (m *Machine) Disturbances() int { return m.disturbances }

// MadeExecutable implements script.Site.
func (m *Machine) MadeExecutable(name string) bool {
	return slices.ContainsFunc(m.executable, func(given string) bool { return machine.Within(name, given) })
}

// Shell implements script.Site.
func (m *Machine) Shell() string {
	isReplaced := m.IsChanged("/bin/sh") || m.IsChanged("/usr/bin/sh") || m.HasPackage(shellChoice)
	if m.isDebian() && !isReplaced {
		return "dash"
	}
	return ""
}

// MakeFolder returns the machine with a folder, and those above it, made.
func (m *Machine) MakeFolder(name string) *Machine {
	if name == "" || m.IsFolder(name) {
		return m
	}
	if len(m.folders) == maxPaths {
		return m.Unknown(name)
	}
	m = m.clone()
	m.folders = with(m.folders, name)
	return m
}

// usualFolders are in every base that holds anything.
var usualFolders = []string{
	"/", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/opt", "/srv", "/tmp", "/root", "/home",
	"/usr", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/local", "/usr/local/bin", "/usr/local/sbin", "/usr/local/lib",
}

// IsFolder reports whether there is sure to be a folder at a clean path. What lies directly in /home is taken for a user's.
func (m *Machine) IsFolder(name string) bool {
	isInside := func(made string) bool { return machine.Within(made, name) }
	return slices.Contains(usualFolders, name) || path.Dir(name) == "/home" && !m.bare || slices.ContainsFunc(m.folders, isInside) || m.view.Stat(name).IsFolder()
}
