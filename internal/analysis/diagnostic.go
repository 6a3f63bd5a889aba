package analysis

import (
	"fmt"
	"slices"

	"ldlens/internal/object"
	"ldlens/internal/source"
)

// A Severity is how certain a finding is. Lower is graver; the numbers are LSP's.
type Severity uint8

// The severities.
const (
	Error   Severity = iota + 1 // the launch fails, or the line does not do what it says
	Warning                     // very likely wrong, or a hazard
	Info
	Hint
	Off // only in settings: the rule is not reported
)

var severityNames = []string{"", "error", "warning", "info", "hint", "off"}

func (s Severity) String() string { return severityNames[s] }

// IsProblem reports whether the severity makes a check fail.
func (s Severity) IsProblem() bool { return s <= Warning }

// ParseSeverity reads a severity's name.
func ParseSeverity(name string) (Severity, error) {
	if i := slices.Index(severityNames, name); i > 0 {
		return Severity(i), nil
	}
	return 0, fmt.Errorf("unknown severity %q: use error, warning, info, hint or off", name)
}

// A Diagnostic is one cause, on the text to change.
type Diagnostic struct {
	Rule     string
	Severity Severity
	Span     source.Span // source.Binary(path) for a binary
	Message  string      // the effect, then the cause; no line numbers
	Related  []Note
	// Fixes are proposals, the best first. Package fix proves them before anyone sees them.
	Fixes []Fix
	// Causes name what is wrong, in words that other rules and other entry points
	// would also use: see LoadCause and PathCause. Findings that share one are shown as one.
	Causes []string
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

// A Fix is one remedy: edits to text, patches to binaries, or both.
type Fix struct {
	Title     string // a verb phrase
	Preferred bool   // clearly right, so "ldlens fix" applies it
	// Reveals means that it only makes a line do what its author meant, so the
	// faults that the mistake was hiding are not held against it.
	Reveals bool
	// Spelling is like Reveals, for a typing mistake. Such a fix is safe on save.
	Spelling bool
	Edits    []source.Edit
	Patches  []object.Patch
}

// LoadCause names the fault that a binary, given by its real path, cannot get a library or symbol.
func LoadCause(binary, name string) string { return "load\x00" + binary + "\x00" + name }

// PathCause names the fault that a folder or file on a search path is absent or wrong.
func PathCause(path string) string { return "path\x00" + path }

// ProgramCause names the fault that a program is not found.
func ProgramCause(name string) string { return "program\x00" + name }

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
	for _, cause := range other.Causes {
		if !slices.Contains(d.Causes, cause) {
			d.Causes = append(slices.Clip(d.Causes), cause)
		}
	}
}

const maxNotes = 24
