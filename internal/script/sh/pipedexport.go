package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/script"
)

// pipedExportMistake reports a loop that reads settings from a pipe only to export them.
// Their names are not known, so the rules on settings cannot see that they are lost.
func (s *shell) pipedExportMistake(c *syntax.BinaryCmd) bool {
	loop, ok := c.Y.Cmd.(*syntax.WhileClause)
	if !ok || len(loop.Do) == 0 {
		return false
	}
	last, ok := loop.Do[len(loop.Do)-1].Cmd.(*syntax.DeclClause)
	if !ok || last.Variant.Value != "export" || len(last.Args) != 1 || last.Args[0].Name != nil {
		return false
	}
	mistake := script.Mistake{
		Rule: "lost-setting", Weight: script.Likely, Span: s.own(last),
		Message: "this loop is part of a pipeline, which runs in a subshell, so what it exports is lost at its end",
	}
	if cat, ok := c.X.Cmd.(*syntax.CallExpr); ok && len(cat.Args) == 2 && plain(cat.Args[0]) == "cat" && !strings.ContainsAny(s.text(cat.Args[1]), "*?") {
		mistake.Title, mistake.Choice = "Read the file without a pipe", true
		mistake.Edits = append(s.own(cat).Union(s.own(loop).Before()).Replace(""), s.own(loop).After().Replace(" < "+s.text(cat.Args[1]))...)
	}
	s.Mistake(mistake)
	s.Opaque(s.span(last)) // whatever then fails has this one cause
	return true
}
