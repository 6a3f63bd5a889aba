package analysis

import (
	"slices"

	"ldlens/internal/source"
)

// A Diagnostic is one cause, on the text to change.
type Diagnostic struct {
	Rule string
	// BreaksLaunch means that a launch was seen to fail because of it.
	BreaksLaunch bool
	Doubts       Doubts
	// Severity is set by Report, from Weigh. Rules leave it alone.
	Severity Severity
	Span     source.Span // source.Binary(path) for a binary
	Message  string      // the effect, then the cause; no line numbers
	Related  []Note
	// Fixes are proposals, the best first. Package fix proves them before anyone sees them.
	Fixes []Fix
	// Keys name what is wrong, as other rules and entry points would also name it. Findings that share one are shown as one.
	Keys []Key
	// Contextual means that it might not hold if something else starts, sources or
	// loads the entry point. It gives way to what such a caller finds.
	Contextual bool
	// Subject is the real path of the binary whose callers count for Contextual, if that is not the entry point.
	Subject string
	// Relayed means that the fault is in a script that this line launches.
	Relayed bool
}

// A Note is evidence or a consequence. Its span may be nowhere.
type Note struct {
	Span    source.Span
	Message string
}

// Absorb makes another finding a consequence of this one.
func (d *Diagnostic) Absorb(other Diagnostic) {
	for _, note := range slices.Concat([]Note{{other.Span, other.Message}}, other.Related) {
		repeated := func(n Note) bool {
			return n.Message == note.Message && n.Span.Path() == note.Span.Path() && n.Span.Start == note.Span.Start
		}
		if !repeated(Note{d.Span, d.Message}) && !slices.ContainsFunc(d.Related, repeated) && len(d.Related) < maxNotes {
			d.Related = append(slices.Clip(d.Related), note)
		}
	}
	d.Severity = min(d.Severity, other.Severity)
	for _, cause := range other.Keys {
		if !slices.Contains(d.Keys, cause) {
			d.Keys = append(slices.Clip(d.Keys), cause)
		}
	}
}

const maxNotes = 24
