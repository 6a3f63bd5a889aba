package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/script"
	"ldlens/internal/source"
)

// noteSourced lets the trace tell whether another version of a sourced file would do just the same.
func (s *shell) noteSourced(file *source.File) {
	isZsh := s.dialect == zsh
	s.Trace.Sourced = append(s.Trace.Sourced, script.Sourced{File: file, SameAs: func(other *source.File) bool {
		meaning := meaningOf(other, isZsh)
		return meaning != "" && meaning == meaningOf(file, isZsh)
	}})
}

type meaningKey struct{ zsh bool }

// meaningOf returns text that is equal for two files if they differ only in comments and blank lines, or "" if that cannot be told.
// The parse shows that a changed line really is a comment. The lines show slips of spacing, which the parse hides.
func meaningOf(file *source.File, isZsh bool) string {
	return source.Derive(file, meaningKey{isZsh}, func() string {
		parsed := codeOf(file, isZsh)
		if len(parsed.unread) > 0 || parsed.rejected != "" || parsed.tooDeep || parsed.gaveUp {
			return ""
		}
		var meaning strings.Builder
		if syntax.NewPrinter(syntax.Minify(true)).Print(&meaning, &syntax.File{Stmts: parsed.statements}) != nil {
			return ""
		}
		number := 0
		for line := range strings.Lines(file.Text) {
			number++
			code := strings.TrimSuffix(line, "\n")
			if start := commentStart(line, number); start < len(line) {
				code = strings.TrimRight(line[:start], " \t")
			}
			if strings.Trim(code, " \t") != "" {
				meaning.WriteString("\n" + code)
			}
		}
		return meaning.String()
	})
}
