package script

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// Assign stores a setting and records it. The caller fills in all of it but
// Scene, Subshell and the assignment's Old.
func (e *Evaluator) Assign(setting Setting) {
	a := setting.Assignment
	a.Old = e.Env.Get(a.Name)
	e.checkClosed(a)
	e.hidePrivate(a)
	a.Value = slices.Clone(e.Bounded(a.Value, a.ValueSpan))
	for i := range a.Value {
		if piece := &a.Value[i]; piece.By == nil && piece.Site.Valid() {
			piece.By = a
		}
	}
	variable := env.Variable{Value: a.Value, Set: env.Yes, Exported: a.Old.Exported, By: a}
	if a.Old.Frozen {
		variable = a.Old.Doubted(a.Span)
	}
	if setting.Export || setting.Scope == OneCommand {
		variable.Exported = env.Yes
	}
	e.Env = e.Env.With(a.Name, variable)
	setting.Scene, setting.Subshell = e.Scene(), e.subshell
	e.Trace.Settings = append(e.Trace.Settings, &setting)
}

// checkClosed reports a well-known variable whose quote is only closed on a later line. The lines
// that it swallows may hold secrets, so the value becomes unknown.
func (e *Evaluator) checkClosed(a *env.Assignment) {
	spansLines := func(piece env.Piece) bool { return strings.Contains(piece.Text, "\n") }
	if !slices.ContainsFunc(a.Value, spansLines) || env.About(a.Name).Name == "" {
		return
	}
	first, later, _ := strings.Cut(a.ValueSpan.Text(), "\n")
	// A list that is merely laid out on several lines has no other setting in it.
	swallows := strings.ContainsAny(later, "=#") || strings.Contains(strings.TrimSpace(later), " ")
	if !swallows && !strings.Contains(a.Value.String(), "=") {
		return
	}
	a.Value = env.Opaque(a.ValueSpan)
	first = strings.TrimRight(first, " \t\r")
	for _, quote := range []string{`"`, "'"} {
		// A quote that ends its line is there to hold the lines after it.
		if !swallows || first == quote || env.About(a.Name).Role == env.Other || strings.Count(first, quote)%2 == 0 || strings.HasSuffix(first, `\`) || strings.Count(first, "(") > strings.Count(first, ")") {
			continue
		}
		at := a.ValueSpan.Slice(0, len(first))
		e.Mistake(Mistake{
			Rule: "unclosed-quote", Span: at, Message: "the quote is not closed on this line, so " + a.Name + " swallows the lines after it",
			Title: "Add the closing quote", Edits: at.After().Replace(quote), Choice: true,
		})
		return
	}
}

// hidePrivate makes a value unknown if it may not be shown, and reports quotes that take in another setting.
func (e *Evaluator) hidePrivate(a *env.Assignment) {
	if !slices.ContainsFunc(a.Value, func(piece env.Piece) bool { return shown.MayHide(piece.Text) }) {
		return
	}
	text := a.Value.String()
	if shown.Value(a.Name, text) == text {
		return
	}
	writesSpace := slices.ContainsFunc(a.Value, func(piece env.Piece) bool {
		return piece.By == nil && piece.Origin.InText() && strings.Contains(piece.Text, " ")
	})
	a.Value = env.Opaque(a.ValueSpan)
	if lost := shown.Swallowed(a.Name, text); lost != "" && writesSpace {
		e.Mistake(Mistake{
			Rule: "swallowed-setting", Span: a.NameSpan,
			Message: lost + " is not set, and becomes part of " + a.Name + ": each setting needs quotes of its own",
		})
	}
}

// Bounded returns the value, or an unknown one if it is past the limit on size.
func (e *Evaluator) Bounded(value env.Value, at source.Span) env.Value {
	// Each setting keeps its own pieces, so a list that grows on every line costs its square.
	if len(value) > fewPieces {
		e.run.pieces += len(value)
	} else {
		e.run.kept += len(value) / piecesPerKept
	}
	if (len(value) <= fewPieces || len(value) <= maxPieces && e.run.pieces <= maxAllPieces) && value.Len() <= maxValueSize {
		return value
	}
	e.Limit(at, fmt.Sprintf("a value is longer than %d KiB, or is built from too many parts, so it counts as unknown", maxValueSize>>10))
	return env.Opaque(at)
}

// Lookup returns a variable, and records that a span reads it.
func (e *Evaluator) Lookup(name string, at source.Span, guarded bool) env.Variable {
	variable, seen := e.Env.Shared(name)
	e.run.events++
	e.Trace.Reads = appendDoubling(e.Trace.Reads, Read{
		Name: name, Span: at, Variable: variable, Step: e.run.events, Unseen: !seen && !e.Env.Open(), Guarded: guarded,
	})
	return *variable
}

// Demand is Lookup for an expansion that ends the script if the variable is unset.
func (e *Evaluator) Demand(name string, at source.Span) env.Variable {
	variable := e.Lookup(name, at, false)
	e.Trace.Reads[len(e.Trace.Reads)-1].MayStop = variable.Set != env.Yes
	return variable
}

// Expand returns what $NAME gives at a span. Assigning is the variable whose
// value is being worked out, if any: its old entries keep their sites.
func (e *Evaluator) Expand(name string, at source.Span, assigning string) env.Value {
	return Expansion(e.Lookup(name, at, false).Value, name, at, assigning)
}

// Expansion is Expand for a value that has already been looked up.
func Expansion(value env.Value, name string, at source.Span, assigning string) env.Value {
	if name == assigning && value.Empty() != env.Yes {
		return value
	}
	return value.Expanded(name, at)
}

// SetExported changes whether a variable reaches launched programs.
func (e *Evaluator) SetExported(name string, exported env.Truth) {
	variable := e.Env.Get(name)
	variable.Exported = exported
	e.Env = e.Env.With(name, variable)
}

// Forget makes a variable unknown, for a reason written at a span.
func (e *Evaluator) Forget(name string, at source.Span) {
	if variable := e.Env.Get(name); !variable.Forgotten() {
		e.Env = e.Env.With(name, variable.Doubted(at))
	}
}

// ParseAssignment returns the assignment that a NAME=VALUE word stands for, or nil if it is none.
func ParseAssignment(word Word, syntax *env.Syntax) *env.Assignment {
	name, _, found := strings.Cut(word.Value.String(), "=")
	if !found || !env.IsName(name) {
		return nil
	}
	a := &env.Assignment{Name: name, Span: word.Span, NameSpan: word.Span, ValueSpan: word.Span, Syntax: syntax}
	switch at := strings.Index(word.Span.Text(), name+"="); {
	case at == 0:
		a.ValueSpan = word.Span.Slice(len(name)+1, word.Span.Len())
		fallthrough
	case at > 0: // the value's span keeps the quote that opens before the name
		a.NameSpan = word.Span.Slice(at, at+len(name))
	}
	_, a.Value = word.Value.Cut(len(name) + 1)
	return a
}
