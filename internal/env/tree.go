package env

import (
	"hash/maphash"
	"sync/atomic"

	"ldlens/internal/source"
)

// A node is part of a persistent search tree that branches on the name's hash.
type node struct {
	name     string
	variable *Variable // nil if the name only holds its place
	children [4]*node
	// forChild is what inherited returns, once it has been asked for.
	forChild atomic.Pointer[node]
}

var seed = maphash.MakeSeed()

func (n *node) with(name string, variable *Variable, hash uint64) *node {
	if n == nil {
		return &node{name: name, variable: variable}
	}
	changed := &node{name: n.name, variable: n.variable, children: n.children}
	if n.name == name {
		changed.variable = variable
	} else {
		changed.children[hash&3] = n.children[hash&3].with(name, variable, hash>>2)
	}
	return changed
}

// differences calls visit for each node of n that is not shared with other.
func (n *node) differences(other *node, visit func(*node)) {
	if n == nil || n == other {
		return
	}
	var others [4]*node
	if other != nil {
		others = other.children
	}
	if n.variable != nil && (other == nil || other.variable != n.variable) {
		visit(n)
	}
	for i, child := range n.children {
		child.differences(others[i], visit)
	}
}

// doubted shares every part of the tree in which nothing is left to doubt, as is known of all that it shares with done.
func (n *node) doubted(done *node, at source.Span) *node {
	if n == nil || n == done {
		return n
	}
	var doneBelow [4]*node
	if done != nil {
		doneBelow = done.children
	}
	variable, children := n.variable, n.children
	if variable != nil && !variable.Forgotten() && !About(n.name).Stable {
		variable = new(variable.Doubted(at))
	}
	for i, child := range children {
		children[i] = child.doubted(doneBelow[i], at)
	}
	if variable == n.variable && children == n.children {
		return n
	}
	return &node{name: n.name, variable: variable, children: children}
}

// noNode stands in forChild for a tree of which a child gets nothing.
var noNode = &node{}

// inherited returns the tree that a child process gets. Trees share most of their nodes, so each is worked out once.
func (n *node) inherited() *node {
	if n == nil {
		return nil
	}
	if n.forChild.Load() == nil {
		n.forChild.Store(n.stripped())
	}
	if child := n.forChild.Load(); child != noNode {
		return child
	}
	return nil
}

func (n *node) stripped() *node {
	variable, children := n.variable.inherited(n.name), n.children
	for i, child := range children {
		children[i] = child.inherited()
	}
	switch {
	case variable == nil && children == [4]*node{}:
		return noNode
	case variable == n.variable && children == n.children:
		return n
	}
	return &node{name: n.name, variable: variable, children: children}
}

// inherited returns the variable as a child process gets it, or nil if the child is not to have seen it.
func (v *Variable) inherited(name string) *Variable {
	if v == nil {
		return nil
	}
	value, passed := v.passed()
	switch {
	case passed == Yes && !v.Frozen && v.Items == nil:
		return v
	case passed == No && !About(name).Closed:
		return nil
	}
	return &Variable{Value: value, Set: passed, Exported: passed, By: v.By}
}
