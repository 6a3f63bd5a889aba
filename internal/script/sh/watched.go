package sh

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
)

// watchedBy returns the watched file to which a statement sends its output, by a redirection or by tee, or "".
func (s *shell) watchedBy(statement *syntax.Stmt) (file string) {
	if s.Watched() == nil {
		return ""
	}
	var targets []*syntax.Word
	if name, args := commandOf(statement); name == "tee" {
		targets = slices.Clone(args)
	}
	for _, r := range statement.Redirs {
		if (r.N == nil || r.N.Value == "1") && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) {
			targets = append(targets, r.Word)
		}
	}
	for _, target := range targets {
		s.Unrecorded(func() {
			if name := s.value(target).Likely().String(); file == "" {
				file = name
			}
		})
		if slices.Contains(s.Watched(), file) {
			return file
		}
		file = ""
	}
	return ""
}

// save runs a statement's command, and notes what it prints as written to a watched file.
func (s *shell) save(statement *syntax.Stmt, file string) env.Truth {
	name, args := commandOf(statement)
	if name == "tee" && s.piped != nil {
		s.NoteWrite(file, s.piped)
		return s.command(statement.Cmd)
	}
	for _, r := range statement.Redirs {
		if r.Hdoc != nil && (name == "tee" || name == "cat" && len(args) == 0) {
			s.NoteWrite(file, s.rehearsed(r.Hdoc))
			return s.command(statement.Cmd)
		}
	}
	outer, saving := s.Env.Get(outputKey), s.saving
	s.Env = s.Env.With(outputKey, env.Variable{Set: env.Yes, Exported: env.No})
	s.capturing, s.saving = true, true
	status := s.command(statement.Cmd)
	s.NoteWrite(file, s.Env.Get(outputKey).Value)
	s.Env, s.saving = s.Env.With(outputKey, outer), saving
	return status
}
