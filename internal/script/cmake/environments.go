package cmake

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// testProperties judges the environment that set_tests_properties or set_property gives a test.
func (p *project) testProperties(s *block.Statement, words []script.Word) {
	at := index(words, "ENVIRONMENT")
	if at < 0 {
		return
	}
	for _, word := range words[at+1:] {
		for _, pair := range scan.Fields(word.Value, ";") {
			p.reportReplaced(s, pair, "the test")
		}
	}
}

var runPrograms = []string{"add_test", "add_custom_command", "add_custom_target", "execute_process"}

// runCommands judges the environment that cmake -E env, or env, gives a command.
func (p *project) runCommands(s *block.Statement) {
	p.forgetNamed(s)
	first := slices.IndexFunc(s.Words, func(word source.Span) bool { return strings.Trim(word.Text(), `"`) == "env" })
	if first < 0 {
		return
	}
	inEnv := false
	for _, word := range p.words(s.Words[first:]) {
		text := word.Value.String()
		if inEnv {
			p.reportReplaced(s, word.Value, "the command")
		}
		inEnv = text == "env" || inEnv && (word.Many || strings.Contains(text, "="))
	}
}

// reportReplaced reports a NAME=VALUE that sets the loader's search path to a list of its own.
func (p *project) reportReplaced(s *block.Statement, pair env.Value, who string) {
	name := p.system.LibraryPath
	value, isPath := scan.CutPrefix(pair, name+"=")
	if !isPath || value.Empty() == env.Yes {
		return
	}
	entries := value.Entries()
	if slices.ContainsFunc(entries, func(entry env.Entry) bool { return !isOneFolder(entry.Value) }) {
		return
	}
	// A test of the old value may lead here only when there is none.
	if p.Conditional && p.testsEnvironment {
		return
	}
	at := pair.Slice(0, len(name))[0].Origin
	// Only a test's environment is sure to meet no shell, which would expand $NAME.
	if !at.InText() || strings.Contains(value.String(), "$") && !slices.Contains([]string{"set_tests_properties", "set_property", "add_test"}, s.Keyword) {
		return
	}
	mistake := script.Mistake{
		Rule: "clobbered-path", Weight: script.Likely, Span: at, Choice: true,
		Message: who + " loses the folders that " + name + " had, so libraries that the builder finds that way will not load",
	}
	if end := value[len(value)-1].Site; end.InText() && end.File == at.File && end.Line() == at.Line() {
		mistake.Title, mistake.Edits = "Keep the old "+name, end.After().Replace(":$ENV{"+name+"}")
	}
	p.Mistake(mistake)
}

// isOneFolder reports whether an entry of a search path is evidently a folder, and so cannot hold the path's old value.
func isOneFolder(entry env.Value) bool {
	if len(entry) == 0 || entry[len(entry)-1].Kind == env.Known {
		return true
	}
	last := entry[len(entry)-1]
	command, _, _ := strings.Cut(last.Origin.Text(), ":")
	return strings.HasSuffix(last.Var, "_DIR") || strings.HasSuffix(last.Var, "_OUTPUT_DIRECTORY") || strings.HasPrefix(command, "$<TARGET_") && strings.HasSuffix(command, "_DIR")
}
