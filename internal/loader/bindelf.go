package loader

import (
	"ldlens/internal/object"
)

// checkVersions reports the versions that an image asks for in vain, and returns them.
func (g *glibc) checkVersions(b *builder, image *Image) map[object.Requirement]bool {
	unmet := b.link(image).unmet
	if len(unmet) == 0 {
		return nil
	}
	own, reported, warned := b.symbolsOf(image), map[object.Requirement]bool{}, map[int]bool{}
	users := map[object.Requirement][]string{}
	for _, symbol := range own.Imports() {
		required := object.Requirement{Need: symbol.Need, Version: symbol.Version}
		users[required] = append(users[required], symbol.Name)
	}
	for _, i := range unmet {
		required := own.Versions[i]
		need := image.Needs[required.Need]
		fault := Fault{Kind: MissingVersion, Image: image, Need: need, Version: required.Version, Symbols: users[required]}
		switch library := b.symbolsOf(need.Image); {
		case library.DefinesVersions():
		case !library.HasVersionTable() && !g.version.IsZero() && !g.version.AtLeast(2, 41) && len(fault.Symbols) > 0:
			fault.Detail = "has no symbol versions at all, and glibc " + g.version.String() + " aborts on that"
		case warned[required.Need]:
			continue
		default:
			fault.Kind, fault.Detail, warned[required.Need] = NoVersionInfo, "has no version information", true
		}
		reported[required] = fault.Kind == MissingVersion
		b.fault(fault)
	}
	return reported
}

// bindELF reports the imports that nothing in scope defines, apart from those under versions already reported.
func (b *builder) bindELF(image *Image, g *group, reported map[object.Requirement]bool) {
	missing := missingSymbols{builder: b, image: image, group: g}
	for _, i := range b.link(image).leftovers {
		symbol := b.symbolsOf(image).Import(int(i))
		if b.Model == Musl {
			symbol.Version, symbol.Need = "", object.Anywhere
		}
		var need *Need
		if symbol.Need >= 0 {
			need = image.Needs[symbol.Need]
		}
		// A host may supply anything, but is not counted on for what was linked from a named library.
		if g.doubtful || b.hostUnknown() && need == nil {
			continue
		}
		if !b.definedInScope(&symbol, image, g) && !reported[object.Requirement{Need: symbol.Need, Version: symbol.Version}] {
			missing.add(MissingSymbol, &symbol, need)
		}
	}
}

func (b *builder) definedInScope(symbol *object.Import, importer *Image, g *group) bool {
	for _, image := range g.scope {
		if (image != importer || !symbol.Copied) && b.symbolsOf(image).Find(symbol).Found {
			return true
		}
	}
	return false
}
