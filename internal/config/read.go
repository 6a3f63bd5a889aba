package config

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"ldlens/internal/source"
)

const (
	maxSize         = 1 << 20
	maxSyntaxErrors = 20
	maxKeyDepth     = 8
)

// A Field is one full key of a TOML file, and its value or list of values. The span of a string includes its quotes.
type Field struct {
	Key    []string
	Values []Text
	IsList bool

	spans []source.Span // of the names in Key
}

type fieldsKey struct{}

// Fields returns what another tool's TOML file sets, on the lines that can be read.
func Fields(file *source.File) []Field {
	return source.Derive(file, fieldsKey{}, func() []Field { return new(Config).read(file) })
}

func (s Field) name() Text { return Text{s.Key[len(s.Key)-1], s.spans[len(s.Key)-1]} }

// A reader flattens the file. Its data has the file's offsets, with bad lines blanked.
type reader struct {
	file     *source.File
	data     []byte
	settings []Field
	mistakes []Mistake
}

// read returns the settings of every line that is TOML.
func (c *Config) read(file *source.File) []Field {
	if len(file.Text) > maxSize {
		c.mistake(file.Span(0, 0), "%s is larger than the limit of %d MiB, so it is ignored", FileName, maxSize>>20)
		return nil
	}
	r := &reader{file: file, data: []byte(file.Text)}
	if strings.HasPrefix(file.Text, source.BOM) {
		copy(r.data, "   ")
	}
	// The parser insists on UTF-8 even in comments.
	for i, character := range file.Text {
		if character == utf8.RuneError && !strings.HasPrefix(file.Text[i:], "\uFFFD") {
			r.data[i] = '?'
		}
	}
	for range maxSyntaxErrors {
		line, message := r.parse()
		if !line.Valid() {
			break
		}
		c.mistake(line, "this line is not valid TOML, so it is ignored: %s", message)
		copy(r.data[line.Start:], bytes.Repeat([]byte{' '}, line.Len()))
	}
	c.Mistakes = append(c.Mistakes, r.mistakes...)
	return r.settings
}

// parse reads as far as the first syntax error, and returns the first line of the setting that has it.
func (r *reader) parse() (bad source.Span, message string) {
	r.settings, r.mistakes = nil, nil
	var parser unstable.Parser
	parser.Reset(r.data)
	var table Field
	done := 0 // where the last setting or table name ends
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			r.add(table, node)
			done = r.text(node).Span.End
		} else {
			table = r.key(Field{}, node)
			done = table.name().Span.End
		}
	}
	failure, ok := errors.AsType[*unstable.ParserError](parser.Error())
	if !ok {
		return source.Span{}, ""
	}
	// A list that is never closed fails on a later line, which is not to blame.
	failed := r.file.LineOf(cap(r.data) - cap(failure.Highlight))
	number := 1
	if done > 0 {
		number = r.file.LineOf(done-1) + 1
	}
	for ; number < failed; number++ {
		line := r.file.Line(number)
		if text := bytes.TrimSpace(r.data[line.Start:line.End]); len(text) > 0 && text[0] != '#' {
			break
		}
	}
	return r.file.Line(min(number, failed)), failure.Message
}

func (r *reader) text(node *unstable.Node) Text {
	return Text{string(node.Data), r.file.Span(int(node.Raw.Offset), int(node.Raw.Offset+node.Raw.Length))}
}

func (r *reader) key(table Field, node *unstable.Node) Field {
	s := Field{Key: slices.Clip(table.Key), spans: slices.Clip(table.spans)}
	for names := node.Key(); names.Next() && len(s.Key) < maxKeyDepth; {
		name := r.text(names.Node())
		s.Key, s.spans = append(s.Key, name.Text), append(s.spans, name.Span)
	}
	return s
}

func (r *reader) add(table Field, pair *unstable.Node) {
	s := r.key(table, pair)
	switch value := pair.Value(); value.Kind {
	case unstable.InlineTable:
		for pairs := value.Children(); pairs.Next(); {
			r.add(s, pairs.Node())
		}
		return
	case unstable.Array:
		s.IsList = true
		for items := value.Children(); items.Next(); {
			if kind := items.Node().Kind; kind == unstable.Array || kind == unstable.InlineTable {
				r.mistakes = append(r.mistakes, Mistake{s.name().Span, s.name().Text + " takes a list of strings"})
				return
			}
			s.Values = append(s.Values, r.text(items.Node()))
		}
	default:
		s.Values = []Text{r.text(value)}
	}
	r.settings = append(r.settings, s)
}
