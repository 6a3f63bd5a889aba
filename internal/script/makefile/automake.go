package makefile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// Automake is a Makefile.am. It is evaluated once for each of its build folders, with what configure chose there.
var Automake = &script.Format{Name: "Automake", Patterns: []string{"Makefile.am"}, Comment: "#", Run: runAutomake}

// A configuration is what configure left in a build folder. The zero configuration stands for none.
type configuration struct {
	folder    string
	generated *maker       // has read the generated Makefile, and reports nothing
	log       *source.File // config.log, or nil
}

func runAutomake(e *script.Evaluator, file *source.File) {
	start := e.State
	for _, c := range configurations(e, path.Dir(file.Path)) {
		e.State = start
		m := newMaker(e)
		m.configured = &c
		m.read(file, path.Base(file.Path))
		if !e.Dead {
			m.linkPrimaries(file)
		}
	}
}

// topOf returns the folder that holds the configure.ac for a folder of sources, or else that folder.
func topOf(view *machine.View, sources string) string {
	return path.Dir(cmp.Or(layout.Nearest(view, sources, "configure.ac"), sources+"/"))
}

// configurations returns the builds of a folder of sources, or the zero configuration if it has none.
func configurations(e *script.Evaluator, sources string) (found []configuration) {
	top := topOf(e.View, sources)
	below := strings.TrimPrefix(sources, top) + "/Makefile"
	for _, file := range linkage.FindInBuilds(e.View, top, below[1:]) {
		if !isGenerated(file) || len(found) == linkage.MaxBuilds {
			continue
		}
		c := configuration{folder: path.Dir(file.Path)}
		c.generated = newMaker(script.New(e.View, e.Host, file.Path, c.folder, e.Env))
		c.generated.Enter(file, source.Span{}, func() { c.generated.read(file, "Makefile") })
		c.log, _ = e.View.Text(strings.TrimSuffix(file.Path, below) + "/config.log")
		if folder, known := c.generated.Absolute(c.value("srcdir")); known && e.View.RealPath(folder) == sources {
			found = append(found, c)
		}
	}
	if found == nil {
		return []configuration{{}}
	}
	return found
}

// value returns what configure made of a variable, as text that is written nowhere.
func (c *configuration) value(name string) env.Value {
	if c.generated != nil && c.generated.variable(name).Set != env.Maybe {
		if text, known := c.generated.value(name, source.Span{}).Known(); known {
			return env.Text(text)
		}
	}
	return env.Opaque(source.Span{})
}

// variable returns a variable that the Makefile.am has not set so far.
func (c *configuration) variable(name string) env.Variable {
	// The generated file has a copy of these, which is out of date once they are taken out of the Makefile.am.
	ending := name[strings.LastIndexByte(name, '_')+1:]
	if c.generated == nil && name == "LDFLAGS" || ending == "LDADD" || ending == "LIBADD" || ending == "LDFLAGS" && name != ending && !c.substitutes(name) {
		return env.Variable{Set: env.No, Exported: env.No}
	}
	return env.Variable{Value: c.value(name), Exported: env.No}
}

// logged returns the value of one of configure's output variables, as its log lists it.
func (c *configuration) logged(name string) (string, bool) {
	if c.log == nil {
		return "", false
	}
	_, rest, found := strings.Cut(c.log.Text, "\n"+name+"='")
	value, _, _ := strings.Cut(rest, "'")
	return value, found
}

func (c *configuration) substitutes(name string) bool {
	_, found := c.logged(name)
	return found
}

// holds decides an arm of Automake's own if.
func (c *configuration) holds(condition string) env.Truth {
	name, negated := strings.CutPrefix(strings.TrimSpace(condition), "!")
	if mark, found := c.logged(name + "_TRUE"); found {
		return env.Is((mark == "") != negated)
	}
	return env.Maybe
}

// linkPrimaries hands over the programs and libtool libraries that variables such as bin_PROGRAMS list.
func (m *maker) linkPrimaries(file *source.File) {
	for s := range block.Walk(parse(file)) {
		words := strings.FieldsFunc(s.Span.Text(), func(r rune) bool { return strings.ContainsRune(scan.Space+"@;", r) })
		if s.Keyword == recipeLine && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(linkage.Rewriters, word) }) {
			m.Trace.Facts = append(m.Trace.Facts, linkage.Rewrite{})
		}
	}
	for _, variable := range slices.Clone(m.names) {
		at := strings.LastIndexByte(variable, '_')
		if primary := variable[at+1:]; at < 0 || primary != "PROGRAMS" && primary != "LTLIBRARIES" {
			continue
		}
		for _, word := range scan.Fields(m.value(variable, source.Span{}), scan.Space) {
			if name, known := word.Known(); known && word[0].Origin.InText() {
				m.linkPrimary(name, word[0].Origin, variable[:at])
			}
		}
	}
	(&builder{maker: m}).judgeOtherFlags()
}

// linkPrimary hands over one of those, as it is built and as it is installed in the folder that a prefix such as bin stands for.
func (m *maker) linkPrimary(name string, at source.Span, prefix string) {
	c := m.configured
	stem, isLibrary := strings.CutSuffix(name, ".la")
	own := strings.Map(func(r rune) rune {
		if env.InName(r) {
			return r
		}
		return '_'
	}, name)
	flags, added := m.ownOr(own+"_LDFLAGS", "AM_LDFLAGS"), m.ownOr(own+"_LDADD", "LDADD")
	if isLibrary {
		added = own + "_LIBADD"
	}
	output := &linkage.Output{Span: at, Add: m.adder(own+"_LDFLAGS", at), LinkedAt: map[string]source.Span{}}
	for _, variable := range []string{added, flags} {
		if by := m.variable(variable).By; by != nil {
			output.Span = by.Span
		}
	}
	for _, variable := range []string{flags, "LDFLAGS", added, "LIBS"} {
		m.takeFlags(output, variable, isLibrary)
	}
	output.Open = output.Open || m.unread || len(m.undecided) > 0
	if c.generated == nil {
		if !isLibrary {
			output.Record(m.Evaluator, false, path.Dir(at.Path())+"/"+name)
		}
		return
	}
	// A libtool wrapper is no binary, and the file behind it gets a search path.
	if !isLibrary {
		output.Record(m.Evaluator, false, c.folder+"/"+name)
	} else {
		name = stem + m.View.System().LibrarySuffix
	}
	if folder, known := m.value(prefix+"dir", at).Known(); known && path.IsAbs(folder) {
		output.Record(m.Evaluator, true, path.Join(folder, path.Base(name)))
	}
}

// ownOr returns the name of a target's own variable if that is set, and otherwise of the one that it would replace.
func (m *maker) ownOr(own, general string) string {
	if m.variable(own).Set == env.No {
		return general
	}
	return own
}

func (m *maker) takeFlags(output *linkage.Output, variable string, isLibrary bool) {
	line := scan.Substitute(m.value(variable, output.Span), func(name source.Span) env.Value { return m.configured.value(name.Text()) })
	var words []script.Word
	for all := sh.Words(m.Evaluator, line); len(all) > 0; all = all[1:] {
		word := all[0]
		folder, isRunPath := scan.CutPrefix(word.Value, "-R")
		switch {
		case isLibrary && scan.Is(word.Value, "-rpath") && len(all) > 1:
			all = all[1:] // libtool takes this for the folder to install in
		case isRunPath: // libtool's own spelling
			words = append(words, script.Word{Value: env.Computed("-rpath", word.Value.Span()), Span: word.Span})
			if folder.Empty() != env.Yes {
				words = append(words, script.Word{Value: folder, Span: word.Span})
			}
		default:
			words = append(words, word)
		}
		output.Open = output.Open || word.Many
	}
	for _, mistake := range linkage.Mistakes("", words, m.Env) {
		m.Mistake(mistake)
	}
	flags := linkage.Parse(words, m.View.OS)
	earlier := len(output.Folders)
	output.TakeFolders(m.configured.folder, flags.Folders)
	// What configure was given is in the binary already, and on no line here.
	if by := m.variable(variable).By; by != nil {
		for _, folder := range output.Folders[earlier:] {
			output.LinkedAt[folder] = by.Span
		}
		entries, _ := (&builder{maker: m}).entries(flags, output.Span, false)
		output.Rpaths = append(output.Rpaths, entries...)
	}
}

// adder returns the Add of a target, which goes to its own linker flags.
func (m *maker) adder(variable string, target source.Span) func(string) []source.Edit {
	flags, hasGeneral := m.variable(variable), m.variable("AM_LDFLAGS").Set != env.No
	return func(entry string) []source.Edit {
		quoted, ok := spell(entry, 0)
		switch flag := " -Wl,-rpath," + quoted; {
		case !ok:
			return nil
		case flags.By != nil:
			return scan.Trim(flags.By.ValueSpan).After().Replace(flag)
		case flags.Set != env.No:
			return nil
		case hasGeneral:
			return insertAfter(target, variable+" = $(AM_LDFLAGS)"+flag)
		default:
			return insertAfter(target, variable+" ="+flag)
		}
	}
}

// insertAfter adds a line after the one that holds a span, and after its continuations.
func insertAfter(at source.Span, text string) []source.Edit {
	return scan.Over(at.File.Span(at.Start, len(at.File.Text))).Line().After().Replace(at.File.Newline() + text)
}

// includedByAutomake returns the file that an include names. Automake reads it itself, and knows just two variables there.
func (m *maker) includedByAutomake(text source.Span) string {
	top := topOf(m.View, m.Dir)
	return strings.NewReplacer("$(top_srcdir)", top, "$(srcdir)", m.Dir).Replace(text.Text())
}
