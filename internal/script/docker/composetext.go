package docker

// This file reads a scalar as Compose does: it fills in variables, and splits a command into words.

import (
	"os"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// withDefaults gives each ${NAME:-default} its default, takes $PWD for the project's folder, and makes any other variable unknown.
func withDefaults(text string) string {
	return os.Expand(text, func(reference string) string {
		if _, fallback, found := strings.Cut(reference, "-"); found {
			return fallback
		}
		if reference == "PWD" {
			return "."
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
			end += 1 + len(env.NamePrefix(after[1:]))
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

// escapeInWords returns how text is written inside the words that split makes of a scalar. It refuses what would need a backslash.
func escapeInWords(node yamltext.Node, value env.Value) script.Escape {
	if strings.Contains(value.String(), `\`) {
		return nil
	}
	return func(at source.Span, text string) (string, bool) {
		before := ""
		for _, piece := range value {
			if piece.Verbatim() && piece.Origin.Contains(at.Before()) {
				before += piece.Text[:at.Start-piece.Origin.Start]
			} else if piece.Origin.End <= at.Start {
				before += piece.Text
			}
		}
		quote, _ := scan.OpenQuote(before)
		escaped, canEscape := escapeIn(node)(at, text)
		return escaped, canEscape && quote != 0 && !strings.ContainsAny(text, `\`+string(quote))
	}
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
