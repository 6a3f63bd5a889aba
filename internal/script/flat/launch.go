package flat

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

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
	}
	if !isPath || strings.IndexAny(first, "~$") != 0 || !env.IsName(name) {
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
