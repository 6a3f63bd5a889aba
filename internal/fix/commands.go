package fix

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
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

// reaches are the commands that do more than package launch knows, or than the evaluator follows.
var reaches = map[string]reach{
	"cd": enters, "chdir": enters, "pushd": enters, "popd": enters,
	"eval": anything, "alias": anything, "awk": anything, "sort": compiles,
	// A Dockerfile's instructions, and a workflow's step that cannot be followed.
	"ADD": writes, "COPY": writes, "VOLUME": writes, "WORKDIR": enters, "uses": anything,
}

func (c command) name() string {
	if len(c.Words) == 0 {
		return ""
	}
	return path.Base(strings.TrimSuffix(c.Words[0].Value.String(), "\r"))
}

func (c command) reach() reach {
	name := c.name()
	switch {
	case c.Kind == script.Redirection && strings.Contains(name, ">"):
		return writes
	case c.Kind == script.Redirection || c.Kind == script.LoopList:
		return shows
	case reaches[name] != shows:
		return reaches[name]
	case name == "printf" && c.has("-v"):
		return anything // it sets a variable
	case c.Kind == script.Builtin || launch.OnlyReads(name):
		return shows
	case launch.WritesOperands(name) || c.deletes():
		return writes
	case launch.Compiles(name):
		return compiles
	}
	return anything
}

// has reports whether one of some words is an argument.
func (c command) has(words ...string) bool {
	return slices.ContainsFunc(c.arguments(), func(word script.Word) bool { return slices.Contains(words, word.Value.String()) })
}

// deletes reports whether a command removes files, by itself or through another that it starts.
func (c command) deletes() bool {
	deleters := []string{"rm", "rmdir", "unlink", "shred", "mv"}
	return slices.Contains(deleters, c.name()) || c.reachesOut() && (c.has(deleters...) || c.has("-delete", "--delete", "--remove-files"))
}

// reachesOut reports whether a command is a program that may change files.
func (c command) reachesOut() bool { return c.Kind == script.Program && !launch.OnlyReads(c.name()) }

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
// A script on PATH does not, since it may be another on the next run.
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
		isScriptOnPath := l.Process == nil && l.Entry.Len() > 0
		if !starts[l] && l.Trace == nil || isScriptOnPath {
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
		if len(p.before) == 0 || len(p.after) == 0 {
			found = min(found, c.judgeLoneCommand(p))
		} else {
			found = min(found, c.judgeCommand(p))
		}
	}
	return found
}

func reachOf(p *pair[command]) (most reach) {
	for _, cmd := range slices.Concat(p.before, p.after) {
		most = max(most, cmd.reach())
	}
	return most
}

func (c *comparison) judgeCommand(p *pair[command]) verdict {
	most := reachOf(p)
	otherArguments := p.differs(func(cmd command) string { return spell(cmd.arguments()) })
	otherFolder := p.differs(func(cmd command) string { return cmd.Dir })
	otherwiseReached := p.differs(func(cmd command) string { return fmt.Sprint(cmd.Unreached, cmd.launch != nil && cmd.launch.Branched) })
	// A command is edited if its own text is mended. It is passed a change if that comes through a variable.
	passed := p.any(c, func(s *side, cmd command) bool { return c.takesAffected(s, cmd, otherArguments) })
	edited := !passed && p.any(c, func(s *side, cmd command) bool { return s.touches(cmd.extent()) || s.touchesGathered(cmd) })
	if c.onlyEndsLines && !p.after[0].deletes() && c.after.touches(p.after[0].extent().Lines()) {
		passed, edited = false, true
	}
	otherWords := otherArguments || passed
	switch {
	case !otherWords && !otherFolder && !otherwiseReached:
		return safe
	case most >= writes && edited && (!otherFolder || c.onlyEndsLines) && c.fix.Class == analysis.Spelling:
		return suggested // its own words are put right, and then it does what it never did
	case most >= writes, most == compiles && p.differs(output):
		return refused
	case edited && !otherFolder && !otherwiseReached:
		return safe
	case !otherWords || mends(p):
		return suggested
	case most == anything || c.after.feedsCode(p.after[0]):
		return refused
	}
	return suggested
}

// touchesGathered reports whether an edit is in an argument that stands at no one place, as a notebook's code does.
func (s *side) touchesGathered(cmd command) bool {
	return slices.ContainsFunc(cmd.arguments(), func(word script.Word) bool {
		return word.Span.Len() == 0 && slices.ContainsFunc(word.Value, func(piece env.Piece) bool { return piece.Site.InText() && s.touches(piece.Site) })
	})
}

// judgeLoneCommand judges a command that only one side has.
func (c *comparison) judgeLoneCommand(p *pair[command]) verdict {
	changesFiles := reachOf(p) >= writes
	mended := p.any(c, func(s *side, cmd command) bool { return s.touches(cmd.extent().Lines()) })
	// A script that is launched or sourced only once the fix is made is part of what the fix mends.
	newlyRead := len(p.after) > 0 && !c.before.hasRead(p.after[0].extent().Path())
	switch {
	case newlyRead && !slices.ContainsFunc(p.after, command.deletes), mended && !changesFiles:
		return safe
	case !changesFiles, c.fix.Class == analysis.Spelling && (mended || newlyRead):
		return suggested
	}
	return refused
}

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
