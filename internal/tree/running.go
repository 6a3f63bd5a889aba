package tree

import (
	"path"
	"slices"
	"strconv"

	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/running"
	"ldlens/internal/shown"
	"ldlens/internal/terminal"
)

// A Running is the tree of a process. It lists what is mapped, whatever the loader would do now.
type Running struct {
	PID     int            `json:"pid"`
	File    string         `json:"file"`
	Changed running.Change `json:"changed,omitempty"`
	// Environment holds the loader's variables, as NAME=VALUE.
	Environment []string  `json:"environment"`
	Libraries   []*Mapped `json:"libraries"`

	change string
}

// A Mapped is a library of a running process.
type Mapped struct {
	*Library
	Changed running.Change `json:"changed,omitempty"`

	change string
}

// OfProcess returns the tree of a process.
func OfProcess(v *machine.View, account *running.Account) *Running {
	program := account.Files[0]
	r := &Running{PID: account.PID, File: program.Path, Changed: program.Change, change: account.Describe(program), Environment: []string{}, Libraries: []*Mapped{}}
	for _, facts := range env.WellKnown() {
		value, set := account.Launch.Env.Passed(facts.Name)
		if set == env.Yes && facts.System == v.OS && shown.Setting(facts.Name, value.String()) {
			r.Environment = append(r.Environment, facts.Name+"="+value.String())
		}
	}
	process := account.Launch.Process
	for _, file := range account.Files[1:] {
		library, need := &Library{Name: path.Base(file.Path), Via: "opened at run time"}, account.Reasons[file]
		switch {
		case process == nil:
			library.Via = "mapped"
		case need != nil && running.IsAnswer(need, file):
			library = libraryOf(v, process, need)
		case need != nil:
			library.Name, library.Via = need.Name, "a search that no longer leads there"
			if step, found := account.Place(v, file); found {
				library.Via = diagnose.Via(step, need.By)
			}
		}
		library.Path, library.Status, library.NeededBy = &file.Path, Found, r.File
		if need != nil && need.Role == loader.Preloaded {
			library.Via = v.System().Preload
		}
		if need != nil && slices.ContainsFunc(account.Files, func(other *running.Mapping) bool { return other.Path == need.By.File.Path }) {
			library.NeededBy = need.By.File.Path
		}
		r.Libraries = append(r.Libraries, &Mapped{Library: library, Changed: file.Change, change: account.Describe(file)})
	}
	return r
}

// HasChanged reports whether a file has changed since it was mapped.
func (r *Running) HasChanged() bool {
	return r.Changed != running.Unchanged || slices.ContainsFunc(r.Libraries, func(m *Mapped) bool { return m.Changed != running.Unchanged })
}

// Text draws the tree. Characters that a terminal would act on are escaped.
func (r *Running) Text(style Style) []byte {
	p := &printer{}
	p.Coloured = style.Colour
	p.Put(terminal.Bold, r.File)
	p.Line(terminal.Faint, "  process ", strconv.Itoa(r.PID))
	for _, setting := range r.Environment {
		p.Line(terminal.Faint, "┊ ", setting)
	}
	p.change("", r.change)
	left := slices.Clone(r.Libraries)
	p.mapped(&left, r.File, "")
	for len(left) > 0 { // libraries that need each other, and that nothing else does
		p.mapped(&left, left[0].NeededBy, "")
	}
	return p.Bytes
}

// mapped draws the libraries that a file needs, and takes them from those that are left.
func (p *printer) mapped(left *[]*Mapped, parent, indent string) {
	children := slices.DeleteFunc(slices.Clone(*left), func(m *Mapped) bool { return m.NeededBy != parent })
	*left = slices.DeleteFunc(*left, func(m *Mapped) bool { return m.NeededBy == parent })
	for i, child := range children {
		below := p.branch(indent, i == len(children)-1)
		p.heading(child.Library, below)
		p.change(below, child.change)
		p.mapped(left, *child.Path, below)
	}
}

func (p *printer) change(indent, words string) {
	if words != "" {
		p.Put(terminal.Plain, indent, "┊ ")
		p.Line(terminal.Red, words)
	}
}
