package sh

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// checkUnreached evaluates, each by itself, the settings of search paths that this run did not
// come to: a mistake in another branch, or in a function that is called from elsewhere, is still a mistake.
func (s *shell) checkUnreached(made []*script.Setting) {
	if !s.IsChecked() || len(s.code.unread) > 0 || !strings.Contains(s.code.text, "PATH") {
		return
	}
	commands, reached := s.commandsNearPaths(), map[source.Span]bool{}
	lineOf := func(at source.Span) source.Span { return at.File.Line(at.Line()) }
	for _, setting := range made {
		if setting.Span.InText() {
			reached[lineOf(setting.Span)] = true
		}
	}
	for i, statement := range commands {
		if !strings.Contains(s.text(statement), "PATH") {
			continue
		}
		at := s.span(statement.Cmd)
		if _, sets := readSetting(s.own(statement.Cmd)); !sets || !at.InText() || reached[lineOf(at)] {
			continue
		}
		strict := s.option(noUnset)
		s.Aside(at, func() {
			s.setOption(noUnset, strict.And(env.Maybe))
			s.current = at.Before()
			if s.semicolonMistake(commands[i:]) == 0 {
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

// recordUnreached records the calls that this run did not come to, and those of traps, since a fix must not change them either.
func (s *shell) recordUnreached() {
	if s.reached == nil {
		return
	}
	main, reached := s.code, s.reached
	s.reached = nil
	for _, c := range append(s.traps, main) {
		s.code = c
		for node := range c.nodes {
			statement, ok := node.(*syntax.Stmt)
			if !ok || reached[statement] {
				continue
			}
			s.Rehearse(func() {
				s.redirect(statement.Redirs)
				switch command := statement.Cmd.(type) {
				case *syntax.CallExpr:
					if words := s.fields(command.Args); len(words) > 0 {
						s.NoteCall(script.Program, words...)
					}
				case *syntax.ForClause:
					if list, ok := command.Loop.(*syntax.WordIter); ok {
						s.NoteCall(script.LoopList, s.fields(list.Items)...)
					}
				}
			})
		}
	}
}

// recordStreams records the pipelines of the present code, and its statements with redirections.
func (s *shell) recordStreams() {
	for node := range s.code.nodes {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			continue
		}
		binary, isBinary := statement.Cmd.(*syntax.BinaryCmd)
		isPipeline := isBinary && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll)
		if isPipeline || len(statement.Redirs) > 0 {
			s.NoteStream(s.span(statement))
		}
	}
}

// rehearsed returns the text of a here-document, and leaves no trace of working it out.
func (s *shell) rehearsed(body *syntax.Word) (text env.Value) {
	s.Unrecorded(func() { text = s.join(s.segments(nil, body.Parts, quoted, false)) })
	// The parser takes the line that ends a here-document for part of its last literal.
	if last := len(text) - 1; last >= 0 && text[last].Kind == env.Known {
		ending := text[last].Text[strings.LastIndexByte(text[last].Text, '\n')+1:]
		text, _ = text.Cut(text.Len() - len(ending))
	}
	return text
}
