package sh

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

type mentionsKey struct{ *code }

// mentions lists the names in the code.
func (c *code) mentions() []script.Mention {
	return source.Derive(c.file, mentionsKey{c}, func() (mentions []script.Mention) {
		add := func(kind script.MentionKind, name string, start int) {
			mentions = append(mentions, script.Mention{Name: name, Kind: kind, Span: c.place(start, start+len(name))})
		}
		addName := func(kind script.MentionKind, name *syntax.Lit) {
			if name != nil {
				add(kind, name.Value, int(name.Pos().Offset()))
			}
		}
		addSpelt := func(node syntax.Node) {
			start, end := offsets(node)
			for end = min(end, len(c.text)); start < end; start++ {
				if name := env.NamePrefix(c.text[start:end]); name != "" {
					add(script.Spelt, name, start)
					start += len(name)
				}
			}
		}
		parsed := c.program
		if c.isEmbedded() && c.statements == nil {
			parsed = parse(c.text, c.isZsh)
		}
		for node := range parsed.nodes {
			switch n := node.(type) {
			case *syntax.DeclClause:
				d := declarer{keyword: n.Variant.Value}
				for _, arg := range n.Args {
					d.takeOption(plain(arg.Value))
					if d.exports() {
						addName(script.Exported, arg.Name)
					}
				}
			case *syntax.Assign:
				if !n.Naked {
					addName(script.Assigned, n.Name)
				}
			case *syntax.ParamExp:
				addName(script.Expanded, n.Param)
			case *syntax.Word:
				eachLiteral(n.Parts, addSpelt)
			}
		}
		return mentions
	})
}

func eachLiteral(parts []syntax.WordPart, visit func(syntax.Node)) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			visit(p)
		case *syntax.DblQuoted:
			eachLiteral(p.Parts, visit)
		}
	}
}

// nodes yields every node of the program, each before those inside it.
func (p *program) nodes(yield func(syntax.Node) bool) {
	goesOn := true
	visit := func(node syntax.Node) bool {
		goesOn = goesOn && (node == nil || yield(node))
		return goesOn
	}
	for _, statement := range p.statements {
		syntax.Walk(statement, visit)
	}
}

// has reports whether the code itself mentions one of some names in a given way.
func (c *code) has(kind script.MentionKind, names ...string) bool {
	// Listing the mentions is slow, and most code does not so much as hold the letters.
	mayHave := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(c.text, name) })
	return mayHave && slices.ContainsFunc(c.mentions(), func(m script.Mention) bool { return m.Kind == kind && slices.Contains(names, m.Name) })
}

// asksWhichShell reports whether the code looks at a variable by which shells are told apart.
func (c *code) asksWhichShell() bool {
	return c.has(script.Expanded, "BASH", "BASH_VERSION", "BASH_VERSINFO", "ZSH_VERSION", "ZSH_NAME", "ZSH_EVAL_CONTEXT", "ZSH_ARGZERO", "KSH_VERSION")
}
