package sh

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// callBudget is how many statements a function may cost before its further calls in
// undecided branches are summarised. Every arm of such a branch is followed, so
// without a budget the work would multiply at each level of calls.
const callBudget = 48

// settingBudget is the same for a function that sets something which programs read, since a summary makes that unknown.
const settingBudget = 1000

// A summary is all that a function's text could do to its caller.
type summary struct {
	assigns []string
	calls   []string
	opaque  bool // it evals or sources
	moves   bool // it changes folder
}

// overBudget reports whether a call may be summarised: it brings no path and no
// search path that the calls so far did not, so it would launch nothing new.
func (s *shell) overBudget(f *function, args []script.Word) bool {
	var key strings.Builder
	for _, arg := range args {
		if text, known := arg.Text(); known && (strings.HasPrefix(text, "/") || strings.HasPrefix(text, ".")) {
			key.WriteString(text)
		}
	}
	for _, name := range searchPaths {
		key.WriteString(s.Env.Get(name).Value.String())
	}
	if !f.seen[key.String()] {
		if f.seen == nil {
			f.seen = map[string]bool{}
		}
		f.seen[key.String()] = true
		return false
	}
	return s.Branches() > 0 && f.cost > callBudget
}

var searchPaths = []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}

// summarise stands in for a call, unless what the function sets is still worth following.
func (s *shell) summarise(f *function, at source.Span) bool {
	followsSettings := !s.capturing && f.cost <= settingBudget
	isRead := func(name string) bool { return env.About(name).Role != env.Other || s.isTiedArray(name) }
	reached := []*function{f}
	for i := 0; i < len(reached); i++ {
		for _, name := range reached[i].summarised().calls {
			for _, callee := range s.definitions[name] {
				if !slices.Contains(reached, callee) {
					reached = append(reached, callee)
				}
			}
		}
		if followsSettings && slices.ContainsFunc(reached[i].summary.assigns, isRead) {
			return false
		}
	}
	for _, callee := range reached {
		if callee.summary.opaque {
			s.Opaque(at)
		}
		if callee.summary.moves {
			s.Dir = ""
		}
		for _, name := range callee.summary.assigns {
			s.Forget(name, at)
		}
	}
	s.print(env.Opaque(at))
	return true
}

func (f *function) summarised() *summary {
	if f.summary != nil {
		return f.summary
	}
	f.summary = &summary{}
	if f.body == nil {
		return f.summary
	}
	syntax.Walk(f.body, f.summary.visit)
	// What the body declares local outright is its own.
	if block, ok := f.body.Cmd.(*syntax.Block); ok {
		for _, statement := range block.Stmts {
			c, ok := statement.Cmd.(*syntax.DeclClause)
			if !ok || c.Variant.Value != "local" {
				break
			}
			f.summary.assigns = slices.DeleteFunc(f.summary.assigns, func(name string) bool {
				return env.About(name).Role == env.Other && slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return a.Name != nil && a.Name.Value == name })
			})
		}
	}
	for _, names := range []*[]string{&f.summary.assigns, &f.summary.calls} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return f.summary
}

func (m *summary) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name != nil {
			m.assigns = append(m.assigns, n.Name.Value)
		} else if option := plain(n.Value); !strings.HasPrefix(option, "-") || strings.Contains(option, "n") {
			m.opaque = true
		}
	case *syntax.WordIter:
		m.assigns = append(m.assigns, n.Name.Value)
	case *syntax.ParamExp:
		if n.Exp != nil && n.Param != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
			m.assigns = append(m.assigns, n.Param.Value)
		}
	case *syntax.BinaryArithm:
		m.noteOperand(n.X)
	case *syntax.UnaryArithm:
		m.noteOperand(n.X)
	case *syntax.CallExpr:
		if len(n.Args) > 0 {
			m.noteCommand(plain(n.Args[0]), n.Args[1:])
		}
	}
	return true
}

func (m *summary) noteOperand(operand syntax.ArithmExpr) {
	if word, ok := operand.(*syntax.Word); ok && env.IsName(plain(word)) {
		m.assigns = append(m.assigns, plain(word))
	}
}

func (m *summary) noteCommand(name string, args []*syntax.Word) {
	switch name {
	case "eval", "source", ".", "module", "conda":
		m.opaque = true
	case "cd", "pushd", "popd":
		m.moves = true
	case "set":
		m.opaque = m.opaque || len(args) > 0 && strings.ContainsAny(plain(args[0]), "ao")
	case "read", "unset", "getopts", "mapfile", "readarray", "printf":
		for _, arg := range args {
			if env.IsName(plain(arg)) {
				m.assigns = append(m.assigns, plain(arg))
			}
		}
	default:
		m.calls = append(m.calls, name)
	}
}
