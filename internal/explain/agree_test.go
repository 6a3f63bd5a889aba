package explain

import (
	"fmt"
	"path"
	"slices"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/check"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

// printed returns what the system's loader prints for the first fault of a launch, or "" if that is of another kind.
func printed(system platform.OS, l *launch.Launch) string {
	fault, program := l.Process.Faults[0], l.Path
	user := fault.Image.Path
	if l.Process.Standalone || fault.Need != nil && fault.Need.Role == loader.Preloaded {
		return ""
	}
	isOpened := fault.Need != nil && fault.Need.Role == loader.Opened || l.Process.Opener(fault.Image) != nil
	switch isMac := system == platform.MacOS; {
	case fault.Kind == loader.MissingLibrary && isMac:
		return fmt.Sprintf("dyld[7]: Library not loaded: %s\n  Referenced from: %s\n  Reason: image not found", fault.Need.Name, user)
	case fault.Kind == loader.MissingSymbol && isMac:
		return fmt.Sprintf("dyld[7]: Symbol not found: %s\n  Referenced from: %s", fault.Symbols[0], user)
	case fault.Kind == loader.MissingLibrary && isOpened:
		return fmt.Sprintf("OSError: %s: cannot open shared object file: No such file or directory", fault.Need.Name)
	case fault.Kind == loader.MissingLibrary:
		return fmt.Sprintf("%s: error while loading shared libraries: %s: cannot open shared object file: No such file or directory", l.Word().Value, fault.Need.Name)
	case fault.Kind == loader.MissingSymbol && isOpened:
		return fmt.Sprintf("ImportError: %s: undefined symbol: %s", user, fault.Symbols[0])
	case fault.Kind == loader.MissingSymbol:
		return fmt.Sprintf("%s: symbol lookup error: %s: undefined symbol: %s", program, user, fault.Symbols[0])
	case fault.Kind == loader.MissingVersion:
		return fmt.Sprintf("%s: %s: version `%s' not found (required by %s)", program, fault.Need.Image.Path, fault.Version, user)
	}
	return ""
}

// failingLog returns what the first launch that fails would print, and the folder of its entry point.
func failingLog(checker *check.Checker, finding check.Finding) (log, folder string) {
	pass, err := checker.Evaluate(checker.Machine.View(), finding.Result.Entry)
	if err != nil {
		return "", ""
	}
	for _, l := range pass.Launches {
		if l.Process != nil && len(l.Process.Faults) > 0 && !l.Guarded {
			return printed(pass.View.OS, l), path.Dir(pass.Entry.Path)
		}
	}
	return "", ""
}

// The archives are those of the rules, so each fault that check learns is tried on explain too.
func TestExplainLeadsToWhatCheckReports(t *testing.T) {
	compared := 0
	for _, folder := range []string{"../../analyzers/libraries/testdata/*", "../../analyzers/exports/testdata", "../../analyzers/rpaths/testdata", "../script/pyfile/testdata"} {
		analysistest.EachCase(t, folder+"/*.txtar", func(t *testing.T, archive string) {
			outcome := analysistest.Run(t, archive, analyzers.All...)
			problems := slices.DeleteFunc(outcome.Findings, func(f check.Finding) bool { return !f.Severity.IsProblem() })
			if len(problems) == 0 {
				return
			}
			log, folder := failingLog(outcome.Checker, problems[0])
			if log == "" {
				return
			}
			compared++
			isProblem := func(note analysis.Note) bool {
				return slices.ContainsFunc(problems, func(f check.Finding) bool {
					return f.Span.Path() == note.Span.Path() && f.Span.Line() == note.Span.Line()
				})
			}
			found := Log(outcome.Checker, source.NewFile("", log), folder)
			if len(found) != 1 {
				t.Fatalf("%s\nhas %d explanations", log, len(found))
			}
			// Another file of the folder may have the very same finding.
			if !slices.ContainsFunc(found[0].Related, isProblem) && found[0].Message != problems[0].Message {
				t.Errorf("%s\nexplain: %s\ncheck: %s:%d: %s", log, found[0].Message, problems[0].Span.Path(), problems[0].Span.Line(), problems[0].Message)
			}
		})
	}
	if compared < 100 {
		t.Errorf("only %d archives have a launch that fails", compared)
	}
}
