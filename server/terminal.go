package server

import (
	"context"
	"strings"

	"ldlens/internal/explain"
)

// A failureCause is the cause of a failure in a terminal, short enough for a notification or a quickfix entry.
type failureCause struct {
	place
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Where    string `json:"where"` // the place in words, or ""
	// Fix is the best fix, for ldlens.applyFix with the same argument and the kind explain.
	Fix *part `json:"fix,omitzero"`
	// Safe means that the fix changes nothing else. Any other is a suggestion.
	Safe bool `json:"safe"`
	// OfBuild means that a compiler or linker failed, which its own output has already said.
	OfBuild bool `json:"ofBuild"`
}

// session returns the commands of an argument as they were typed, the failed one last.
func (q *query) session(a *argument, folder string) (commands []explain.Command) {
	if a.Command == "" {
		return nil
	}
	for _, earlier := range a.Earlier {
		host, _ := filePath(earlier.URI)
		if target, inside := q.view.TargetPath(host); host != "" && inside {
			commands = append(commands, explain.Command{Line: earlier.Command, Folder: target})
		}
	}
	return append(commands, explain.Command{Line: a.Command, Folder: folder})
}

// terminal explains the output of a command that has failed. Nothing of it is kept.
func (q *query) terminal(_ context.Context, a *argument) (any, error) {
	explanations, err := q.explanations(a)
	w, offers := q.newPageWriter(), []failureCause{}
	for _, found := range explanations {
		if !found.Severity.IsProblem() || found.AddsNothing {
			continue
		}
		d := found.AtCause()
		at := w.link(d.Span)
		if at.URI == "" {
			at = part{}
		}
		o := failureCause{place: at.place, Severity: d.Severity.String(), Message: w.sentence(d.Message), Where: at.Text, OfBuild: found.IsOfBuild()}
		if len(d.Fixes) > 0 && w.obstacleTo(d.Fixes[0]) == "" {
			o.Fix, o.Safe = new(w.button(d, d.Fixes[0])), d.Fixes[0].Safe
		}
		offers = append(offers, o)
	}
	return map[string]any{"causes": offers}, err
}

// findError returns the words of an error in one line of a terminal, without a look at the disk.
func (*query) findError(_ context.Context, a *argument) (any, error) {
	return map[string]string{"text": strings.ToValidUTF8(explain.Recognise(a.Text), "")}, nil
}
