package exports

import (
	"fmt"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

var doubtsOfWeight = map[script.Weight]analysis.Doubts{script.Likely: analysis.MayBeMeant, script.Remark: analysis.Unsure}

func fromMistake(mistake script.Mistake) analysis.Diagnostic {
	d := analysis.Diagnostic{
		Rule: mistake.Rule, Doubts: doubtsOfWeight[mistake.Weight], Span: mistake.Span, Message: mistake.Message,
		Fixes: spelling(mistake.Title, mistake.Edits),
	}
	d.Doubts |= analysis.MayWorkThere.If(mistake.MayWorkThere)
	if mistake.Choice {
		d.Fixes = revealing(mistake.Title, mistake.Edits)
	}
	if mistake.Weight == script.Certain && mistake.Span.InText() {
		d.Keys = []analysis.Key{{Kind: analysis.KeySetting, File: mistake.Span.Path(), Name: mistake.Rule + " " + mistake.Span.File.Line(mistake.Span.Line()).Text()}}
	}
	return d
}

func (c *checker) reportMistakes() {
	for _, mistake := range c.Trace.Mistakes {
		if mistake.Rule == script.OtherShellRule && !c.Trace.Lasting && len(c.programs) == 0 && mistake.Span.Line() > 1 {
			mistake.Weight = script.Remark // a file that starts nothing is there to be sourced, whatever its #! line says
		}
		d := fromMistake(mistake)
		d.Doubts |= analysis.Absent.If(mistake.Rule == script.OtherShellRule && mistake.Span.Line() == 1) // the interpreter of its #! line
		// Whatever sources the file brings its own shell.
		d.Contextual = mistake.Rule == script.OtherShellRule && mistake.Span.Line() > 1
		c.Report(d)
	}
	for _, l := range c.Launches {
		if l.Trace != nil && l.Parent == nil && !l.Guarded {
			c.relayMistake(l)
		}
	}
}

// relayMistake reports, on the line that launches a script, the first of its mistakes that keeps a program from loading.
func (c *checker) relayMistake(l *launch.Launch) {
	i := slices.IndexFunc(l.Trace.Mistakes, func(mistake script.Mistake) bool {
		if mistake.Weight != script.Certain || !mistake.Span.InText() || mistake.Span.Path() == "" || machine.BelongsToSystem(mistake.Span.Path()) {
			return false
		}
		line := mistake.Span.File.Line(mistake.Span.Line()).Text()
		return mistake.Rule == script.OtherShellRule || mistake.Rule == "carriage-return" ||
			slices.ContainsFunc(namesIn(line), func(name string) bool { return env.About(name).Closed })
	})
	if i < 0 {
		return
	}
	d := fromMistake(l.Trace.Mistakes[i])
	d.Message, d.Related = fmt.Sprintf("in %s, %s", d.Span.Path(), d.Message), []analysis.Note{{Span: d.Span, Message: "the cause is here"}}
	// The script itself is mended when it is checked.
	d.Span, d.Relayed, d.Fixes = l.Word().Span, true, nil
	if d.Rule == script.OtherShellRule && d.Span.Text() == "sh" {
		d.Fixes = revealing("Run it with bash", d.Span.Replace("bash"))
	}
	c.Report(d)
}
