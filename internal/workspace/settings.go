package workspace

import (
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/doctor"
	"ldlens/internal/explain"
	"ldlens/internal/running"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// settingsFormat makes an ldlens.toml an entry point like any other, so that its mistakes show as it is typed.
var settingsFormat = &script.Format{Name: config.FileName, Comment: "#", Run: func(*script.Evaluator, *source.File) {}}

// Rules returns the rules of the analyzers, and those that ldlens has whatever the analyzers.
func Rules(analyzers []*analysis.Analyzer) []analysis.Rule {
	return analysis.Rules(append(withSettings(analyzers, nil), check.Doc, explain.Doc, doctor.Doc, running.Doc))
}

// withSettings adds the analyzer of ldlens.toml. The problems are those met in applying the saved file.
func withSettings(analyzers []*analysis.Analyzer, problems []config.Mistake) []*analysis.Analyzer {
	run := func(pass *analysis.Pass) {
		if pass.Entry.Format != settingsFormat {
			return
		}
		file := pass.Trace.Files[0]
		settings := config.Parse(file)
		_, unknownTargets := namedTargets(settings)
		mistakes := slices.Concat(settings.Mistakes, unknownTargets, severityMistakes(settings, Rules(analyzers)))
		for _, problem := range problems {
			if problem.Span.File.Text == file.Text {
				mistakes = append(mistakes, config.Mistake{Span: file.Span(problem.Span.Start, problem.Span.End), Message: problem.Message})
			}
		}
		for _, mistake := range mistakes {
			pass.Report(analysis.Diagnostic{Rule: "bad-setting", Span: mistake.Span, Message: mistake.Message})
		}
	}
	return append(slices.Clip(analyzers), &analysis.Analyzer{Name: "settings", Doc: doc, Run: run})
}

func severityMistakes(settings *config.Config, rules []analysis.Rule) (mistakes []config.Mistake) {
	for _, pair := range settings.Severities {
		if _, err := analysis.RuleNamed(rules, pair.Key.Text); err != nil {
			mistakes = append(mistakes, config.Mistake{Span: pair.Key.Span, Message: err.Error()})
		} else if _, err := analysis.ParseSeverity(pair.Value.Text); err != nil {
			mistakes = append(mistakes, config.Mistake{Span: pair.Value.Span, Message: err.Error()})
		}
	}
	return mistakes
}
