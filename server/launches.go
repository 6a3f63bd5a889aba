package server

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/source"
	"ldlens/internal/tree"
)

// launchAt returns the launch whose program is named at an offset, or nil.
func (q *query) launchAt(pass *analysis.Pass, offset int) *launch.Launch {
	var found *launch.Launch
	for _, l := range pass.Launches {
		if span := l.Word().Span; q.holds(span, offset) && (found == nil || span.Len() < found.Word().Span.Len()) {
			found = l
		}
	}
	return found
}

// wordOf returns the word in the evaluated files that leads to a launch, which may be that of a wrapper script.
func wordOf(pass *analysis.Pass, l *launch.Launch) source.Span {
	return l.Within(pass.Trace).Word().Span
}

// notable reports whether a launch loads something that is not simply the system's.
func notable(l *launch.Launch) bool {
	if l.Process == nil || launch.IsUtility(l.Name()) {
		return false
	}
	return len(l.Process.Faults) > 0 || slices.ContainsFunc(l.Process.Images, func(image *loader.Image) bool {
		return image.File != nil && !machine.BelongsToSystem(image.File.Path)
	})
}

// programOf returns the binary that a launch comes to: for a wrapper script, the last notable one that it starts.
func programOf(pass *analysis.Pass, l *launch.Launch) *launch.Launch {
	if l.Process != nil && l.Trace == nil {
		return l
	}
	var program *launch.Launch
	for _, inner := range pass.Launches {
		if inner.Process != nil && inner.Within(pass.Trace) == l && (program == nil || notable(inner)) {
			program = inner
		}
	}
	return program
}

func (q *query) describeLaunch(pass *analysis.Pass, l *launch.Launch) string {
	switch l.Status {
	case launch.Undecidable:
		return ""
	case launch.Missing:
		return "This program is not found." // the word may be a value or hold arguments
	case launch.NotExecutable:
		return code(l.Path) + " cannot be executed."
	}
	text := code(l.Path)
	if l.Entry.Len() > 0 {
		text += ", found through a PATH entry " + q.origin(l.Entry.Value)
	}
	program := programOf(pass, l)
	if program == nil {
		return text
	}
	if program != l {
		text += ", which starts " + code(program.Path)
	}
	paragraphs := []string{text}
	for _, drop := range program.Dropped {
		paragraphs = append(paragraphs, fmt.Sprintf("%s is dropped: %s is %s.", code(drop.Name), code(drop.At.Path), prose(drop.Why)))
	}
	outcome := diagnose.Launch(pass, program)
	for _, cause := range outcome.Causes[:min(len(outcome.Causes), maxRows)] {
		label := "**Problem:** "
		if cause.Excuse != "" {
			label = "**Note:** "
		}
		paragraphs = append(paragraphs, label+prose(tree.Describe(cause)))
	}
	loaded := tree.Of(q.view, outcome)
	return strings.Join(append(paragraphs, describeLibraries(loaded.Libraries)), "\n\n")
}

func describeFound(l *tree.Library) string {
	from := " from " + code(path.Dir(*l.Path))
	switch {
	case l.Name == *l.Path:
		return code(path.Base(l.Name)) + from
	case l.Via == string(loader.AlreadyLoaded):
		return code(l.Name) + from + ", " + l.Via
	}
	return code(l.Name) + from + ", by " + prose(l.Via)
}

// describeLibraries lists what is not found first, and the system's own last.
func describeLibraries(libraries []*tree.Library) string {
	rank := func(l *tree.Library) int {
		switch {
		case l.Path == nil:
			return 0
		case machine.BelongsToSystem(*l.Path):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(libraries, func(a, b *tree.Library) int { return rank(a) - rank(b) })
	var rows []string
	for _, l := range libraries[:min(len(libraries), maxRows)] {
		row := "- " + code(l.Name)
		switch l.Status {
		case tree.Found:
			row = "- " + describeFound(l)
		case tree.Missing:
			row += " is **not found**, and " + code(path.Base(l.NeededBy)) + " needs it"
		case tree.Absent:
			row += " is not found, but is optional"
		case tree.Unknown:
			row += " depends on something that is not known"
		}
		if len(l.Hides) > 0 {
			row += "; it hides " + code(l.Hides[0].Path)
		}
		rows = append(rows, row)
	}
	if more := len(libraries) - maxRows; more > 0 {
		rows = append(rows, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(rows, "\n")
}
