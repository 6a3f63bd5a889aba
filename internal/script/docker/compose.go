package docker

import (
	"os"
	"path"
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
}

func runCompose(e *script.Evaluator, file *source.File) {
	for _, pair := range yamltext.Read(e, file).Get("services").Pairs() {
		if !e.Spend(file.Span(0, 0)) {
			return
		}
		s := &service{Node: pair.Value, folder: path.Dir(file.Path)}
		s.makeImage(e)
		if !s.stage.windows {
			s.mountVolumes()
			s.setEnvironment()
			s.chooseCommand()
			s.start()
		}
	}
}

// withDefaults gives each ${NAME:-default} its default, and makes any other variable unknown.
func withDefaults(text string) string {
	return os.Expand(text, func(reference string) string {
		if _, fallback, found := strings.Cut(reference, "-"); found {
			return fallback
		}
		return "…"
	})
}

// interpolated returns a scalar as Compose passes it on. What it takes from the host is unknown.
func interpolated(node yamltext.Node) script.Word {
	word := node.Word()
	var value env.Value
	for rest := word.Value; ; {
		before, after, found := strings.Cut(rest.String(), "$")
		if _, known := rest.Known(); !found || !known {
			return script.Word{Value: append(value, rest...), Span: word.Span}
		}
		size := len(env.NamePrefix(after))
		if strings.HasPrefix(after, "{") {
			size = strings.LastIndexByte(after[:strings.IndexByte(after+" ", ' ')], '}') + 1
			if first := strings.IndexByte(after, '}') + 1; strings.Count(after[:first], "{") == 1 {
				size = first
			}
		}
		dollar, end := len(before), len(before)+1+size
		value = append(value, rest.Slice(0, dollar)...)
		switch {
		case strings.HasPrefix(after, "$"):
			end++
			value = append(value, rest.Slice(dollar+1, end)...)
		case size == 0:
			value = append(value, rest.Slice(dollar, end)...)
		default:
			value = append(value, env.Opaque(rest.Slice(dollar, end).Span())...)
		}
		rest = rest.Slice(end, rest.Len())
	}
}

func escapeIn(node yamltext.Node) script.Escape {
	return func(at source.Span, text string) (string, bool) {
		return node.Escape(at, strings.ReplaceAll(text, "$", "$$"))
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

func (s *service) mountVolumes() {
	for _, volume := range s.Get("volumes").Items() {
		parts := strings.Split(withDefaults(volume.Get("target").Or(volume).Text()), ":")
		if at := parts[min(1, len(parts)-1)]; path.IsAbs(at) && !strings.Contains(at, "…") {
			s.MoveTo(s.machine().Hide(at))
		} else {
			s.Raise(script.Built)
		}
	}
	if s.Get("volumes_from").Exists() || s.Get("configs").Exists() || s.Get("extends").Exists() {
		s.Raise(script.Built)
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
	if s.Get("env_file").Exists() {
		for _, name := range []string{"LD_LIBRARY_PATH", "LD_PRELOAD"} {
			s.Forget(name, s.Get("env_file").Word().Span)
		}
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
			s.checkHostsPath(a)
			s.checkQuotes(a)
			s.Assign(script.Setting{Assignment: a, Export: true})
		}
	}
}

// checkHostsPath reports a search path that is extended from the host's, and so loses what the image had put in it.
func (s *service) checkHostsPath(a *env.Assignment) {
	if role := env.About(a.Name).Role; role != env.ProgramFolders && role != env.LibraryFolders {
		return
	}
	for _, piece := range a.Value {
		if piece.Kind == env.Known || strings.Trim(piece.Origin.Text(), "${}") != a.Name || piece.Origin == a.NameSpan {
			continue
		}
		for _, entry := range s.Env.Get(a.Name).Value.Likely().Entries() {
			folder, known := entry.Known()
			if known && path.IsAbs(folder) && !strings.Contains(":"+s.View.System().ServicePath+":"+a.Value.String()+":", ":"+folder+":") {
				s.Mistake(script.Mistake{
					Rule: "clobbered-path", Weight: script.Likely, Span: piece.Origin,
					Message: "Compose takes " + piece.Origin.Text() + " from the host, not from the image, so " + folder + " is lost from " + a.Name + "; extend it with ENV in the Dockerfile",
				})
				return
			}
		}
	}
}

// checkQuotes reports quotes after the = of an item, which YAML leaves in the value.
func (s *service) checkQuotes(a *env.Assignment) {
	text, role := a.ValueSpan.Text(), env.About(a.Name).Role
	if len(text) < 2 || role == env.Other || role == env.Option || text[0] != text[len(text)-1] || !strings.ContainsAny(text[:1], `"'`) {
		return
	}
	s.Mistake(script.Mistake{
		Rule: "literal-quotes", Span: a.ValueSpan, Message: "no shell reads this, so the quotes become part of " + a.Name,
		Title: "Remove the quotes", Edits: a.ValueSpan.Replace(text[1 : len(text)-1]),
	})
	a.Value = env.Opaque(a.ValueSpan)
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
		result.words, result.escape = split(result.words[0].Value), nil
	}
	return result
}

// split cuts text at the blanks that are outside quotes, and takes the quotes off.
func split(value env.Value) (words []script.Word) {
	var word env.Value
	var quote byte
	end := func() {
		if word != nil {
			_, known := word.Known()
			words, word = append(words, script.Word{Value: word, Span: word.Span(), Many: !known && word.Len() == 0}), nil
		}
	}
	for _, piece := range value {
		if piece.Kind != env.Known {
			word = append(word, piece)
		}
		from, text := 0, piece.Text+"\x00"
		for i := 0; i <= len(piece.Text); i++ {
			c := text[i]
			isQuote := (c == '"' || c == '\'') && (quote == 0 || quote == c)
			isBlank := quote == 0 && strings.IndexByte(scan.Space, c) >= 0
			isEscape := c == '\\' && quote != '\'' && i+1 < len(piece.Text)
			if !isQuote && !isBlank && !isEscape && i < len(piece.Text) {
				continue
			}
			word, from = append(word, env.Value{piece}.Slice(from, i)...), i+1
			switch {
			case isQuote:
				quote ^= c
			case isBlank:
				end()
			case isEscape:
				i++
			}
		}
	}
	end()
	return words
}
