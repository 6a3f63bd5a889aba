package flat

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Fresh starts from the environment that a service manager or a login gives,
// which has nothing of the user's shell in it but the variables that are kept.
func Fresh(e *script.Evaluator, programs string, kept ...string) {
	fresh := env.FromList([]string{"PATH=" + programs})
	for _, name := range kept {
		fresh = fresh.With(name, e.Env.Get(name))
	}
	e.Env, e.Dir = fresh, "/"
}

// Only notes that a file is for one system. On another, its paths mean nothing.
func Only(e *script.Evaluator, system platform.OS) {
	if e.View.OS != system {
		e.Raise(script.OtherMachine)
	}
}

// Set exports a variable whose name and value are written apart.
func Set(e *script.Evaluator, syntax *env.Syntax, name source.Span, value script.Word) {
	if env.IsName(name.Text()) && e.Spend(name) {
		e.Assign(script.Setting{Export: true, Assignment: &env.Assignment{
			Name: name.Text(), Span: name.Union(value.Span), NameSpan: name, ValueSpan: value.Span, Value: value.Value, Syntax: syntax,
		}})
	}
}

// SetPair exports the variable of a NAME=VALUE word, which may be quoted as a whole, and reports whether the word is one.
func SetPair(e *script.Evaluator, syntax *env.Syntax, word script.Word) bool {
	a := script.ParseAssignment(word, syntax)
	if a != nil && e.Spend(word.Span) {
		e.Assign(script.Setting{Assignment: a, Export: true})
	}
	return a != nil
}

// Unspaced reports space round the = of a well-known variable, and whether there is any. Rest is what follows the name.
func Unspaced(e *script.Evaluator, name, rest source.Span, effect string) bool {
	c := scan.Over(rest)
	c.While(scan.Blanks)
	found := c.Accept("=")
	c.While(scan.Blanks)
	gap := c.Since(rest.Start)
	if !found || gap.Len() == 1 || c.Done() || c.At(`\`) || !scan.WellKnown(name.Text()) {
		return false
	}
	if _, next, _ := strings.Cut(c.Text(), env.NamePrefix(c.Text())); gap.Text()[0] == '=' && env.NamePrefix(c.Text()) != "" && strings.HasPrefix(next, "=") {
		return false // an empty value, and then another setting
	}
	e.Mistake(script.Mistake{
		Rule: "space-around-equals", Span: gap, Message: fmt.Sprintf("%s %s, because of the space around =", name.Text(), effect),
		Title: "Remove the space around =", Edits: gap.Replace("="),
	})
	e.Forget(name.Text(), gap)
	return true
}

// Prepended returns, written out, a search path with a folder put first. It fails if the rest is unknown or needs quoting.
func Prepended(environment env.Env, name, folder string) (string, bool) {
	old, known := environment.Get(name).Value.Known()
	list := strings.TrimSuffix(folder+":"+old, ":")
	return list, known && scan.Plain(strings.ReplaceAll(list, " ", ""))
}

// Layered returns the *.conf files of some folders in the order in which systemd applies them, which is by name.
// Of files with one name, only that of the earliest folder counts.
func Layered(view *machine.View, folders []string) (files []*source.File) {
	byName := map[string]string{}
	for _, folder := range slices.Backward(folders) {
		for _, name := range view.Glob(machine.EscapeGlob(folder) + "/*.conf") {
			byName[path.Base(name)] = name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if file, err := view.Text(byName[name]); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// Launch starts a program with no shell in between.
func Launch(e *script.Evaluator, command script.Command) {
	if len(command.Words) == 0 || e.Dead {
		return
	}
	switch first := command.Words[0]; {
	case slices.Contains([]string{"export", "source", ".", "cd"}, first.Value.String()):
		e.Mistake(script.Mistake{Rule: "foreign-syntax", Span: first.Span, Message: "the command will not start: no shell reads it, and " + first.Value.String() + " is not a program"})
		e.Opaque(first.Span)
	case !reportUnexpanded(e, first, command.Syntax):
		e.Run(command)
	}
}

// reportUnexpanded reports a program whose path starts with a ~ or a variable that only a shell would expand.
func reportUnexpanded(e *script.Evaluator, program script.Word, syntax *env.Syntax) bool {
	first, _, isPath := strings.Cut(program.Value.String(), "/")
	name := strings.Trim(first, "${}")
	if first == "~" {
		name = "HOME"
	} else if !strings.HasPrefix(first, "$") || !env.IsName(name) {
		return false
	}
	if !isPath {
		return false
	}
	at := program.Value.Slice(0, len(first)).Span()
	mistake := script.Mistake{
		Rule: "unexpanded-program", Span: at, Title: "Replace " + first + " with its value",
		Message: fmt.Sprintf("the program will not be found: %s does not expand %s here, so it stays literal", syntax.Reader, first),
	}
	if syntax.Expand != nil {
		mistake.Edits = syntax.Expand(&env.Assignment{ValueSpan: program.Span}, at, name)
	}
	if folder, known := e.Env.Get(name).Value.Known(); mistake.Edits == nil && known && strings.HasPrefix(folder, "/") && scan.Plain(folder) {
		mistake.Edits, mistake.Choice = at.Replace(folder), true
	}
	// A variable that nothing sets may be a template's, for some tool to fill in.
	if name != "HOME" && mistake.Edits == nil {
		mistake.Weight = script.Remark
	}
	e.Mistake(mistake)
	return true
}

// AssignmentAsProgram returns the mistake of a command that starts with NAME=VALUE, as only a shell's may.
func AssignmentAsProgram(word source.Span, name, envProgram string) script.Mistake {
	return script.Mistake{
		Rule: "assignment-as-program", Span: word,
		Message: "the command will not start: no shell reads it, so the setting of " + name + " is taken for the program's name",
		Title:   "Put env before the setting", Edits: word.Before().Replace(envProgram + " "),
	}
}

// Chdir starts in the folder that a setting names.
func Chdir(e *script.Evaluator, folder env.Value) {
	e.Dir, _ = folder.Known()
	if !strings.HasPrefix(e.Dir, "/") {
		e.Dir = ""
	}
}

// In returns a program's word with its path, if it is a bare name that one of a manager's folders has.
// It reports a program that only the job's own PATH has, which the manager does not search.
func In(e *script.Evaluator, manager, folders string, program script.Word) script.Word {
	name, known := program.Text()
	if !known || strings.Contains(name, "/") {
		return program
	}
	for folder := range strings.SplitSeq(folders, ":") {
		if e.View.Stat(folder + "/" + name).Executable() {
			program.Value = env.Computed(folder+"/"+name, program.Span)
			return program
		}
	}
	if place, onPath := e.Host.Which(e, name); onPath == env.Yes && scan.Plain(place) {
		mistake := scan.Rename("unsearched-path", program.Span, place, name+" will not be found: "+manager+" seeks a program in "+folders+", not on the PATH that it is given")
		mistake.Choice = true
		e.Mistake(mistake)
	}
	return program
}

// An Entry is one Key=Value line of a file in sections.
type Entry struct {
	Section    string
	Key, Value source.Span
}

// Entries returns the settings of a file in sections, such as a unit or a desktop entry.
func Entries(file *source.File) []Entry {
	return source.Derive(file, Entry{}, func() (entries []Entry) {
		section := ""
		entries = make([]Entry, 0, strings.Count(file.Text, "\n")+1)
		for line := range Statements(file, "#;") {
			if text := line.Text(); text[0] == '[' {
				section = strings.Trim(text, "[]")
			} else if key, value, found := scan.Cut(line, "="); found {
				entries = append(entries, Entry{section, scan.Trim(key), scan.Trim(value)})
			}
		}
		return entries
	})
}

// Statements yields a file's lines that are not blank or comments. One that ends in a backslash goes on past any comment lines.
func Statements(file *source.File, comments string) iter.Seq[source.Span] {
	return func(yield func(source.Span) bool) {
		var statement source.Span
		for c := scan.Over(scan.Body(file)); !c.Done(); {
			line := scan.Trim(c.Through("\n"))
			if line.Len() == 0 || scan.Over(line).At(comments) {
				continue
			}
			statement = statement.Union(line)
			if strings.HasSuffix(line.Text(), `\`) && !strings.HasSuffix(line.Text(), `\\`) {
				continue
			}
			if !yield(statement) {
				return
			}
			statement = source.Span{}
		}
		if statement.Valid() {
			yield(statement)
		}
	}
}
