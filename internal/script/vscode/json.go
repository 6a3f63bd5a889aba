package vscode

import (
	"strings"

	"github.com/tailscale/hujson"

	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A node is a JSON value in its file. The methods of an absent one give nothing.
type node struct {
	*hujson.Value
	file *source.File
}

type parseKey struct{}

// maxBrackets keeps the parser, which recurses without a bound, within its stack.
const maxBrackets = 20_000

func hasTooManyBrackets(file *source.File) bool {
	return strings.Count(file.Text, "[")+strings.Count(file.Text, "{") > maxBrackets
}

func parse(file *source.File) node {
	return source.Derive(file, parseKey{}, func() node {
		// The parser refuses a byte-order mark, and a comment that ends in no line feed or is not UTF-8.
		body := scan.Body(file)
		text := []byte(strings.Repeat(" ", body.Start) + body.Text() + "\n")
		for i, b := range text {
			if b >= 0x80 {
				text[i] = '_'
			} else if b == '\r' {
				text[i] = '\n'
			}
		}
		value, err := hujson.Parse(text)
		if err != nil {
			return node{}
		}
		return node{&value, file}
	})
}

func (n node) exists() bool { return n.Value != nil }

func (n node) span() source.Span { return n.file.Span(n.StartOffset, n.EndOffset) }

// inside returns a string's source without its quotes, or nowhere for any other value.
func (n node) inside() source.Span {
	if !n.exists() || n.Value.Value.Kind() != '"' {
		return source.Span{}
	}
	return n.file.Span(n.StartOffset+1, n.EndOffset-1)
}

func (n node) text() string { return n.inside().Text() }

func (n node) members(yield func(name, value node) bool) {
	if !n.exists() {
		return
	}
	if object, ok := n.Value.Value.(*hujson.Object); ok {
		for i := range object.Members {
			if member := &object.Members[i]; !yield(node{&member.Name, n.file}, node{&member.Value, n.file}) {
				return
			}
		}
	}
}

func (n node) elements() (elements []node) {
	if !n.exists() {
		return nil
	}
	if array, ok := n.Value.Value.(*hujson.Array); ok {
		for i := range array.Elements {
			elements = append(elements, node{&array.Elements[i], n.file})
		}
	}
	return elements
}

func (n node) get(key string) (found node) {
	for name, value := range n.members {
		if name.text() == key {
			found = value
		}
	}
	return found
}

// insertFirst returns the edit that adds a member or element at the start of an object or array, laid out like the next.
func (n node) insertFirst(text string) []source.Edit {
	c := scan.Over(n.span())
	at := c.Take(1).After()
	if space := c.While(scan.Space).Text(); !c.At("}]") {
		text = space + text + ","
		if space == "" {
			text += " "
		}
	}
	return at.Replace(text)
}
