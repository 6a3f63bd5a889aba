package report

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
)

type object = map[string]any

var sarifLevels = [...]string{analysis.Error: "error", analysis.Warning: "warning", analysis.Info: "note", analysis.Hint: "note"}

// sarif returns the report as a SARIF 2.1.0 log.
func (r Report) sarif() object {
	rules := r.Rules()
	descriptors := make([]object, len(rules))
	for i, rule := range rules {
		description := clip([]rune(rule.Opening()), 1000) // GitHub takes 1,024 characters
		descriptors[i] = object{
			"id": rule.Name, "shortDescription": object{"text": rule.Summary()}, "fullDescription": object{"text": description},
			"help": object{"text": rule.Text, "markdown": rule.Text},
		}
	}
	results := make([]object, len(r.Findings))
	for i, f := range r.Findings {
		d := f.diagnostic()
		related := make([]object, len(d.Related))
		for id, note := range d.Related {
			related[id] = object{"id": id, "physicalLocation": sarifLocation(note.Location), "message": sarifMessage(note.Message)}
		}
		results[i] = object{
			"ruleId": d.Rule, "level": sarifLevels[f.Severity], "message": sarifMessage(d.Message),
			"ruleIndex":        slices.IndexFunc(rules, func(rule analysis.Rule) bool { return rule.Name == d.Rule }),
			"locations":        []object{{"physicalLocation": sarifLocation(d.Location)}},
			"relatedLocations": related, "properties": object{"fixes": d.Fixes},
		}
	}
	return object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "ldlens", "version": r.Version, "rules": descriptors}},
			"columnKind": "unicodeCodePoints",
			"results":    results,
		}},
	}
}

// sarifMessage escapes brackets, which would otherwise make links.
func sarifMessage(text string) object {
	return object{"text": strings.ReplaceAll(strings.ReplaceAll(text, "[", `\[`), "]", `\]`)}
}

func sarifLocation(at Location) object {
	uri := url.URL{Path: at.File}
	if path.IsAbs(at.File) {
		uri.Scheme = "file"
	}
	location := object{"artifactLocation": object{"uri": uri.String()}}
	if at.Line > 0 {
		location["region"] = object{"startLine": at.Line, "startColumn": at.Column, "endLine": at.EndLine, "endColumn": at.EndColumn}
	}
	return location
}
