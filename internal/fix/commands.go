package fix

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A command is a program, a built-in command or a redirection, as it is used once.
type command struct {
	script.Call
	launch *launch.Launch // nil unless it is a program that is reached
}

// A reach is what a command may do with its words.
type reach uint8

const (
	shows    reach = iota // it changes no file
	compiles              // it writes the operand of -o
	anything              // it is not known
	writes                // it writes, moves or deletes what they name
	enters                // it changes the working folder
)

var builtinReach = map[string]reach{"cd": enters, "chdir": enters, "pushd": enters, "popd": enters, "eval": anything}

func (c command) name() string {
	if len(c.Words) == 0 {
		return ""
	}
	return path.Base(strings.TrimSuffix(c.Words[0].Value.String(), "\r"))
}

func (c command) reach() reach {
	switch name := c.name(); {
	case c.Kind == script.Redirection && strings.Contains(name, ">"):
		return writes
	case c.Kind == script.Builtin:
		return builtinReach[name]
	case c.Kind != script.Program || launch.OnlyReads(name):
		return shows
	case launch.WritesOperands(name):
		return writes
	case launch.Compiles(name):
		return compiles
	}
	return anything
}

// extent is the text from a command's first word to its last.
func (c command) extent() (span source.Span) {
	for _, word := range c.Words {
		span = span.Union(word.Span)
	}
	return span
}

// arguments returns the words that tell a command what to work on.
func (c command) arguments() []script.Word {
	if c.Kind == script.LoopList {
		return c.Words
	}
	return c.Words[1:]
}

// commands returns all that a side does. A wrapper, or a script that was followed, gives way to what it starts.
func (s *side) commands() (all []command) {
	for _, call := range s.Trace.Commands {
		if len(call.Words) > 0 && (call.Kind != script.Program || call.Unreached) {
			all = append(all, command{Call: call})
		}
	}
	starts := map[*launch.Launch]bool{}
	for _, l := range s.Launches {
		starts[l.Parent] = true
	}
	for _, l := range s.Launches {
		if !starts[l] && l.Trace == nil {
			all = append(all, command{script.Call{Kind: script.Program, Words: l.Words, Dir: l.Dir}, l})
		}
	}
	return all
}

// compareCommands judges each command that gets other words or another working folder, or that starts or ceases to run.
func (c *comparison) compareCommands() verdict {
	found := safe
	at := func(s *side, cmd command) position { return s.positionOf(cmd.extent(), fmt.Sprint(cmd.Kind)) }
	for _, p := range pairUp(c, (*side).commands, at) {
		found = min(found, c.judgeCommand(p))
	}
	return found
}

func (c *comparison) judgeCommand(p *pair[command]) verdict {
	most := shows
	for _, cmd := range slices.Concat(p.before, p.after) {
		most = max(most, cmd.reach())
	}
	if len(p.before) == 0 || len(p.after) == 0 {
		return c.judgeLoneCommand(p, most)
	}
	otherArguments := p.differs(func(cmd command) string { return spell(cmd.arguments()) })
	passedOn := p.any(c, func(s *side, cmd command) bool { return c.takesAffected(s, cmd, otherArguments) })
	edited := !passedOn && p.any(c, func(s *side, cmd command) bool { return s.touches(cmd.extent()) })
	otherFolder := p.differs(func(cmd command) string { return cmd.Dir })
	otherwiseReached := p.differs(func(cmd command) string { return fmt.Sprint(cmd.Unreached, cmd.launch != nil && cmd.launch.Branched) })
	switch {
	case !otherArguments && !passedOn && !otherFolder && !otherwiseReached:
		return safe
	case most >= writes && edited && !otherFolder && c.fix.Class == analysis.Spelling:
		return suggested // its own words are put right, and then it does what it never did
	case most >= writes, most == compiles && p.differs(output):
		return refused
	case edited && !otherFolder && !otherwiseReached:
		return safe
	case most == anything && (otherArguments || passedOn) && !mends(p):
		return refused
	}
	return suggested
}

// judgeLoneCommand judges a command that only one side has.
func (c *comparison) judgeLoneCommand(p *pair[command], most reach) verdict {
	mended := p.any(c, func(s *side, cmd command) bool { return s.touches(cmd.extent().Lines()) })
	// A script that is launched or sourced only once the fix is made is part of what the fix mends.
	newlyRead := p.any(c, func(s *side, cmd command) bool { return s == c.after && !c.before.hasRead(cmd.extent().Path()) })
	deletes := p.any(c, func(_ *side, cmd command) bool { return slices.Contains(deleters, cmd.name()) })
	spelling := c.fix.Class == analysis.Spelling
	switch {
	case newlyRead && !deletes, mended && most < writes:
		return safe
	case most < writes, spelling && (mended || newlyRead):
		return suggested
	}
	return refused
}

var deleters = []string{"rm", "rmdir", "unlink", "shred", "mv"}

// hasRead reports whether a side evaluated a file.
func (s *side) hasRead(path string) bool {
	return s.Trace.Owns(path) || slices.ContainsFunc(s.Launches, func(l *launch.Launch) bool { return l.Trace != nil && l.Trace.Owns(path) })
}

// takesAffected reports whether an affected variable goes into an argument, which differs or cannot be told not to.
func (c *comparison) takesAffected(s *side, cmd command, differs bool) bool {
	return slices.ContainsFunc(cmd.arguments(), func(word script.Word) bool {
		return (differs || !isKnown(word.Value)) && s.readsAny(word.Span, c.affected)
	})
}

func spell(words []script.Word) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(word.Value.String() + "\x00")
	}
	return text.String()
}

// output returns the operand of a compiler's -o.
func output(cmd command) string {
	at := slices.IndexFunc(cmd.Words, func(word script.Word) bool { return word.Value.String() == "-o" })
	if at < 0 {
		return ""
	}
	return spell(cmd.Words[at:min(at+2, len(cmd.Words))])
}

// mends reports whether a program does not start before the fix, and does after it.
func mends(p *pair[command]) bool {
	before, after := p.before[0].launch, p.after[0].launch
	if before == nil || after == nil || !loads(after) {
		return false
	}
	return !loads(before) && (before.Status != launch.Undecidable || !isKnown(before.Word().Value))
}

func loads(l *launch.Launch) bool {
	return l.Status == launch.Found && l.Unfound == nil && (l.Process == nil || len(l.Process.Faults) == 0)
}
