// Package yamltext reads YAML for the front ends, and keeps the place of every byte of a scalar.
//
// Invariant: an alias is followed only when it is asked for, and a document whose
// aliases would expand past MaxNodes is refused before anything walks it.
package yamltext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// The limits on a document.
const (
	MaxNodes = 200_000 // once its aliases are expanded
	MaxSize  = 1 << 20
)

// A Node is a mapping, a list or a scalar. The zero Node stands for one that is not there.
type Node struct {
	node   *yaml.Node
	file   *source.File
	inFlow bool // it stands inside [ ] or { }
}

// A Pair is one entry of a mapping.
type Pair struct{ Key, Value Node }

type document struct {
	top Node
	err error
}

// Parse returns the top of a file's first document.
func Parse(file *source.File) (Node, error) {
	parsed := source.Derive(file, document{}, func() document {
		if len(file.Text) > MaxSize {
			return document{err: fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)}
		}
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(scan.Body(file).Text()), &root); err != nil || len(root.Content) == 0 {
			return document{err: err}
		}
		if expandedSize(&root, map[*yaml.Node]int{}) > MaxNodes {
			return document{err: fmt.Errorf("with its aliases expanded it has more than %d nodes", MaxNodes)}
		}
		return document{top: Node{file: file}.child(root.Content[0])}
	})
	return parsed.top, parsed.err
}

func expandedSize(node *yaml.Node, anchors map[*yaml.Node]int) int {
	if node.Kind == yaml.AliasNode {
		return anchors[node.Alias]
	}
	if node.Anchor != "" {
		anchors[node] = MaxNodes + 1 // an alias inside its own anchor never ends
	}
	size := 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), MaxNodes+1)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

// Read is Parse for a front end. It reports a file that cannot be read, and gives the zero Node for it.
func Read(e *script.Evaluator, file *source.File) Node {
	top, err := Parse(file)
	if err != nil {
		number, cause := describe(err)
		line := scan.Trim(file.Line(min(number, file.LineOf(len(file.Text)))))
		mistake := script.Mistake{Rule: "unreadable-file", Weight: script.Likely, Span: line.Before(), Message: "not checked: " + cause.Error()}
		if HasPlaceholder(file.Text) {
			mistake.Weight, mistake.Message = script.Remark, "not checked: it is a template, and no YAML until it is filled in"
		}
		e.Mistake(mistake)
	}
	return top
}

// HasPlaceholder reports whether text opens a placeholder of Jinja, Go's templates or ERB. GitHub's ${{ is none.
func HasPlaceholder(text string) bool {
	text = strings.ReplaceAll(text, "${{", "")
	return strings.Contains(text, "{{") || strings.Contains(text, "{% ") || strings.Contains(text, "{%-") || strings.Contains(text, "<%")
}

// describe returns the line of an error, and its cause without any text of the file.
func describe(err error) (line int, cause error) {
	text, isSyntax := strings.CutPrefix(err.Error(), "yaml: ")
	if !isSyntax {
		return 1, err
	}
	if place, rest, found := strings.Cut(text, ": "); found && strings.HasPrefix(place, "line ") {
		line, _ = strconv.Atoi(strings.TrimPrefix(place, "line "))
		text = rest
	}
	if strings.HasPrefix(text, "unknown anchor") {
		text = "an alias has no anchor"
	}
	return max(line, 1), errors.New("it is not valid YAML: " + text)
}

func (n Node) child(node *yaml.Node) Node {
	if node.Kind == yaml.AliasNode {
		return Node{node.Alias, n.file, true} // where its anchor stands is not known
	}
	return Node{node, n.file, n.inFlow || n.node != nil && n.node.Style&yaml.FlowStyle != 0}
}

func (n Node) is(kind yaml.Kind) bool { return n.node != nil && n.node.Kind == kind }

// Exists reports whether the node is there, and is not null.
func (n Node) Exists() bool { return n.node != nil && n.node.Tag != "!!null" }

// IsScalar reports whether the node is text, a number or a truth.
func (n Node) IsScalar() bool { return n.Exists() && n.is(yaml.ScalarNode) }

// IsList reports whether the node is a sequence.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// Text returns a scalar's text, and "" for any other node.
func (n Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return n.node.Value
}

// Items returns the items of a list. Any other node is taken for a list of itself.
func (n Node) Items() (items []Node) {
	if !n.IsList() && n.Exists() {
		return []Node{n}
	}
	for i := 0; n.IsList() && i < len(n.node.Content); i++ {
		items = append(items, n.child(n.node.Content[i]))
	}
	return items
}

// Pairs returns the entries of a mapping, and then those that it merges in and does not override.
func (n Node) Pairs() (pairs []Pair) {
	var merged []Node
	for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.node.Content); i += 2 {
		pair := Pair{n.child(n.node.Content[i]), n.child(n.node.Content[i+1])}
		if pair.Key.node.Tag == "!!merge" {
			merged = append(merged, pair.Value.Items()...)
		} else {
			pairs = append(pairs, pair)
		}
	}
	if merged == nil {
		return pairs
	}
	has := map[string]bool{}
	for _, pair := range pairs {
		has[pair.Key.Text()] = true
	}
	for _, mapping := range merged {
		for _, pair := range mapping.Pairs() {
			if !has[pair.Key.Text()] {
				has[pair.Key.Text()], pairs = true, append(pairs, pair)
			}
		}
	}
	return pairs
}

// Get returns the node that some keys lead to.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		n = n.get(key)
	}
	return n
}

func (n Node) get(key string) Node {
	merges := false
	for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.node.Content); i += 2 {
		if n.node.Content[i].Value == key {
			return n.child(n.node.Content[i+1])
		}
		merges = merges || n.node.Content[i].Tag == "!!merge"
	}
	if merges {
		for _, pair := range n.Pairs() {
			if pair.Key.Text() == key {
				return pair.Value
			}
		}
	}
	return Node{}
}

// Or returns the node if it exists, and otherwise another.
func (n Node) Or(other Node) Node {
	if n.Exists() {
		return n
	}
	return other
}
