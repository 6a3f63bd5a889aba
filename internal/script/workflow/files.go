package workflow

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// The files by which a step passes things on to later ones. Their real names change with each step.
const (
	envFile     = "/github/file_commands/set_env"
	pathFile    = "/github/file_commands/add_path"
	outputFile  = "/github/file_commands/set_output"
	summaryFile = "/github/file_commands/step_summary"
)

// FileFor returns the variable that names the file by which a step passes a variable on.
func FileFor(name string) string {
	if name == "PATH" {
		return "GITHUB_PATH"
	}
	return "GITHUB_ENV"
}

// Written is the syntax of a setting that a step has written to one of those files.
var Written = &env.Syntax{Reader: "GitHub's runner", Separator: ":"}

// A reader takes in the files that a step has written.
// A line that the runner cannot use may be a secret, so its finding stands before it and marks none of it.
type reader struct {
	*job
	step source.Span
	// delimiter ends the value of several lines that is being read, if one is.
	delimiter *string
	// isLost means that unknown text has come, so that a later line may be inside such a value.
	isLost bool
}

func (j *job) readAll(writes []script.Write, step source.Span) {
	r := &reader{job: j, step: step}
	for _, write := range writes {
		if !path.IsAbs(write.Path) {
			j.Mistake(script.Mistake{
				Rule: "missing-dollar", Span: r.placeOf(write.Text).Before(),
				Message: "later steps will not get this: it goes to a file named " + write.Path + ", and the runner reads $" + write.Path,
			})
			j.mayHaveSetAnything(step)
			continue
		}
		test := env.Yes
		if write.Branched {
			test = env.Maybe
		}
		j.Branch(test, step, func() {
			for _, line := range scan.Fields(write.Text, "\n") {
				if write.Path == pathFile {
					r.addFolder(line)
				} else {
					r.setVariable(line)
				}
			}
		}, nil)
	}
}

// placeOf returns where a line is written. That is the step, if it came from a script that the step ran.
func (r *reader) placeOf(line env.Value) source.Span {
	var at source.Span
	for _, piece := range line {
		if r.step.Contains(piece.Site) && (!at.Valid() || at.Line() == piece.Site.Line()) {
			at = at.Union(piece.Site)
		}
	}
	if !at.Valid() {
		return r.step.Before()
	}
	return at
}

// own returns a value whose pieces the next setting takes for its own.
func own(value env.Value) env.Value {
	value = env.Concat(value)
	for i := range value {
		value[i].By = nil
	}
	return value
}

func (r *reader) addFolder(line env.Value) {
	at, text := r.placeOf(line), line.String()
	if name, _, assigns := strings.Cut(strings.TrimPrefix(text, "export "), "="); assigns && env.IsName(name) {
		r.Mistake(script.Mistake{
			Rule: "foreign-syntax", Span: at.Before(),
			Message: "GITHUB_PATH takes a bare folder, so " + name + "= becomes part of the folder's name; settings go to GITHUB_ENV",
		})
		line = env.Opaque(at)
	}
	old := r.Env.Get("PATH").Value
	r.Assign(script.Setting{Export: true, Assignment: &env.Assignment{
		Name: "PATH", Span: at, NameSpan: at, ValueSpan: at, Value: env.Concat(own(line), env.Text(":"), old), Syntax: Written,
	}})
	r.added = env.Concat(line, env.Text(":"), r.added)
}

func (r *reader) setVariable(line env.Value) {
	at, text := r.placeOf(line), line.String()
	_, known := line.Known()
	name, _, assigns := strings.Cut(text, "=")
	opener, delimiter, opens := strings.Cut(text, "<<")
	meant := strings.TrimSpace(strings.TrimPrefix(name, "export "))
	switch {
	case r.delimiter != nil:
		if text == *r.delimiter {
			r.delimiter = nil
		}
	case opens && len(opener) <= len(name):
		r.delimiter = &delimiter
		r.forget(opener, at)
	case assigns && env.IsName(name):
		_, value := line.Cut(len(name) + 1)
		a := &env.Assignment{Name: name, Span: at, NameSpan: at, ValueSpan: at, Value: own(value), Syntax: Written}
		yamltext.CheckQuotes(r.Evaluator, a)
		r.set(a)
	case r.isLost:
	case assigns && scan.WellKnown(meant):
		r.Mistake(script.Mistake{
			Rule: "foreign-syntax", Span: at,
			Message: meant + " is not set: no shell reads GITHUB_ENV, so all that comes before = is taken for the name",
		})
		r.forget(meant, at)
	case !assigns && (known || path.IsAbs(text)) && strings.TrimSpace(text) != "":
		r.Mistake(script.Mistake{Rule: "foreign-syntax", Span: at.Before(), Message: "the step will fail: a line of GITHUB_ENV must be NAME=VALUE; a bare folder goes to GITHUB_PATH"})
		r.mayHaveSetAnything(at)
	case !known:
		r.isLost = true
		r.mayHaveSetAnything(at)
	}
}

func (r *reader) forget(name string, at source.Span) {
	r.Forget(name, at)
	r.declared = r.declared.With(name, env.Variable{Value: env.Opaque(at)})
}
