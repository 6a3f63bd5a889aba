package sh

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// A quoting says what may still happen to expanded text.
type quoting uint8

const (
	quoted     quoting = iota
	bare               // written without quotes: it may be a pattern
	expanded           // the result of an unquoted expansion: it is split, and may be a pattern
	inDocument         // in a here-document, where a backslash does not escape a double quote
	boundary           // no text, but the break between two elements of an array
)

// escapes reports whether a backslash hides a byte.
func (q quoting) escapes(c byte) bool {
	return q != quoted && q != inDocument || c == '$' || c == '`' || c == '\\' || c == '"' && q == quoted
}

// A segment is part of a word after expansion and before splitting.
type segment struct {
	value   env.Value
	quoting quoting
	many    bool // it stands for an unknown number of elements
	// vanishes means that it makes no word if it is empty, as an unquoted expansion does in zsh.
	vanishes bool
}

// value expands a word without splitting or globbing it.
func (s *shell) value(word *syntax.Word) env.Value {
	if word == nil {
		return nil
	}
	return s.join(s.segments(nil, word.Parts, bare, false))
}

// assignedValue is like value, and also expands a tilde after a colon.
func (s *shell) assignedValue(word *syntax.Word) env.Value {
	return s.join(s.segments(nil, word.Parts, bare, true))
}

func (s *shell) join(segments []segment) env.Value {
	if len(segments) == 1 {
		return segments[0].value
	}
	size := 0
	for i := range segments {
		size += max(len(segments[i].value), 1)
	}
	value := make(env.Value, 0, size)
	for _, segment := range segments {
		if segment.quoting == boundary {
			segment.value = env.Text(" ")
			if s.dialect != bash && s.separators().String() != defaultSeparators {
				segment.value = env.Opaque(s.current)
			}
		}
		value = append(value, segment.value...)
	}
	return s.Bounded(value, s.current)
}

// segments expands the parts of a word. Text is how its literal text is quoted.
func (s *shell) segments(out []segment, parts []syntax.WordPart, text quoting, assigned bool) []segment {
	result := expanded
	if text == quoted || s.dialect == zsh {
		result = quoted
	}
	skip := 0
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			start, end := s.extent(p)
			tildes := tildePlaces{atStart: i == 0 && text != quoted, afterColon: assigned && text != quoted, atEnd: i == len(parts)-1}
			out, skip = s.appendLiteral(out, min(start+skip, end), end, text, tildes), 0
		case *syntax.SglQuoted:
			out = append(out, segment{value: s.singleQuoted(p, text)})
		case *syntax.DblQuoted:
			if len(p.Parts) == 0 {
				out = append(out, segment{})
			}
			out = s.segments(out, p.Parts, quoted, false)
		case *syntax.ParamExp:
			out = s.parameter(out, p, text == quoted, assigned)
			if s.dialect == zsh && p.Short && i+1 < len(parts) && len(out) > 0 {
				out[len(out)-1].value, skip = s.shortModifiers(out[len(out)-1].value, p, parts[i+1])
			}
		case *syntax.CmdSubst:
			output := segment{value: s.substitute(p), quoting: expanded}
			if text == quoted {
				output.quoting = quoted
			}
			out = append(out, output)
		case *syntax.ArithmExp:
			out = append(out, segment{value: s.arithmetic(p.X).text(s.span(p)), quoting: result})
		case *syntax.ProcSubst:
			s.capture(script.ProcessSubstitution, s.span(p), func() env.Truth { return s.list(p.Stmts) })
			out = append(out, segment{value: env.Opaque(s.span(p))})
		default:
			out = append(out, segment{value: env.Opaque(s.span(p)), many: true})
		}
	}
	return out
}

// discard evaluates the parts of a word whose text nothing needs, such as a message.
func (s *shell) discard(parts []syntax.WordPart) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			s.discard(p.Parts)
		default:
			if p, ok := part.(*syntax.ParamExp); ok && p.Short && p.Index == nil && p.Param != nil {
				s.lookup(p.Param.Value, s.span(p), false)
			} else {
				s.segments(nil, parts[i:i+1], quoted, false)
			}
		}
	}
}

func (s *shell) singleQuoted(p *syntax.SglQuoted, text quoting) env.Value {
	start, end := s.extent(p)
	switch {
	case text == quoted || text == expanded && p.Dollar: // inside "${x:-'y'}" or ${x:-$'y'}, where shells differ
		return env.Opaque(s.span(p))
	case !p.Dollar:
		return s.literal(start+1, max(end-1, start+1))
	}
	decoded := strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(p.Value)
	if strings.ContainsAny(decoded, `\`+hole) || s.dialect != bash && s.dialect != zsh {
		return env.Opaque(s.span(p))
	}
	return env.Computed(decoded, s.span(p))
}

// tildePlaces says where in a literal a tilde names a home folder.
type tildePlaces struct {
	atStart, afterColon bool
	atEnd               bool // the literal ends its word
}

// appendLiteral removes backslashes and expands tildes, keeping each stretch of text tied to its source.
func (s *shell) appendLiteral(out []segment, start, end int, text quoting, tildes tildePlaces) []segment {
	code, from := s.code.text, start
	flush := func(to int) {
		if from < to {
			// What a host leaves unknown may be several words.
			many := text != quoted && s.code.isEmbedded() && strings.Contains(code[from:to], hole)
			out = append(out, segment{value: s.literal(from, to), quoting: text, many: many})
		}
	}
	for i := start; i < end; i++ {
		switch c := code[i]; {
		case c == '\\' && i+1 < len(code) && (code[i+1] == '\n' || code[i+1] == '\r'): // the parser may end the literal between the two
			flush(i)
			i += strings.IndexByte(code[i:end]+"\n", '\n')
			from = i + 1
		case c == '\\' && i+1 < end && text.escapes(code[i+1]):
			flush(i)
			size := 1
			if code[i+1] == '$' {
				size += len(env.NamePrefix(code[i+2 : end]))
			}
			value := s.literal(i+1, i+1+size)
			if s.inBackquotes {
				value = env.Opaque(s.between(i, i+2))
			}
			out = append(out, segment{value: value})
			i += size
			from = i + 1
		case c == '~' && (i == start && tildes.atStart || i > start && code[i-1] == ':' && tildes.afterColon):
			stops := "/"
			if tildes.afterColon {
				stops = "/:"
			}
			size := strings.IndexAny(code[i:end], stops)
			if size < 0 {
				size = end - i
			}
			flush(i)
			at := s.between(i, i+size)
			home := env.Opaque(at) // another user's, or a form on which shells differ
			if size == 1 && (i+1 < end || tildes.atEnd) {
				home = s.Env.Get("HOME").Value.Expanded("HOME", at)
			}
			out = append(out, segment{value: home})
			i += size - 1
			from = i + 1
		}
	}
	flush(end)
	return out
}

// fields expands the words of a command.
func (s *shell) fields(words []*syntax.Word) []script.Word {
	assigning := s.assigning
	s.assigning = ""
	out := make([]script.Word, 0, len(words))
	for _, word := range words {
		out = s.appendFields(out, word)
	}
	s.assigning = assigning
	return out
}

func (s *shell) appendFields(out []script.Word, word *syntax.Word) []script.Word {
	start, end := s.extent(word)
	at, text := s.between(start, end), s.code.text[start:end]
	if plain(word) != "" && !strings.Contains(text, hole) && (!strings.ContainsAny(text, `\~*?[{(`) || text == "[") {
		return append(out, script.Word{Value: s.literal(start, end), Span: at})
	}
	// bash expands tildes in an argument that looks like an assignment.
	name := env.NamePrefix(text)
	if rest := text[len(name):]; name != "" && strings.HasPrefix(rest, "=") && s.dialect == bash && strings.Contains(rest, "~") {
		if lit, ok := word.Parts[0].(*syntax.Lit); ok {
			value := *lit
			value.ValuePos = syntax.NewPos(uint(start+len(name)+1), 1, 1)
			segments := []segment{{value: s.literal(start, start+len(name)+1)}}
			return s.split(out, s.segments(segments, append([]syntax.WordPart{&value}, word.Parts[1:]...), bare, true), at)
		}
	}
	if s.dialect == dash || !hasBraces(word) {
		return s.split(out, s.segments(nil, word.Parts, bare, false), at)
	}
	alternatives, ok := s.expandBraces(word)
	if !ok {
		return append(out, scan.Unknown(at))
	}
	for _, parts := range alternatives {
		out = s.split(out, s.segments(nil, parts, bare, false), at)
	}
	return out
}

func hasBraces(word *syntax.Word) bool {
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.Contains(strings.ReplaceAll(lit.Value, "{}", ""), "{") {
			return true
		}
	}
	return false
}

// expandBraces handles the usual case: one list of plain alternatives, as in /opt/x/{bin,lib}.
func (s *shell) expandBraces(word *syntax.Word) (alternatives [][]syntax.WordPart, ok bool) {
	lit := func(start, end int) syntax.WordPart {
		return &syntax.Lit{ValuePos: syntax.NewPos(uint(start), 1, 1), ValueEnd: syntax.NewPos(uint(end), 1, 1)}
	}
	for i, part := range word.Parts {
		start, end := s.extent(part)
		text := s.code.text[start:end]
		open, shut := strings.IndexByte(text, '{'), strings.IndexByte(text, '}')
		if _, isLit := part.(*syntax.Lit); !isLit || open < 0 {
			continue
		}
		if alternatives != nil || shut < open || strings.Count(text, "{") > 1 || strings.ContainsAny(text, `\`) ||
			!strings.Contains(text[open:shut], ",") || open == 0 && i > 0 || s.dialect != bash && s.dialect != zsh {
			return nil, false
		}
		from := start + open + 1
		for item := range strings.SplitSeq(text[open+1:shut], ",") {
			chosen := []syntax.WordPart{lit(start, start+open), lit(from, from+len(item)), lit(start+shut+1, end)}
			alternatives = append(alternatives, slices.Concat(word.Parts[:i], chosen, word.Parts[i+1:]))
			from += len(item) + 1
		}
	}
	return alternatives, true
}
