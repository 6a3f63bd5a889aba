package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ldlens/analyzers"
	"ldlens/internal/analysis"
	"ldlens/internal/report"
	"ldlens/internal/workspace"
)

const markdown report.Format = "markdown"

func allRules() []analysis.Rule {
	return workspace.Rules(analyzers.All)
}

func (a *app) rulesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "rules [RULE]",
		Short:             "List the rules, or describe one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRule,
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				return a.writeRules(allRules(), false)
			}
			rule, err := analysis.RuleNamed(allRules(), names[0])
			if err != nil {
				return err
			}
			return a.writeRules([]analysis.Rule{rule}, true)
		},
	}
	addChoice(command, "format", &a.format, "the form of the output", report.Text, report.JSON, markdown)
	return command
}

func completeRule(_ *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(given) == 0 {
		for _, rule := range allRules() {
			names = append(names, cobra.CompletionWithDesc(rule.Name, rule.Summary()))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) writeRules(rules []analysis.Rule, inFull bool) error {
	var out strings.Builder
	switch {
	case a.format == report.JSON:
		list := make([]map[string]string, len(rules))
		for i, rule := range rules {
			list[i] = map[string]string{"name": rule.Name, "family": rule.Family, "summary": rule.Summary(), "text": rule.Text}
		}
		return report.WriteJSON(a.stdout, map[string]any{"rules": list})
	case a.format == markdown:
		putReference(&out, rules)
	case inFull:
		fmt.Fprintf(&out, "%s (%s)\n\n%s\n", rules[0].Name, rules[0].Family, rules[0].Text)
	default:
		longest := slices.MaxFunc(rules, func(a, b analysis.Rule) int { return len(a.Name) - len(b.Name) })
		for _, rule := range rules {
			fmt.Fprintf(&out, "%-*s  %s\n", len(longest.Name), rule.Name, rule.Summary())
		}
	}
	_, err := io.WriteString(a.stdout, out.String())
	return err
}

const referenceIntroduction = "# Rules\n\n" +
	"This page is generated from each family's `doc.go` by `go run ./cmd/ldlens rules --format markdown > docs/rules.md`.\n" +
	"`ldlens rules RULE` prints one rule. [ldlens.toml](configuration.md) changes a rule's severity, and a comment\n" +
	"[silences it](configuration.md#silencing-one-finding).\n\n" +
	"| rule | family | finds |\n| --- | --- | --- |\n"

// putReference writes the page docs/rules.md.
func putReference(out *strings.Builder, rules []analysis.Rule) {
	// Prose names variables, and two dollar signs in a paragraph would be rendered as mathematics.
	escape := strings.NewReplacer("$", `\$`, "<", `\<`, "*", `\*`, "|", `\|`, "~", `\~`, `\`, `\\`)
	out.WriteString(referenceIntroduction)
	slices.SortStableFunc(rules, func(a, b analysis.Rule) int { return strings.Compare(a.Family, b.Family) })
	for _, rule := range rules {
		fmt.Fprintf(out, "| [%s](#%[1]s) | %s | %s |\n", rule.Name, rule.Family, escape.Replace(rule.Summary()))
	}
	for _, rule := range rules {
		fmt.Fprintf(out, "\n## %s\n\n", rule.Name)
		for line := range strings.Lines(rule.Text + "\n") {
			if !strings.HasPrefix(line, "\t") {
				line = escape.Replace(line)
			}
			out.WriteString(line)
		}
	}
}
