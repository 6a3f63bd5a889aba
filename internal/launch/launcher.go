package launch

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

const (
	maxDepth      = 24 // of a chain of wrappers, interpreters and scripts
	maxChildDepth = 4  // of scripts that launch one another
	maxFollows    = 8  // times that one script is followed
	// followBudget is the number of statements in launched scripts after which no further one is followed.
	followBudget = 2000
)

// A launcher is the script.Host of one entry point.
type launcher struct {
	view     *machine.View
	launches []*Launch
	current  *Launch // the launch whose script or argument is being followed
	depth    int
	dropped  []Drop // at the entry point's own #! line

	followed             map[*source.File]int
	children, childSteps int

	sought []string // the programs that a script has looked for on a site

	path        env.Value
	pathEntries []env.Entry
}

// Script evaluates a file, started by a path in its own folder, and returns all that it launches.
func Script(view *machine.View, format *script.Format, name string, file *source.File, start env.Env) (*script.Trace, []*Launch) {
	return evaluate(view, format, name, file, start, func(*script.Evaluator) {})
}

// Recorded is like Script, and also fills in the trace's Commands.
func Recorded(view *machine.View, format *script.Format, name string, file *source.File, start env.Env) (*script.Trace, []*Launch) {
	return evaluate(view, format, name, file, start, (*script.Evaluator).Record)
}

// Outcome is Script for a file that no rule will judge, so the lines that do not run get no look.
func Outcome(view *machine.View, format *script.Format, name string, file *source.File, start env.Env) *script.Trace {
	trace, _ := evaluate(view, format, name, file, start, func(e *script.Evaluator) { e.OnlyForEffects = true })
	return trace
}

func evaluate(view *machine.View, format *script.Format, name string, file *source.File, start env.Env, prepare func(*script.Evaluator)) (*script.Trace, []*Launch) {
	l := &launcher{view: view, followed: map[*source.File]int{}}
	e := script.New(view, l, name, path.Dir(name), l.throughShebang(name, start))
	if script.IsStartup(name) {
		// A start-up file is sourced, by a shell that may be anywhere.
		e.Name, e.Dir, e.Trace.Lasting = env.Opaque(source.Span{}), "", true
	}
	prepare(e)
	e.Evaluate(format, file)
	if e.Site() != nil {
		return fromHere(e.Trace, l.launches)
	}
	return e.Trace, l.launches
}

// throughShebang returns what is left of an environment once macOS has started a script's interpreter.
func (l *launcher) throughShebang(name string, start env.Env) env.Env {
	if l.view.OS != platform.MacOS || script.IsStartup(name) || !l.view.Stat(name).Executable() {
		return start
	}
	shebang, ok := script.ParseShebang(l.view.Head(name))
	if !ok {
		return start
	}
	shell := &Launch{Command: &script.Command{Words: []script.Word{{Value: env.Text(shebang.Interpreter)}}, Env: start}, Status: Found, Path: shebang.Interpreter}
	shell.Process = loader.Closure(l.view, shell.Request())
	passed := l.dropVariables(shell)
	for i := range shell.Dropped {
		shell.Dropped[i].By = nil // it was set for other programs too
	}
	l.dropped = slices.Clip(shell.Dropped)
	return passed
}

// Binary loads a binary that no script starts. If host is not "", that program opens it as a plugin.
// The working folder is unknown.
func Binary(view *machine.View, name, host string, start env.Env) *Launch {
	span := source.Binary(view.RealPath(name))
	launch := &Launch{
		Command: &script.Command{Words: []script.Word{{Value: env.Text(name), Span: span}}, Env: start, Statement: span, Syntax: &env.Syntax{}},
		Status:  Found, Path: name,
	}
	if host != "" {
		launch.Path, launch.Plugins = host, []Plugin{{Plugin: loader.Plugin{Name: name}, Span: span}}
	}
	launch.reload(view)
	return launch
}

// Format implements script.Host.
func (l *launcher) Format(name string) *script.Format { return FormatOf(l.view, name) }

// FormatOf returns the front end for a file, or nil. A link may be named for its format where its file is not.
func FormatOf(view *machine.View, name string) *script.Format {
	head := view.Head(name)
	if object.Sniff(head) != 0 {
		return nil
	}
	if format := formats.Detect(name, head); format != nil {
		return format
	}
	return formats.Detect(view.RealPath(name), head)
}

// Exec implements script.Host.
func (l *launcher) Exec(e *script.Evaluator, command *script.Command) env.Truth {
	return l.start(e, &Launch{Command: command})
}

func (l *launcher) start(e *script.Evaluator, launch *Launch) env.Truth {
	launch.Parent = l.current
	if launch.Parent != nil {
		launch.Dropped = slices.Clip(slices.Concat(launch.Parent.Dropped, launch.Dropped))
	} else {
		launch.Dropped = l.dropped
	}
	l.launches = append(l.launches, launch)
	l.arrive(launch)
	l.find(l.view, launch)
	l.current = launch
	l.depth++
	defer func() { l.current, l.depth = launch.Parent, l.depth-1 }()

	binary := launch.Status == Found && object.Sniff(l.view.Head(launch.Path)) != 0
	if binary {
		launch.Arch = preferredArch(l.view, launch)
		launch.Plugins = append(namedPlugins(launch), pythonPlugins(l.view, launch)...)
		launch.load(l.view)
	}
	passed := l.dropVariables(launch)
	name := launch.Name()
	if wrapper, ok := wrappers()[name]; ok && l.depth < maxDepth {
		return l.unwrap(e, launch, wrapper, passed)
	}
	if l.depth < maxDepth && l.manage(e, launch, passed) {
		return env.Maybe
	}
	if status, isNoted := ranOnSite(e, launch); isNoted {
		return status
	}
	if noteEffects(e, name, launch.Words[1:]) || l.depth >= maxDepth {
		return env.Maybe
	}
	followed := false
	switch format := formats.ByInterpreter(name); {
	case format != nil:
		followed = l.interpret(e, launch, format, passed)
	case launch.Status == Found && !binary:
		followed = l.startScript(e, launch)
	}
	if !followed {
		e.Raise(script.Ran)
	}
	return env.Maybe
}

// startScript starts the interpreter of a file that is not a binary.
func (l *launcher) startScript(e *script.Evaluator, launch *Launch) bool {
	shebang, ok := script.ParseShebang(l.view.Head(launch.Path))
	if !ok {
		// The kernel refuses it, and the calling shell runs it as a shell script.
		shebang.Interpreter = "/bin/sh"
	}
	command := *launch.Command
	command.Words = nil
	for _, text := range slices.Concat([]string{shebang.Interpreter}, shebang.Args) {
		command.Words = append(command.Words, script.Word{Value: env.Text(text)})
	}
	self := launch.Word()
	if !strings.Contains(self.Value.String(), "/") {
		self.Value = env.Text(launch.Path)
	}
	command.Words = slices.Concat(command.Words, []script.Word{self}, launch.Words[1:])
	l.start(e, &Launch{Command: &command, Interprets: true})
	return true
}

// interpret follows a shell into the script, or the -c text, that it is given.
func (l *launcher) interpret(e *script.Evaluator, launch *Launch, format *script.Format, passed env.Env) bool {
	args, inline, login := shellOperands(launch.Words[1:])
	if len(args) == 0 || login && !inline {
		return false
	}
	command := *launch.Command
	command.Env = passed
	if login {
		command.Env = passed.Doubted(launch.Word().Span)
	}
	if inline {
		return l.interpretInline(e, launch, format, &command, args)
	}
	name, known := args[0].Text()
	if !known || name == "" || launch.Effects.Level == script.OtherMachine || name[0] != '/' && launch.Dir == "" {
		return false
	}
	name = machine.Join(launch.Dir, name)
	file, err := l.view.Text(name)
	if err != nil || launch.Effects.Touches(name) || !e.CanEnter(file) || strings.Contains(l.view.Head(name), "\x00") {
		return false
	}
	// A wrapper is short and runs a few times. A script that drives many others is checked through each of those.
	l.followed[file]++
	if l.followed[file] > maxFollows || l.childSteps > followBudget || l.children == maxChildDepth {
		return false
	}
	child, spent, steps := e.Child(&command, args[0].Value, args[1:]), e.Spent(), l.childSteps
	child.Shell, child.Options = launch.Name(), optionsBefore(args, launch)
	l.children++
	child.Evaluate(format, file)
	l.children--
	l.childSteps = steps + e.Spent() - spent
	for owner := launch; owner != nil; owner = owner.Parent {
		owner.Trace = child.Trace
		if owner.Word().Span.Valid() {
			break
		}
	}
	return true
}

// interpretInline follows the code that is given with -c. That of sh stays in the trace of the file in which it is written.
func (l *launcher) interpretInline(e *script.Evaluator, launch *Launch, format *script.Format, command *script.Command, args []script.Word) bool {
	if args[0].Many || args[0].Value.Len() == 0 {
		return false
	}
	if format == sh.Format {
		outside := e.State
		e.Env, e.Dir = command.Env, command.Dir
		sh.Evaluate(e, sh.Line{
			Text: args[0].Value, Span: args[0].Span, Escape: command.Escape, Shell: launch.Name(), Args: args[1:], Guarded: command.Guarded,
			Options: optionsBefore(args, launch),
		})
		e.State = outside
		return true
	}
	code, known := args[0].Text()
	if known {
		child := e.Child(command, launch.Word().Value, args[1:])
		child.Shell = launch.Name()
		child.Evaluate(format, source.NewFile("", code))
		launch.Trace = child.Trace
	}
	return known
}

// optionsBefore returns the words between a shell and its operands.
func optionsBefore(operands []script.Word, shell *Launch) string {
	return env.Join(scan.Values(shell.Words[1:len(shell.Words)-len(operands)]), " ").String()
}

// shellOperands skips a shell's options. Inline means that the first operand is code.
// Login means that the shell reads start-up files first, as an interactive one does too.
func shellOperands(args []script.Word) (operands []script.Word, inline, login bool) {
	for len(args) > 0 {
		text, known := args[0].Text()
		if !known || text == "" || text[0] != '-' && text[0] != '+' {
			return args, inline, login
		}
		args = args[1:]
		switch {
		case text == "-" || text == "--" || text == "--norc" || text == "--noprofile" || text == "--posix":
		case text == "--login":
			login = true
		case strings.ContainsAny(text[1:], "-nsk"):
			return nil, false, false // the code does not run, or does not mean what it usually does
		case strings.ContainsAny(text[len(text)-1:], "oO") && len(args) > 0:
			args = args[1:]
		}
		if text[0] == '-' && !strings.HasPrefix(text, "--") {
			inline, login = inline || strings.Contains(text, "c"), login || strings.ContainsAny(text, "li")
		}
	}
	return nil, false, false
}

// namedPlugins returns the libraries that the program opens because a variable names them.
func namedPlugins(launch *Launch) (plugins []Plugin) {
	known := env.WellKnown()
	for i := range known {
		facts := &known[i]
		if facts.Role != env.Plugin || !slices.Contains(facts.Readers, path.Base(launch.Path)) {
			continue
		}
		value, passed := launch.Env.Passed(facts.Name)
		if name, known := value.Known(); passed == env.Yes && known && name != "" {
			plugins = append(plugins, Plugin{Plugin: loader.Plugin{Name: name}, Variable: facts.Name, Span: value.Span()})
		}
	}
	return plugins
}

// dropVariables notes the loader variables that the program ignores, and returns what its children get.
func (l *launcher) dropVariables(launch *Launch) env.Env {
	passed, process := launch.Env, launch.Process
	restricted := process != nil && process.Restricted != loader.Unrestricted
	// A program that could not be found may be one of Apple's, which drop them.
	doubtful := launch.Status != Found && l.view.OS == platform.MacOS
	if !restricted && !doubtful {
		return passed
	}
	for _, facts := range env.WellKnown() {
		if facts.System == "" || !facts.Closed {
			continue
		}
		value, set := launch.Env.Passed(facts.Name)
		switch {
		case set == env.No:
		case doubtful:
			passed = passed.With(facts.Name, passed.Get(facts.Name).Doubted(launch.Word().Span))
		case process.Ignores(facts.Name) || process.Strips(facts.Name):
			launch.drop(facts.Name, value, string(process.Restricted))
			if process.Strips(facts.Name) {
				passed = passed.Without(facts.Name)
			}
		}
	}
	return passed
}

func (l *Launch) drop(name string, value env.Value, why string) {
	l.Dropped = append(l.Dropped, Drop{Name: name, Value: value, By: l.Env.Get(name).By, At: l, Why: why})
}
