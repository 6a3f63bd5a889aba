// Package sh is the front end for sh, bash and zsh.
//
// State that forks with branches but is no variable (options, functions,
// arguments, captured output) lives in the environment under keys that are not names.
package sh

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// Format is the Bourne family of shells.
var Format = &script.Format{
	Name:         "sh",
	Patterns:     append([]string{"*.sh", "*.bash", "*.zsh", "*.ksh", "*.command", "*.sbatch", "*.slurm", "*.pbs", ".envrc", "etc/profile"}, script.BourneStartupNames...),
	Interpreters: interpreters,
	Comment:      "#",
	Run: func(e *script.Evaluator, file *source.File) {
		s := newShell(e, dialectOf(e, file), e.Args)
		s.Env = s.Env.Without(outputKey) // a key that comes early stays near the top of the tree
		// An option that is off on both sides of a branch then stays known.
		for _, o := range options {
			s.setOption(o.key, env.No)
		}
		s.code = s.parsed(file)
		if s.code.startsAsYAML() {
			e.Skip(file.Span(0, 0), "the file starts with a YAML key, so some tool reads it before any shell")
			return
		}
		s.enterContext(file)
		s.readShebang(file)
		s.runMain(s.code)
	},
}

var interpreters = []string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"}

// IsShell reports whether a name or path is that of a shell which this package evaluates.
func IsShell(program string) bool { return slices.Contains(interpreters, path.Base(program)) }

// A dialect is a shell's name. Any but bash and zsh is taken as plain POSIX.
type dialect string

const (
	bash dialect = "bash"
	zsh  dialect = "zsh"
	dash dialect = "dash"
	// posix is an sh that may be dash or bash.
	posix dialect = "sh"
)

func dialectOf(e *script.Evaluator, file *source.File) dialect {
	name := e.Shell
	if shebang, ok := script.ParseShebang(file.Text); ok && name == "" {
		name = shebang.Program()
	}
	base := strings.TrimPrefix(path.Base(file.Path), ".")
	switch {
	case name != "":
		return dialectNamed(e, name)
	case strings.HasSuffix(base, "zsh") || script.IsStartup(file.Path) && base[0] == 'z':
		return zsh
	}
	return bash
}

func dialectNamed(e *script.Evaluator, name string) dialect {
	if name == "sh" && e.Site() != nil {
		return dialect(cmp.Or(e.Site().Shell(), string(posix)))
	}
	if name == "sh" && e.Effects().Level != script.OtherMachine {
		return systemShell(e.View)
	}
	return dialect(name)
}

// A shell is one shell process.
type shell struct {
	*script.Evaluator
	dialect     dialect
	line        *Line       // what a host has handed over; nil for a script
	code        *code       // the text being evaluated
	current     source.Span // the statement of a list that is being evaluated
	substituted env.Truth   // whether the last command substitution succeeded
	status      env.Truth   // whether the last command succeeded

	definitions map[string][]*function // every definition that each name has had
	frame       *frame                 // the function or sourced file that is running
	loops       []*loop
	sourced     env.Value // $BASH_SOURCE
	zeroth      env.Value // $0, which in zsh names the running function or sourced file

	assigning    string    // the variable whose value is being expanded
	guarded      bool      // the script provides for the failure of what is running
	capturing    bool      // standard output goes to a command substitution
	saving       bool      // or to a watched file, which keeps what is known of it
	piped        env.Value // what a pipe feeds to the running command
	inBackquotes bool      // where backslashes are read twice
	nesting      int       // calls, evals and substitutions
	passedUnread int       // how many of the unread lines are behind this point
	exits        int       // how many ways out have been taken
	input        env.Value // what a pipe feeds to a filter that is understood

	explained *code  // the last code in which a known mistake accounted for a line that does not parse
	homebrew  string // the prefix that the last brew shellenv printed
	// launchers says, for each file that was written with a #! line, whether that names a shell.
	launchers  map[string]bool
	lostOrigin bool // the shell has taken an $ORIGIN for a variable of its own
	drafting   bool // the code is only being handed to another shell, or written into a file

	// reached and traps are kept only while calls are recorded.
	reached map[*syntax.Stmt]bool
	traps   []*code

	// These say who reads the file: a shell as it starts, direnv, or Slurm.
	interactive, direnv, slurm bool
	scalar                     *env.Syntax // how fixes are written in a script
}

func newShell(e *script.Evaluator, d dialect, args []script.Word) *shell {
	s := &shell{Evaluator: e, dialect: d, sourced: e.Name, zeroth: e.Name}
	s.scalar = newSyntax(string(d), speller{e.Trace, e.Env, e.Site() != nil})
	s.setArguments(args)
	return s
}

type parseKey struct{ zsh bool }

func (s *shell) parsed(file *source.File) *code { return codeOf(file, s.dialect == zsh) }

func codeOf(file *source.File, isZsh bool) *code {
	return source.Derive(file, parseKey{isZsh}, func() *code { return &code{program: parse(file.Text, isZsh), file: file} })
}

// runMain evaluates the code that the shell was started for, and then looks at what that did not come to.
func (s *shell) runMain(c *code) {
	settings := len(s.Trace.Settings)
	if s.Recording() {
		s.reached = map[*syntax.Stmt]bool{}
	}
	// One that comes from the user's own environment has been read by the user's shell too.
	if startFile := s.Env.Get("BASH_ENV"); s.dialect == bash && startFile.By != nil {
		s.Opaque(startFile.By.Span)
	}
	s.code = c
	s.runCode(c)
	s.checkUnreached(s.Trace.Settings[settings:])
	s.recordUnreached()
}

func (s *shell) runCode(c *code) env.Truth {
	outer, current, passed := s.code, s.current, s.passedUnread
	s.code, s.passedUnread = c, 0
	s.NoteMentions(c.mentions)
	if s.Recording() {
		s.recordStreams()
	}
	s.checkEncoding()
	s.checkBashisms()
	status := s.list(c.statements)
	s.skipUnread(len(c.text) + 1)
	if c.rejected != "" && s.explained != c && (!s.Dead || s.passedUnread > 0) {
		s.reportRejected()
	}
	s.skipRest()
	s.code, s.current, s.passedUnread = outer, current, passed
	return status
}

// between returns where a range of the code stands in the user's files.
func (s *shell) between(start, end int) source.Span { return s.code.place(start, end) }

// own returns a node's span in the code's own text, which is where mistakes are sought.
func (s *shell) own(node syntax.Node) source.Span { return s.code.file.Span(s.extent(node)) }

// gap returns the code's own text between two nodes.
func (s *shell) gap(first, second syntax.Node) source.Span {
	return s.own(first).After().Union(s.own(second).Before())
}

// Mistake records a mistake that was found in the code's own text at its place in the user's files.
func (s *shell) Mistake(mistake script.Mistake) {
	mistake.Span, mistake.Edits = s.code.inHost(mistake.Span), s.code.hostEdits(mistake.Edits)
	s.Evaluator.Mistake(mistake)
}

func offsets(node syntax.Node) (start, end int) {
	return int(node.Pos().Offset()), int(node.End().Offset())
}

// extent is like offsets, less the carriage return that the parser hides at the end of a word.
func (s *shell) extent(node syntax.Node) (start, end int) {
	start, end = offsets(node)
	end = max(min(end, len(s.code.text)), start)
	if end > start && s.code.text[end-1] == '\r' {
		end--
	}
	return start, end
}

func (s *shell) span(node syntax.Node) source.Span { return s.between(s.extent(node)) }

func (s *shell) text(node syntax.Node) string {
	start, end := s.extent(node)
	return s.code.text[start:end]
}

// literal returns the value that is a range of the code's text.
func (s *shell) literal(start, end int) env.Value {
	if s.code.isEmbedded() {
		return s.code.value(start, end)
	}
	return env.Computed(s.code.text[start:end], s.between(start, end))
}

// scalarSyntax returns how fixes to a scalar's setting are written in the present code.
func (s *shell) scalarSyntax() *env.Syntax {
	if !s.code.isEmbedded() {
		return s.scalar
	}
	if s.code.scalar == nil {
		s.code.scalar = s.code.hostSyntax(s.scalar)
	}
	return s.code.scalar
}

// arraySyntax is the like for zsh's path=(...).
func (s *shell) arraySyntax() *env.Syntax {
	array := &env.Syntax{Reader: s.scalar.Reader, Separator: " ", Quote: s.scalar.Quote, Expand: expandLiteral, KeepOld: keepOldItems}
	if s.code.isEmbedded() {
		return s.code.hostSyntax(array)
	}
	return array
}
