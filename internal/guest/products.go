package guest

// This file follows the binaries that commands compile. They have no files, so the loaders cannot judge them.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/source"
	"ldlens/internal/target"
	"ldlens/internal/toolkit"
)

// A Product is a binary that a command compiles, and that is known to be linked dynamically.
type Product struct {
	Path string
	// IsFolder means that Path is a folder, each of whose files is such a program.
	IsFolder bool
	// IsCopied means that it has left the stage that compiled it.
	IsCopied bool
	// Needs are the compiler's libraries that it is known to ask for, and Own those of the project.
	Needs, Own []string
	// Rpaths are the folders that it names, as the linker was given them.
	Rpaths []string
	// System is the oldest that it may have been built on, in the base that Builder names.
	System  *target.Target
	Builder string
	Span    source.Span // the compiler's name
	// Static says how to link it statically.
	Static string

	isLibrary bool
	soname    string
	// disturbances is the machine's count when it came to its path.
	disturbances int
}

func (p Product) movedTo(name string) Product {
	p.Path, p.IsFolder = name, false
	return p
}

// isCalled reports whether the product is a library that a name asks for, or that a link of that name would lead to.
func (p Product) isCalled(library string) bool {
	return p.isLibrary && (p.soname == library || strings.HasPrefix(path.Base(p.Path)+".", path.Base(library)+"."))
}

func (m *Machine) adding(p Product) *Machine {
	m = m.clone()
	p.disturbances = m.disturbances
	m.products = with(m.products[max(len(m.products)-maxPaths, 0):], p)
	return m
}

// HasProducts reports whether anything that was compiled is on the machine.
func (m *Machine) HasProducts() bool { return len(m.products) > 0 }

// ProductAt returns the product that is at a path.
func (m *Machine) ProductAt(name string) (Product, bool) {
	for _, p := range slices.Backward(m.products) {
		if !p.IsFolder && p.Path == name || p.IsFolder && p.Path == path.Dir(name) && path.Ext(name) == "" {
			return p, true
		}
	}
	return Product{}, false
}

// CompiledLibrary returns the path of a library that was compiled, if nothing that may have installed it has run since. Otherwise it returns "".
func (m *Machine) CompiledLibrary(name string) string {
	for _, p := range slices.Backward(m.products) {
		if p.isCalled(name) && p.disturbances == m.disturbances {
			return p.Path
		}
	}
	return ""
}

func (m *Machine) isProduct(name string) bool {
	_, isProduct := m.ProductAt(name)
	return isProduct
}

// MayHaveMade reports whether a library that a product needs may have been brought along.
func (m *Machine) MayHaveMade(library string) bool {
	isLibrary := func(p Product) bool { return p.isCalled(library) }
	isOther := func(changed string) bool { return !m.isProduct(changed) }
	return m.disturbances > 0 || slices.ContainsFunc(m.products, isLibrary) || slices.ContainsFunc(m.changed, isOther)
}

// MayFind reports whether the loader may find a library, in some folders or in those that it always searches.
func (m *Machine) MayFind(library string, folders []string) bool {
	if m.Newest() == nil || !m.known || m.IsLinkerConfigured() || m.IsChanged("/etc/ld.so.preload") {
		return true
	}
	if slices.Contains(m.cached, library) || m.Newest().HasLibrary(library, m.view.Arch) || toolkit.IsDriverLibrary(library) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(folders, m.configured, m.Newest().Searched(m.view.Arch)), func(folder string) bool {
		name := path.Join(folder, library)
		return m.IsChanged(name) || m.view.Stat(name).Exists()
	})
}
