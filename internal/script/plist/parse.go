package plist

import (
	"encoding/xml"
	"errors"
	"html"
	"io"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// An element is one value of a property list. The methods of a nil element give nothing.
type element struct {
	name     string
	content  source.Span
	value    env.Value
	children []*element
}

// A document is an XML property list, as far as it can be read.
type document struct {
	top    *element
	unread source.Span // where reading stopped, or nowhere if it came to the end
}

// parse returns the top dictionary of a list.
func parse(file *source.File) *element { return read(file).top }

var read = scan.PerFile(func(file *source.File) (d document) {
	decoder := xml.NewDecoder(strings.NewReader(file.Text))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	stack := []*element{{}}
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || len(stack) == scan.MaxDepth {
			d.unread = file.Span(start, start)
			break
		}
		raw, open := file.Span(start, int(decoder.InputOffset())), stack[len(stack)-1]
		switch token := token.(type) {
		case xml.StartElement:
			child := &element{name: token.Name.Local, content: raw.After()}
			stack = append(stack, child)
			if child.name == "dict" || child.name == "plist" {
				open.children = append(open.children, child) // what it holds counts even if its end is missing
			}
		case xml.EndElement:
			stack = stack[:len(stack)-1]
			open.content.End = raw.Start
			if open.name != "dict" && open.name != "plist" {
				stack[len(stack)-1].children = append(stack[len(stack)-1].children, open)
			}
		case xml.CharData:
			if open.name == "string" {
				open.value = append(open.value, text(raw, string(token))...)
			}
		}
	}
	d.top = stack[0].first("plist").first("dict")
	return d
})

// text returns the value of character data, with the source of each stretch between entities.
func text(raw source.Span, decoded string) (value env.Value) {
	if strings.ContainsAny(raw.Text(), "<\r") {
		return env.Computed(decoded, raw)
	}
	for c := scan.Over(raw); !c.Done(); {
		value = scan.Append(value, c.Until("&"))
		if start := c.Start; c.Through(";").Len() > 0 {
			value = append(value, env.Computed(html.UnescapeString(c.Since(start).Text()), c.Since(start))...)
		}
	}
	return value
}

func (el *element) items() []*element {
	if el == nil {
		return nil
	}
	return el.children
}

func (el *element) first(name string) *element {
	for _, child := range el.items() {
		if child.name == name {
			return child
		}
	}
	return nil
}

// pairs yields the keys and values of a dictionary.
func (el *element) pairs(yield func(key source.Span, value *element) bool) {
	items := el.items()
	for i := 1; i < len(items); i++ {
		if items[i-1].name == "key" && !yield(items[i-1].content, items[i]) {
			return
		}
	}
}

func (el *element) get(name string) *element {
	for key, value := range el.pairs {
		if key.Text() == name {
			return value
		}
	}
	return nil
}

func (el *element) word() script.Word { return script.Word{Value: el.value, Span: el.content} }
