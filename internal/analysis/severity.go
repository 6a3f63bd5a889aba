package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// This file alone decides how grave a finding is. It starts at its rule's row of
// ruleRows, or at Error if a launch was seen to fail because of it. Then each
// of its doubts lowers it to that doubt's row of doubtLimits. Last, Unjudged sets it
// aside if it rests on this machine and its file may be for another.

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

// A basis is what a rule's findings rest on.
type basis uint8

const (
	anyMachine  basis = iota // what is wrong on every machine
	thisMachine              // what is installed here
	ownLimit                 // ldlens itself fell short, which holds for any file
)

type ruleRow struct {
	severity Severity // when there is no doubt
	basis    basis
	rules    string
}

var ruleRows = []ruleRow{
	{Error, anyMachine, `assignment-as-program bad-linker-flag bad-setting byte-order-mark carriage-return colon-as-modifier
		cuda-architecture-list cuda-device-list cuda-stub-library curly-quote dollar-on-name export-in-own-shell foreign-syntax ignored-setting
		literal-quotes mangled-origin missing-dollar missing-on-target missing-rpath no-break-space one-letter-variable recursive-variable
		refused-on-target relative-in-unit set-for-setenv set-in-same-instruction space-around-equals swallowed-setting too-new-for-target
		unclosed-quote undefined-variable unexpanded-program unexpanded-text unquoted-space unread-file unset-in-image unsplit-command
		vanishing-word wrong-base wrong-separator zsh-tied-path log-build-error log-cuda-error log-device-query log-failed-start
		log-missing-library log-missing-module log-missing-symbol log-runtime-error log-unusable-library`},
	{Error, thisMachine, `cuda-driver-mismatch cuda-driver-too-old cuda-host-compiler cuda-no-gpu-code missing-file missing-library
		missing-module missing-program missing-symbol refused-binary shadowed-library stale-cache unsearched-path unusable-library wrong-folder
		wrong-shell`},
	{Warning, anyMachine, `clobbered-path doctor-driver doctor-toolkit early-expansion empty-rpath foreign-rpath-token joined-rpaths
		late-rpath lost-setting misspelt-variable not-relocatable relative-rpath stale-mapping unread-line wrong-install-name`},
	{Warning, thisMachine, `build-folder cuda-missing-kext cuda-mixed-toolkits cuda-no-driver cuda-off-path cuda-unsupported-system
		cuda-wrong-home dropped-variable empty-entry foreign-variable late-sanitizer late-setting missing-folder mixed-mpi newer-system
		replaced-openssl two-openmp-runtimes two-versions unexported-variable`},
	{Warning, ownLimit, `unreadable-file`},
	{Info, anyMachine, `bare-install-name duplicate-rpath`},
	{Info, ownLimit, `analysis-limit internal-error`},
	{Hint, thisMachine, `dead-rpath`},
}

// Doubts are the reasons why a finding may not matter. They combine with |.
type Doubts uint32

// The doubts.
const (
	Unmet           Doubts = 1 << iota // no launch is known to meet it
	MayBeMeant                         // the author may have meant it, or its reader forgives it
	InBranch                           // it stands in a branch that could not be decided
	FilesMayChange                     // an earlier command may change the files that were judged
	UnknownHost                        // whatever opens this library may supply what it lacks
	UnknownFolder                      // it depends on the working folder, which is only assumed
	MayGoUnused                        // it fails only once a certain call, or the GPU, is used
	StillLoads                         // the program starts, though not as it should
	MayRunElsewhere                    // it would work on another machine, and may be meant for one

	Guarded       // a test that could not be decided may be there for this very case
	AwaitsBuild   // a build or an installation may yet supply what is absent
	HasLauncher   // a launcher, a driver script or an importing package may provide for it
	Packaged      // it is an inner part of installed software
	RunsElsewhere // it is evidently for another machine
	NoTrace       // it is Absent, and there is little sign that it ever was here
	Unsure        // ldlens cannot tell whether anything is wrong

	Untidy // nothing that loads today is affected

	Absent       // it is merely absent from this machine, which counts only if the file is for this machine
	MayWorkThere // it may be right with another machine's shell, or where its author starts it, so it too counts only here
	NotMadeYet   // a build, a submodule or a set-up step will make it
)

// doubtLimits is the gravest that a finding can be under each doubt.
var doubtLimits = [...]Doubts{
	Warning: Unmet | MayBeMeant | InBranch | FilesMayChange | UnknownHost | UnknownFolder | MayGoUnused | StillLoads | MayRunElsewhere,
	Info:    Guarded | AwaitsBuild | HasLauncher | Packaged | RunsElsewhere | NoTrace | Unsure,
	Hint:    Untidy,
}

// If returns the doubts where a condition holds, and none otherwise.
func (d Doubts) If(holds bool) Doubts {
	if holds {
		return d
	}
	return 0
}

var rowOfRule = sync.OnceValue(func() map[string]ruleRow {
	byRule := map[string]ruleRow{}
	for _, row := range ruleRows {
		for rule := range strings.FieldsSeq(row.rules) {
			byRule[rule] = row
		}
	}
	return byRule
})

// WeighedRules returns, in order, the rules that have a row.
func WeighedRules() []string { return slices.Sorted(maps.Keys(rowOfRule())) }

// Weigh returns the severity that a finding's rule and circumstances give it.
func (d Diagnostic) Weigh() Severity {
	severity := cmp.Or(rowOfRule()[d.Rule].severity, Warning)
	if d.BreaksLaunch {
		severity = Error
	}
	for limit, doubts := range doubtLimits {
		if d.Doubts&doubts != 0 {
			severity = max(severity, Severity(limit))
		}
	}
	return severity
}

// Weighed returns the finding with its Severity set.
func (d Diagnostic) Weighed() Diagnostic {
	d.Severity = d.Weigh()
	return d
}

// IsLocal reports whether a finding rests on what is installed on this machine.
func (d Diagnostic) IsLocal() bool { return rowOfRule()[d.Rule].basis == thisMachine }

// Unjudged says why a finding is only listed as not judged, or returns "".
func (d Diagnostic) Unjudged(destination func() Destination) string {
	to, isRemark, restsOn := destination(), !d.Weigh().IsProblem(), rowOfRule()[d.Rule].basis
	switch {
	case d.Doubts&NotMadeYet != 0:
		return "a build, a submodule or a set-up step may make it"
	case to.Excused != "":
		return to.Excused
	case restsOn == ownLimit:
		return ""
	case restsOn == anyMachine && d.Doubts&MayWorkThere == 0 && !isRemark:
		return ""
	}
	switch to.Machine {
	case NamedMachine:
		if d.Doubts&NoTrace != 0 || isRemark && d.Doubts&Absent != 0 {
			return to.Why
		}
	case OtherMachine:
		return to.Why
	case UnknownMachine:
		// Something that is here but cannot be reached is evidence. Something that is merely absent is not.
		if d.Doubts&(Absent|MayWorkThere) != 0 || isRemark {
			return to.Why
		}
	}
	return ""
}
