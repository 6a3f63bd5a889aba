package server

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/doctor"
	"ldlens/internal/explain"
	"ldlens/internal/machine"
	"ldlens/internal/report"
	"ldlens/internal/shown"
	"ldlens/internal/source"
	"ldlens/internal/workspace"
)

type advice struct {
	Text     string    `json:"text"`
	Problems []problem `json:"problems"`
}

func (q *query) examine() *doctor.Report {
	return doctor.Examine(q.Checker, workspace.LoginEnvironment(q.Checker), nil)
}

func (q *query) doctor(context.Context, *argument) (any, error) {
	examined := q.examine()
	return advice{string(examined.Text(false)), q.problems(examined.Findings)}, nil
}

func (w *pageWriter) putDoctor() {
	examined := w.examine()
	w.Title, w.Subtitle = "Doctor", plain(examined.Session())
	w.Verdict = &verdict{toneOK, "Nothing to change", "Your start-up files and CUDA installation have no fault that ldlens knows."}
	problems := keep(examined.Findings, isProblem)
	if len(problems) > 0 {
		gravest := slices.MinFunc(problems, func(a, b check.Finding) int { return int(a.Severity) - int(b.Severity) })
		w.Verdict = &verdict{toneOf(gravest.Severity), report.Count(len(problems), "thing") + " to change", "This affects every new terminal window."}
	}
	w.add(section{Heading: "What to change", Rows: w.findingRows(problems)})
	w.add(section{Heading: "Worth a look", Rows: w.findingRows(keep(examined.Findings, func(f check.Finding) bool { return !isProblem(f) }))})
	for _, table := range examined.Tables() {
		listed := section{Heading: plain(table.Heading), Remark: table.Caveat}
		for _, r := range table.Rows {
			thing, remark := styled(styleCode, r.Thing), styled(styleFaint, r.Remark)
			if r.At.InText() {
				remark.place = w.placeOf(r.At)
			} else {
				thing.place = w.placeOf(r.At)
			}
			listed.Rows = append(listed.Rows, rowOf(thing, remark, words(r.Caveat)))
		}
		w.add(listed)
	}
}

// logPath stands for the text that is explained, which is no file of the target.
const logPath = ""

const nothingRecognised = "There is no error here that ldlens recognises."

// explanations explains a text, which is a command's output if the argument has a command.
func (q *query) explanations(a *argument) ([]explain.Explanation, error) {
	if len(a.Text) > machine.MaxTextSize {
		return nil, fmt.Errorf("the text is %w: select the part with the error", machine.ErrTooLarge)
	}
	folders := []string{q.Path}
	if !q.view.Stat(q.Path).IsFolder() {
		folders = []string{path.Dir(q.Path)}
	}
	for _, folder := range q.server.workspaceFolders() {
		if target, inside := q.view.TargetPath(folder); inside {
			folders = append(folders, target)
		}
	}
	return explain.Output(q.Checker, q.session(a, folders[0]), source.NewFile(logPath, a.Text), folders...), nil
}

func (q *query) explain(_ context.Context, a *argument) (any, error) {
	explanations, err := q.explanations(a)
	var problems []problem
	for _, found := range explanations {
		p := q.problemOf(found.Diagnostic)
		if commands := q.otherCommands(found); commands != nil {
			p.Fixes = append(p.Fixes, remedy{Title: "Run this", Commands: commands})
		}
		for i, related := range found.Related {
			if related.Span.InText() && related.Span.Path() != logPath {
				p.Related[i].Message = fmt.Sprintf("%s:%d: %s", plain(q.Name(related.Span.Path())), related.Span.Line(), p.Related[i].Message)
			}
		}
		problems = append(problems, p)
	}
	if len(problems) == 0 {
		return advice{Text: nothingRecognised + "\n"}, err
	}
	return advice{strings.TrimPrefix(describeProblems(problems), "\n"), problems}, nil
}

// otherCommands returns an explanation's commands, unless they only make one of its fixes by hand.
func (q *query) otherCommands(found explain.Explanation) []string {
	if slices.ContainsFunc(found.Fixes, func(offer analysis.Fix) bool { return slices.Equal(q.commandsFor(offer), found.Commands) }) {
		return nil
	}
	return found.Commands
}

func (w *pageWriter) putExplanations(a *argument) error {
	explanations, err := w.explanations(a)
	w.Title = "Explain"
	if len(explanations) == 0 {
		w.Verdict = &verdict{toneInfo, nothingRecognised, "It knows the errors of loaders, linkers, Python, Java, Qt and CUDA."}
	}
	causes := section{Heading: "What to change"}
	for _, found := range explanations {
		r := w.problemRow(found.AtCause(), w.otherCommands(found))
		if recognised := shown.Recognised(found.Span).Marked; recognised != "" {
			r.Rows = append(r.Rows, rowOf(styled(styleFaint, "The error:"), styled(styleCode, recognised)))
		}
		causes.Rows = append(causes.Rows, r)
	}
	w.add(causes)
	return err
}

func (w *pageWriter) putRule(name string) error {
	rule, err := w.server.ruleNamed(name)
	if err != nil {
		return err
	}
	w.Title, w.Subtitle = rule.Name, "a rule of the family "+rule.Family
	var text section
	for paragraph := range strings.SplitSeq(rule.Text, "\n\n") {
		if strings.HasPrefix(paragraph, "\t") {
			text.Rows = append(text.Rows, row{Kind: rowExample, Text: strings.ReplaceAll(paragraph[1:], "\n\t", "\n")})
		} else {
			text.Rows = append(text.Rows, row{Kind: rowProse, Parts: []part{{Text: strings.ReplaceAll(paragraph, "\n", " ")}}})
		}
	}
	w.add(text)
	w.add(section{Heading: "To turn it off", Rows: []row{
		rowOf(words("On one line, add this comment:")), {Kind: rowCommand, Text: "# ldlens: ignore " + rule.Name},
		rowOf(words("In a whole project, add this to ldlens.toml:")), {Kind: rowCommand, Text: fmt.Sprintf("[severity]\n%s = \"off\"", rule.Name)},
	}})
	return nil
}
