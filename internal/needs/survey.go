package needs

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/target"
)

// A part is one binary, or one slice of it, with what it asks of the system.
type part struct {
	*object.File
	name    string // below the path that was asked about
	symbols *object.Symbols
	model   loader.Model // "" for an ELF file that needs no C library
	// external are the indexes of the needs that nothing in the path meets, and unreached
	// those that a file in the path might meet, though the loader does not find it.
	external, unreached []int
}

// A survey loads every binary below a path on a system where nothing is too old.
type survey struct {
	view     *machine.View
	top      string
	parts    []*part
	byFile   map[*object.File]*part
	held     map[string]bool // the names of the files and links
	shipment *target.Shipment
}

func newSurvey(view *machine.View, top string) (*survey, error) {
	s := &survey{view: view, top: top, byFile: map[*object.File]*part{}, held: map[string]bool{}, shipment: &target.Shipment{Paths: []string{top}}}
	files, err := s.filesBelow(top)
	found, problems := make([][]*part, len(files)), make([]error, len(files))
	parallel.For(len(files), func(i int) { found[i], problems[i] = s.read(files[i]) })
	s.parts = slices.Concat(found...)
	if err := errors.Join(err, errors.Join(problems...)); err != nil {
		return nil, err
	}
	s.loadAll()
	return s, nil
}

func (s *survey) filesBelow(name string) (files []string, err error) {
	if !s.view.Stat(name).IsFolder() {
		return []string{name}, nil
	}
	children, err := s.view.PeekList(name)
	for _, child := range children {
		file := machine.Join(name, child.Name)
		switch {
		case child.Kind == machine.File:
			files, s.held[child.Name] = append(files, file), true
		case child.Kind == machine.Link && machine.Within(s.view.RealPath(file), s.top):
			s.held[child.Name] = true
		case child.Kind == machine.Folder && !layout.Bookkeeping.Has(child.Name):
			below, problem := s.filesBelow(file)
			files, err = append(files, below...), errors.Join(err, problem)
		}
	}
	return files, err
}

// read returns the parts of one file. It may be called from any goroutine.
func (s *survey) read(file string) (parts []*part, err error) {
	view, name := s.view.View(), path.Base(file)
	if file != s.top {
		name = strings.TrimPrefix(file[len(s.top):], "/")
		if object.Sniff(view.Peek(file)) == 0 {
			return nil, nil
		}
	}
	binary, err := object.Open(view, file)
	if err != nil && file == s.top {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, slice := range binary.Slices {
		if slice.Kind == object.Other {
			continue
		}
		p := &part{File: slice, name: name, model: target.LoaderOf(slice)}
		if slice.Format == object.ELF {
			p.symbols, err = slice.Symbols(view)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// loadAll judges each library as the first file that loads it does, since that may bring it a run path.
func (s *survey) loadAll() {
	needed := map[string]bool{}
	for _, p := range s.parts {
		s.byFile[p.File] = p
		for _, need := range p.Needs {
			needed[path.Base(need.Name)] = true
		}
	}
	turn := func(p *part) int {
		switch {
		case p.Kind == object.Program:
			return 0
		case !needed[path.Base(p.ID)] && !needed[path.Base(p.Path)]:
			return 1
		}
		return 2
	}
	for _, p := range slices.SortedStableFunc(slices.Values(s.parts), func(a, b *part) int { return turn(a) - turn(b) }) {
		if s.byFile[p.File] != nil {
			s.load(p)
		}
	}
}

// load notes the needs of a part, and of all that it loads and that has not had its turn.
func (s *survey) load(first *part) {
	there := s.shipment.On(s.view, first.clean(), first.Arch)
	process := loader.Closure(there, loader.Request{Program: first.Path, Dir: "/", Arch: first.Arch})
	if process == nil {
		return // it has just gone
	}
	for _, image := range process.Images {
		p := s.byFile[image.File]
		if p == nil {
			continue
		}
		delete(s.byFile, p.File)
		for i, need := range image.Needs {
			isFound := need.Image != nil && !need.FellBack()
			switch {
			case isFound && need.Image.File != nil && !need.Image.File.IsOutline(), need.Weak:
			case !isFound && s.held[path.Base(need.Name)] && !path.IsAbs(need.Name):
				p.unreached = append(p.unreached, i)
			case !isFound || p.Format == object.ELF:
				p.external = append(p.external, i)
			}
		}
	}
}

// clean returns the system on which a part is loaded.
func (p *part) clean() *target.Target { return target.Unlimited[cmp.Or(p.model, loader.Glibc)] }
