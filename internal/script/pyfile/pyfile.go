// Package pyfile holds the front ends for Python files and notebooks.
//
// Invariant: each only chooses an interpreter and launches it. What the code
// then loads is for package python, as it is when a script starts it.
package pyfile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/setuptools"
	"ldlens/internal/source"
)

// Format is a Python file.
var Format = &script.Format{Name: "Python", Patterns: []string{"*.py"}, Comment: "#", AnyLineEnd: true, Run: run}

// Syntax marks the launch of a file or a notebook that is checked for its own sake.
var Syntax = &env.Syntax{Reader: "Python"}

// SelectedVariable names the interpreter that the user has chosen, as in an editor.
const SelectedVariable = "LDLENS_PYTHON"

// Is reports whether a format is a Python file or a notebook.
func Is(format *script.Format) bool { return format == Format || format == Notebook }

func run(e *script.Evaluator, file *source.File) {
	name := e.Name.String()
	if path.Base(name) == "setup.py" {
		setuptools.Note(e, file, append(environments(e), e.Env.Likely("HOME")+"/.local"))
	}
	words := interpreter(e, file)
	applyEnvrc(e)
	top, module := python.ModuleOf(e.View, name)
	switch {
	case words == nil:
		return
	case python.IsTest(name):
		e.Dir = projectOf(e.View, top)
		words = append(words, "-m", "pytest", name)
	case top != e.Dir && path.Ext(name) == ".py" && python.RunsAsModule(file):
		e.Dir = top
		if name, isPackage := strings.CutSuffix(module, ".__init__"); isPackage {
			words = append(words, "-c", "import "+name)
		} else {
			words = append(words, "-m", module)
		}
	default:
		words = append(words, name)
	}
	launch(e, file, wordsOf(words))
}

func wordsOf(texts []string) (words []script.Word) {
	for _, text := range texts {
		words = append(words, script.Word{Value: env.Text(text)})
	}
	return words
}

func launch(e *script.Evaluator, file *source.File, words []script.Word) {
	for i := range words {
		words[i].Span = file.Span(0, 0)
	}
	e.Run(script.Command{Words: words, Statement: file.Span(0, 0), Syntax: Syntax})
}

func skip(e *script.Evaluator, file *source.File, why string) {
	e.Mistake(script.Mistake{Rule: script.UnreadRule, Weight: script.Remark, Span: file.Span(0, 0), Message: why + ", so the file is not checked"})
}

// interpreter returns the words that start a file's Python, or nil if it has none.
func interpreter(e *script.Evaluator, file *source.File) []string {
	if selected := e.Env.Likely(SelectedVariable); selected != "" {
		activate(e, selected)
		return []string{selected}
	}
	names := []string{"python3", "python"}
	if shebang, ok := script.ParseShebang(file.Text); ok {
		// A file that ends in .py is as often started by "python FILE", so a stale #! line need not matter.
		isStarted := e.View.Stat(shebang.Interpreter).Executable() || path.Ext(file.Path) != ".py"
		if python.IsInterpreter(shebang.Interpreter) && isStarted {
			return append([]string{shebang.Interpreter}, shebang.Args...)
		}
		if path.Base(shebang.Interpreter) == "env" && strings.Contains(strings.Join(shebang.Args, " "), "=") {
			return append([]string{shebang.Interpreter}, slices.DeleteFunc(strings.Fields(strings.Join(shebang.Args, " ")), isSplitOption)...)
		}
		names = slices.Insert(names, 0, shebang.Program())
		if !slices.Contains(names[1:], names[0]) && usualInterpreter(e, names[0]) != "" {
			names = names[:1] // another version will not do, even the project's own
		}
	}
	if found := usualInterpreter(e, names...); found != "" {
		activate(e, found)
		return []string{found}
	}
	skip(e, file, "no Python is found")
	return nil
}

func isSplitOption(word string) bool { return word == "-S" }

// usualInterpreter returns the first of some names in the project's environment, the active one, or PATH. It may be "".
func usualInterpreter(e *script.Evaluator, names ...string) string {
	for _, prefix := range environments(e) {
		for _, name := range names {
			if program := prefix + "/bin/" + name; e.View.Stat(program).Executable() {
				return program
			}
		}
	}
	for _, name := range names {
		if program, found := e.Host.Which(e, name); found == env.Yes {
			return program
		}
	}
	return ""
}

// environments returns the project's own environment and the active one, as far as there are any.
func environments(e *script.Evaluator) (prefixes []string) {
	prefixes = slices.Clone(ownEnvironments.Get(e.View, place{e.Dir, e.Env.Likely("HOME")}))
	// An installed file belongs to the environment that holds it.
	if site := layout.Packages.Root(e.Dir); site != "" {
		prefixes = slices.Insert(prefixes, 0, path.Join(site, "../../.."))
	}
	if active := e.Env.Likely("VIRTUAL_ENV"); active != "" {
		prefixes = append(prefixes, active)
	}
	return prefixes
}

// A place is a folder, and the user's home.
type place struct{ folder, home string }

var ownEnvironments = machine.NewMemo(func(view *machine.View, at place) (prefixes []string) {
	for folder := at.folder; len(folder) > 1 && len(prefixes) == 0; folder = path.Dir(folder) {
		prefixes = environmentsIn(view, folder)
		// An environment in the home folder is not for every project below it.
		if layout.IsRepository(view, folder) || path.Dir(folder) == at.home {
			break
		}
	}
	return prefixes
})

func environmentsIn(view *machine.View, folder string) []string {
	return slices.DeleteFunc([]string{folder + "/.venv", folder + "/venv"}, func(prefix string) bool { return !view.Stat(prefix + "/bin/python").Executable() })
}

// projectOf returns the nearest folder that is the top of a project, or else the likeliest place to run the tests in a folder from.
func projectOf(view *machine.View, start string) string {
	for folder := start; len(folder) > 1; folder = path.Dir(folder) {
		holds := func(name string) bool { return view.Stat(folder + "/" + name).Exists() }
		if slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", ".git", ".venv"}, holds) {
			return folder
		}
	}
	if above := path.Dir(start); layout.Tests.Has(path.Base(start)) || view.Stat(above+"/conftest.py").IsFile() {
		return above
	}
	return start
}
