package sh

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// stackKey holds the folders that pushd has left, the latest first.
const stackKey = "~"

func (s *shell) folderValue(at source.Span) env.Value {
	if s.Dir == "" {
		return env.Opaque(at)
	}
	return env.Computed(s.Dir, at)
}

func (s *shell) pwd(args []script.Word, at source.Span) env.Truth {
	if len(args) > 0 && args[0].Value.String() == "-P" && s.Dir != "" {
		return s.printLine(env.Computed(s.View.RealPath(s.Dir), at))
	}
	return s.printLine(s.folderValue(at))
}

func (s *shell) cd(args []script.Word, at source.Span, push bool) env.Truth {
	physical := false
	for len(args) > 0 && slices.Contains([]string{"-P", "-L", "-q", "--"}, args[0].Value.String()) {
		physical, args = physical || args[0].Value.String() == "-P", args[1:]
	}
	if push {
		stack, _ := s.Env.Lookup(stackKey)
		left := append([]script.Word{{Value: s.folderValue(at)}}, elements(stack, at)...)
		s.Env = s.Env.With(stackKey, s.arrayOf(left))
		s.print(env.Opaque(at))
	}
	if len(args) == 0 && !push {
		args = []script.Word{{Value: s.Env.Get("HOME").Value, Span: at}}
	}
	if len(args) != 1 || strings.IndexAny(args[0].Value.String(), "-+") == 0 || s.searchesCDPATH(args[0].Value.String()) {
		s.Dir = ""
		s.print(env.Opaque(at))
		return env.Maybe
	}
	before := s.Dir
	works := s.Chdir(args[0], physical, s.mayFail())
	if works == env.No && s.Dir != before {
		// The failure is reported. Whatever the script then does is not to blame.
		return env.Maybe
	}
	return works
}

// searchesCDPATH reports whether cd may find a folder somewhere other than below the working one.
func (s *shell) searchesCDPATH(folder string) bool {
	first, _, _ := strings.Cut(folder, "/")
	return first != "" && first != "." && first != ".." && strings.Trim(s.Env.Get("CDPATH").Value.Likely().String(), ".:…") != ""
}

func (s *shell) popd(args []script.Word, at source.Span) env.Truth {
	s.print(env.Opaque(at))
	stack, _ := s.Env.Lookup(stackKey)
	s.Dir = ""
	if len(args) > 0 || len(stack.Items) == 0 {
		s.Env = s.Env.With(stackKey, env.Variable{Exported: env.No})
		return env.Maybe
	}
	s.Dir, _ = stack.Items[0].Known()
	s.Env = s.Env.With(stackKey, s.arrayOf(elements(stack, at)[1:]))
	return env.Yes
}
