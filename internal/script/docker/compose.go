package docker

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// Compose is a Docker Compose file. Each service is started in its image.
var Compose = &script.Format{
	Name: "Compose", Patterns: []string{"compose.y*ml", "compose.*.y*ml", "docker-compose*.y*ml", "*.compose.y*ml", "podman-compose*.y*ml"},
	Comment: "#", Run: runCompose,
}

// A service is one container of a Compose file.
type service struct {
	*builder
	yamltext.Node
	folder string
	// tools are the programs of the host that are mounted where commands are sought.
	tools []script.Word
}

func runCompose(e *script.Evaluator, file *source.File) {
	overrides := overrideOf(e.View, file.Path)
	for _, pair := range yamltext.Read(e, file).Get("services").Pairs() {
		if !e.Spend(file.Span(0, 0)) {
			return
		}
		s := &service{Node: pair.Value, folder: path.Dir(file.Path)}
		s.makeImage(e)
		if !s.stage.windows {
			s.mountVolumes()
			s.setEnvironment()
			s.allowFor(overrides.Get(pair.Key.Text()))
			s.chooseCommand()
			s.startTools()
			s.start()
		}
	}
}

// makeImage builds the service's image, or takes what is known of the one that it names.
func (s *service) makeImage(e *script.Evaluator) {
	home := e.View.Home()
	context, dockerfile := builtFrom(s.folder, s.Node)
	given := build{context: home.RealPath(context), target: strings.ToLower(s.Get("build", "target").Text()), arguments: map[string]env.Value{}}
	for _, a := range assignments(s.Get("build", "args")) {
		given.arguments[a.Name] = a.Value
	}
	s.builder = newBuilder(e, given)
	if file, err := home.Text(dockerfile); err == nil {
		e.Enter(file, s.Get("build").Word().Span, func() { s.read(file) })
	}
	if !s.begun {
		image := interpolated(s.Get("image"))
		if context != "" || s.Get("extends").Exists() {
			image.Value = env.Opaque(image.Span)
		}
		s.enter(s.baseStage(image, s.Get("platform").Text()))
	}
}

// assignments returns the settings of a mapping, or of a list of NAME=VALUE. A name alone takes the host's value.
func assignments(settings yamltext.Node) (all []*env.Assignment) {
	syntaxOf := func(node yamltext.Node) *env.Syntax {
		syntax := node.Syntax("Compose")
		syntax.Quote = func(_ *env.Assignment, at source.Span, text string) (string, bool) { return escapeIn(node)(at, text) }
		return syntax
	}
	for _, pair := range settings.Pairs() {
		name, value := pair.Key.Word().Span, interpolated(pair.Value)
		if !pair.Value.Exists() {
			value = scan.Unknown(name)
		}
		all = append(all, &env.Assignment{
			Name: pair.Key.Text(), Span: name.Union(value.Span), NameSpan: name, ValueSpan: value.Span, Value: value.Value, Syntax: syntaxOf(pair.Value),
		})
	}
	for _, item := range settings.Items() {
		word := interpolated(item)
		if env.IsName(item.Text()) {
			word.Value = env.Concat(word.Value, env.Text("="), env.Opaque(word.Span))
		}
		if a := script.ParseAssignment(word, syntaxOf(item)); a != nil {
			all = append(all, a)
		}
	}
	return all
}

func (s *service) setEnvironment() {
	for _, name := range setByFiles(s.View.Home(), s.folder, s.Node) {
		s.Forget(name, s.Get("env_file").Word().Span)
	}
	settings := s.Get("environment")
	for _, item := range settings.Items() {
		c := scan.Over(item.Word().Span)
		if name := c.Name(); item.IsScalar() {
			flat.Unspaced(s.Evaluator, name, c.Span, "is not set")
		}
	}
	for _, a := range assignments(settings) {
		if env.IsName(a.Name) && s.Spend(a.Span) {
			s.checkHostsPath(a.Name, a.Value)
			yamltext.CheckQuotes(s.Evaluator, a)
			s.Assign(script.Setting{Assignment: a, Export: true})
		}
	}
}

// allowFor makes unknown what another file adds to the service.
func (s *service) allowFor(override yamltext.Node) {
	for _, name := range setBy(s.View.Home(), s.folder, override) {
		s.Forget(name, source.Span{})
	}
	if override.Get("volumes").Exists() {
		s.Raise(script.Built)
	}
}

// checkHostsPath reports a search path that is extended from the host's, and so loses what the image had put in it.
func (s *service) checkHostsPath(name string, value env.Value) {
	if role := env.About(name).Role; role != env.ProgramFolders && role != env.LibraryFolders {
		return
	}
	isHosts := func(piece env.Piece) bool {
		text := piece.Origin.Text()
		return piece.Kind != env.Known && (text == "$"+name || text == "${"+name+"}" || strings.HasPrefix(text, "${"+name+":-"))
	}
	kept := strings.FieldsFunc(s.View.System().ServicePath+":"+value.String(), func(r rune) bool { return strings.ContainsRune(`:="' `, r) })
	isLost := func(entry env.Entry) bool {
		folder, known := entry.Known()
		return known && path.IsAbs(folder) && !slices.Contains(kept, folder)
	}
	entries := s.Env.Get(name).Value.Likely().Entries()
	hosts, lost := slices.IndexFunc(value, isHosts), slices.IndexFunc(entries, isLost)
	if hosts < 0 || lost < 0 {
		return
	}
	at := value[hosts].Origin
	s.Mistake(script.Mistake{
		Rule: "clobbered-path", Weight: script.Likely, Span: at,
		Message: "Compose takes " + at.Text() + " from the host, not from the image, so " + entries[lost].String() + " is lost from " + name + "; extend it with ENV in the Dockerfile",
	})
}

func (s *service) chooseCommand() {
	if folder := s.Get("working_dir"); folder.Exists() {
		s.Dir, _ = s.Absolute(interpolated(folder).Value)
	}
	if entrypoint := s.Get("entrypoint"); entrypoint.Exists() {
		s.stage.entrypoint, s.stage.cmd = s.startupIn(entrypoint), nil
	}
	if command := s.Get("command"); command.Exists() {
		s.stage.cmd = s.startupIn(command)
	}
}

// startupIn returns the words of a list, or of a string that Compose splits as a shell would, with nothing expanded.
func (s *service) startupIn(node yamltext.Node) *startup {
	result := &startup{}
	for _, item := range node.Items() {
		result.words, result.escape = append(result.words, interpolated(item)), escapeIn(item)
	}
	if node.IsScalar() {
		result.words, result.escape = split(result.words[0].Value), escapeInWords(node, result.words[0].Value)
	}
	for _, word := range result.words {
		for _, name := range []string{"PATH", "LD_LIBRARY_PATH"} {
			if slices.ContainsFunc(strings.Fields(word.Value.String()), func(part string) bool { return strings.HasPrefix(part, name+"=") }) {
				s.checkHostsPath(name, word.Value)
			}
		}
	}
	return result
}
