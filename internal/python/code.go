package python

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A code is all that is kept of a source file.
type code struct {
	steps []step
	// acts means that it does more than import. Its steps then depend on the program, and are not kept.
	acts      bool
	setsFlags bool
	// isShort means that it is cheap to evaluate in full, as the files that choose a backend are.
	isShort bool
	// isVague means that it may open libraries which its steps do not name, and guessed that it was seen to.
	isVague, guessed bool
	// isBlind means that it opens a library of whose name nothing is known.
	isBlind   bool
	libraries []string // if it is vague, those that its strings name
	// isUnsettled means that it has functions which open libraries and have not been called.
	isUnsettled bool
	// evaluator holds the file's functions, if it was evaluated in full.
	evaluator *evaluator
}

func skim(view *machine.View, key sourceKey, text string) *code {
	if !key.isStandard && mayAct(text, key.isOwn) {
		return &code{acts: true}
	}
	return importsOnly(view, key, text)
}

// importsOnly returns the code of a file whose assignments and functions are passed over.
func importsOnly(view *machine.View, key sourceKey, text string) *code {
	e := evaluator{system: systemOf(view, key.version), identity: key.identity}
	all, imports := statements(text, false), 0
	for _, s := range all {
		if s.keyword == "" {
			imports++
		}
	}
	e.steps = make([]step, 0, imports)
	e.block(all)
	const short = 16 << 10
	return &code{steps: slices.Clip(e.steps), isShort: len(text) <= short}
}

type sourceKey struct {
	identity
	path, version string
	isStandard    bool // it is part of Python, which opens nothing for others
	isOwn         bool // it is not installed
}

// buffers hold the text of the file that is being skimmed. No step may refer to it.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

var sources = machine.NewMemo(func(view *machine.View, key sourceKey) *code {
	if key.isOwn { // it may be open in an editor
		file, err := view.Text(key.path)
		if err != nil {
			return &code{}
		}
		return skim(view, key, file.Text)
	}
	info := view.Stat(key.path)
	reader, err := view.Open(info)
	if err != nil {
		return &code{} // a file that cannot be read imports nothing
	}
	defer reader.Close()
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	size := int(min(info.Size, machine.MaxTextSize))
	*buffer = slices.Grow((*buffer)[:0], size)
	size, _ = reader.ReadAt((*buffer)[:size], 0)
	return skim(view, key, unsafe.String(unsafe.SliceData(*buffer), size))
})

// An outline is what is known of a file whatever runs it.
type outline struct {
	statements []statement
	opening    []int // the offsets of those that open a library
	libraries  []string
	setsFlags  bool
}

type outlineKey struct{}

func outlineOf(file *source.File) *outline {
	return source.Derive(file, outlineKey{}, func() *outline {
		o := &outline{statements: statements(file.Text, true), setsFlags: uses(file.Text, "setdlopenflags(")}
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

func (w *world) evaluator(name string, as identity) *evaluator {
	return &evaluator{world: w, system: systemOf(w.view, w.installation.version), file: name, identity: as, names: scope{values: map[string]value{}}, settled: map[int]bool{}}
}

// evaluate returns the code of a file in one program. The name is its __file__.
func (w *world) evaluate(file *source.File, name string, as identity) *code {
	o, e := outlineOf(file), w.copy().evaluator(name, as)
	defer w.learnFrom(e.world)
	e.runWithChoices(func(e *evaluator) flow { return e.block(o.statements) })
	unsettled := slices.ContainsFunc(o.opening, func(start int) bool { return !e.settled[start] })
	guessed := e.guessed && o.opening != nil
	c := &code{steps: e.steps, acts: true, setsFlags: o.setsFlags, isVague: guessed || unsettled, guessed: guessed, isBlind: e.isBlind, libraries: o.libraries}
	c.isUnsettled, c.evaluator = unsettled, e
	return c
}

// call returns what one of a file's functions or classes, or a method of an object that one made, does when another file calls it.
func (c *code) call(w *world, name string, args arguments) *code {
	e := c.evaluator
	e.world = w.copy()
	defer w.learnFrom(e.world)
	e.steps, e.guessed, e.isBlind = nil, false, false
	given := arguments{spread: args.spread, named: map[string]value{}}
	for _, argument := range args.positional {
		given.positional = append(given.positional, portable(argument))
	}
	for key, argument := range args.named {
		given.named[key] = portable(argument)
	}
	owner, method, isMethod := strings.Cut(name, ".")
	e.runWithChoices(func(e *evaluator) flow {
		e.now, e.interrupted = statement{indent: 1}, goesOn // it is not at the top of the file
		callee := e.names.values[owner]
		if isMethod {
			callee = e.attribute(callee, method)
		}
		if callee.kind == callable || callee.kind == class {
			e.names.set(instanceName(name, args.start), e.call(callee, given))
		}
		return e.interrupted
	})
	return &code{steps: e.steps, acts: true, isVague: e.guessed, isBlind: e.isBlind}
}

// RunsAsModule reports whether a file in a package is evidently imported, or run with -m, and never run by its path.
func RunsAsModule(file *source.File) bool {
	importsRelatively := func(s statement) bool {
		return slices.ContainsFunc(parseImport(s.text), func(i importing) bool { return i.module[0] == '.' })
	}
	all := outlineOf(file).statements
	return slices.ContainsFunc(all, importsRelatively) || !slices.ContainsFunc(all, isMainTest)
}

// HasMainBlock reports whether a file tests if it is the program that Python was given.
func HasMainBlock(view *machine.View, name string) bool {
	return slices.ContainsFunc(statements(view.Contents(name), false), isMainTest)
}

// MayImport reports whether a file so much as holds the word. One that does not can load nothing.
func MayImport(view *machine.View, name string) bool {
	text, err := view.ReadAll(view.Stat(name))
	return err != nil || machine.IsUTF16(text) || strings.Contains(text, "import")
}

func isMainTest(s statement) bool { return s.keyword == "if" && uses(s.text, "__name__") }
