package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/source"
)

// checkUnreached evaluates, each by itself, the settings of search paths that this run did not
// come to: a mistake in another branch, or in a function that is called from elsewhere, is still a mistake.
func (s *shell) checkUnreached(file *source.File) {
	if !s.IsEntryPoint() || len(s.parsed(file).unread) > 0 {
		return
	}
	s.code = s.parsed(file)
	reached := map[int]bool{}
	for _, setting := range s.Trace.Settings {
		if setting.Span.File == file {
			reached[setting.Span.Line()] = true
		}
	}
	commands := s.commandsNearPaths()
	for i, statement := range commands {
		at := s.span(statement.Cmd)
		if _, sets := readSetting(at); !sets || !strings.Contains(at.Text(), "PATH") || reached[at.Line()] {
			continue
		}
		s.Aside(at, func() {
			if s.current = at.Before(); s.semicolonMistake(commands[i:]) == 0 {
				s.command(statement.Cmd)
			}
		})
	}
}

// commandsNearPaths returns simple commands in order, leaving out the compound ones that name no search path.
func (s *shell) commandsNearPaths() (commands []*syntax.Stmt) {
	for _, top := range s.code.statements {
		syntax.Walk(top, func(node syntax.Node) bool {
			statement, ok := node.(*syntax.Stmt)
			if !ok {
				return true
			}
			switch statement.Cmd.(type) {
			case *syntax.CallExpr, *syntax.DeclClause:
				commands = append(commands, statement)
				return false
			}
			return strings.Contains(s.text(statement), "PATH")
		})
	}
	return commands
}
