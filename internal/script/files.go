package script

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// CanEnter reports whether a file may be evaluated from here without going round in a circle.
func (e *Evaluator) CanEnter(file *source.File) bool {
	return len(e.stack) < maxFiles && !slices.Contains(e.stack, file.Path)
}

// Enter runs body, which evaluates a file that the source at a span brings in.
func (e *Evaluator) Enter(file *source.File, at source.Span, body func()) {
	e.enter(file, at, func() {
		if !e.refuseLoneReturns(file) {
			body()
		}
	})
}

// refuseLoneReturns reports a file whose lines end as on classic Mac OS, and whether this is one. It would be read as one line.
func (e *Evaluator) refuseLoneReturns(file *source.File) bool {
	lines := strings.TrimRight(file.Text, "\r\n")
	if strings.Contains(lines, "\n") || !strings.Contains(lines, "\r") || strings.Contains(lines, "\x00") {
		return false
	}
	first := file.Span(0, strings.IndexByte(lines, '\r'))
	e.Mistake(Mistake{
		Rule: "unreadable-file", Weight: Likely, Span: first.After(),
		Message: "not checked: its lines end in a carriage return alone, so most tools read it as one line",
		Title:   "Convert the line endings to LF", Choice: true,
		Edits: file.Span(0, len(file.Text)).Replace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(file.Text)),
	})
	e.Opaque(first)
	return true
}

func (e *Evaluator) enter(file *source.File, at source.Span, body func()) {
	if !e.CanEnter(file) {
		e.Limit(at, fmt.Sprintf("%s includes itself, or files nest more than %d deep, so it is not followed", file.Path, maxFiles))
		e.Opaque(at)
		return
	}
	if !slices.Contains(e.Trace.Files, file) {
		e.Trace.Files = append(e.Trace.Files, file)
	}
	if !e.run.entered[file] {
		if !e.run.hasRoomFor(file) {
			e.Limit(cmp.Or(at, file.Span(0, 0)), fmt.Sprintf("%s takes the script past %d words and marks, so it is not checked", file.Path, MaxMarks))
			e.Opaque(at)
			return
		}
		e.run.text += len(file.Text)
		e.View.Room.Grow(e.run.text)
		if e.run.entered == nil {
			e.run.entered = map[*source.File]bool{}
		}
		e.run.entered[file] = true
		e.run.allowed += len(file.Text)
	}
	e.stack = append(e.stack, file.Path)
	body()
	e.stack = e.stack[:len(e.stack)-1]
}

// Source evaluates, with a front end's function, the file that a word names.
// It says whether the file was there. One that cannot be read may have set anything.
func (e *Evaluator) Source(word Word, guarded bool, evaluate func(*source.File)) env.Truth {
	name, known := e.Absolute(word.Value)
	if known && !word.Many && e.run.effects.Level != OtherMachine && !e.run.effects.Touches(name) {
		e.Trace.Visits = append(e.Trace.Visits, Visit{Scene: e.Scene(), Word: word, Path: name, Source: true, Guarded: guarded})
		file, err := e.View.Text(name)
		if err == nil {
			e.Enter(file, word.Span, func() { evaluate(file) })
			return env.Yes
		}
		if errors.Is(err, machine.ErrTooLarge) {
			e.Limit(word.Span, err.Error())
		}
		if guarded && e.TestFile('e', word.Value) == env.No {
			return env.No
		}
	}
	e.Trace.Unfollowed = append(e.Trace.Unfollowed, Visit{Scene: e.Scene(), Word: word, Path: name, Source: true, Guarded: guarded})
	// An absent file is the one cause: what it would have set is not blamed as well.
	e.Opaque(word.Span)
	return env.Maybe
}

// Chdir changes the working folder as cd does, and says whether that works.
// Unless physical is set, ".." takes off the last name even if it is a link.
func (e *Evaluator) Chdir(word Word, physical, guarded bool) env.Truth {
	name, known := e.Absolute(word.Value)
	if !known || word.Many {
		e.Dir = ""
		return env.Maybe
	}
	if logical := path.Clean(name); !physical && (e.View.Stat(logical).IsFolder() || !e.View.Stat(name).IsFolder()) {
		name = logical
	} else {
		name = e.View.RealPath(name)
	}
	e.Trace.Visits = append(e.Trace.Visits, Visit{Scene: e.Scene(), Word: word, Path: name, Guarded: guarded})
	works := e.TestFile('d', env.Text(name))
	switch {
	case works == env.Yes, e.Site() != nil && !guarded:
		e.Dir = name
	case works == env.Maybe || !guarded:
		// After a failed cd the script is not where its author meant, and that is the one cause.
		e.Dir = ""
	}
	return works
}
