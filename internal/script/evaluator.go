package script

import (
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A Host does what lies outside a script: package launch is the one.
type Host interface {
	// Exec launches a program, and says whether it succeeds.
	Exec(e *Evaluator, command *Command) env.Truth
	// Which finds a program as Exec would, without launching it.
	Which(e *Evaluator, name string) (string, env.Truth)
	// Format returns the front end for a file, or nil.
	Format(path string) *Format
}

// A State is the part of an evaluation that forks at a branch.
type State struct {
	Env env.Env
	Dir string // the working folder as cd spelt it; "" if unknown
	// Conditional means that a test that could not be decided leads here.
	Conditional bool
	// Dead means that nothing leads here, as after exit.
	Dead bool
}

// An Evaluator is one process of a script. A front end drives it.
type Evaluator struct {
	State
	View  *machine.View
	Host  Host
	Trace *Trace
	// Name is the script's path as it was started, which is its $0.
	Name env.Value
	// Args are its arguments. Unknown ones are one Word that is Many.
	Args []Word
	// Shell is the interpreter that was named to run the script, as in "sh x.sh", or "".
	Shell string
	// Options are those that the interpreter was given, with spaces between them.
	Options string
	// OnlyForEffects means that nothing will judge the script, so lines that do not run need no look.
	OnlyForEffects bool

	run      *run
	subshell *Subshell
	branches int      // how many undecided branches and loops enclose this point
	exited   State    // all the ways out so far
	stack    []string // the files being evaluated
	// rehearsing means that the code does not run, and only its calls are recorded.
	rehearsing bool
}

// New returns an evaluator for a script that starts in a folder with unknown arguments.
func New(view *machine.View, host Host, name, dir string, start env.Env) *Evaluator {
	return &Evaluator{
		State: State{Env: start, Dir: dir},
		View:  view, Host: host, Trace: &Trace{},
		Name: env.Text(name), Args: []Word{{Value: env.Opaque(source.Span{}), Many: true}},
		run: &run{allowed: baseSteps}, exited: State{Dead: true},
	}
}

// Child returns an evaluator for a script that this one launches. It has a trace of its own.
func (e *Evaluator) Child(command *Command, name env.Value, args []Word) *Evaluator {
	return &Evaluator{
		State: State{Env: command.Env.Inherited(), Dir: command.Dir, Conditional: command.Conditional},
		View:  e.View, Host: e.Host, Trace: &Trace{},
		Name: name, Args: args,
		run: e.run, exited: State{Dead: true}, stack: slices.Clip(e.stack), branches: e.branches,
	}
}

// Evaluate runs a front end on the script, and completes the trace.
func (e *Evaluator) Evaluate(format *Format, file *source.File) {
	enter := e.Enter
	if format.AnyLineEnd {
		enter = e.enter
	}
	enter(file, source.Span{}, func() { format.Run(e, file) })
	e.Exit()
	e.Trace.Exit, e.Trace.LastStep = e.exited.Env, e.run.events
}

// Scene returns the present circumstances.
func (e *Evaluator) Scene() Scene {
	e.run.events++
	e.run.kept++
	return Scene{Step: e.run.events, Conditional: e.Conditional, Branched: e.branches > 0, Dir: e.Dir, Effects: e.run.effects}
}

// Mistake records a mistake, once however often its line runs.
func (e *Evaluator) Mistake(mistake Mistake) {
	key := mistakeKey{mistake.Rule, mistake.Span, e.Trace}
	if mistake.Rule == LimitRule {
		key = mistakeKey{rule: mistake.Message, trace: e.Trace} // each limit is reported once, wherever else it is hit
	}
	if !e.run.mistaken[key] {
		if e.run.mistaken == nil {
			e.run.mistaken = map[mistakeKey]bool{}
		}
		e.run.mistaken[key] = true
		e.run.kept += 2 // it becomes a finding with a fix
		e.Trace.Mistakes = appendDoubling(e.Trace.Mistakes, mistake)
	}
}

// appendDoubling is append for a list that may get long. Append grows that by only a quarter, and so copies it five times over.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

// Run launches a program with the present environment, and says whether it succeeds.
// The caller fills in all of the command but its Scene and Env.
func (e *Evaluator) Run(command Command) env.Truth {
	if len(command.Words) == 0 {
		return env.Yes
	}
	e.NoteCall(Program, command.Words...)
	command.Scene, command.Env = e.Scene(), e.Env
	return e.Host.Exec(e, &command)
}

// Opaque notes that code which cannot be read runs in this process, and may change anything.
func (e *Evaluator) Opaque(at source.Span) {
	e.Env = e.Env.DoubtedSince(e.run.doubted, at)
	e.run.doubted = e.Env
	e.Raise(Ran)
}

// Skip notes that a front end passes over the text from a span on, so that its silence is not taken for a verdict.
func (e *Evaluator) Skip(at source.Span, why string) {
	e.Trace.Skipped = append(e.Trace.Skipped, Skipped{at, why})
}

// IsChecked reports whether the file being evaluated is the one that is checked, and not one that it leads to.
func (e *Evaluator) IsChecked() bool { return len(e.stack) == 1 && !e.OnlyForEffects }

// Aside evaluates a line that this run does not come to, knowing nothing and launching nothing.
// All that it leaves are its mistakes, and its settings as Trace.Unreached.
func (e *Evaluator) Aside(at source.Span, line func()) {
	var aside *Trace
	e.Unrecorded(func() {
		aside, e.State = e.Trace, State{Env: env.Env{}.Doubted(at), Conditional: true}
		line()
	})
	for _, mistake := range aside.Mistakes {
		e.Mistake(mistake)
	}
	e.Trace.Unreached = append(append(e.Trace.Unreached, aside.Settings...), aside.Unreached...)
}

// Unrecorded evaluates code that launches nothing and leaves nothing behind.
func (e *Evaluator) Unrecorded(body func()) {
	outer := *e
	e.Trace, e.Host = &Trace{Files: slices.Clip(e.Trace.Files)}, idleHost{}
	e.WithoutEffects(body)
	*e = outer
}

// WithoutEffects runs code, and then forgets what it may have done to files.
func (e *Evaluator) WithoutEffects(body func()) {
	effects := e.run.effects
	body()
	e.run.effects = effects
}

type idleHost struct{}

func (idleHost) Exec(*Evaluator, *Command) env.Truth          { return env.Maybe }
func (idleHost) Which(*Evaluator, string) (string, env.Truth) { return "", env.Maybe }
func (idleHost) Format(string) *Format                        { return nil }
