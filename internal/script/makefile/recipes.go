package makefile

import (
	"iter"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// soughtCompilers come with a toolkit that is often absent, or not on PATH. Other programs that a recipe names are not sought.
var soughtCompilers = strings.Fields("nvcc nvc nvc++ nvfortran hipcc mpicc mpicxx mpic++ mpiCC mpif77 mpif90 mpifort mpiicc mpiicpc mpiifort")

// A builder goes through the recipes.
type builder struct {
	*maker
	seen      map[string]bool
	compilers map[string]bool // those that have been sought
	givenPath map[string]bool // the goals that a recipe makes through another make, with a library path
	outputs   []*linkage.Output
	copies    [][]string // the operands of each cp and install
	// launched are the programs that a recipe starts with a search path, which then need no rpath.
	launched []string
}

// A step is one command of a recipe.
type step struct {
	script.Command
	rule  *rule
	line  source.Span
	alone bool // the line has no other command
	// exported is the environment that make gives the line's shell, if it needs one and that is the system's.
	exported *env.Env
}

func (b *builder) make(r *rule, needed bool) {
	if r.recipe == nil {
		b.linkImplicitly(r)
	}
	if b.oneShell && r.recipe != nil {
		var lines []env.Value
		for _, line := range r.recipe {
			for text := range commandLines(b.expandRecipe(line)) {
				lines = append(lines, text)
			}
		}
		b.runLine(r, scan.Cover(r.recipe), env.Join(lines, "\n"), needed)
		return
	}
	for i, line := range r.recipe {
		for text, mayFail := range commandLines(b.expandRecipe(line)) {
			if b.Dead || !b.Spend(line) {
				return
			}
			if export := b.runLine(r, line, text, needed && !mayFail); export != nil {
				b.reportLostExport(export, line, r.recipe[i+1:])
			}
		}
	}
}

// commandLines yields the lines of an expanded recipe without their prefixes, and whether make ignores their failure.
// There are several if a variable holds several.
func commandLines(recipe env.Value) iter.Seq2[env.Value, bool] {
	return func(yield func(env.Value, bool) bool) {
		var line env.Value
		for _, entry := range recipe.Split("\n") {
			if line == nil {
				line = entry.Value
			} else {
				line = append(line, entry.Value...)
			}
			if strings.HasSuffix(entry.String(), `\`) {
				line = append(line, env.Piece{Text: "\n"})
				continue
			}
			// A variable that nothing sets is there for a prefix such as @, and by default gives none.
			for len(line) > 1 && line[:1].Likely().Empty() == env.Yes {
				line = line[1:]
			}
			text := line.String()
			prefix := text[:len(text)-len(strings.TrimLeft(text, "@-+ \t"))]
			if prefix != "" {
				_, line = line.Cut(len(prefix))
			}
			if !yield(line, strings.Contains(prefix, "-")) {
				return
			}
			line = nil
		}
	}
}

// runLine gives one line to the shell. What it does to files is not held against other lines, which may be for other goals.
func (b *builder) runLine(r *rule, at source.Span, text env.Value, needed bool) (last *sh.Export) {
	command, known := b.value("SHELL", at).Known()
	words, shell := strings.Fields(command), ""
	i := slices.IndexFunc(words, sh.IsShell) // as in /usr/bin/env bash -e
	if i < 0 && known {
		return nil // the recipes are in another language
	}
	if i >= 0 && !b.evaluates && !b.fragment {
		shell = words[i]
	}
	options := command + " " + b.value(".SHELLFLAGS", at).String()
	if b.evaluates || b.unread {
		b.Forget(b.View.System().LibraryPath, at) // what was not read may export it
	}
	written := text.String()
	s := step{rule: r, line: at, alone: !strings.ContainsAny(written, ";&|#<>\n")}
	if outside := b.Env; strings.ContainsAny(written, "#;\"*?[]&|<>(){}$`^") && strings.HasPrefix(shell, "/bin/") {
		s.exported = &outside
	}
	b.WithoutEffects(func() {
		last = sh.Evaluate(b.Evaluator, sh.Line{
			Text: text, Span: at, Escape: escapeRecipe, Shell: shell, Options: options, Guarded: !needed || b.evaluates, MayBeForWindows: true,
			Prepend: func(_ source.Span, name, folder string) []source.Edit { return exportAbove(r.line, name, folder) },
			Start: func(command script.Command) env.Truth {
				s.Command = command
				b.command(s)
				return env.Maybe
			},
		})
	})
	return last
}

func escapeRecipe(_ source.Span, text string) (string, bool) {
	return strings.ReplaceAll(text, "$", "$$"), !strings.Contains(text, "\n")
}

func (b *builder) reportLostExport(export *sh.Export, line source.Span, later []source.Span) {
	mistake := script.Mistake{Rule: "export-in-own-shell", Span: export.Setting, Message: export.Name + " is lost at the end of this line: make runs each line of a recipe in a shell of its own"}
	if len(later) == 1 && later[0].Line() == line.After().Line()+1 && !scan.Over(scan.Trim(later[0])).At("@-+#") && !strings.Contains(line.Text(), "#") {
		mistake.Choice = true
		mistake.Title, mistake.Edits = "Join it to the next line", scan.Trim(line).After().Replace(`; \`)
	}
	b.Mistake(mistake)
}

func (b *builder) command(s step) {
	// A variable that nothing sets is there for a prefix such as ccache, and by default gives none.
	for len(s.Words) > 1 && s.Words[0].Value.Likely().Empty() == env.Yes {
		s.Words = s.Words[1:]
	}
	program, known := s.Words[0].Text()
	name := path.Base(program)
	if name == "make" {
		b.noteGoals(s.Words[1:])
	}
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
			b.Run(s.Command)
		}
	case strings.Contains(program, "/") && b.View.Stat(file).Executable() && b.setsSearchPath():
		b.launched = append(b.launched, b.View.RealPath(file))
		b.reportDropped(s)
		b.Run(s.Command)
	case known && b.targets[path.Clean(program)] == nil && !isBuildStep(s.Words):
		// What the makefile links is judged by its link command. Any other program is for whoever has it.
		s.Guarded = true
		b.Run(s.Command)
	}
	linkage.Note(b.Evaluator, s.Words)
	b.link(s, name)
}

// noteGoals notes the arguments of another make, if the line gives it a library path.
func (b *builder) noteGoals(args []script.Word) {
	variable := b.View.System().LibraryPath
	by := b.Env.Get(variable).By
	setInLine := by != nil && by.Syntax != syntax
	if setInLine || slices.ContainsFunc(args, func(arg script.Word) bool { return strings.HasPrefix(arg.Value.String(), variable+"=") }) {
		for _, arg := range args {
			b.givenPath[arg.Value.String()] = true
		}
	}
}

// isBuildStep reports whether a command names a file to write, as a compiler's does.
func isBuildStep(words []script.Word) bool {
	return slices.ContainsFunc(words, func(word script.Word) bool { return scan.Is(word.Value, "-o") })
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
	if s.exported == nil || b.View.OS != platform.MacOS || !b.View.Version.AtLeast(10, 11) {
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
	open := b.evaluates || b.unread || len(b.undecided) > 0 || slices.Contains(b.Trace.Facts, any(linkage.Rewrite{}))
	for _, output := range append(b.outputs, b.installed()...) {
		output.Open = output.Open || open
		if b.launched == nil || !slices.Contains(b.launched, b.View.RealPath(output.Path)) {
			b.Trace.Facts = append(b.Trace.Facts, output)
		}
	}
	b.judgeOtherFlags()
}

// judgeOtherFlags passes on the rpaths that reached no link command here, but may reach one that is not seen.
func (b *builder) judgeOtherFlags() {
	note := func(value env.Value, at source.Span) {
		b.entries(linkage.Parse(sh.Words(b.Evaluator, value), b.View.OS), at, false)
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
