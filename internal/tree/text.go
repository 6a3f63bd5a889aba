package tree

import (
	"cmp"

	"ldlens/internal/loader"
	"ldlens/internal/terminal"
)

// A Style is how a tree is drawn.
type Style struct {
	Colour bool
	// All repeats a library under each file that needs it, not just under the first.
	All bool
	// FindingsFollow leaves out the problems, which the caller shows with their fixes.
	FindingsFollow bool
}

type printer struct {
	terminal.Buffer
	all       bool
	tree      *Tree
	libraries map[*loader.Need]*Library
}

// Text draws the tree. Characters that a terminal would act on are escaped.
func (t *Tree) Text(style Style) []byte {
	p := &printer{all: style.All, tree: t, libraries: make(map[*loader.Need]*Library, len(t.Libraries))}
	p.Coloured, p.Bytes = style.Colour, make([]byte, 0, 100*(len(t.Libraries)+1))
	for _, library := range t.Libraries {
		p.libraries[library.need] = library
	}
	p.Put(terminal.Bold, t.File)
	p.Put(terminal.Faint, "  ", string(t.Arch), ", ", string(t.Loader))
	if t.Restriction != "" {
		p.Put(terminal.Yellow, ", ", t.Restriction)
	}
	p.Line(terminal.Plain)
	p.children(t.process.Images[0], "")
	for _, cause := range t.causes {
		if cause.Excuse != "" {
			p.Put(terminal.Yellow, "note: ")
			p.Line(terminal.Plain, Describe(cause))
		} else if !style.FindingsFollow {
			p.Put(terminal.Red, "problem: ")
			p.Line(terminal.Plain, Describe(cause))
		}
	}
	return p.Bytes
}

func (p *printer) children(image *loader.Image, indent string) {
	needs := p.tree.needs(image)
	shown := func(need *loader.Need) bool { return p.all || p.libraries[need] != nil }
	last := len(needs) - 1
	for last >= 0 && !shown(needs[last]) {
		last--
	}
	for i, need := range needs[:last+1] {
		if !shown(need) {
			continue
		}
		below, library := p.branch(indent, i == last), p.libraries[need]
		if library == nil {
			p.Line(terminal.Faint, need.Name, " (shown under another file)")
			continue
		}
		p.heading(library, below)
		if library.Status == Found {
			p.children(need.Image, below)
		}
	}
}

// branch starts a line of the tree, and returns the indent of what goes below it.
func (p *printer) branch(indent string, isLast bool) string {
	if isLast {
		p.Put(terminal.Plain, indent, "└── ")
		return indent + "    "
	}
	p.Put(terminal.Plain, indent, "├── ")
	return indent + "│   "
}

// heading draws a library, and the places in its search.
func (p *printer) heading(library *Library, indent string) {
	switch library.Status {
	case Found:
		p.Put(terminal.Cyan, library.Name)
		if *library.Path != library.Name {
			p.Put(terminal.Plain, " => ", *library.Path)
		}
		p.Put(terminal.Faint, " [", library.Via, "]")
	case Missing:
		p.Put(terminal.Red, library.Name, " not found")
	case Absent:
		p.Put(terminal.Yellow, library.Name, " not found, but optional")
	case Unknown:
		p.Put(terminal.Yellow, library.Name, " cannot be decided")
	}
	p.Line(terminal.Plain)
	for _, place := range library.Tried {
		p.place(indent, "tried ", place)
	}
	for _, place := range library.Hides {
		p.place(indent, "hides ", place)
	}
}

func (p *printer) place(indent, verb string, place Place) {
	p.Put(terminal.Plain, indent, "┊ ")
	p.Put(terminal.Yellow, verb)
	p.Put(terminal.Plain, cmp.Or(place.Path, "an entry"))
	p.Put(terminal.Faint, " [", place.Via, "]")
	if place.Why != "" {
		p.Put(terminal.Plain, ": ", place.Why)
	}
	p.Line(terminal.Plain)
}
