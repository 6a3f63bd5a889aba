package loader

import (
	"slices"
	"strings"

	"ldlens/internal/object"
)

// maxReexportSteps bounds one lookup. AppKit's whole family of re-exports is a few dozen libraries.
const maxReexportSteps = 1024

// mayExport reports whether a library or one that it re-exports has a symbol, or could have for all that is known.
func (b *builder) mayExport(library *Image, name string) bool {
	type question struct {
		image *Image
		name  string
	}
	queue := append(make([]question, 0, 8), question{library, name})
	ask := func(need *Need, name string) {
		if next := (question{need.Image, name}); (need.Image != nil || need.unresolved()) && !slices.Contains(queue, next) {
			queue = append(queue, next)
		}
	}
	for asked := 0; asked < len(queue); {
		current := queue[asked]
		asked++
		image, symbols := current.image, b.symbolsOf(current.image)
		if symbols == nil || len(queue) > maxReexportSteps {
			return true
		}
		export := symbols.Find(&object.Import{Name: current.name})
		if export.Forward != "" && export.Need < len(image.Needs) {
			ask(image.Needs[export.Need], export.Forward)
			continue
		}
		if export.Found || export.Damaged {
			return true
		}
		for j, need := range image.Needs {
			if image.File.Needs[j].Reexport || partOf(need.Image, image) {
				ask(need, current.name)
			}
		}
	}
	return false
}

// partOf reports whether a library calls itself a sub-framework of another.
func partOf(part, umbrella *Image) bool {
	return part != nil && part.File != nil && part.File.Umbrella != "" && part.File.Umbrella == leafOf(umbrella.File.ID)
}

// runtimePrefixes start the symbols of libraries that libSystem loads without being asked.
var runtimePrefixes = []string{"__Z", "___", "_objc_", "__objc_", "_OBJC_", "_sel_", "_class_", "dyld_"}

// mayBindElsewhere looks for an import that names no library.
func (b *builder) mayBindElsewhere(symbol *object.Import, importer *Image, g *group) bool {
	switch {
	case symbol.Need == object.InItself:
		return b.mayExport(importer, symbol.Name)
	case b.hostUnknown():
		return true
	case symbol.Need == object.InProgram:
		return b.mayExport(b.Images[0], symbol.Name)
	case g.doubtful:
		return true
	case g.lazy && importer.File.Binding(b.v, symbol) == object.AtFirstCall && b.opensLibraries(g):
		return true // by the first call, dlopen may have loaded a library that has it
	}
	for _, image := range g.scope {
		if image.File != nil && b.mayExportItself(image, symbol) || image.File == nil && systemMaySupply(image, symbol, importer) {
			return true
		}
	}
	return false
}

// opensLibraries reports whether any image in a group's scope calls dlopen.
func (b *builder) opensLibraries(g *group) bool {
	if g.opens == nil {
		callsDlopen := func(image *Image) bool { return image.File != nil && image.File.Uses(b.v, "dlopen") }
		g.opens = new(slices.ContainsFunc(g.scope, callsDlopen))
	}
	return *g.opens
}

func (b *builder) mayExportItself(image *Image, symbol *object.Import) bool {
	export := b.symbolsOf(image).Find(symbol)
	return export.Found || export.Damaged
}

// systemMaySupply judges a library whose exports are not known. In a two-level file an import is
// flat only because the linker did not find it, so it is in none of the libraries linked there.
func systemMaySupply(library *Image, symbol *object.Import, importer *Image) bool {
	return !importer.File.TwoLevel || symbol.Need == object.AmongTheWeak ||
		!slices.ContainsFunc(importer.Needs, func(need *Need) bool { return need.Image == library }) ||
		slices.ContainsFunc(runtimePrefixes, func(prefix string) bool { return strings.HasPrefix(symbol.Name, prefix) })
}
