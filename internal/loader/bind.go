package loader

import (
	"slices"
	"sync/atomic"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// imageSymbols are one file's tables, with what is known about them in the closure where it last appeared.
type imageSymbols struct {
	*object.Symbols
	last atomic.Pointer[linkage]
}

// A linkage is what follows from a file and its direct dependencies alone. Those are
// the same in nearly every closure, so each library's imports are looked up once.
type linkage struct {
	dependencies []*object.Symbols // by need; nil for one that cannot be read
	model        Model
	leftovers    []int32 // the imports that they do not settle
	unmet        []int32 // the ELF version requirements that they do not meet
}

var fileSymbols = machine.NewMemo(func(v *machine.View, file *object.File) *imageSymbols {
	symbols, err := file.Symbols(v)
	if err != nil {
		return nil
	}
	return &imageSymbols{Symbols: symbols}
})

func (b *builder) readSymbols(g *group) {
	read := len(b.symbols)
	b.symbols = append(b.symbols, make([]*imageSymbols, len(b.Images)-read)...)
	// The helper began at the other end.
	for i := len(b.Images) - 1; i >= read; i-- {
		if file := b.Images[i].File; file != nil {
			b.symbols[i] = fileSymbols.Get(b.v, file)
		}
	}
	b.helper.Stop()
	g.doubtful = g.doubtful || slices.ContainsFunc(g.scope, func(image *Image) bool { return image.File != nil && b.symbolsOf(image) == nil })
}

// symbolsOf returns an image's tables, or nil if there is no image or they cannot be read.
func (b *builder) symbolsOf(image *Image) *object.Symbols {
	if image == nil || b.symbols[image.index] == nil {
		return nil
	}
	return b.symbols[image.index].Symbols
}

func (b *builder) link(image *Image) *linkage {
	own := b.symbols[image.index]
	if own == nil {
		return &linkage{}
	}
	b.scratch = b.scratch[:0]
	for _, need := range image.Needs {
		b.scratch = append(b.scratch, b.symbolsOf(need.Image))
	}
	if last := own.last.Load(); last != nil && last.model == b.Model && slices.Equal(last.dependencies, b.scratch) {
		return last
	}
	l := &linkage{dependencies: slices.Clone(b.scratch), model: b.Model}
	for i, symbol := range own.Imports() {
		if !symbol.Weak && !l.settles(&symbol) {
			l.leftovers = append(l.leftovers, int32(i))
		}
	}
	for i, required := range own.Versions {
		if required.Need >= 0 && !required.Weak && l.dependencies[required.Need] != nil {
			if !l.dependencies[required.Need].DefinesVersion(required.Version) {
				l.unmet = append(l.unmet, int32(i))
			}
		}
	}
	own.last.Store(l)
	return l
}

func (l *linkage) settles(symbol *object.Import) bool {
	if l.model == Musl {
		symbol.Version = ""
	}
	if symbol.Need >= 0 {
		named := l.dependencies[symbol.Need]
		if named == nil {
			return true
		}
		if export := named.Find(symbol); export.Found && export.Forward == "" {
			return true
		}
	}
	if l.model != Dyld {
		for _, dependency := range l.dependencies {
			if dependency != nil && dependency.Find(symbol).Found {
				return true
			}
		}
	}
	return false
}

// missingSymbols gathers one image's unbound imports into a fault for each library that should have had them.
type missingSymbols struct {
	*builder
	image  *Image
	group  *group
	faults map[*Need]*Fault
}

// add returns the fault, or nil if nothing uses the import.
func (m *missingSymbols) add(kind FaultKind, symbol *object.Import, need *Need) *Fault {
	binding := m.image.File.Binding(m.v, symbol)
	if binding == object.Never {
		return nil
	}
	fault := m.faults[need]
	if fault == nil {
		if m.faults == nil {
			m.faults = map[*Need]*Fault{}
		}
		fault = &Fault{Kind: kind, Image: m.image, Need: need, Version: symbol.Version, Lazy: m.group.lazy}
		m.faults[need], m.Faults = fault, append(m.Faults, fault)
	}
	fault.Symbols = append(fault.Symbols, symbol.Name)
	fault.Lazy = fault.Lazy && binding == object.AtFirstCall
	return fault
}
