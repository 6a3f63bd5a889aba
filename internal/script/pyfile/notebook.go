package pyfile

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/jsontree"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Notebook is a Jupyter notebook. Its cells are taken to run from top to bottom.
var Notebook = &script.Format{Name: "notebook", Patterns: []string{"*.ipynb"}, AnyLineEnd: true, Run: runNotebook}

func runNotebook(e *script.Evaluator, file *source.File) {
	top := objectIn(file)
	if !top.Exists() {
		skip(e, file, "the notebook is not valid JSON")
		return
	}
	spec := top.Get("metadata").Get("kernelspec")
	if language := spec.Get("language").Value().String(); language != "" && !strings.EqualFold(language, "python") {
		skip(e, file, "the notebook's language is not Python")
		return
	}
	applyEnvrc(e)
	words := startKernel(e, strings.ToLower(cmp.Or(spec.Get("name").Value().String(), defaultKernel)))
	if words == nil {
		skip(e, file, "the notebook's kernel is not found")
		return
	}
	if path.IsAbs(words[0]) && spec.Get("name").Exists() && !e.View.Stat(words[0]).Exists() {
		message := "the kernel will not start: its kernel.json names " + words[0] + ", which does not exist"
		e.Mistake(script.Mistake{Rule: "missing-program", Weight: script.Likely, Span: spec.Get("name").Span(), Message: message})
		return
	}
	r, start := reader{Evaluator: e}, e.State
	for _, cell := range top.Get("cells").Elements() {
		if cell.Get("cell_type").Value().String() == "code" {
			r.readCell(linesOf(cell.Get("source")))
		}
	}
	e.State = start
	launch(e, file, append(wordsOf(append(words, "-c")), script.Word{Value: r.code}))
}

// linesOf returns a cell's source, which is one string or a list of them.
func linesOf(cell jsontree.Node) []env.Value {
	whole := cell.Value()
	for _, element := range cell.Elements() {
		whole = append(whole, element.Value()...)
	}
	for i, piece := range whole {
		if piece.Kind != env.Known { // half of a surrogate pair
			whole[i].Kind, whole[i].Text = env.Known, "_"
		}
	}
	return scan.Split(whole, "\n")
}

const defaultKernel = "python3"

// startKernel gives the evaluator a kernel's environment, and returns the words that start its Python, or nil.
func startKernel(e *script.Evaluator, name string) (words []string) {
	usual := cmp.Or(e.Env.Likely(SelectedVariable), usualInterpreter(e, "python3", "python"))
	spec := findKernel(e, name, usual)
	if !spec.Exists() && name == defaultKernel && usual != "" {
		return []string{usual}
	}
	before := e.Env
	for variable, value := range spec.Get("env").Members {
		e.Env = e.Env.Export(variable.Text(), expanded(value.Value(), before))
	}
	for _, element := range spec.Get("argv").Elements() {
		word := element.Value().String()
		switch {
		case word == "-m" && words != nil:
			return words
		case words == nil && python.IsInterpreter(word) && !strings.Contains(word, "/"):
			word = usual // Jupyter takes a bare name for its own Python
		}
		words = append(words, word)
	}
	return nil
}

// findKernel returns a kernel.json, which may be absent.
func findKernel(e *script.Evaluator, name, usual string) jsontree.Node {
	home := e.Env.Likely("HOME")
	folders := strings.Split(e.Env.Likely("JUPYTER_PATH"), ":")
	// Jupyter prefers its own environment to the user's folder, and that to the system's.
	if prefix := path.Dir(path.Dir(usual)); prefix != "/usr" && prefix != "/usr/local" {
		folders = append(folders, prefix+"/share/jupyter")
	}
	folders = append(folders, e.Env.Likely("JUPYTER_DATA_DIR"), home+"/.local/share/jupyter", home+"/Library/Jupyter", "/usr/local/share/jupyter", "/usr/share/jupyter")
	for _, folder := range folders {
		if file, err := e.View.Text(path.Join(folder, "kernels", name, "kernel.json")); path.IsAbs(folder) && err == nil {
			return objectIn(file)
		}
	}
	return jsontree.Node{}
}

// expanded fills in $NAME and ${NAME} as Jupyter does, which leaves one that is not set as it is.
func expanded(value env.Value, environment env.Env) env.Value {
	var entries []env.Value
	for _, entry := range value.Entries() {
		filled := entry.Value
		if strings.Contains(entry.String(), "$") {
			filled = env.Computed(os.Expand(entry.String(), func(name string) string {
				return cmp.Or(environment.Likely(name), "${"+name+"}")
			}), entry.Span())
		}
		entries = append(entries, filled)
	}
	return env.Join(entries, ":")
}

// objectIn returns the object that a file holds. Jupyter allows no comments, and the test of that also bounds the nesting.
func objectIn(file *source.File) jsontree.Node {
	if text := scan.Trim(scan.Body(file)).Text(); !strings.HasPrefix(text, "{") || !json.Valid([]byte(text)) {
		return jsontree.Node{}
	}
	return jsontree.Parse(file)
}
