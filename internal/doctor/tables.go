package doctor

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// A Table is one part of what a new terminal window would have.
type Table struct {
	Heading string
	Caveat  string // why it may be wrong, or ""
	Rows    []Row
}

// A Row is a thing and a remark on it.
type Row struct {
	Thing, Remark string
	Caveat        string // what is wrong with it or unknown about it, or ""
	// At is the line or the file behind it, or nowhere.
	At source.Span
}

// Session names the system and the shell.
func (r *Report) Session() string { return r.view.Describe() + ", " + r.session.Shell }

// Tables returns the start-up files, the search paths, the toolkits and the driver.
func (r *Report) Tables() []Table {
	tables := []Table{r.filesTable()}
	for _, facts := range env.WellKnown() {
		forHere := facts.System == "" || facts.System == r.view.OS
		if facts.Closed && forHere || strings.HasPrefix(facts.Name, "CUDA") {
			tables = append(tables, r.variableTable(facts))
		}
	}
	tables = append(tables, r.toolkitsTable(), r.driverTable())
	return slices.DeleteFunc(tables, func(t Table) bool { return t.Rows == nil })
}

func (r *Report) short(name string) string {
	if home := r.settled.Likely("HOME"); len(home) > 1 && machine.Within(name, home) {
		return "~" + name[len(home):]
	}
	return name
}

func (r *Report) place(at source.Span) string {
	if at.InText() {
		return fmt.Sprintf("%s:%d", r.short(at.Path()), at.Line())
	}
	return r.short(at.Path())
}

func (r *Report) filesTable() Table {
	var rows []Row
	for _, step := range r.session.Steps {
		var sourced []string
		for _, file := range step.Trace.Files[1:] {
			sourced = append(sourced, file.Path)
		}
		row := Row{Thing: r.short(step.Path), At: source.Binary(step.Path)}
		if sourced != nil {
			row.Remark = "sources " + diagnose.FirstFew(sourced, r.short)
		}
		rows = append(rows, row)
	}
	if rows == nil {
		rows = []Row{{Thing: "none"}}
	}
	return Table{Heading: "Start-up files", Rows: rows}
}

// variableTable shows each entry with the line behind it. Neighbours that no line of the user's gives share a row.
func (r *Report) variableTable(facts env.Facts) Table {
	value := r.session.Exit.Get(facts.Name).Value
	if _, set := r.settled.Lookup(facts.Name); !set {
		return Table{}
	}
	var rows []Row
	entries := value.Likely().Entries()
	if value.Likely().Len() == 0 {
		entries = nil
	}
	for _, entry := range entries {
		text, known := entry.Known()
		from := cmp.Or(r.place(entry.Span()), "set at login")
		own := entry.Span().Valid() && !machine.Within(entry.Span().Path(), "/etc")
		switch {
		case !known:
			rows = append(rows, Row{entry.String(), from, "known only when it runs", entry.Span()})
		case text == "":
			at := cmp.Or(entry.Before().Span(), entry.After().Span(), entry.Span())
			rows = append(rows, Row{"(empty)", cmp.Or(r.place(at), from), "the working folder", at})
		case !own && len(rows) > 0 && rows[len(rows)-1].Remark == from && rows[len(rows)-1].Caveat == "":
			rows[len(rows)-1].Thing += ":" + text
		case own && path.IsAbs(text) && !r.view.Stat(text).Exists():
			rows = append(rows, Row{text, from, "does not exist", entry.Span()})
		default:
			rows = append(rows, Row{text, from, "", entry.Span()})
		}
	}
	for text := range strings.SplitSeq(r.settled.Likely(facts.Name), ":") {
		if text != "" && !slices.ContainsFunc(entries, func(entry env.Entry) bool { return entry.String() == text }) {
			rows = append(rows, Row{Thing: text, Remark: "this terminal only"})
		}
	}
	table := Table{Heading: facts.Name, Rows: rows}
	if _, known := value.Known(); !known && entries != nil {
		table.Caveat = "the most likely value: it depends on code that ldlens cannot follow"
	}
	return table
}

func (r *Report) toolkitsTable() Table {
	users := map[string][]string{}
	use := func(t *toolkit.Toolkit, user string) {
		if t != nil && !slices.Contains(users[t.Root], user) {
			users[t.Root] = append(users[t.Root], user)
		}
	}
	use(toolkit.Of(r.view, r.nvcc()), "nvcc on PATH")
	for _, name := range toolkit.HomeVariables {
		use(toolkit.At(r.view, r.settled.Likely(name)), name)
	}
	variable := r.view.System().LibraryPath
	for folder := range strings.SplitSeq(r.settled.Likely(variable), ":") {
		use(toolkit.InFolder(r.view, folder), variable)
	}
	use(toolkit.At(r.view, toolkit.DefaultRoot), toolkit.DefaultRoot)
	rows := []Row{{Thing: "none found"}}
	for i, t := range r.toolkits {
		version, remarks := t.Version.String(), []string{string(t.Kind)}
		if t.Version.IsZero() {
			version = "?"
		}
		if t.Compiler == "" {
			remarks = append(remarks, "no nvcc")
		}
		if !r.driver.Release.Runs(t.Version) {
			remarks = append(remarks, "too new for the driver")
		}
		rows = append(rows[:i], Row{Thing: fmt.Sprintf("%-5s %s", version, r.short(t.Root)), Remark: strings.Join(append(remarks, users[t.Root]...), ", ")})
	}
	return Table{Heading: "CUDA toolkits", Rows: rows}
}

func (r *Report) driverTable() Table {
	d := r.driver
	var rows []Row
	add := func(thing, remark string) {
		if thing != "" {
			rows = append(rows, Row{Thing: thing, Remark: remark})
		}
	}
	if !d.Present() {
		add("none", "CUDA programs will find no GPU here")
	}
	remark := "made for CUDA " + d.Release.CUDA().String()
	if d.Kernel == "" {
		remark += "; its kernel module is not loaded"
	}
	add(string(d.Release), remark)
	add(d.Library, d.Platform)
	add(d.Kext, "")
	for _, model := range d.Models() {
		add(model, "")
	}
	return Table{Heading: "NVIDIA driver", Rows: rows}
}
