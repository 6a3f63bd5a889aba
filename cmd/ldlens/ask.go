package main

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ldlens/internal/check"
	"ldlens/internal/fix"
	"ldlens/internal/report"
	"ldlens/internal/terminal"
)

// An interview is the questions of one run of fix --ask.
type interview struct {
	*fixRun
	answers *bufio.Scanner
	// settled counts, for each topic, the findings whose suggestion was declined.
	settled map[topic]int
	// visited holds the versions that files have had, so that two suggestions cannot undo each other for ever.
	visited map[string]bool
}

// A topic is what stays the same about a finding while other lines are mended.
type topic struct{ file, rule, message, line string }

func topicOf(f check.Finding) topic {
	return topic{f.Result.Checker.Machine.HostPath(f.Span.Path()), f.Rule, f.Message, f.Span.Lines().Text()}
}

// askAll asks about suggestions until none is left. Each one that is accepted is written
// at once, with the safe fixes that it brings to light, so an interrupt loses no answer.
func (r *fixRun) askAll(ctx context.Context) error {
	in := &interview{fixRun: r, answers: bufio.NewScanner(r.stdin), settled: map[topic]int{}, visited: map[string]bool{}}
	for {
		m, err := in.nextAccepted()
		if m == nil {
			return err
		}
		if err := r.apply(ctx, *m); err != nil {
			return err
		}
		if err := r.apply(ctx, r.safeFixes()...); err != nil {
			return err
		}
	}
}

// nextAccepted asks about one finding after another, and returns the first suggestion that gets a yes, or nil.
func (in *interview) nextAccepted() (*mending, error) {
	toSkip := maps.Clone(in.settled)
	for _, f := range in.scanned.Findings {
		subject, target := topicOf(f), f.Result.Checker.Machine
		if toSkip[subject] > 0 {
			toSkip[subject]--
			continue
		}
		m := in.mending(target, fix.Suggest(f, in.scope(target)))
		before, after := m.versions()
		if len(m.Steps) == 0 || slices.ContainsFunc(after, func(version string) bool { return in.visited[version] }) {
			continue
		}
		if err := in.ask(m); err != nil {
			return nil, err
		}
		switch yes, answered := in.readAnswer(); {
		case !answered:
			return nil, nil
		case yes:
			for _, version := range slices.Concat(before, after) {
				in.visited[version] = true
			}
			return &m, nil
		}
		in.settled[subject]++
	}
	return nil, nil
}

// versions names the files that a plan changes, as they are and as they would be.
func (m mending) versions() (before, after []string) {
	for _, change := range m.Changes {
		file := m.machine.HostPath(change.Old.Path)
		before, after = append(before, file+"\x00"+change.Old.Text), append(after, file+"\x00"+change.New)
	}
	for _, p := range m.Patches {
		after = append(after, fmt.Sprint(m.machine.HostPath(p.Path), p))
	}
	return before, after
}

// ask shows a finding, its suggestion as a diff, and the question.
func (in *interview) ask(m mending) error {
	step, out := m.Steps[0], in.buffer(in.log)
	finding := report.Finding{Diagnostic: step.Finding.Diagnostic, Show: m.name}
	finding.PutHeading(out)
	if err := m.putDiff(out, true); err != nil {
		return err
	}
	out.Put(terminal.Bold, step.Fix.Title, "? [y/N] ")
	_, err := in.log.Write(out.Bytes)
	return err
}

// readAnswer reads a line. Anything but y or yes means no, and so does the end of the input.
func (in *interview) readAnswer() (yes, answered bool) {
	answered = in.answers.Scan()
	yes = answered && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(in.answers.Text())))
	// A terminal has echoed the end of the line already.
	if !answered || !in.isTerminal(in.stdin) {
		fmt.Fprintln(in.log)
	}
	if !yes {
		fmt.Fprintln(in.log)
	}
	return yes, answered
}
