package pyfile

// This file turns IPython's cells into plain Python.

import (
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// The cell magics whose cell is Python, a shell script, or only shown.
var (
	pythonMagics = []string{"%%time", "%%capture"}
	shellMagics  = []string{"%%bash", "%%sh"}
	shownMagics  = []string{"%%html", "%%markdown", "%%latex", "%%svg", "%%javascript", "%%js"}
)

// lookingCommands are those with which a notebook often looks round before it starts. They change nothing.
var lookingCommands = []string{"!echo", "!printenv", "!ls", "!cat", "!pwd", "!which", "!ldd", "!nvidia-smi"}

// A reader gathers a notebook's code, and launches the commands that it gives to a shell.
type reader struct {
	*script.Evaluator
	code env.Value
	// heeded counts the pieces of the code whose changes to os.environ the evaluator has.
	heeded int
}

func (r *reader) readCell(lines []env.Value) {
	for i, line := range lines {
		text := line.String()
		indent := len(text) - len(strings.TrimLeft(text, " \t"))
		magic, _, _ := strings.Cut(strings.TrimSpace(text), " ")
		switch {
		case slices.Contains(shellMagics, magic):
			r.readScript(lines[i+1:])
			return
		case slices.Contains(shownMagics, magic):
			return
		case strings.HasPrefix(magic, "%%") && !slices.Contains(pythonMagics, magic):
			r.Raise(script.Built) // the cell is in another language, which may do anything
			return
		case capturesOutput(text):
			line = env.Concat(line.Slice(0, strings.Index(text, "=")), env.Computed("= os.system(command)", line.Span()))
		case strings.HasPrefix(magic, "!") || len(magic) > 1 && magic[0] == '%':
			escape := line.Slice(indent, line.Len())
			line = env.Concat(line.Slice(0, indent), env.Computed(r.translate(escape), escape.Span()))
		}
		r.addLine(line)
	}
}

// capturesOutput reports whether a line is like "files = !ls".
func capturesOutput(line string) bool {
	_, right, _ := strings.Cut(line, "=")
	return strings.HasPrefix(strings.TrimSpace(right), "!") && !strings.ContainsAny(line[:len(line)-len(right)], `!%"'#(`)
}

func (r *reader) addLine(line env.Value) { r.code = append(append(r.code, line...), env.Text("\n")...) }

// readScript runs a cell of shell commands. What it exports is lost as it ends.
func (r *reader) readScript(lines []env.Value) {
	r.runShell(env.Join(lines, "\n"))
	for _, line := range lines {
		if text := strings.TrimSpace(line.String()); text != "" && text[0] != '#' {
			r.addLine(env.Computed(systemCall(text), line.Span()))
		}
	}
}

// systemCall returns the Python that stands for a line of a shell. Only an export is kept, for its folders.
func systemCall(line string) string {
	if strings.HasPrefix(line, "export ") && !strings.Contains(line, "'''") {
		return "os.system(r'''" + line + " ''')"
	}
	return "os.system(command)"
}

// runShell runs a command with the variables that the code before it has set.
func (r *reader) runShell(command env.Value) {
	for _, setting := range python.SettingsOf(r.View, r.code[r.heeded:].String()) {
		value := env.Text(setting.Value)
		if !setting.IsSure || strings.Contains(setting.Value, python.Unknown) {
			value = env.Opaque(source.Span{})
		}
		r.Env = r.Env.Export(setting.Variable, value)
	}
	r.heeded = len(r.code)
	if command.Span().Valid() {
		sh.Evaluate(r.Evaluator, sh.Line{Text: command, Span: command.Span(), Escape: scan.EscapeJSON, Shell: "bash", Guarded: true})
	}
}

// translate returns the Python that stands for a line of IPython's own.
func (r *reader) translate(line env.Value) string {
	text := strings.TrimSpace(line.String())
	magic, operand, _ := strings.Cut(text, " ")
	operand = strings.TrimSpace(operand)
	switch {
	case magic == "%env" || magic == "%set_env":
		return putenv(operand)
	case magic == "%cd":
		r.Dir = ""
		return "os.chdir(" + strconv.Quote(operand) + ")"
	case magic == "!export":
	case slices.Contains(lookingCommands, magic) && !strings.ContainsAny(text, ">;&"):
		return "pass"
	case magic == "%pip" || magic == "%conda" || magic == "%run" || magic[0] == '!' && strings.ContainsAny(text, "${\\"):
		r.Raise(script.Built) // IPython fills in Python's variables first
	case magic[0] == '!':
		r.runShell(line.Slice(1, line.Len()))
	default:
		return "pass"
	}
	return systemCall(text[1:])
}

// putenv returns the Python for the operand of %env, which is NAME=VALUE or NAME VALUE. A name alone is only shown.
func putenv(operand string) string {
	name, value, sets := strings.Cut(operand, "=")
	if !sets {
		name, value, sets = strings.Cut(operand, " ")
	}
	if !sets {
		return "pass"
	}
	written := strconv.Quote(strings.TrimSpace(value))
	if strings.ContainsAny(value, "${") {
		written += ` + ":" + more` // IPython fills in Python's variables first
	}
	return "os.putenv(" + strconv.Quote(strings.TrimSpace(name)) + ", " + written + ")"
}
