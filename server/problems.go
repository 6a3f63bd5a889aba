package server

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/fix"
	"ldlens/internal/launch"
	"ldlens/internal/patch"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
)

// A problem is a finding as commands return it.
type problem struct {
	place
	Severity string   `json:"severity"`
	Rule     string   `json:"rule"`
	Message  string   `json:"message"`
	Related  []note   `json:"related"`
	Fixes    []remedy `json:"fixes"`
}

type place struct {
	URI  uri.URI `json:"uri,omitzero"`
	Line *int    `json:"line,omitzero"`
}

type note struct {
	place
	Message string `json:"message"`
}

type remedy struct {
	Title     string   `json:"title"`
	Preferred bool     `json:"preferred"`
	Commands  []string `json:"commands"`
}

func (q *query) placeOf(span source.Span) (p place) {
	if typed.Holds(span) {
		return p
	}
	if path.IsAbs(span.Path()) {
		p.URI = q.server.uriOf(q.Name(span.Path()))
	}
	if span.InText() {
		p.Line = new(span.Line() - 1)
	}
	return p
}

// concerning returns the test of whether a finding is about a launch: it names the launch's line, or has one of its causes.
func concerning(pass *analysis.Pass, l *launch.Launch, outcome diagnose.Outcome) func(check.Finding) bool {
	word := wordOf(pass, l)
	isHere := func(span source.Span) bool { return span.Path() == word.Path() && span.Line() == word.Line() }
	return func(f check.Finding) bool {
		isCause := func(cause diagnose.Cause) bool {
			return cause.Excuse == "" && len(cause.Keys) > 0 && slices.Contains(f.Keys, cause.Keys[0])
		}
		// Another script may meet the same fault for a reason of its own.
		isReached := !f.Span.InText() || !f.Contextual || f.Result.Path == word.Path() || pass.Trace.Owns(f.Span.Path())
		return isHere(f.Span) || slices.ContainsFunc(f.Related, func(n analysis.Note) bool { return isHere(n.Span) }) ||
			isReached && slices.ContainsFunc(outcome.Causes, isCause)
	}
}

// keep returns the elements that pass a test, and leaves the list as it is.
func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !wanted(element) })
}

func isProblem(f check.Finding) bool { return f.Severity.IsProblem() }

// proved returns the findings with only their proved fixes.
func proved(findings []check.Finding) []analysis.Diagnostic {
	var prover fix.Prover
	diagnostics := make([]analysis.Diagnostic, len(findings))
	for i, f := range findings {
		diagnostics[i] = f.Diagnostic
		diagnostics[i].Fixes = prover.Proved(f)
	}
	return diagnostics
}

// problems returns findings with their proved fixes.
func (q *query) problems(findings []check.Finding) (problems []problem) {
	for _, d := range proved(findings) {
		problems = append(problems, q.problemOf(d))
	}
	return problems
}

func (q *query) problemOf(d analysis.Diagnostic) problem {
	p := problem{place: q.placeOf(d.Span), Severity: d.Severity.String(), Rule: d.Rule, Message: plain(d.Message)}
	for _, related := range d.Related {
		p.Related = append(p.Related, note{q.placeOf(related.Span), plain(related.Message)})
	}
	for _, offer := range d.Fixes {
		p.Fixes = append(p.Fixes, remedy{plain(offer.Title), offer.Safe, q.commandsFor(offer)})
	}
	return p
}

// commandsFor returns the shell commands that make a fix's changes to binaries by hand.
func (q *query) commandsFor(offer analysis.Fix) (commands []string) {
	for _, change := range offer.Patches {
		commands = append(commands, patch.Commands(q.view, change)...)
	}
	return commands
}

// describeProblems returns problems as plain text.
func describeProblems(problems []problem) string {
	var text strings.Builder
	for _, p := range problems {
		fmt.Fprintf(&text, "\n%s: %s [%s]\n", p.Severity, p.Message, p.Rule)
		for _, related := range p.Related {
			fmt.Fprintf(&text, "  note: %s\n", related.Message)
		}
		for _, r := range p.Fixes {
			fmt.Fprintf(&text, "  fix: %s\n", r.Title)
			for _, command := range r.Commands {
				fmt.Fprintf(&text, "      %s\n", command)
			}
		}
	}
	return text.String()
}
