package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A Cause is why a launch does not load, and what would mend it.
type Cause struct {
	Kind   Kind
	Launch *launch.Launch // nil if a setting is at fault, and no launch was seen to meet it
	Fault  *loader.Fault  // the first of the loader's faults that it explains, or nil
	Effect string         // what happens, as in "plot will fail"; it may be ""
	Reason string         // why, as a clause
	// Span is the text to change. It is nowhere if the launch itself, or a binary, is at fault.
	Span     source.Span
	Evidence []analysis.Note
	Copies   []string       // the folders that hold a usable copy of the library, the best first
	Remedies []analysis.Fix // not yet proved, the best first
	Doubts   analysis.Doubts
	Keys     []analysis.Key
	// Excuse is why this is probably no fault at all. The rules do not report a cause that has one.
	Excuse string

	faults []*loader.Fault // all that it explains
	// blamed is the run path entry or the loaded library that is at fault, if one is.
	blamed analysis.Key
	// inBinary means that a binary is at fault, so that a search path would only cover it up.
	inBinary bool
	// limit says how far a target's libraries go, if that is the trouble.
	limit string
}

// A Kind is a sort of cause.
type Kind uint8

// The kinds of cause.
const (
	// Why a library was not loaded.
	DroppedVariable  Kind = iota + 1 // a variable names its folder, but does not reach the loader
	ForeignVariable                  // its folder is on a variable that this loader does not read
	WrongListedFile                  // a variable such as LD_PRELOAD names a file that is not there
	UnusableFile                     // the file with its name cannot be loaded
	ReplacedVariable                 // a later assignment threw its folder away
	ReplacedDefaults                 // a fallback path has turned the loader's default folders off
	WrongEntry                       // an entry of the search path just misses its folder
	BrokenRpath                      // an entry of a run path was meant to find it
	StaleCache                       // ldconfig has not run since it arrived
	UninheritedRpath                 // another file's run path has its folder
	WrongName                        // it is asked for by a path that is wrong
	NotSearched                      // it is here, but nothing names its folder
	Absent                           // no usable copy was found

	// Why a library that was loaded lacks a symbol or a version.
	HiddenCopy   // a copy that has it comes later in the search
	BetterCopy   // a copy that has it is outside the search
	NotExported  // a file defines it, but does not export it
	NearSymbol   // the library has it in another form
	AbsentSymbol // nothing here has it

	RefusedFile   // the system refuses a file as it is
	NewerSystem   // a file was built for a later system
	TooManyPlaces // the search is too long to follow

	// Why a launch fails on a named target.
	NewerThanTarget // a file was built for a later system
	NotOnTarget     // something is neither shipped within reach, nor part of the system
	RefusedOnTarget // a file is for another kind of system
)

// rules names the rule of each kind that is not a missing-library.
var rules = [RefusedOnTarget + 1]string{
	DroppedVariable: "dropped-variable", ForeignVariable: "foreign-variable", UnusableFile: "unusable-library", StaleCache: "stale-cache",
	HiddenCopy: "shadowed-library", BetterCopy: "missing-symbol", NotExported: "missing-symbol", NearSymbol: "missing-symbol", AbsentSymbol: "missing-symbol",
	RefusedFile: "refused-binary", NewerSystem: "newer-system", TooManyPlaces: script.LimitRule,
	NewerThanTarget: "too-new-for-target", NotOnTarget: "missing-on-target", RefusedOnTarget: "refused-on-target",
}

// Rule returns the rule that reports a kind of cause.
func (k Kind) Rule() string { return cmp.Or(rules[k], "missing-library") }

// Message returns the effect and then the reason.
func (c Cause) Message() string {
	if c.Effect == "" {
		return c.Reason
	}
	return c.Effect + ": " + c.Reason
}

// Diagnostic returns the cause as a finding.
func (c Cause) Diagnostic() analysis.Diagnostic {
	return analysis.Diagnostic{
		Rule: c.Kind.Rule(), Span: c.Span, Message: c.Message(), Related: c.Evidence, Fixes: c.Remedies, Keys: c.Keys,
		BreaksLaunch: c.Fault != nil && c.Kind != NewerSystem && c.Doubts&analysis.StillLoads == 0, Doubts: c.Doubts, Contextual: true,
	}
}

// Severity returns how grave the cause is.
func (c Cause) Severity() analysis.Severity { return c.Diagnostic().Weigh() }

// Explains reports whether one of the faults that the cause explains passes a test.
func (c Cause) Explains(test func(*loader.Fault) bool) bool {
	return slices.ContainsFunc(c.faults, test)
}

// Concerns reports whether the cause explains a library, symbol or version, named as the loader names it.
func (c Cause) Concerns(name string) bool {
	lacksIt := func(fault *loader.Fault) bool { return fault.Version == name || slices.Contains(fault.Symbols, name) }
	return name != "" && (c.Explains(lacksIt) || slices.ContainsFunc(c.Keys, func(key analysis.Key) bool { return key.Name == name }))
}

// because returns the start of a cause.
func because(kind Kind, format string, args ...any) Cause {
	return Cause{Kind: kind, Reason: fmt.Sprintf(format, args...)}
}

func (c *Cause) note(format string, args ...any) {
	c.noteAt(source.Span{}, fmt.Sprintf(format, args...))
}

func (c *Cause) noteAt(at source.Span, message string) {
	c.Evidence = append(c.Evidence, analysis.Note{Span: at, Message: message})
}

// offer adds the remedies that change something, and that are not yet listed.
func (c *Cause) offer(fixes ...analysis.Fix) {
	for _, fix := range fixes {
		listed := slices.ContainsFunc(c.Remedies, func(old analysis.Fix) bool { return old.Title == fix.Title })
		if !listed && len(fix.Edits)+len(fix.Patches) > 0 {
			c.Remedies = append(c.Remedies, fix)
		}
	}
}

// faultKey names a fault in the same way whichever program meets it.
func faultKey(fault *loader.Fault) analysis.Key {
	switch {
	case fault.Kind == loader.RefusedImage || fault.Kind == loader.TooNew:
		return analysis.LoadKey(fault.Image.RealPath(), fault.Detail)
	case fault.Step.Verdict == loader.Refused && fault.Step.File != nil:
		return analysis.LoadKey(fault.Step.File.Path, fault.Step.Why)
	case fault.Kind == loader.OverriddenSystem:
		return analysis.OverrideKey(fault.Need.Name)
	case isListed(fault.Need) && fault.Need.Image == nil:
		return analysis.PathKey(fault.Need.Name)
	case fault.Need != nil:
		return analysis.LoadKey(fault.Image.RealPath(), fault.Need.Name)
	case fault.Symbols != nil:
		return analysis.LoadKey(fault.Image.RealPath(), fault.Symbols[0])
	}
	return analysis.LoadKey(fault.Image.RealPath(), fault.Detail)
}
