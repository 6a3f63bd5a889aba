// Package docker is the front end for Dockerfiles and Compose files. Their
// commands run on the image that they describe, as package guest follows it.
package docker

import (
	"path"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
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
	*instruction  // the present one
}

func run(e *script.Evaluator, file *source.File) {
	e.Trace.Lasting = true
	if escapesWithBacktick(file) {
		e.Skip(file.Line(1), "it escapes with a backtick, as a Dockerfile for Windows does")
	}
	b := newBuilder(e, build{context: contextOf(e.View, file)})
	b.read(file)
	if !b.begun {
		return
	}
	b.checkLibraryPath()
	b.checkToolkitFolders()
	if len(b.machine().Copies()) > 0 || b.machine().HasProducts() {
		for _, name := range setByCompose(e.View.Home(), file.Path) {
			b.Forget(name, source.Span{})
		}
	}
	b.start()
}

func newBuilder(e *script.Evaluator, given build) *builder {
	e.Raise(script.OtherMachine)
	e.Env, e.Dir = env.Env{}.Doubted(source.Span{}), ""
	return &builder{Evaluator: e, instruction: &instruction{}, build: given, stages: map[string]*stage{}, stage: &stage{}, global: map[string]env.Value{}}
}

// read carries out a file's instructions, and leaves the evaluator in the image that they make.
func (b *builder) read(file *source.File) {
	for _, i := range parse(file) {
		if b.isDone || !b.Spend(i.keyword) {
			return
		}
		b.instruction = i
		wasWindows := b.stage.windows
		if !b.begun && i.verb != "FROM" && i.verb != "ARG" {
			b.enter(b.baseStage(scan.Unknown(i.keyword), "")) // a fragment, which another file includes
		}
		b.carryOut()
		if b.stage.windows && (i.verb == "FROM" || !wasWindows) {
			b.Skip(i.keyword, "this stage is for Windows")
		}
		if i.isUnended {
			b.Mistake(script.Mistake{
				Rule: "unreadable-file", Weight: script.Likely, Span: i.keyword,
				Message: "the rest is not checked: no line holds just the word that ends this here-document",
			})
		}
	}
}

func (b *builder) carryOut() {
	rest := b.rest
	if b.stage.windows && b.verb != "FROM" {
		return
	}
	if b.isTemplate() {
		b.Skip(b.keyword, "another program must rewrite this line before Docker can read it")
		b.Env, b.stage.cmd, b.stage.entrypoint = b.Env.Doubted(b.keyword), nil, &startup{words: []script.Word{scan.Unknown(rest)}}
		b.Raise(script.Built)
		return
	}
	b.noteFiles()
	switch b.verb {
	case "FROM":
		b.from()
	case "ARG":
		b.declare(rest)
	case "ENV":
		b.environment(rest)
		if a := b.Env.Get("PATH").By; a != nil && a.Old.By == nil && b.machine().Lacks("sh") {
			a.Old.Value = env.Opaque(a.Span) // an image with no programs loses none with its first PATH
		}
	case "RUN":
		b.run(rest)
	case "COPY", "ADD":
		b.copy()
	case "WORKDIR":
		b.Dir, _ = b.Absolute(b.lexer("").Word(scan.Over(rest)).Value.Likely())
		if b.Dir != "" {
			b.Dir = path.Clean(b.Dir)
			b.MoveTo(b.machine().MakeFolder(b.Dir))
		}
	case "VOLUME":
		for _, folder := range b.operands() {
			b.Touch(folder.Value)
		}
	case "CMD":
		b.stage.cmd = b.startupOf(rest)
	case "HEALTHCHECK":
		b.stage.healthCheck = b.healthCheckOf(rest)
	case "ENTRYPOINT":
		b.stage.entrypoint = b.startupOf(rest)
		if cmd := b.stage.cmd; cmd != nil && cmd.stage != b.stage {
			b.stage.cmd = nil // it was its base's
		}
	case "SHELL":
		b.stage.shell = "unknown"
		if words := execForm(rest); len(words) > 0 {
			b.stage.shell = words[0].Value.String()
			b.stage.windows, b.stage.shellOptions = namesWindows(b.stage.shell), env.Join(scan.Values(words), " ").String()
		}
	}
}

// noteFiles records an instruction that writes or enters a path, so that no fix sends it elsewhere.
func (b *builder) noteFiles() {
	if b.Recording() && slices.Contains([]string{"ADD", "COPY", "VOLUME", "WORKDIR"}, b.verb) {
		b.NoteCall(script.Builtin, slices.Insert(b.operands(), 0, script.Word{Value: env.Text(b.verb), Span: b.keyword})...)
	}
}

var verbs = []string{
	"ADD", "ARG", "CMD", "COPY", "ENTRYPOINT", "ENV", "EXPOSE", "FROM", "HEALTHCHECK", "LABEL", "MAINTAINER", "ONBUILD", "RUN", "SHELL",
	"STOPSIGNAL", "USER", "VOLUME", "WORKDIR",
}

// isTemplate reports whether another program must rewrite the present instruction before Docker reads it.
func (b *builder) isTemplate() bool {
	if b.verb == "FROM" || b.verb == "LABEL" {
		return false
	}
	return !slices.Contains(verbs, b.verb) || yamltext.HasPlaceholder(b.keyword.Union(b.rest).Text())
}

// lexer returns one that expands variables. Assigning is the variable whose value is being read, if any.
func (b *builder) lexer(assigning string) flat.Lexer {
	return flat.Lexer{Quotes: `"'`, Comments: "#", Special: "$", Expand: flat.Dollar(b.Evaluator, assigning)}
}
