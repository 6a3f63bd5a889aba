package builds

import (
	"ldlens/internal/analysis"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
)

// checkFlags reports the mistakes in the linker flags that a script gives to a command, or puts in LDFLAGS.
func checkFlags(pass *analysis.Pass) {
	if pass.Entry.Format == nil {
		return
	}
	var mistakes []script.Mistake
	for _, l := range pass.Launches {
		mistakes = append(mistakes, linkage.Mistakes(l.Name(), l.Words[1:], l.Env)...)
	}
	for _, setting := range pass.Trace.Settings {
		if setting.Name != "LDFLAGS" {
			continue
		}
		var flags []script.Word
		for _, flag := range scan.Fields(setting.Value, scan.Space) {
			flags = append(flags, script.Word{Value: flag, Span: setting.ValueSpan})
		}
		mistakes = append(mistakes, linkage.Mistakes("", flags, pass.Start)...)
	}
	for _, mistake := range mistakes {
		// In a script, a variable that is empty here is often set by its caller.
		if pass.Trace.Owns(mistake.Span.Path()) && mistake.Rule == linkage.FlagRule {
			pass.Report(analysis.Diagnostic{
				Rule: mistake.Rule, Span: mistake.Span, Message: mistake.Message,
				Fixes: []analysis.Fix{{Title: mistake.Title, Class: analysis.Spelling, Edits: mistake.Edits}},
			})
		}
	}
}
