package makefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/recipe"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// soughtCompilers come with a toolkit that is often absent, or not on PATH. Other programs that a recipe names are not sought.
var soughtCompilers = strings.Fields("nvcc nvc nvc++ nvfortran hipcc mpicc mpicxx mpic++ mpiCC mpif77 mpif90 mpifort mpiicc mpiicpc mpiifort")

// A builder goes through the recipes.
type builder struct {
	*maker
	seen      map[string]bool
	compilers map[string]bool // those that have been sought
	outputs   []*linkage.Output
	copies    [][]string // the operands of each cp and install
	// launched are the programs that a recipe starts with a search path, which then need no rpath.
	launched []string
}

// A step is one command of a recipe.
type step struct {
	recipe.Command
	rule  *rule
	line  source.Span
	alone bool // the line has no other command
	// exported is the environment that make gives the line's shell, if it needs one.
	exported *env.Env
}

func (b *builder) make(r *rule, needed bool) {
	if r.recipe == nil {
		b.linkImplicitly(r)
	}
	outside := b.Env
	for i, line := range r.recipe {
		if b.Dead || !b.Spend(line) {
			return
		}
		value := b.expand(line)
		text := value.String()
		prefix := text[:len(text)-len(strings.TrimLeft(text, "@-+ \t"))]
		if prefix != "" {
			_, value = value.Cut(len(prefix))
		}
		b.reportLostExport(value, line, r.recipe[i+1:])
		var exported *env.Env
		if strings.ContainsAny(text, "#;\"*?[]&|<>(){}$`^") {
			exported = &outside
		}
		recipe.Run(b.Evaluator, value, b.shellVariable, recipeSyntax, func(command recipe.Command) {
			command.Guarded = command.Guarded || !needed || b.evaluates || strings.Contains(prefix, "-")
			b.command(step{command, r, line, !strings.ContainsAny(text, ";&|#<>"), exported})
		})
		if b.oneShell {
			b.Env = b.Env.Doubted(line)
		}
	}
	b.Env = outside
}

func (b *builder) reportLostExport(value env.Value, line source.Span, later []source.Span) {
	name, _, setting, _ := recipe.LastExport(value)
	if name == "" || b.oneShell {
		return
	}
	mistake := script.Mistake{Rule: "export-in-own-shell", Span: setting.Span, Message: name + " is lost at the end of this line: make runs each line of a recipe in a shell of its own"}
	if len(later) == 1 && later[0].Line() == line.After().Line()+1 && !scan.Over(scan.Trim(later[0])).At("@-+#") && !strings.Contains(line.Text(), "#") {
		mistake.Title, mistake.Edits = "Join it to the next line", scan.Trim(line).After().Replace(`; \`)
	}
	b.Mistake(mistake)
}

func (b *builder) shellVariable(name string, at source.Span) env.Value {
	switch {
	case name == "ORIGIN" && b.Env.Get(name).Set != env.Yes:
		return linkage.Lose("the shell", "", at)
	case name == "PWD" && b.Dir != "":
		return env.Computed(b.Dir, at)
	}
	return b.Env.Get(name).Value.Expanded(name, at)
}

func (b *builder) command(s step) {
	// A variable that nothing sets is there for a prefix such as ccache, and by default gives none.
	for len(s.Words) > 1 && s.Words[0].Value.Likely().Empty() == env.Yes {
		s.Words = s.Words[1:]
	}
	program, known := s.Words[0].Text()
	name := path.Base(program)
	command := script.Command{Words: s.Words, Statement: s.rule.line, Syntax: recipeSyntax, Guarded: s.Guarded}
	switch file, _ := b.Absolute(s.Words[0].Value); {
	case name == "cp" || name == "install":
		b.install(s)
		return
	case b.View.Stat(file).IsFolder() && len(s.Words) > 1 && strings.HasPrefix(s.Words[1].Value.String(), "/"):
		b.reportTrailingSpace(s.Words[0].Value)
	case known && slices.Contains(soughtCompilers, name):
		// A compiler behind an undecided test is for an optional part.
		if !b.compilers[program] && !s.Guarded && !b.Conditional {
			b.compilers[program] = true
			b.Run(command)
		}
	case strings.Contains(program, "/") && b.View.Stat(file).Executable() && b.setsSearchPath():
		b.launched = append(b.launched, b.View.RealPath(file))
		b.reportDropped(s)
		b.Run(command)
	}
	b.link(s, name)
}

// reportTrailingSpace reports the blanks at the end of a variable's value, which have cut a program's path in two.
func (b *builder) reportTrailingSpace(folder env.Value) {
	at := folder[len(folder)-1].Origin
	if !at.InText() {
		return
	}
	if blanks := scan.Over(at.File.Span(at.End, len(at.File.Text))).While(scan.Blanks); blanks.Len() > 0 {
		b.Mistake(script.Mistake{
			Rule: "unquoted-space", Span: blanks, Title: "Remove the space", Edits: blanks.Replace(""),
			Message: "make keeps the space at the end of this value, so a recipe runs the folder " + folder.String() + " and not the program in it",
		})
	}
}

// reportDropped reports a DYLD_ variable that the makefile exports, and that Apple's shell then loses.
func (b *builder) reportDropped(s step) {
	if s.exported == nil || b.View.OS != machine.MacOS || !b.View.Version.AtLeast(10, 11) || !strings.HasPrefix(b.value("SHELL", s.line).String(), "/bin/") {
		return
	}
	for name, variable := range s.exported.All() {
		if strings.HasPrefix(name, "DYLD_") && variable.Exported == env.Yes && variable.By != nil && b.Env.Get(name).By == variable.By {
			b.Mistake(script.Mistake{
				Rule: "dropped-variable", Weight: script.Likely, Span: s.Words[0].Span,
				Message: name + " does not reach this program: make runs the line with a shell that System Integrity Protection (SIP) guards; set it in the line itself",
			})
		}
	}
}

// setsSearchPath reports whether the makefile gives the present command a library path.
func (b *builder) setsSearchPath() bool {
	return slices.ContainsFunc(env.WellKnown(), func(facts env.Facts) bool {
		variable, seen := b.Env.Lookup(facts.Name)
		earlier, _ := b.start.Lookup(facts.Name)
		return facts.Role == env.LibraryFolders && seen && variable.Value.String() != earlier.Value.String()
	})
}

// finish hands over what the recipes make.
func (b *builder) finish() {
	open := b.evaluates || b.unread || len(b.undecided) > 0 || slices.ContainsFunc(b.Trace.Files, func(file *source.File) bool { return linkage.Patches(file.Text) })
	for _, output := range append(b.outputs, b.installed()...) {
		if output.Open = output.Open || open; !slices.Contains(b.launched, b.View.RealPath(output.Path)) {
			b.Trace.Facts = append(b.Trace.Facts, output)
		}
	}
	b.judgeOtherFlags()
}

// judgeOtherFlags passes on the rpaths that reached no link command here, but may reach one that is not seen.
func (b *builder) judgeOtherFlags() {
	note := func(value env.Value, at source.Span) {
		for command := range recipe.Split(value, b.shellVariable) {
			b.entries(linkage.Parse(command.Words, b.View.OS), at, false)
		}
	}
	for _, name := range []string{"LDFLAGS", "LDLIBS"} {
		// What reads an exported one may be no shell.
		if variable := b.variable(name); !b.used[name] && variable.By != nil && variable.Exported == env.No {
			note(b.value(name, variable.By.Span), variable.By.Span)
		}
	}
	b.Conditional = true
	for _, a := range b.undecided {
		if b.used[a.Name] && b.outputs != nil || a.Name == "LDFLAGS" {
			note(b.expand(a.ValueSpan), a.Span)
		}
	}
	for _, lost := range b.lost {
		at := lost[0].Origin
		entry := &linkage.Entry{Value: lost, Span: at, Spell: speller(lost)}
		if !strings.HasPrefix(at.Lead(), "\t") && !strings.Contains(at.Lead(), "-rpath") {
			entry.Spell = func(at source.Span, entries ...string) []source.Edit {
				return at.Replace(strings.ReplaceAll(entries[0], "$", "$$"))
			}
		}
		b.Trace.Facts = append(b.Trace.Facts, entry)
	}
}
