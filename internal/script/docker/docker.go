// Package docker is the front end for Dockerfiles and Compose files. Their
// commands run on the image that they describe, as package guest follows it.
package docker

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a Dockerfile or Containerfile.
var Format = &script.Format{
	Name: "Dockerfile", Patterns: []string{"Dockerfile", "Dockerfile.*", "*.Dockerfile", "*.dockerfile", "Containerfile", "Containerfile.*", "Dockerfile-*", "Dockerfile_*"},
	Comment: "#", Run: run,
}

var syntax = &env.Syntax{Reader: "Docker", Separator: ":", Quote: scan.AsItIs, Expand: expand, KeepOld: scan.KeepOld("${", "}")}

// expand declines for HOME, which an ENV instruction does not see.
func expand(a *env.Assignment, at source.Span, name string) []source.Edit {
	if name == "HOME" {
		return nil
	}
	return scan.Expander("${", "}")(a, at, name)
}

// A build is what a Dockerfile is given.
type build struct {
	context   string // a real path, or "" if it is not known
	target    string // the stage to stop at, or ""
	arguments map[string]env.Value
}

type builder struct {
	*script.Evaluator
	build
	stages        map[string]*stage // by name and by number
	count         int
	stage         *stage
	global        map[string]env.Value // the arguments before the first FROM, with their defaults
	begun, isDone bool
	instruction   // the present one
}

func run(e *script.Evaluator, file *source.File) {
	e.Trace.Lasting = true
	b := newBuilder(e, build{context: contextOf(e.View, file)})
	b.read(file)
	b.checkLibraryPath()
	b.start()
}

func newBuilder(e *script.Evaluator, given build) *builder {
	e.Raise(script.OtherMachine)
	e.Env, e.Dir = env.Env{}.Doubted(source.Span{}), ""
	return &builder{Evaluator: e, build: given, stages: map[string]*stage{}, stage: &stage{}, global: map[string]env.Value{}}
}

// read carries out a file's instructions, and leaves the evaluator in the image that they make.
func (b *builder) read(file *source.File) {
	for _, i := range parse(file) {
		if b.isDone || !b.Spend(i.keyword) {
			return
		}
		b.instruction = i
		if !b.begun && i.verb != "FROM" && i.verb != "ARG" {
			b.enter(b.baseStage(scan.Unknown(i.keyword), "")) // a fragment, which another file includes
		}
		b.carryOut()
	}
}

func (b *builder) carryOut() {
	rest := b.rest
	if b.stage.windows && b.verb != "FROM" {
		return
	}
	switch b.verb {
	case "FROM":
		b.from(rest)
	case "ARG":
		// A build may give any value for an argument.
		for _, word := range b.lexer("").Words(rest) {
			if name := env.NamePrefix(word.Span.Text()); b.Env.Get(name).By == nil {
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
				b.Env = b.Env.With(name, env.Variable{Value: value.Doubted(word.Span)})
			}
		}
	case "ENV":
		b.environment(rest)
		if a := b.Env.Get("PATH").By; a != nil && a.Old.By == nil && b.machine().Lacks("sh") {
			a.Old.Value = env.Opaque(a.Span) // an image with no programs loses none with its first PATH
		}
	case "RUN":
		b.run(rest)
	case "COPY", "ADD":
		b.copy(rest)
	case "WORKDIR":
		b.Dir, _ = b.Absolute(b.lexer("").Word(scan.Over(rest)).Value.Likely())
		if b.Dir != "" {
			b.Dir = path.Clean(b.Dir)
		}
	case "VOLUME":
		_, folders := b.operands(rest)
		for _, folder := range folders {
			b.Touch(folder.Value)
		}
	case "CMD":
		b.stage.cmd = b.startupOf(rest)
	case "ENTRYPOINT":
		b.stage.entrypoint = b.startupOf(rest)
		if cmd := b.stage.cmd; cmd != nil && cmd.stage != b.stage {
			b.stage.cmd = nil // it was its base's
		}
	case "SHELL":
		b.stage.shell = "unknown"
		if words := execForm(rest); len(words) > 0 {
			b.stage.shell = words[0].Value.String()
			b.stage.windows = namesWindows(b.stage.shell)
		}
	}
}

func (b *builder) lexer(assigning string) flat.Lexer {
	return flat.Lexer{Quotes: `"'`, Comments: "#", Special: "$", Expand: flat.Dollar(b.Evaluator, assigning)}
}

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
	holdsPaths := env.About(name.Text()).Role != env.Other && env.About(name.Text()).Role != env.Option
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
		case read.Name == "HOME":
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
