package launch

// This file reads a wrapper's options, to find its command and what that starts with.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// A wrapped is a command, as far as its wrapper's options have been read.
type wrapped struct {
	words []script.Word
	env   env.Env
	dir   string
	// guessed means that an option was passed over whose number of values is not known.
	guessed bool
	// isBatch and isRun say whether a debugger ends after its commands, and whether one of those starts the program.
	isBatch, isRun bool
}

// isAmong reports whether a word is one of a list that spaces separate.
func isAmong(list, word string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

// isProgram reports whether the first word that is left names a program that is here.
func (l *launcher) isProgram(scene script.Scene, c wrapped) bool {
	if len(c.words) == 0 {
		return false
	}
	scene.Dir = c.dir
	tried := &Launch{Command: &script.Command{Scene: scene, Env: c.env, Words: c.words}}
	l.find(l.view, tried)
	return tried.Status == Found
}

// readOptions returns the command after a wrapper's options, and reports whether it could tell which that is.
func (l *launcher) readOptions(w wrapper, scene script.Scene, c wrapped) (wrapped, bool) {
	if w.verbs != "" && (len(c.words) == 0 || !isAmong(w.verbs, c.words[0].Value.String())) {
		return c, false
	}
	for len(c.words) > 0 && isAmong(w.verbs, c.words[0].Value.String()) {
		c.words = c.words[1:]
	}
	takesArguments := w.arguments == ""
	for len(c.words) > 0 && strings.HasPrefix(c.words[0].Value.String(), "-") {
		attached := c.words[0]
		option := attached.Value.String()
		c.words = c.words[1:]
		if option == "--" {
			break
		}
		name, _, hasValue := strings.Cut(option, "=")
		if isAmong(w.stops, name) || isAmong("--help --version", option) {
			return c, false
		}
		count, known := w.valuesOf(option)
		if !known && w.others == guessed {
			count, known, c.guessed = l.guessValues(scene, c), true, true
		}
		if !known || count > len(c.words) {
			return c, false
		}
		values := c.words[:count]
		if hasValue && count == 0 {
			_, attached.Value = attached.Value.Cut(len(name) + 1)
			option, values = name, []script.Word{attached}
		}
		c.words, takesArguments = c.words[count:], takesArguments || isAmong(w.arguments, option)
		if !w.apply(&c, option, values) {
			return c, false
		}
	}
	c.words = c.words[min(w.operands, len(c.words)):]
	if len(c.words) > 0 && w.operands > 0 && strings.HasPrefix(c.words[0].Value.String(), "-") {
		return c, false // as in flock FILE -c LINE
	}
	inspects := !takesArguments && len(c.words) == 2 && !strings.HasPrefix(c.words[1].Value.String(), "-") // a core file or a process
	inspects = inspects || c.isBatch && !c.isRun
	return c, !inspects && (!c.guessed || l.isProgram(scene, c))
}

// guessValues returns how many of the words that are left belong to an option that is not listed.
func (l *launcher) guessValues(scene script.Scene, c wrapped) int {
	if len(c.words) == 0 || strings.HasPrefix(c.words[0].Value.String(), "-") || l.isProgram(scene, c) {
		return 0
	}
	return 1
}

// apply carries out an option, and reports whether its effect is known.
func (w wrapper) apply(c *wrapped, option string, values []script.Word) bool {
	switch {
	case isAmong(w.clears, option):
		c.env = env.Env{}
	case isAmong(w.batch, option):
		c.isBatch = true
	case isAmong(w.splits, option):
		return len(c.words) == 0 || !strings.Contains(c.words[0].Value.String(), " ")
	case len(values) == 0:
	case isAmong(w.enters, option):
		folder, known := values[0].Text()
		c.dir = path.Clean(machine.Join(c.dir, folder))
		return known && path.IsAbs(c.dir)
	case isAmong(w.unsets, option):
		c.env = unset(c.env, values[0])
	case isAmong(w.sets, option):
		c.env = set(c.env, values)
	case isAmong(w.commands, option):
		return debuggerCommand(c, values[0])
	}
	return true
}

// harmlessCommands are those of gdb and lldb that change neither the program nor what it starts with.
const harmlessCommands = "b br break tbreak catch watch bt backtrace where c continue q quit info thread handle print p"

// debuggerCommand carries out a command that a debugger is given, and reports whether its effect is known.
func debuggerCommand(c *wrapped, command script.Word) bool {
	var words []script.Word
	for _, field := range scan.Fields(command.Value, " \t=") {
		words = append(words, script.Word{Value: field, Span: command.Span})
	}
	if len(words) > 0 && isAmong("r run start", words[0].Value.String()) {
		c.isRun = true
		return true
	}
	if len(words) == 0 || words[0].Value.String() != "set" {
		return len(words) == 0 || isAmong(harmlessCommands, words[0].Value.String())
	}
	if len(words) == 4 && isAmong("env environment", words[1].Value.String()) {
		c.env = set(c.env, words[2:])
		return true
	}
	return len(words) > 1 && !isAmong("env environment exec-wrapper cwd", words[1].Value.String())
}

// valuesOf returns how many words follow an option, if that is known.
func (w wrapper) valuesOf(option string) (count int, known bool) {
	isLong := strings.HasPrefix(option, "--")
	name, _, hasValue := strings.Cut(option, "=")
	isValued := func(option string) bool {
		return slices.ContainsFunc([]string{w.valued, w.enters, w.unsets, w.commands}, func(list string) bool { return isAmong(list, option) })
	}
	switch {
	case isAmong(w.paired, option):
		return 2, true
	case isValued(option):
		return 1, true
	case isAmong(w.flags, option), isAmong(w.clears, option), isLong && hasValue && isValued(name):
		return 0, true
	case w.assigns || option == "-h":
		return 0, false
	case isLong && hasValue, w.others == noValue:
		return 0, true
	case w.others == oneValue && (isLong || len(option) == len("-o")):
		return 1, true
	}
	// Several letters may share one dash, and the last may have its value attached.
	for i := 1; i < len(option) && !isLong; i++ {
		switch letter := "-" + option[i:i+1]; {
		case isAmong(w.valued, letter) && i+1 == len(option):
			return 1, true
		case isAmong(w.valued, letter):
			return 0, w.paired == "" || letter == "-n" && strings.Trim(option[2:], "0123456789") == "" // MPI has long options with one dash
		case !isAmong(w.flags, letter):
			return 0, false
		}
	}
	return 0, !isLong
}

// set gives the program the variables that an option's values name: NAME=VALUE, several joined by commas, or NAME VALUE.
func set(passed env.Env, values []script.Word) env.Env {
	if len(values) == 2 {
		return passed.Export(values[0].Value.String(), values[1].Value)
	}
	for _, word := range values {
		for _, pair := range word.Value.Split(",") {
			if a := script.ParseAssignment(script.Word{Value: pair.Value}, nil); a != nil {
				passed = passed.Export(a.Name, a.Value)
			} else if _, known := pair.Known(); !known {
				passed = passed.Doubted(word.Span)
			}
		}
	}
	return passed
}

func unset(passed env.Env, word script.Word) env.Env {
	if name, known := word.Text(); known {
		return passed.Without(name)
	}
	return passed.Doubted(word.Span)
}
