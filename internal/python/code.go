package python

import (
	"slices"

	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A code is all that is kept of a source file.
type code struct {
	steps []step
	// acts means that it does more than import. Its steps then depend on the program, and are not kept.
	acts      bool
	setsFlags bool
	// isVague means that it may open libraries which its steps do not name, and guessed that it was seen to.
	isVague, guessed bool
	libraries        []string // if it is vague, those that its strings name
}

// actions are the marks of a file that may do more than import.
var actions = slices.Concat(openers, []string{"sys.path", "addsitedir(", "setdlopenflags(", "CUDAExtension(", "KMP_DUPLICATE_LIB_OK", "QT_QPA_PLATFORM", "QT_PLUGIN_PATH"})

// importsOnly returns the code of a file whose assignments and functions are passed over.
func importsOnly(view *machine.View, text string) *code {
	e := evaluator{system: systemOf(view)}
	e.block(statements(text, false))
	return &code{steps: slices.Clip(e.steps)}
}

type sourceKey struct {
	path       string
	isStandard bool // it is part of Python, which opens nothing for others
}

var sources = machine.NewMemo(func(view *machine.View, key sourceKey) *code {
	text := readSource(view, key.path)
	if !key.isStandard && uses(text, actions...) {
		return &code{acts: true}
	}
	return importsOnly(view, text)
})

// readSource reads a file without keeping it, as View.Text would: PyTorch imports a thousand.
func readSource(view *machine.View, name string) string {
	text, _ := view.ReadAll(view.Stat(name)) // a file that cannot be read imports nothing
	return text
}

// An outline is what is known of a file whatever runs it.
type outline struct {
	statements          []statement
	opening             []int // the offsets of those that open a library
	libraries           []string
	setsFlags, restarts bool
}

type outlineKey struct{}

func outlineOf(file *source.File) *outline {
	return source.Derive(file, outlineKey{}, func() *outline {
		o := &outline{statements: statements(file.Text, true), setsFlags: uses(file.Text, "setdlopenflags("), restarts: uses(file.Text, "os.exec")}
		if !uses(file.Text, openers...) {
			return o
		}
		o.libraries = libraryNames(without(file.Text, isDocString))
		for _, s := range o.statements {
			if uses(s.text, openers...) {
				o.opening = append(o.opening, s.start)
			}
		}
		return o
	})
}

func (w *world) evaluator(name string, main bool) *evaluator {
	return &evaluator{world: w, system: systemOf(w.view), file: name, main: main, names: map[string]value{}, settled: map[int]bool{}}
}

// evaluate returns the code of a file in one program. The name is its __file__.
func (w *world) evaluate(file *source.File, name string, main bool) *code {
	o := outlineOf(file)
	if main && o.restarts {
		return &code{} // it may start itself again, with another library path, before it imports anything
	}
	e := w.evaluator(name, main)
	e.block(o.statements)
	unsettled := slices.ContainsFunc(o.opening, func(start int) bool { return !e.settled[start] })
	guessed := e.guessed && o.opening != nil
	return &code{steps: e.steps, acts: true, setsFlags: o.setsFlags, isVague: guessed || unsettled, guessed: guessed, libraries: o.libraries}
}

// RunsAsModule reports whether a file in a package is evidently imported, or run with -m, and never run by its path.
func RunsAsModule(file *source.File) bool {
	isProgram := false
	for _, s := range outlineOf(file).statements {
		if slices.ContainsFunc(parseImport(s.text), func(i importing) bool { return i.module[0] == '.' }) {
			return true
		}
		isProgram = isProgram || s.keyword == "if" && uses(s.text, "__name__")
	}
	return !isProgram
}
