// Package jsontree reads JSON for the front ends, and keeps the place of every value.
package jsontree

import (
	"strings"

	"github.com/tailscale/hujson"

	"ldlens/internal/env"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Node is a JSON value in its file. The methods of an absent one give nothing.
type Node struct {
	value *hujson.Value
	file  *source.File
}

// Parse returns the top of a file, which may have comments and trailing commas. It is absent if the file cannot be read.
// The parser recurses without a bound, so the caller must have made sure that the file does not nest too deeply.
var Parse = scan.PerFile(func(file *source.File) Node {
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
		return Node{}
	}
	return Node{&value, file}
})

// Exists reports whether the value is there.
func (n Node) Exists() bool { return n.value != nil }

// Span returns the source of a value that exists.
func (n Node) Span() source.Span { return n.file.Span(n.value.StartOffset, n.value.EndOffset) }

// Inside returns a string's source without its quotes, or nowhere for any other value.
func (n Node) Inside() source.Span {
	if !n.Exists() || n.value.Value.Kind() != '"' {
		return source.Span{}
	}
	return n.file.Span(n.value.StartOffset+1, n.value.EndOffset-1)
}

// Text returns a string as it is written, without its quotes.
func (n Node) Text() string { return n.Inside().Text() }

// Value returns what a string stands for.
func (n Node) Value() env.Value { return scan.JSONText(n.Inside()) }

// Members yields those of an object.
func (n Node) Members(yield func(name, value Node) bool) {
	object, isObject := n.parsed().(*hujson.Object)
	for i := 0; isObject && i < len(object.Members); i++ {
		if member := &object.Members[i]; !yield(Node{&member.Name, n.file}, Node{&member.Value, n.file}) {
			return
		}
	}
}

// Elements returns those of an array.
func (n Node) Elements() (elements []Node) {
	array, isArray := n.parsed().(*hujson.Array)
	for i := 0; isArray && i < len(array.Elements); i++ {
		elements = append(elements, Node{&array.Elements[i], n.file})
	}
	return elements
}

func (n Node) parsed() hujson.ValueTrimmed {
	if !n.Exists() {
		return nil
	}
	return n.value.Value
}

// Get returns the value of an object's last member of some name.
func (n Node) Get(key string) (found Node) {
	for name, value := range n.Members {
		if at := name.value; n.file.Text[at.StartOffset+1:at.EndOffset-1] == key {
			found = value
		}
	}
	return found
}

// InsertFirst returns the edit that adds a member or element at the start of an object or array, laid out like the next.
func (n Node) InsertFirst(text string) []source.Edit {
	c := scan.Over(n.Span())
	at := c.Take(1).After()
	if space := c.While(scan.Space).Text(); !c.At("}]") {
		text = space + text + ","
		if space == "" {
			text += " "
		}
	}
	return at.Replace(text)
}
