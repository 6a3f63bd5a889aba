// Package desktop is the front end for freedesktop.org's desktop entries.
package desktop

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a desktop entry.
var Format = &script.Format{Name: "desktop entry", Patterns: []string{"*.desktop"}, Comment: "#", Run: run}

var syntax = &env.Syntax{Reader: "the desktop's launcher", Separator: ":", Quote: scan.AsItIs, Prepend: prepend}

// prepend cannot add to PATH, whose old value an Exec line has no way to name.
func prepend(command source.Span, name, folder string) []source.Edit {
	if name == "PATH" || !scan.Plain(folder) {
		return nil
	}
	return command.Before().Replace("env " + name + "=" + folder + " ")
}

var lexer = flat.Lexer{Quotes: `"'`, Special: "%", Expand: func(c *scan.Cursor, _ byte) env.Value {
	code := c.Take(2)
	if code.Text() == "%%" {
		return env.Computed("%", code)
	}
	return env.Opaque(code)
}}

func run(e *script.Evaluator, file *source.File) {
	// A session has the PATH of the user's profile, and none of the loader variables of a terminal.
	flat.Fresh(e, platform.Linux, "", "HOME", "USER", "PATH")
	e.Dir = ""
	guarded := machine.BelongsToSystem(file.Path) // a package may list programs of its optional parts
	entries := flat.Entries(file)
	for _, entry := range entries {
		switch key := entry.Key.Text(); {
		case key == "Path":
			flat.Chdir(e, env.Literal(entry.Value))
		case key == "TryExec" || key == "Hidden" && entry.Value.Text() == "true":
			guarded = true
		}
	}
	for _, entry := range entries {
		if entry.Key.Text() == "Exec" && e.Spend(entry.Key) {
			launch(e, entry.Value, guarded)
		}
	}
}

func launch(e *script.Evaluator, command source.Span, guarded bool) {
	words := lexer.Words(command)
	// Backslashes are read twice over, and launchers differ in how.
	if i := slices.IndexFunc(words, func(word script.Word) bool { return strings.Contains(word.Span.Text(), `\`) }); i >= 0 {
		words = append(words[:i], scan.Unknown(words[i].Span))
	}
	if len(words) == 0 {
		return
	}
	first := words[0].Span
	if name, _, found := strings.Cut(strings.TrimPrefix(first.Text(), `"`), "="); found && env.IsName(name) {
		e.Mistake(flat.AssignmentAsProgram(first, name, "env"))
		return
	}
	flat.Launch(e, script.Command{Words: words, Statement: command, Syntax: syntax, Guarded: guarded, Escape: func(at source.Span, text string) (string, bool) {
		// Text that needs a backslash is refused, since launchers differ on those.
		unwritable := "\\\n" + cmp.Or(strings.Trim(string(scan.QuoteAt(command, at)), "\x00"), `"' `)
		return strings.ReplaceAll(text, "%", "%%"), !strings.ContainsAny(text, unwritable)
	}})
}
