package pyfile

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Notebook is a Jupyter notebook. Its cells are taken to run from top to bottom.
var Notebook = &script.Format{Name: "notebook", Patterns: []string{"*.ipynb"}, AnyLineEnd: true, Run: runNotebook}

func runNotebook(e *script.Evaluator, file *source.File) {
	top := membersOf(scan.Body(file))
	if top == nil {
		skip(e, file, "the notebook is not valid JSON")
		return
	}
	spec := membersOf(membersOf(top["metadata"])["kernelspec"])
	if language := textOf(spec["language"]).String(); language != "" && !strings.EqualFold(language, "python") {
		skip(e, file, "the notebook's language is not Python")
		return
	}
	applyEnvrc(e)
	words := startKernel(e, strings.ToLower(cmp.Or(textOf(spec["name"]).String(), defaultKernel)))
	if words == nil {
		skip(e, file, "the notebook's kernel is not found")
		return
	}
	if path.IsAbs(words[0]) && spec["name"].Valid() && !e.View.Stat(words[0]).Exists() {
		message := "the kernel will not start: its kernel.json names " + words[0] + ", which does not exist"
		e.Mistake(script.Mistake{Rule: "missing-program", Weight: script.Likely, Span: spec["name"], Message: message})
		return
	}
	r, start := reader{Evaluator: e}, e.State
	for _, cell := range elementsOf(top["cells"]) {
		if members := membersOf(cell); textOf(members["cell_type"]).String() == "code" {
			r.readCell(linesOf(members["source"]))
		}
	}
	e.State = start
	launch(e, file, append(wordsOf(append(words, "-c")), script.Word{Value: r.code}))
}

// linesOf returns a cell's source, which is one string or a list of them.
func linesOf(cell source.Span) (lines []env.Value) {
	whole := textOf(cell)
	for _, element := range elementsOf(cell) {
		whole = append(whole, textOf(element)...)
	}
	for i, piece := range whole {
		if piece.Kind != env.Known { // half of a surrogate pair
			whole[i].Kind, whole[i].Text = env.Known, "_"
		}
	}
	for _, line := range whole.Split("\n") {
		lines = append(lines, line.Value)
	}
	return lines
}

const defaultKernel = "python3"

// startKernel gives the evaluator a kernel's environment, and returns the words that start its Python, or nil.
func startKernel(e *script.Evaluator, name string) (words []string) {
	usual := cmp.Or(e.Env.Likely(SelectedVariable), usualInterpreter(e, "python3", "python"))
	spec := findKernel(e, name, usual)
	if spec == nil && name == defaultKernel && usual != "" {
		return []string{usual}
	}
	before := e.Env
	for variable, value := range membersOf(spec["env"]) {
		e.Env = e.Env.Export(variable, expanded(textOf(value), before))
	}
	for _, element := range elementsOf(spec["argv"]) {
		word := textOf(element).String()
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

// findKernel returns the members of a kernel.json, or nil.
func findKernel(e *script.Evaluator, name, usual string) map[string]source.Span {
	home := e.Env.Likely("HOME")
	folders := strings.Split(e.Env.Likely("JUPYTER_PATH"), ":")
	// Jupyter prefers its own environment to the user's folder, and that to the system's.
	if prefix := path.Dir(path.Dir(usual)); prefix != "/usr" && prefix != "/usr/local" {
		folders = append(folders, prefix+"/share/jupyter")
	}
	folders = append(folders, e.Env.Likely("JUPYTER_DATA_DIR"), home+"/.local/share/jupyter", home+"/Library/Jupyter", "/usr/local/share/jupyter", "/usr/share/jupyter")
	for _, folder := range folders {
		if file, err := e.View.Text(path.Join(folder, "kernels", name, "kernel.json")); path.IsAbs(folder) && err == nil {
			return membersOf(scan.Body(file))
		}
	}
	return nil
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

// itemsOf returns the values in a JSON array, or the keys and values of an object in turn. It returns nil for any other text.
func itemsOf(span source.Span, opening json.Delim) (items []source.Span) {
	decoder := json.NewDecoder(strings.NewReader(span.Text()))
	if first, err := decoder.Token(); err != nil || first != opening {
		return nil
	}
	items = []source.Span{}
	for decoder.More() {
		if opening == '{' {
			start := int(decoder.InputOffset())
			if _, err := decoder.Token(); err != nil {
				return nil
			}
			items = append(items, span.Slice(start, int(decoder.InputOffset())))
		}
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		items = append(items, span.Slice(end-len(raw), end))
	}
	return items
}

func elementsOf(array source.Span) []source.Span { return itemsOf(array, '[') }

func membersOf(object source.Span) map[string]source.Span {
	items := itemsOf(object, '{')
	if items == nil {
		return nil
	}
	members := map[string]source.Span{}
	for pair := range slices.Chunk(items, 2) {
		members[strings.Trim(pair[0].Text(), "\", \t\r\n")] = pair[1]
	}
	return members
}

// textOf returns a JSON string's value, or nothing for any other.
func textOf(literal source.Span) env.Value {
	if !strings.HasPrefix(literal.Text(), `"`) {
		return nil
	}
	return scan.JSONText(literal.Slice(1, literal.Len()-1))
}
