// Package systemd is the front end for service units and their drop-ins.
package systemd

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a service unit, or one of its drop-ins.
var Format = &script.Format{Name: "systemd unit", Patterns: []string{"*.service", "*.service.d/*.conf"}, Comment: "#", Run: run}

var commandKeys = []string{"ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost"}

// A unit is one evaluation of a service.
type unit struct {
	*script.Evaluator
	name     string                   // as in geo.service
	manager  *manager                 // nil if it is not deployed
	settings map[string][]source.Span // the values in [Service] by key, since the last empty one
	syntax   *env.Syntax
	guarded  bool
	// hasIgnored means that a setting of the environment is written where systemd passes over it.
	hasIgnored bool
}

func run(e *script.Evaluator, file *source.File) {
	// A package's unit may name files of its optional parts.
	u := &unit{Evaluator: e, settings: map[string][]source.Span{}, guarded: machine.BelongsToSystem(file.Path)}
	u.syntax = &env.Syntax{Reader: "systemd", Separator: ":", Quote: scan.AsItIs, Expand: u.expandHome}
	for _, part := range u.parts(file) {
		if part == file {
			u.collect(part)
		} else {
			e.Enter(part, file.Span(0, 0), func() { u.collect(part) })
		}
	}
	u.setEnvironment()
	u.enterFolder()
	e.Trace.Lasting = true
	for _, key := range commandKeys {
		for _, value := range u.settings[key] {
			u.commands(value)
		}
	}
}

func (u *unit) collect(file *source.File) {
	for _, entry := range flat.Entries(file) {
		switch key := entry.Key.Text(); {
		case strings.HasPrefix(key, "Condition") || key == "ExecCondition":
			u.guarded = true
		case u.ignored(entry) || entry.Section != "Service":
		case entry.Value.Len() == 0:
			delete(u.settings, key)
		default:
			u.settings[key] = append(u.settings[key], entry.Value)
		}
	}
}

// ignored reports a setting of the environment that systemd passes over.
func (u *unit) ignored(entry flat.Entry) bool {
	key := entry.Key.Text()
	name := strings.TrimPrefix(key, "export ")
	switch {
	case (key == "Environment" || key == "EnvironmentFile") && slices.Contains([]string{"", "Unit", "Install"}, entry.Section):
		u.Mistake(script.Mistake{Rule: "ignored-setting", Span: entry.Key, Message: key + "= has no effect outside the [Service] section"})
	case entry.Section != "Service" || key == "Environment":
		return false
	case slices.Contains([]string{"environment", "enviroment", "environement", "environments", "env"}, strings.ToLower(key)):
		u.Mistake(scan.Rename("ignored-setting", entry.Key, "Environment", "systemd ignores "+key+"=: the key is Environment"))
	case scan.WellKnown(name):
		u.Mistake(scan.Rename("ignored-setting", entry.Key, "Environment="+name, name+" is not set: a unit sets variables with Environment="))
	default:
		return false
	}
	u.hasIgnored = true
	return true
}

func (u *unit) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return u.settings[key] != nil })
}

func (u *unit) last(key string) source.Span {
	if values := u.settings[key]; values != nil {
		return values[len(values)-1]
	}
	return source.Span{}
}

func (u *unit) lexer() flat.Lexer {
	return flat.Lexer{Quotes: `"'`, AlwaysEscapes: true, Comments: "#;", SpacesLines: true, Special: "%", Expand: u.specifier}
}

// specifier reads a % and its letter.
func (u *unit) specifier(c *scan.Cursor, _ byte) env.Value {
	at := c.Take(2)
	switch letter := at.Text()[1:]; {
	case letter == "%":
		return env.Computed("%", at)
	case u.manager == nil:
	case u.manager.specifiers[letter] != "":
		return env.Computed(u.manager.specifiers[letter], at)
	case letter == "h":
		return u.Env.Get("HOME").Value.Expanded("HOME", at)
	}
	return env.Opaque(at)
}

// absolutePath reads the value of a key that takes one, where quotes are text. Optional means that a - comes first.
// It reports a path that is not absolute, and then gives an unknown word.
func (u *unit) absolutePath(key string, value source.Span, effect string) (word script.Word, optional bool) {
	c, lexer := scan.Over(value), u.lexer()
	optional, lexer.Quotes = c.Accept("-"), ""
	word = lexer.Word(c)
	if !u.isNotAbsolute(word) {
		return word, optional
	}
	mistake := script.Mistake{Rule: relativeRule, Span: word.Span, Message: effect + ": " + key + "= must be an absolute path, with no quotes, ~ or variable"}
	text := word.Span.Text()
	first, _, _ := strings.Cut(text, "/")
	switch {
	case slices.Contains(homeSpellings, first):
		mistake.Title, mistake.Edits = "Write %h for the home folder", u.expandHome(nil, word.Span.Slice(0, len(first)), "HOME")
	case first == `"` || first == "'":
		mistake.Title, mistake.Edits = "Remove the quotes", word.Span.Replace(strings.Trim(text, first))
	}
	u.Mistake(mistake)
	return scan.Unknown(word.Span), optional
}

const relativeRule = "relative-in-unit"

var homeSpellings = []string{"~", "$HOME", "${HOME}"}

// isNotAbsolute reports whether a path is written as a relative one. In a unit that is not deployed, it may be a mark for an installer to fill in.
func (u *unit) isNotAbsolute(word script.Word) bool {
	text := word.Span.Text()
	first, _, _ := strings.Cut(text, "/")
	if first == "" || first[0] == '%' {
		return false
	}
	return u.manager != nil || slices.Contains(homeSpellings, first) || slices.Contains([]string{".", "..", `"`, "'"}, first)
}

func (u *unit) enterFolder() {
	value := u.last("WorkingDirectory")
	switch {
	case strings.TrimPrefix(value.Text(), "-") == "~", !value.Valid() && u.isUsers():
		flat.Chdir(u.Evaluator, u.Env.Get("HOME").Value)
	case value.Valid():
		effect := "systemd will refuse the unit"
		if strings.HasPrefix(value.Text(), "-") {
			effect = "systemd ignores this"
		}
		word, optional := u.absolutePath("WorkingDirectory", value, effect)
		made := u.has("StateDirectory", "RuntimeDirectory", "CacheDirectory", "LogsDirectory", "ConfigurationDirectory")
		u.Dir = ""
		u.Chdir(word, true, optional || made || u.guarded)
	}
}

// expandHome writes %h, which is the user's home only in a user's unit.
func (u *unit) expandHome(_ *env.Assignment, at source.Span, name string) []source.Edit {
	if name != "HOME" || !u.isUsers() {
		return nil
	}
	return at.Replace("%h")
}
