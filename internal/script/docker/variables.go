package docker

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// declare carries out an ARG instruction. A build may give any value for an argument.
func (b *builder) declare(rest source.Span) {
	for _, word := range b.lexer("").Words(rest) {
		name := env.NamePrefix(word.Span.Text())
		if b.Env.Get(name).By != nil {
			continue // ENV wins
		}
		value, _ := scan.CutPrefix(word.Value, name+"=")
		if word.Span.Text() == name {
			value = b.global[name]
		}
		if given, isGiven := b.arguments[name]; isGiven {
			value = given
		}
		if value.Len() == 0 {
			value = env.Opaque(word.Span)
		}
		if !b.begun {
			b.global[name] = value.Likely()
		}
		b.stage.shadowed = append(slices.Clip(b.stage.shadowed), shadowed{name, b.Env.Get(name)})
		b.Env = b.Env.With(name, env.Variable{Value: value.Doubted(word.Span)})
	}
}

// A shadowed variable is one that an argument stands in for, until the build ends.
type shadowed struct {
	name     string
	variable env.Variable
}

// dropArguments leaves only the variables that a container starts with.
func (b *builder) dropArguments() {
	for _, old := range slices.Backward(b.stage.shadowed) {
		if b.Env.Get(old.name).By == nil {
			b.Env = b.Env.With(old.name, old.variable)
		}
	}
}

// environment carries out an ENV instruction.
func (b *builder) environment(rest source.Span) {
	if hasDrive(rest.Text()) {
		b.stage.windows = true
		return
	}
	c := scan.Over(rest)
	name := c.Name()
	if flat.Unspaced(b.Evaluator, name, c.Span, "does not get the value that is written") || scan.WellKnown(name.Text()) && scan.Pasted(b.Evaluator, rest, "Docker") {
		b.Forget(name.Text(), rest)
		return
	}
	if name.Len() > 0 && c.While(scan.Blanks).Len() > 0 {
		if !b.reportSwallowed(name, c.Span) {
			flat.Set(b.Evaluator, syntax, name, b.value(c.Span, name.Text()))
		}
		return
	}
	// Every value is worked out before any is set.
	var words []script.Word
	setBy := map[string]bool{}
	for _, pair := range asWritten().Words(rest) {
		name := env.NamePrefix(pair.Span.Text())
		reads := len(b.Trace.Reads)
		words = append(words, b.value(pair.Span, name))
		for i, read := range b.Trace.Reads[reads:] {
			if setBy[read.Name] && read.Name != name && b.isEmpty(read) {
				b.Trace.Reads[reads+i].Unseen = false // this is the one cause
				b.reportSameInstruction(read, words)
			}
		}
		setBy[name] = true
	}
	for _, word := range words {
		flat.SetPair(b.Evaluator, syntax, word)
	}
}

// reportSwallowed reports an ENV instruction with no =, whose one value takes in what was meant as further settings.
func (b *builder) reportSwallowed(name, value source.Span) bool {
	words := asWritten().Words(value)
	if len(words) < 2 {
		return false
	}
	next := words[1].Span
	lost, _, isPair := strings.Cut(next.Text(), "=")
	isSetting := env.IsName(lost) && lost == strings.ToUpper(lost) && (isPair || len(words) > 2 && scan.StartsLine(next))
	role := env.About(name.Text()).Role
	holdsPaths := role != env.Other && role != env.Option
	losesPaths := env.About(lost).IsList() && scan.StartsLine(next)
	if !isSetting || !holdsPaths && !losesPaths {
		return false
	}
	mistake := script.Mistake{
		Rule: "swallowed-setting", Span: next.Slice(0, len(lost)),
		Message: lost + " is not set, and becomes part of " + name.Text() + ": without =, ENV takes the rest of the instruction for one value",
	}
	if !slices.ContainsFunc(words[1:], func(word script.Word) bool { return script.ParseAssignment(word, syntax) == nil }) {
		mistake.Title, mistake.Edits = "Put = after "+name.Text(), name.After().Union(value.Before()).Replace("=")
	}
	b.Mistake(mistake)
	b.Forget(name.Text(), value)
	b.Forget(lost, value)
	return true
}

// isEmpty reports whether an expansion is sure to give nothing.
func (b *builder) isEmpty(read script.Read) bool {
	return read.Unseen && !read.Guarded && !b.machine().MaySet(read.Name)
}

func (b *builder) value(text source.Span, name string) script.Word {
	reads := len(b.Trace.Reads)
	word := b.lexer(name).Word(scan.Over(text))
	if at := strings.Index(text.Text(), "$("); at >= 0 && env.About(name).Role != env.Other {
		b.Mistake(script.Mistake{Rule: "unexpanded-text", Span: text.Slice(at, at+2), Message: "an ENV instruction runs no command, so " + name + " gets $(...) as literal text"})
	}
	for _, read := range b.Trace.Reads[reads:] {
		if !b.isEmpty(read) || !scan.WellKnown(name) {
			continue
		}
		mistake := script.Mistake{Rule: "unset-in-image", Weight: script.Likely, Span: read.Span, Message: read.Span.Text() + " is empty in " + name}
		_, isGlobal := b.global[read.Name]
		switch {
		case read.Name == "HOME" || read.Name == "PWD":
			mistake.Message += ": an ENV instruction sees only what ENV and ARG have set, so write the folder out"
		case isGlobal:
			mistake.Message += ": an ARG before FROM must be named again after it"
			mistake.Title, mistake.Edits = "Add ARG "+read.Name, scan.InsertLine(b.keyword, "ARG "+read.Name)
		default:
			continue
		}
		b.Mistake(mistake)
	}
	return word
}

// reportSameInstruction reports a read by the last of some pairs.
func (b *builder) reportSameInstruction(read script.Read, pairs []script.Word) {
	gap := pairs[len(pairs)-2].Span.After().Union(pairs[len(pairs)-1].Span.Before())
	mistake := script.Mistake{
		Rule: "set-in-same-instruction", Weight: script.Likely, Span: read.Span,
		Message: read.Name + " is still empty here: an ENV instruction does not see the variables that it sets itself",
	}
	if !strings.Contains(gap.Text(), "#") {
		mistake.Title, mistake.Edits = "Start a new ENV instruction", gap.Replace(gap.File.Newline()+b.keyword.Indent()+b.keyword.Text()+" ")
	}
	b.Mistake(mistake)
}
