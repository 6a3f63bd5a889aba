package vscode

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/dotenv"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A debugger is what is known of one type of configuration.
type debugger struct {
	native bool // its program is a binary
	// ignores is the one of env and environment that it does not read, if that is known.
	ignores string
	// pairs means that it takes variables as a list of objects with a name and a value.
	pairs bool
	// file is how it reads envFile, if in a way of its own. The file then wins over the configuration.
	file *dotenv.Dialect
	// defaultFile is read if there is no envFile.
	defaultFile string
}

var debuggers = map[string]debugger{
	"cppdbg":      {native: true, ignores: "env", pairs: true, file: dotenv.Cppdbg},
	"cuda-gdb":    {native: true, pairs: true},
	"gdb":         {native: true},
	"lldb":        {native: true, ignores: "environment"},
	"lldb-dap":    {native: true, ignores: "environment"},
	"lldb-vscode": {native: true, ignores: "environment"},
	"python":      {ignores: "environment", defaultFile: ".env"},
	"debugpy":     {ignores: "environment", defaultFile: ".env"},
}

// remoteKeys mean that a configuration runs its program on another machine, or in a way of its own.
var remoteKeys = []string{
	"miDebuggerServerAddress", "pipeTransport", "debugServerPath", "coreDumpPath", "ssh", "targetCreateCommands", "processCreateCommands",
	"launchCommands", "customLaunchSetupCommands",
}

func (r *reader) configuration() {
	kind, program := r.get("type").Text(), r.get("program")
	if r.get("request").Text() != "launch" || kind == "cppvsdbg" || slices.ContainsFunc(remoteKeys, func(key string) bool { return r.get(key).Exists() }) {
		return
	}
	d := debuggers[kind]
	if r.get("console").Text() == "integratedTerminal" || !d.native {
		r.enterTerminal()
	}
	r.setUp()
	if d.file == nil {
		r.readFile(dotenv.Dotenv, d.defaultFile)
	}
	r.exportAll(d)
	if d.file != nil {
		r.readFile(d.file, "")
	}
	if r.get("preLaunchTask").Exists() {
		r.Raise(script.Ran)
	}
	r.chdir(r.get("cwd"))
	words := []script.Word{scan.Unknown(r.item.Span().Before())}
	switch python := r.get("python"); {
	case !program.Exists() || strings.HasPrefix(program.Text(), "~"):
	case d.native && strings.Contains(program.Text(), "/"):
		words = append([]script.Word{r.word(program, "")}, r.arguments()...)
	case python.Exists():
		words = []script.Word{r.word(python, ""), r.word(program, "")}
	}
	r.syntax.Prepend = r.adder(r.item, d.pairs)
	// The program may not have been built yet.
	flat.Launch(r.Evaluator, script.Command{Words: words, Statement: words[0].Span, Syntax: r.syntax, Escape: scan.EscapeJSON, Guarded: true})
}

func (r *reader) readFile(dialect *dotenv.Dialect, fallback string) {
	word := script.Word{Value: env.Text(fallback)}
	if named := r.get("envFile"); named.Exists() {
		word = r.word(named, "")
	} else if fallback == "" || !r.View.Stat(r.workspace+"/"+fallback).IsFile() {
		return
	}
	r.Source(word, true, func(file *source.File) { dialect.Read(r.Evaluator, file) })
}

// variables exports those under a key, as an object, a list of objects or a list of NAME=VALUE strings.
func (r *reader) variables(key string) {
	for name, value := range r.get(key).Members {
		r.export(name, value)
	}
	for _, item := range r.get(key).Elements() {
		if item.Inside().Valid() {
			flat.SetPair(r.Evaluator, r.syntax, r.word(item, env.NamePrefix(item.Text())))
		}
		r.export(item.Get("name"), item.Get("value"))
	}
}

// exportAll exports the variables of the keys that a debugger reads, and reports a search path that is only under the other.
func (r *reader) exportAll(d debugger) {
	keys := []string{"env", "environment"}
	if d.ignores == "" {
		r.variables(keys[0])
		r.variables(keys[1])
		return
	}
	read := keys[1-slices.Index(keys, d.ignores)]
	var ignored []*script.Setting
	r.Unrecorded(func() {
		r.variables(d.ignores)
		ignored = r.Trace.Settings
	})
	before := r.Env
	r.variables(read)
	for _, setting := range ignored {
		if env.About(setting.Name).IsList() && r.Env.Get(setting.Name).By == before.Get(setting.Name).By {
			r.Mistake(script.Mistake{
				Rule: "ignored-setting", Weight: script.Likely, Span: setting.NameSpan,
				Message: setting.Name + " is not set: this debugger reads " + read + ", not " + d.ignores,
			})
			r.Forget(setting.Name, setting.Span)
		}
	}
}

// commandKeys hold commands that gdb or lldb runs before the program.
var commandKeys = []string{"setupCommands", "initCommands", "preRunCommands", "autorun"}

// setUp follows what the debugger's own commands do to the program's environment.
func (r *reader) setUp() {
	// A debugger of another name may be a script that sets anything.
	if tool := r.get("miDebuggerPath"); tool.Exists() && !isDebugger(path.Base(tool.Text())) {
		r.Opaque(tool.Span())
	}
	if arguments := r.get("miDebuggerArgs"); arguments.Text() != "" {
		r.command(r.word(arguments, ""))
	}
	for _, key := range commandKeys {
		for _, item := range r.get(key).Elements() {
			if text := item.Get("text"); text.Exists() {
				item = text
			}
			r.command(r.word(item, ""))
		}
	}
}

func isDebugger(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "-"), func(word string) bool { return word == "gdb" || word == "lldb" })
}

// The words of a debugger's command that set a variable, and those that may change any.
var (
	settingWords = []string{"env", "environment", "target.env-vars"}
	opaqueWords  = []string{"source", "-x", "--command", "exec-wrapper", "path", "-environment-path"}
)

// command follows one command of gdb or lldb, however it is wrapped.
func (r *reader) command(line script.Word) {
	words := scan.Fields(line.Value, scan.Space+`"'`)
	for i, word := range words {
		switch text := word.String(); {
		case slices.Contains(opaqueWords, text):
			r.Opaque(line.Span)
		case !slices.Contains(settingWords, text) || i+1 == len(words):
		case i > 0 && scan.Is(words[i-1], "unset"):
			r.Env = r.Env.Without(words[i+1].String())
		default:
			r.setFromCommand(words[i+1:], line.Span)
		}
	}
}

// setFromCommand exports NAME=VALUE words, or gdb's NAME VALUE and NAME = VALUE.
func (r *reader) setFromCommand(words []env.Value, at source.Span) {
	words = slices.DeleteFunc(words, func(word env.Value) bool { return scan.Is(word, "=") })
	if len(words) == 2 && env.IsName(words[0].String()) {
		words = []env.Value{env.Concat(words[0], env.Text("="), words[1])}
	}
	for _, word := range words {
		if !flat.SetPair(r.Evaluator, r.syntax, script.Word{Value: word, Span: word.Span()}) {
			r.Forget(word.String(), at)
		}
	}
}
