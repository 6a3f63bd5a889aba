package check

// This file lists what an evaluation could not decide, so that silence is not taken for a verdict.
// A reason names variables and the programs that were found, and never quotes a value.

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

var errWindows = errors.New("a Windows binary, which ldlens does not read")

// Unsupported says what a file is, if its first bytes mark it as UTF-16 text or a Windows binary. Otherwise it returns nil.
func Unsupported(head string) error {
	switch {
	case machine.IsUTF16(head):
		return machine.ErrUTF16
	case strings.HasPrefix(head, "MZ") && strings.Contains(head, "\x00"):
		return errWindows
	}
	return nil
}

// noteUndecided lists the lines of the entry point whose launch or sourced file was not followed.
// A line is listed once, and not at all if something else is said of it.
func (r *Result) noteUndecided(pass *analysis.Pass, found []analysis.Diagnostic) {
	var said map[int]bool
	note := func(at source.Span, why string) {
		if why == "" || at.Path() != r.Path {
			return
		}
		if said == nil {
			said = r.linesSpokenOf(found)
		}
		if !said[at.Line()] {
			said[at.Line()], r.Unjudged = true, append(r.Unjudged, unjudgedAt(at, why))
		}
	}
	for _, skipped := range pass.Trace.Skipped {
		note(skipped.Span, skipped.Why)
	}
	for _, visit := range pass.Trace.Unfollowed {
		note(visit.Word.Span, whyUnfollowed(pass, visit))
	}
	for _, l := range pass.Launches {
		why := whyUndecided(pass, l)
		if why == "" {
			continue
		}
		// What a launched script leaves open is listed by that script's own check.
		written := l
		for written.Parent != nil && !written.Word().Span.Valid() {
			written = written.Parent
		}
		note(written.Word().Span, why)
	}
	slices.SortStableFunc(r.Unjudged, func(a, b Unjudged) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
}

func (r *Result) linesSpokenOf(found []analysis.Diagnostic) map[int]bool {
	lines := map[int]bool{}
	for _, place := range r.Unjudged {
		lines[place.Line] = true
	}
	for _, d := range found {
		if d.Span.Path() == r.Path && d.Severity.IsProblem() {
			lines[d.Span.Line()] = true
		}
	}
	return lines
}

func whyUnfollowed(pass *analysis.Pass, visit script.Visit) string {
	_, known := visit.Word.Text()
	switch {
	case !known:
		return "the name of the sourced file " + whyUnknown(visit.Word)
	case visit.Effects.Level == script.OtherMachine:
		return "the sourced file is on another machine"
	case visit.Path == "":
		return "the sourced file is named from a working folder that is not known"
	case visit.Effects.Touches(visit.Path):
		return "an earlier command changes the sourced file"
	case !pass.View.Stat(visit.Path).Exists():
		return "the sourced file is not here"
	case machine.IsUTF16(pass.View.Head(visit.Path)):
		return "the sourced file is " + machine.ErrUTF16.Error()
	}
	return "the sourced file cannot be read"
}

// whyUndecided says why it is not known whether a launch loads, or returns "".
func whyUndecided(pass *analysis.Pass, l *launch.Launch) string {
	if l.Process != nil && l.Process.Undecided == 0 || l.JudgedAway || l.Status == launch.Missing || launch.IsEveryday(l.Name()) {
		return ""
	}
	name, known := l.Word().Text()
	switch {
	case l.Process != nil:
		return whySearchIsOpen(l)
	case l.Status == launch.Found && Unsupported(pass.View.Head(l.Path)) != nil:
		return "the program is " + Unsupported(pass.View.Head(l.Path)).Error()
	case l.Status != launch.Undecidable:
		return ""
	case !known:
		return "the program " + whyUnknown(l.Word())
	case l.Effects.Level == script.OtherMachine:
		return "the program is on another machine"
	case !strings.Contains(name, "/"):
		return "the program is sought on PATH, which is not fully known at this point"
	case l.Dir == "" && name[0] != '/':
		return "the program is named from a working folder that is not known"
	}
	return "an earlier command changes the program's file, or it may not be read"
}

// whyUnknown says where the first unknown part of a word comes from.
func whyUnknown(written script.Word) string {
	word := written.Value
	i := slices.IndexFunc(word, func(piece env.Piece) bool { return piece.Kind != env.Known })
	switch {
	case i < 0:
	case word[i].Var != "" && strings.Trim(word[i].Var, "0123456789@*") == "", word[i].Var == "argv":
		return "comes from an argument"
	case env.IsName(word[i].Var) && !followsSetting(written.Span):
		return "depends on " + word[i].Var + ", whose value is not known"
	}
	return "is worked out as the file runs"
}

// followsSetting reports whether a word may be the rest of a value, which must not be shown.
func followsSetting(word source.Span) bool {
	return word.InText() && strings.Contains(word.Lead(), "=")
}

func whySearchIsOpen(l *launch.Launch) string {
	for _, image := range l.Process.Images {
		i := slices.IndexFunc(image.Needs, func(need *loader.Need) bool { return need.Outcome == loader.Undecidable })
		if i >= 0 && image.Needs[i].Role == loader.Linked {
			return "where " + l.Name() + " finds " + image.Needs[i].Name + " depends on a search path or a working folder that is not known"
		}
	}
	return "what " + l.Name() + " loads depends on a value that is not known"
}
