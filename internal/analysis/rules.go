package analysis

import (
	"fmt"
	"slices"
	"strings"
)

// A Rule is the documentation of one kind of finding.
type Rule struct {
	Name   string
	Family string
	Text   string // paragraphs and indented examples, which read as Markdown
}

// Opening returns the rule's first paragraph, on one line.
func (r Rule) Opening() string {
	paragraph, _, _ := strings.Cut(r.Text, "\n\n")
	return strings.ReplaceAll(paragraph, "\n", " ")
}

// Summary returns the rule's first sentence.
func (r Rule) Summary() string {
	sentence, _, _ := strings.Cut(r.Opening(), ". ")
	return strings.TrimSuffix(sentence, ".") + "."
}

// Rules returns the rules that the analyzers document, in order of name.
func Rules(analyzers []*Analyzer) []Rule {
	var rules []Rule
	for _, analyzer := range analyzers {
		var comment strings.Builder
		for line := range strings.Lines(analyzer.Doc) {
			text, ok := strings.CutPrefix(line, "//")
			if !ok {
				break
			}
			comment.WriteString(strings.TrimPrefix(text, " "))
		}
		for _, section := range strings.Split(comment.String(), "\n# Rule ")[1:] {
			name, text, _ := strings.Cut(section, "\n")
			rules = append(rules, Rule{Name: name, Family: analyzer.Name, Text: strings.Trim(text, "\n")})
		}
	}
	slices.SortFunc(rules, func(a, b Rule) int { return strings.Compare(a.Name, b.Name) })
	return rules
}

// RuleNamed returns one of some rules.
func RuleNamed(rules []Rule, name string) (Rule, error) {
	if i := slices.IndexFunc(rules, func(rule Rule) bool { return rule.Name == name }); i >= 0 {
		return rules[i], nil
	}
	return Rule{}, fmt.Errorf(`there is no rule %q: "ldlens rules" lists them`, name)
}
