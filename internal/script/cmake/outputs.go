package cmake

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// finish hands over the files that the targets make.
func (p *project) finish() {
	if late := p.lateSetting(); late != nil {
		p.Trace.Facts = append(p.Trace.Facts, late)
	}
	rewrites := slices.ContainsFunc(p.Trace.Files, func(file *source.File) bool { return uses(file, len(file.Text), linkage.Rewriters...) })
	if rewrites {
		p.Trace.Facts = append(p.Trace.Facts, linkage.Rewrite{})
	}
	isOpen := p.unread || rewrites
	handOver := func(output *linkage.Output) {
		output.Open = output.Open || isOpen
		p.Trace.Facts = append(p.Trace.Facts, output)
	}
	var libraryFolders []string
	files := make([]string, len(p.targets))
	for i, t := range p.targets {
		files[i] = p.builtFile(t)
		if t.kind == "SHARED" && files[i] != "" && !slices.Contains(libraryFolders, path.Dir(files[i])) {
			libraryFolders = append(libraryFolders, path.Dir(files[i]))
		}
	}
	for i, t := range p.targets {
		name := p.fileName(t)
		if files[i] != "" {
			name = path.Base(files[i])
			handOver(p.output(t, files[i], false, libraryFolders))
		}
		for _, file := range p.installedFiles(t, name) {
			handOver(p.output(t, file, true, nil))
		}
	}
}

// inFolder returns a variable as it was at the end of a target's folder.
func (p *project) inFolder(t *target, name string) env.Value {
	now := p.Env
	defer func() { p.Env = now }()
	if t.folder != nil {
		p.Env = *t.folder
	}
	return p.variable(name).Value
}

func (p *project) output(t *target, file string, installed bool, libraryFolders []string) *linkage.Output {
	flags := linkage.Parse(slices.Concat(
		t.flags, flagWords(p.Evaluator, p.property(t, "LINK_FLAGS")), flagWords(p.Evaluator, p.property(t, "LINK_OPTIONS")), flagWords(p.Evaluator, p.inFolder(t, "CMAKE_"+t.kind+"_LINKER_FLAGS")),
	), p.system.OS)
	output := &linkage.Output{Path: file, Span: t.statement.Head().Union(t.statement.Words[0]), Installed: installed, Rpaths: p.flagEntries(flags)}
	if t.isForPython {
		output.Supplied = layout.Packages.In // the package that has them is imported first
	}
	for _, folder := range flags.Folders {
		output.Folders = append(output.Folders, folder.String())
	}
	property, skip := "INSTALL_RPATH", p.inFolder(t, "CMAKE_SKIP_INSTALL_RPATH")
	if !installed && isOn(p.property(t, "BUILD_WITH_INSTALL_RPATH")) != env.Yes {
		property, skip = "BUILD_RPATH", p.property(t, "SKIP_BUILD_RPATH")
		// CMake adds the folder of every library that is linked by its path.
		output.Automatic, output.Open = slices.Concat(libraryFolders, output.Folders), true
	} else if isOn(p.property(t, "INSTALL_RPATH_USE_LINK_PATH")) != env.No {
		output.Automatic, output.Open = output.Folders, true
	}
	if all := p.inFolder(t, "CMAKE_SKIP_RPATH"); isOn(all) == env.Yes {
		skip = all
	}
	if isOn(skip) == env.Yes {
		output.Skip, output.Automatic, output.Open = skip.Span(), nil, false
		return output
	}
	own := p.rpaths(property, p.property(t, property))
	output.Rpaths = append(output.Rpaths, own...)
	output.Add = func(entry string) []source.Edit { return addEntry(t, property, own, entry) }
	if folder := p.property(t, "INSTALL_NAME_DIR"); installed && t.kind == "SHARED" && folder.Empty() != env.Yes {
		output.InstallName = p.nameFolder(folder)
	}
	output.Rename = func() []source.Edit {
		return after(t, `set_target_properties(%s PROPERTIES INSTALL_NAME_DIR "@rpath")`)
	}
	return output
}

// addEntry adds to the list that a target has, or else gives it one.
func addEntry(t *target, property string, entries []*linkage.Entry, entry string) []source.Edit {
	if len(entries) > 0 && entries[len(entries)-1].Span.Valid() {
		if edits := spell(entries[len(entries)-1].Span.After(), "", entry); edits != nil {
			return edits
		}
	}
	if spell(t.statement.Span, strings.ReplaceAll(entry, " ", "")) == nil {
		return nil
	}
	return after(t, "set_property(TARGET %s APPEND PROPERTY "+property+` "`+entry+`")`)
}

// after returns the edit that adds a command about a target, which is its %s, on a line after the one that makes it.
func after(t *target, command string) []source.Edit {
	at := t.statement.Span
	end := scan.Trim(at.File.Line(at.After().Line())).After()
	return end.Replace(at.File.Newline() + at.Indent() + strings.Replace(command, "%s", t.statement.Words[0].Text(), 1))
}

// lateSetting returns the setting of the install rpath that comes after every target, or nil.
func (p *project) lateSetting() *linkage.Late {
	if len(p.late) == 0 || p.unread {
		return nil
	}
	setting := p.late[0].Span
	late := &linkage.Late{Span: setting}
	if line := setting.File.Line(setting.Line()); len(p.late) == 1 && !p.Conditional && setting.Lead() == "" && line.Contains(setting) && p.first.File == setting.File {
		late.Edits = append(scan.InsertLine(p.first, strings.TrimRight(line.Text(), "\r")), setting.File.Span(line.Start, line.End+1).Replace("")...)
	}
	return late
}
