// Package systemd is the front end for service units and their drop-ins.
package systemd

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/dotenv"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a service unit, or one of its drop-ins.
var Format = &script.Format{Name: "systemd unit", Patterns: []string{"*.service", "*.service.d/*.conf"}, Comment: "#", Run: run}

var commandKeys = []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecStop", "ExecStopPost"}

// A unit is one evaluation of a service.
type unit struct {
	*script.Evaluator
	settings map[string][]source.Span // the values in [Service] by key, since the last empty one
	syntax   *env.Syntax
	user     bool // it runs in a user's own manager
	guarded  bool
}

func run(e *script.Evaluator, file *source.File) {
	u := &unit{
		Evaluator: e, settings: map[string][]source.Span{},
		user: strings.Contains(file.Path, "/systemd/user/"), guarded: !flat.Deployed(file, "/etc/systemd", "/.config/systemd"),
	}
	u.syntax = &env.Syntax{Reader: "systemd", Separator: ":", Quote: scan.AsItIs, Expand: u.expandHome}
	for _, part := range parts(e.View, file) {
		if part == file {
			u.collect(part)
		} else {
			e.Enter(part, file.Span(0, 0), func() { u.collect(part) })
		}
	}
	u.start()
	for _, value := range u.settings["Environment"] {
		u.environment(value)
	}
	for _, value := range u.settings["EnvironmentFile"] {
		u.environmentFile(value)
	}
	e.Trace.Lasting = true
	for _, key := range commandKeys {
		for _, value := range u.settings[key] {
			u.command(value)
		}
	}
}

// parts returns the unit that a file belongs to and its drop-ins, in the order in which they apply.
func parts(view *machine.View, file *source.File) (files []*source.File) {
	name := file.Path
	if strings.HasSuffix(name, ".conf") {
		name = strings.TrimSuffix(path.Dir(name), ".d")
	}
	base, dropIns := path.Base(name), view.Glob(machine.EscapeGlob(name)+".d/*.conf")
	switch installed := "/etc/systemd/system/" + base; {
	case name == installed && !view.Stat(name).Exists():
		name = "/usr/lib/systemd/system/" + base
		if !view.Stat(name).Exists() {
			name = "/lib/systemd/system/" + base
		}
	case strings.HasSuffix(path.Dir(name), "/lib/systemd/system"):
		dropIns = append(dropIns, view.Glob(machine.EscapeGlob(installed)+".d/*.conf")...)
	}
	for _, name := range slices.Insert(dropIns, 0, name) {
		if part, err := view.Text(name); err == nil {
			files = append(files, part)
		}
	}
	if !slices.Contains(files, file) {
		files = append(files, file)
	}
	return files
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
	u.settings["ignored"] = append(u.settings["ignored"], entry.Key)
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

// start sets up what the manager gives a service before its own settings.
func (u *unit) start() {
	if name := u.last("User").Text(); u.user || name != "" && path.Base(u.Env.Get("HOME").Value.String()) == name {
		flat.Fresh(u.Evaluator, u.View.DefaultPath(), "HOME", "USER")
	} else {
		flat.Fresh(u.Evaluator, u.View.DefaultPath())
	}
	flat.Only(u.Evaluator, machine.Linux)
	if u.user {
		flat.Chdir(u.Evaluator, u.Env.Get("HOME").Value)
	}
	if u.has("WorkingDirectory") {
		flat.Chdir(u.Evaluator, u.lexer().Word(scan.Over(u.last("WorkingDirectory"))).Value)
	}
	if u.has("RootDirectory", "RootImage", "BindPaths", "BindReadOnlyPaths", "ExtensionImages", "MountImages") {
		u.Raise(script.OtherMachine)
	}
	if u.has("PassEnvironment", "UnsetEnvironment", "PAMName", "ExecSearchPath", "ignored") {
		u.Env = u.Env.Doubted(source.Span{})
	}
}

func (u *unit) lexer() flat.Lexer {
	return flat.Lexer{Quotes: `"'`, AlwaysEscapes: true, Special: "%", Expand: func(c *scan.Cursor, _ byte) env.Value {
		switch specifier := c.Take(2); {
		case specifier.Text() == "%%":
			return env.Computed("%", specifier)
		case specifier.Text() == "%h" && u.user:
			return u.Env.Get("HOME").Value.Expanded("HOME", specifier)
		default:
			return env.Opaque(specifier)
		}
	}}
}

func (u *unit) environment(value source.Span) {
	c := scan.Over(value)
	if c.Accept("export ") {
		u.Mistake(script.Mistake{
			Rule: "foreign-syntax", Weight: script.Remark, Span: c.Since(value.Start), Message: "export means nothing to systemd",
			Title: "Remove export", Edits: c.Since(value.Start).Replace(""),
		})
	}
	settings := c.Span
	if name := c.Name(); flat.Unspaced(u.Evaluator, name, c.Span, "does not get its value") {
		return
	}
	if scan.Pasted(u.Evaluator, settings, "systemd") {
		u.Env = u.Env.Doubted(settings)
		return
	}
	words := u.lexer().Words(settings)
	for i, word := range words {
		if flat.SetPair(u.Evaluator, u.syntax, word) || i == 0 {
			continue
		}
		name, _, _ := strings.Cut(words[i-1].Value.String(), "=")
		if whole := words[i-1].Span.Union(word.Span); env.About(name).Role != env.Option && scan.WellKnown(name) && !strings.ContainsAny(whole.Text(), "\"'\\") {
			u.Mistake(script.Mistake{
				Rule: "unquoted-space", Span: whole, Message: name + " ends at the space, and systemd drops the rest",
				Title: "Quote the setting", Edits: whole.Replace(`"` + whole.Text() + `"`),
			})
			u.Forget(name, whole)
		}
	}
}

func (u *unit) environmentFile(value source.Span) {
	c := scan.Over(value)
	optional := c.Accept("-")
	lexer := u.lexer()
	lexer.Quotes = ""
	word := lexer.Word(c)
	word.Many = strings.ContainsAny(word.Value.String(), "*?[")
	u.Source(word, optional || u.guarded, func(file *source.File) { dotenv.Systemd.Read(u.Evaluator, file) })
}

func (u *unit) command(value source.Span) {
	c := scan.Over(value)
	prefix := c.While("@-:+!|").Text()
	words := u.lexer().Words(c.Span)
	if len(words) == 0 || strings.Contains(prefix, "|") || !u.Spend(value) || u.reportAssignment(words) {
		return
	}
	if strings.Contains(prefix, "@") && len(words) > 1 {
		words = slices.Delete(words, 1, 2)
	}
	for i := 1; i < len(words) && !strings.Contains(prefix, ":"); i++ {
		words[i] = u.substitute(words[i])
	}
	program, found := flat.In(u.Evaluator, u.View.DefaultPath(), words[0])
	if name := program.Value.String(); !found && !u.has("ExecSearchPath") {
		if place, onPath := u.Host.Which(u.Evaluator, name); onPath == env.Yes && scan.Plain(place) {
			u.Mistake(scan.Rename("unsearched-path", program.Span, place, name+" will not be found: systemd searches the system's folders for a program, not the unit's PATH"))
		}
	}
	words[0] = program
	syntax, environment := *u.syntax, u.Env
	syntax.Prepend = func(statement source.Span, name, folder string) []source.Edit {
		list, ok := flat.Prepended(environment, name, folder)
		if !ok {
			return nil
		}
		return scan.InsertLine(statement, `Environment="`+name+"="+list+`"`)
	}
	flat.Launch(u.Evaluator, script.Command{Words: words, Statement: value, Syntax: &syntax, Escape: escapeIn(value, !strings.Contains(prefix, ":")), Guarded: u.guarded || strings.Contains(prefix, "-")})
}

// escapeIn returns how text is written inside the words of a command. Substitutes means that systemd expands variables there.
func escapeIn(command source.Span, substitutes bool) script.Escape {
	return func(at source.Span, text string) (string, bool) {
		pairs := []string{"%", "%%", `\`, `\\`, "\n", `\n`}
		if substitutes {
			pairs = append(pairs, "$", "$$")
		}
		// Unlike a shell, systemd reads a backslash inside single quotes too.
		quote, _ := scan.OpenQuote(strings.NewReplacer(`\\`, "", `\'`, "").Replace(command.Before().Union(at.Before()).Text()))
		if quote == 0 {
			return strings.NewReplacer(pairs...).Replace(text), !strings.ContainsAny(text, `"' `)
		}
		return strings.NewReplacer(append(pairs, string(quote), `\`+string(quote))...).Replace(text), true
	}
}

func (u *unit) reportAssignment(words []script.Word) bool {
	name, _, found := strings.Cut(words[0].Span.Text(), "=")
	if !found || !env.IsName(name) {
		return false
	}
	u.Mistake(flat.AssignmentAsProgram(words[0].Span, name, "/usr/bin/env"))
	return true
}

// substitute expands the variables in a command's argument: ${NAME} anywhere, and $NAME as a word of its own.
func (u *unit) substitute(word script.Word) script.Word {
	text, known := word.Text()
	if name, ok := strings.CutPrefix(text, "$"); known && ok && env.IsName(name) {
		u.Lookup(name, word.Span, true)
		return scan.Unknown(word.Span)
	}
	var value env.Value
	for _, piece := range word.Value {
		if !piece.Verbatim() {
			value = append(value, piece)
			continue
		}
		for c := scan.Over(piece.Origin); !c.Done(); {
			value = scan.Append(value, c.Until("$"))
			start, ahead := c.Start, *c
			braced, name := ahead.Accept("${"), ahead.Name().Text()
			switch {
			case c.Accept("$$"):
				value = scan.Append(value, c.Since(start+1))
			case braced && ahead.Accept("}"):
				*c = ahead
				value = append(value, u.Lookup(name, c.Since(start), true).Value.Expanded(name, c.Since(start))...)
			default: // systemd leaves other forms, such as ${NAME:-x}, as they are
				value = scan.Append(value, c.Take(1))
			}
		}
	}
	word.Value = value
	return word
}

// expandHome writes %h, which is the user's home only in a user's unit.
func (u *unit) expandHome(_ *env.Assignment, at source.Span, name string) []source.Edit {
	if name != "HOME" || !u.user {
		return nil
	}
	return at.Replace("%h")
}
