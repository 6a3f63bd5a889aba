package scan

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// Output returns the line that a program prints, for those by which scripts find themselves and their system. Any other's is unknown.
func Output(e *script.Evaluator, words []script.Word, at source.Span) env.Value {
	texts, known := KnownTexts(words)
	if !known || len(texts) == 0 {
		return env.Opaque(at)
	}
	last := words[len(words)-1].Value
	options := slices.DeleteFunc(slices.Clone(texts[1:]), func(text string) bool { return !strings.HasPrefix(text, "-") || text == "--" })
	operands := slices.DeleteFunc(slices.Clone(texts[1:]), func(text string) bool { return strings.HasPrefix(text, "-") })
	name, option, line := path.Base(texts[0]), strings.Join(options, " "), ""
	switch {
	case name == "dirname" && option == "" && len(operands) == 1:
		return Dirname(last, at)
	case name == "basename" && option == "" && len(operands) == 1 && operands[0] != "":
		line = path.Base(operands[0])
	case (name == "readlink" || name == "greadlink" || name == "realpath") && len(operands) == 1:
		line = readLink(e, name, option, last)
	case name == "uname" && len(operands) == 0:
		line = uname(e.View, option)
	case name == "pwd" && len(texts) == 1 && e.Dir != "":
		line = e.View.RealPath(e.Dir)
	}
	if line == "" {
		return env.Opaque(at)
	}
	return env.Computed(line, at)
}

// KnownTexts returns the words, if all are known.
func KnownTexts(words []script.Word) ([]string, bool) {
	texts := make([]string, len(words))
	for i, word := range words {
		text, known := word.Text()
		if !known {
			return nil, false
		}
		texts[i] = text
	}
	return texts, true
}

// Dirname returns the folder of a known path, as dirname prints it.
func Dirname(value env.Value, at source.Span) env.Value {
	text := value.String()
	folder := strings.TrimRight(text[:strings.LastIndexByte(strings.TrimRight(text, "/"), '/')+1], "/")
	switch {
	case folder != "":
		return value.Slice(0, len(folder))
	case strings.HasPrefix(text, "/"):
		return env.Computed("/", at)
	}
	return env.Computed(".", at)
}

func readLink(e *script.Evaluator, program, option string, operand env.Value) string {
	name, _ := e.Absolute(operand)
	switch {
	case e.TestFile('e', operand) != env.Yes:
	case program == "realpath" && option == "", option == "-f" || option == "-e" || option == "-m":
		return e.View.RealPath(name)
	case option == "":
		return e.View.Lstat(name).Link
	}
	return ""
}

func uname(view *machine.View, option string) string {
	system, processor := view.System().Kernel, view.System().Processor(view.Arch)
	switch option {
	case "", "-s":
		return system
	case "-m":
		return processor
	case "-sm", "-ms", "-s -m":
		return system + " " + processor
	}
	return ""
}
