package makefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// ownFlags are programs that take -o, but not a C compiler's flags for the linker.
var ownFlags = []string{"libtool", "go", "rustc"}

// link notes what a command links, if it does.
func (b *builder) link(s step, program string) {
	flags := linkage.Parse(s.Words[1:], b.View.OS)
	if flags.CompilesOnly || flags.Output == nil || slices.Contains(ownFlags, program) || strings.HasSuffix(flags.Output.String(), ".la") {
		return
	}
	output := b.output(flags, s.line, program == "nvcc")
	if output == nil {
		return
	}
	line, alone := s.line, s.alone // the output outlives the step, and should not hold all of it
	add := func(option, value string) []source.Edit {
		quoted, ok := spell(value, 0)
		flag := "-Wl," + option + "," + quoted
		switch program {
		case "ld":
			flag = option + " " + quoted
		case "nvcc":
			flag = "-Xlinker " + option + " -Xlinker " + quoted
		}
		switch before, _, found := scan.Cut(line, " -o"); {
		case ok && alone:
			return line.After().Replace(" " + flag)
		case ok && found:
			return before.After().Replace(" " + flag)
		}
		return nil
	}
	output.Add = func(entry string) []source.Edit { return add("-rpath", entry) }
	output.Rename = func() []source.Edit { return add("-install_name", "@rpath/"+path.Base(output.Path)) }
}

// linkImplicitly notes a program that make's own rule links from an object or source file of the same name.
func (b *builder) linkImplicitly(r *rule) {
	if !slices.ContainsFunc(r.prerequisites, func(name string) bool {
		return name != r.target && strings.TrimSuffix(name, path.Ext(name)) == r.target
	}) {
		return
	}
	line := env.Join([]env.Value{b.value("LDFLAGS", r.line), b.value("LOADLIBES", r.line), b.value("LDLIBS", r.line)}, " ")
	words := sh.Words(b.Evaluator, line)
	linkage.Note(b.Evaluator, append([]script.Word{{Value: b.value("CC", r.line)}}, words...))
	flags := linkage.Parse(words, b.View.OS)
	flags.Output = env.Text(r.target)
	if output := b.output(flags, r.line, false); output != nil {
		output.Add = func(entry string) []source.Edit {
			if quoted, ok := spell(entry, 0); ok {
				return scan.InsertLine(r.line, r.target+": LDFLAGS += -Wl,-rpath,"+quoted)
			}
			return nil
		}
	}
}

// output records a binary. Nvcc passes its flags through a second shell, so what becomes of a $ in them is not known.
func (b *builder) output(flags linkage.Flags, line source.Span, nvcc bool) *linkage.Output {
	output := &linkage.Output{Span: line, Absolute: nvcc}
	output.Rpaths, output.InstallName = b.entries(flags, line, nvcc)
	name, known := b.Absolute(flags.Output)
	if !known {
		return nil
	}
	for _, folder := range flags.Folders {
		if folder, known := b.Absolute(folder); known {
			output.Folders = append(output.Folders, path.Clean(folder))
		}
	}
	if runPath, passed := b.Env.Passed("LD_RUN_PATH"); passed == env.Yes && runPath.Empty() != env.Yes {
		output.Open = true
	}
	output.Path = path.Clean(name)
	b.outputs = append(b.outputs, output)
	return output
}

func (b *builder) entries(flags linkage.Flags, line source.Span, nvcc bool) (rpaths []*linkage.Entry, installName *linkage.Entry) {
	entry := func(argument linkage.Argument) *linkage.Entry {
		e := &linkage.Entry{Value: argument.Value, Conditional: b.Conditional, Spell: speller(argument.Option)}
		e.Span, e.Whole = locate(argument)
		if !e.Span.Valid() {
			e.Span = line
		}
		if nvcc && strings.ContainsAny(e.Value.String(), `$\'"`) {
			e.Value = env.Opaque(e.Span)
		}
		b.Trace.Facts = append(b.Trace.Facts, e)
		return e
	}
	for _, argument := range flags.Rpaths {
		rpaths = append(rpaths, entry(argument))
	}
	if flags.InstallName != nil {
		installName = entry(*flags.InstallName)
		installName.InstallName = true
	}
	return rpaths, installName
}

// locate returns where an argument's value is written, and whether that is all of it.
// One that comes from other variables is shown by its option, unless they are there for the rpath.
func locate(argument linkage.Argument) (at source.Span, whole bool) {
	whole = true
	for _, piece := range argument.Value {
		switch origin := piece.Origin; {
		case piece.Text == "" && piece.Kind == env.Known:
		case origin.InText() && mentionsLinking(origin) && (!at.Valid() || origin.File == at.File && origin.Line() == at.Line()):
			at = at.Union(origin)
		default:
			whole = false
		}
	}
	for _, piece := range argument.Option {
		if !at.Valid() && piece.Text != "" {
			at = piece.Origin
		}
	}
	return at, whole && at.Valid()
}

func mentionsLinking(at source.Span) bool {
	return linkage.MentionsRpath(at) || strings.Contains(strings.ToLower(at.File.Line(at.Line()).Text()), "install_name")
}

// spell writes text so that it gets past make, and a shell in which some quote is open.
func spell(text string, quote byte) (string, bool) {
	ok := scan.Plain(strings.NewReplacer("$ORIGIN", "", " ", "", ",-rpath,", "").Replace(text))
	switch {
	case quote == '"':
		return strings.ReplaceAll(text, "$", `\$$`), ok
	case quote == 0 && strings.ContainsAny(text, "$ "):
		text = "'" + text + "'"
	}
	return strings.ReplaceAll(text, "$", "$$"), ok
}

// speller returns the Spell of an entry.
func speller(option env.Value) func(source.Span, ...string) []source.Edit {
	return func(at source.Span, entries ...string) []source.Edit {
		at.Start -= len(at.Lead()) - len(strings.TrimRight(at.Lead(), `\$`))
		line := at.File.Line(at.Line())
		opening, closing := scan.QuoteAt(line, at.Before()), scan.QuoteAt(line, at.After())
		if flag := option[len(option)-1].Origin; flag.InText() && !line.Contains(flag) && opening == 0 && closing == 0 {
			// The text is a variable's, and is in whatever quotes are open where the option uses it.
			flagLine := flag.File.Line(flag.Line())
			use := scan.Over(flag.After().Union(flagLine.After())).Until("$").After()
			opening, closing = scan.QuoteAt(flagLine, use), scan.QuoteAt(flagLine, use)
		}
		text, ok := spell(strings.Join(entries, ",-rpath,"), opening)
		if !ok || len(entries) > 1 && (!strings.Contains(at.Lead(), "-Wl,") || !scan.Is(option, "-rpath")) {
			return nil
		}
		if opening != closing {
			text += strings.Trim(string([]byte{opening, closing}), "\x00")
		}
		return at.Replace(text)
	}
}

// install notes the copies that cp or install makes of what has been linked.
func (b *builder) install(s step) {
	var files []string
	for _, word := range s.Words[1:] {
		if text := word.Value.String(); text == "-t" || text == "-d" && path.Base(s.Words[0].Value.String()) == "install" {
			return
		} else if !strings.HasPrefix(text, "-") {
			name, _ := b.Absolute(word.Value)
			files = append(files, name)
		}
	}
	if len(files) < 2 || files[len(files)-1] == "" {
		return
	}
	b.copies = append(b.copies, files)
}

// installed returns the outputs that are copies of others. The last of each list of files is where the rest go.
func (b *builder) installed() (copies []*linkage.Output) {
	byPath := map[string]*linkage.Output{}
	for _, output := range b.outputs {
		byPath[output.Path] = output
	}
	for _, files := range b.copies {
		destination := path.Clean(files[len(files)-1])
		for _, file := range files[:len(files)-1] {
			if output := byPath[path.Clean(file)]; output != nil {
				copied := *output
				copied.Path, copied.Installed = destination, true
				if b.View.Stat(destination).IsFolder() {
					copied.Path = path.Join(destination, path.Base(file))
				}
				copies = append(copies, &copied)
			}
		}
	}
	return copies
}
