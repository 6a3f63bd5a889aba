// Package docker is the front end for Dockerfiles. Their paths belong to the
// image, so only what the file itself shows is judged.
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
	Name: "Dockerfile", Patterns: []string{"Dockerfile", "Dockerfile.*", "*.Dockerfile", "*.dockerfile", "Containerfile", "Containerfile.*"},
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

// imagePath is the PATH that Docker gives an image, and that base images add to.
const imagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// plainImages are known to set few variables: search paths, and some with their own name in them.
var plainImages = []string{
	"debian", "ubuntu", "alpine", "fedora", "centos", "rockylinux", "almalinux", "amazonlinux", "archlinux", "python", "node", "golang", "rust", "gcc", "nvidia/cuda",
}

// A stage is what one FROM and the instructions after it have made.
type stage struct {
	variables env.Env
	shell     string // what runs a RUN instruction; "" for the image's own sh
	plain     string // the name of its base, if that is one of plainImages
}

type builder struct {
	*script.Evaluator
	stages  map[string]*stage
	stage   *stage
	global  map[string]bool // the arguments before the first FROM
	begun   bool
	keyword source.Span // of the present instruction
	// documents are its here-documents, each with the line that ends it.
	documents []source.Span
}

func run(e *script.Evaluator, file *source.File) {
	e.Raise(script.OtherMachine)
	e.Env, e.Dir, e.Trace.Lasting = env.Env{}.Doubted(source.Span{}), "", true
	if strings.Contains(file.Line(1).Text()+file.Line(2).Text(), "escape=`") {
		return // an image for Windows
	}
	b := &builder{Evaluator: e, stages: map[string]*stage{}, stage: &stage{}, global: map[string]bool{}}
	read := 0 // the end of the last here-document
	for line := range flat.Statements(file, "#") {
		if line.End <= read {
			continue
		}
		if line.Start < read { // a here-document's last line ended in a backslash
			line = scan.Trim(file.Span(read, line.End))
		}
		if !e.Spend(line) {
			return
		}
		c := scan.Over(line)
		keyword := c.Until(scan.Space)
		b.documents = hereDocuments(keyword, c.Span)
		read = max(read, scan.Cover(b.documents).End)
		b.instruction(keyword, scan.Trim(c.Span))
	}
}

func (b *builder) instruction(keyword, rest source.Span) {
	switch b.keyword = keyword; strings.ToUpper(keyword.Text()) {
	case "FROM":
		b.from(strings.Fields(strings.ToLower(rest.Text())), rest)
	case "ARG":
		// A build may give any value for an argument.
		for _, word := range b.lexer("").Words(rest) {
			if name := env.NamePrefix(word.Span.Text()); b.Env.Get(name).By == nil {
				b.global[name] = b.global[name] || !b.begun
				value, _ := scan.CutPrefix(word.Value, name+"=")
				b.Env = b.Env.With(name, env.Variable{Value: value.Doubted(word.Span)})
			}
		}
	case "ENV":
		b.environment(rest)
	case "RUN":
		b.run(rest)
	case "SHELL":
		b.stage.shell = "unknown"
		if words := execForm(rest); len(words) > 0 {
			b.stage.shell = words[0].Value.String()
		}
	}
}

func (b *builder) from(fields []string, at source.Span) {
	b.stage.variables, b.begun = b.Env, true
	fields = slices.DeleteFunc(fields, func(field string) bool { return strings.HasPrefix(field, "--") })
	if len(fields) == 0 {
		return
	}
	image, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(fields[0], "docker.io/"), "library/"), ":")
	next := stage{variables: env.Env{}.Doubted(at)}
	if slices.Contains(plainImages, image) {
		next = stage{plain: strings.ToUpper(path.Base(image))}
		for _, facts := range env.WellKnown() {
			if facts.IsList() || facts.Closed {
				next.variables = next.variables.With(facts.Name, env.Variable{Value: env.Opaque(source.Span{})})
			}
		}
	}
	if earlier := b.stages[fields[0]]; earlier != nil {
		next = *earlier
	} else if image != "scratch" && !strings.Contains(path.Dir(image), "distroless") {
		list := env.Value{{Kind: env.Gap}, {Text: imagePath}}
		next.variables = next.variables.With("PATH", env.Variable{Value: list, Set: env.Yes, Exported: env.Yes})
	}
	if b.stage, b.Env = &next, next.variables; len(fields) == 3 {
		b.stages[fields[2]] = b.stage
	}
}

func (b *builder) lexer(assigning string) flat.Lexer {
	return flat.Lexer{Quotes: `"'`, Special: "$", Expand: flat.Dollar(b.Evaluator, assigning)}
}

func (b *builder) environment(rest source.Span) {
	c := scan.Over(rest)
	name := c.Name()
	if flat.Unspaced(b.Evaluator, name, c.Span, "does not get the value that is written") || scan.WellKnown(name.Text()) && scan.Pasted(b.Evaluator, rest, "Docker") {
		b.Forget(name.Text(), rest)
		return
	}
	if name.Len() > 0 && c.While(scan.Blanks).Len() > 0 {
		flat.Set(b.Evaluator, syntax, name, b.value(c.Span, name.Text()))
		return
	}
	// Every value is worked out before any is set.
	var words []script.Word
	setBy := map[string]bool{}
	for _, pair := range (flat.Lexer{Quotes: `"'`}).Words(rest) {
		name := env.NamePrefix(pair.Span.Text())
		reads := len(b.Trace.Reads)
		words = append(words, b.value(pair.Span, name))
		for i, read := range b.Trace.Reads[reads:] {
			if setBy[read.Name] && read.Name != name && read.Variable.Value.Likely().Len() == 0 && !read.Guarded {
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

func (b *builder) value(text source.Span, name string) script.Word {
	reads := len(b.Trace.Reads)
	word := b.lexer(name).Word(scan.Over(text))
	if at := strings.Index(text.Text(), "$("); at >= 0 && env.About(name).Role != env.Other {
		b.Mistake(script.Mistake{Rule: "unexpanded-text", Span: text.Slice(at, at+2), Message: "an ENV instruction runs no command, so " + name + " gets $(...) as literal text"})
	}
	for _, read := range b.Trace.Reads[reads:] {
		if !read.Unseen || read.Guarded || !scan.WellKnown(name) || strings.Contains(read.Name, b.stage.plain) {
			continue
		}
		mistake := script.Mistake{Rule: "unset-in-image", Weight: script.Likely, Span: read.Span, Message: read.Span.Text() + " is empty in " + name}
		switch {
		case read.Name == "HOME":
			mistake.Message += ": an ENV instruction sees only what ENV and ARG have set, so write the folder out"
		case b.global[read.Name]:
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
