// Package script evaluates files that set variables and launch programs, without running them.
//
// Each file format has a front end, in a package below this one, that reads the
// file and drives an Evaluator. Rules read only the resulting Trace, so a rule
// written once serves every format.
//
// Invariant: whatever a front end does not understand becomes unknown. It never guesses.
package script

import (
	"ldlens/internal/env"
	"ldlens/internal/source"
)

// A Trace is what one process of a script did, in order.
type Trace struct {
	Files    []*source.File // the script, then what it sourced
	Settings []*Setting
	// Unreached are settings on lines that this run does not come to. Only their spelling can be judged.
	Unreached []*Setting
	Reads     []Read
	Visits    []Visit
	// Unfollowed are the files that it sources, and that could not be read. The path of one is "" if that is not known.
	Unfollowed []Visit
	// Skipped are the places that a front end passed over, though they may be sound.
	Skipped []Skipped
	// Sourced are the files of which a shell can tell whether a change to them matters.
	Sourced  []Sourced
	Mistakes []Mistake
	// Commands are all the calls of the script and of those that it launches, in order. Only Evaluator.Record fills them in.
	Commands []Call
	// Streams are the pipelines and the statements with redirections, reached or not. They are filled in with Commands.
	Streams []source.Span
	// Facts are what a front end has to tell the rules for its own format, such as a Makefile's rpaths.
	Facts []any
	// Exit is the environment at the end.
	Exit env.Env
	// LastStep is the step at which the process ended.
	LastStep int
	// Lasting means that the file is there for the sake of Exit, as a start-up file or .env is.
	Lasting bool

	mentions *mentionIndex
}

// A Skipped is text that is not checked.
type Skipped struct {
	Span source.Span
	Why  string // it never quotes the text
}

// A Sourced is a file that was run in the script's own process.
type Sourced struct {
	File *source.File
	// SameAs reports whether another version of it would do just the same.
	SameAs func(*source.File) bool
}

// A Scene is the circumstances in which something happened.
type Scene struct {
	// Step orders the events of one evaluation.
	Step int
	// Conditional means that it depends on a test that could not be decided, and may be guarded by it.
	Conditional bool
	// Branched means more: it stands inside an arm of such a test, not merely after one that may have ended the script.
	Branched bool
	Dir      string // the working folder; "" if unknown
	Effects  Effects
}

// A Scope is how long a setting lasts.
type Scope uint8

// The scopes.
const (
	Global     Scope = iota
	OneCommand       // VAR=x cmd, env VAR=x cmd
	Local            // until a function returns
	Loop             // the variable of a for loop, or one filled by read
)

// A Setting is an assignment in its scene.
type Setting struct {
	*env.Assignment
	Scene
	Scope Scope
	// Export means that the setting also exports the variable. Otherwise that stays as it was.
	Export bool
	// Guarded means that it is part of something that the script tries, and expects to fail at times.
	Guarded bool
	// Subshell is the pipeline, parentheses or other construct at whose end the setting is lost.
	Subshell *Subshell
}

// A Subshell is a part of a script whose settings do not outlive it.
type Subshell struct {
	Span source.Span
	Kind SubshellKind
	// From and To are the steps at which it began and ended.
	From, To int
}

// A SubshellKind is what makes a subshell, as a message names it.
type SubshellKind string

// The kinds of subshell.
const (
	Parentheses         SubshellKind = "parentheses"
	Pipeline            SubshellKind = "a pipeline"
	BackgroundJob       SubshellKind = "a background job"
	CommandSubstitution SubshellKind = "a command substitution"
	ProcessSubstitution SubshellKind = "a process substitution"
	// OwnShell is one such as that of a recipe's line. No setting can be moved into it or out of it.
	OwnShell SubshellKind = "a shell of its own"
)

// A Read is one expansion of a variable.
type Read struct {
	Name     string
	Span     source.Span // $NAME or ${NAME...}
	Variable *env.Variable
	Step     int
	// Unseen means that neither the starting environment nor the script had set it, and nothing opaque had run.
	Unseen bool
	// Guarded means that the expansion provides for it being unset, as ${NAME:-x} does.
	Guarded bool
	// MayStop means that the variable may be unset, and that the script then ends here, as it does in csh or under set -u.
	MayStop bool
}

// A Visit is a cd into a folder, or the sourcing of a file.
type Visit struct {
	Scene
	Word    Word
	Path    string // absolute
	Source  bool
	Guarded bool // its failure is provided for
}

// A Weight is how sure a front end is that a mistake matters.
type Weight uint8

// The weights, which become error, warning and information.
const (
	Certain Weight = iota
	Likely
	Remark
)

// A Mistake is a mistake that shows only in one format's syntax. The front end
// should also make the variable unknown, so that nothing else is blamed for it.
type Mistake struct {
	Rule    string
	Weight  Weight
	Span    source.Span
	Message string
	// Title and Edits are the repair, if there is one clearly right.
	Title string
	Edits []source.Edit
	// Choice means that the repair decides something for the author. Otherwise it says what they evidently wrote.
	Choice bool
	// MayWorkThere means that it is a mistake only with this machine's shell or environment.
	MayWorkThere bool
}

// A Word is one argument of a command.
type Word struct {
	Value env.Value
	Span  source.Span
	// Many means that it may be no words, or several, as an unknown "$@" is.
	Many bool
}

// Text returns the word, if it is known.
func (w Word) Text() (string, bool) {
	text, known := w.Value.Known()
	return text, known && !w.Many
}

// A Command is a request to run a program.
type Command struct {
	Scene
	Words []Word
	Env   env.Env
	// Statement is the source before which a setting could be added for this command.
	Statement source.Span
	Syntax    *env.Syntax
	// Escape writes text into one of its words, for a fix to code that is an argument. It may be nil.
	Escape Escape
	// Guarded means that the script provides for the program being absent: its
	// status is tested, or its errors are thrown away.
	Guarded bool
}

// An Escape spells text for a place in a file, so that the file's reader passes on just that text. It reports whether it can.
type Escape func(at source.Span, text string) (string, bool)

// Owns reports whether a file is the script or was sourced by it.
func (t *Trace) Owns(path string) bool {
	for _, file := range t.Files {
		if file.Path == path {
			return true
		}
	}
	return false
}

// Own adds files that count as the script's, though they are not entered. It passes over nil.
func (t *Trace) Own(files ...*source.File) {
	for _, file := range files {
		if file != nil && !t.Owns(file.Path) {
			t.Files = append(t.Files, file)
		}
	}
}

// OtherShellRule is the mistake of using what the running shell lacks. It does not hold if another shell sources the file.
const OtherShellRule = "wrong-shell"
