package server

import (
	"fmt"
	"os"
	"path/filepath"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/live"
	"ldlens/internal/parallel"
)

func (s *server) publish(update live.Update) {
	for _, file := range update.Files {
		params := &protocol.PublishDiagnosticsParams{URI: s.uriOf(file.Name)}
		if file.Open {
			params.Version = protocol.NewOptional(file.Version)
		}
		for _, f := range file.Findings {
			name := func(path string) string { return file.Names[f.Result.Checker.Machine.HostPath(path)] }
			params.Diagnostics = append(params.Diagnostics, s.diagnostic(f, file.Name, name))
		}
		s.notify(protocol.MethodTextDocumentPublishDiagnostics, params)
	}
	if update.Settled {
		s.endProgress()
		parallel.Wake(s.changed)
	}
}

// diagnostic converts a finding in a file. Name gives the path for one of the target's.
func (s *server) diagnostic(f check.Finding, file string, name func(string) string) protocol.Diagnostic {
	here := s.location(file, f.Span)
	d := protocol.Diagnostic{
		Range: here.Range, Severity: protocol.DiagnosticSeverity(f.Severity), Source: protocol.NewOptional("ldlens"),
		Code: protocol.String(f.Rule), CodeDescription: protocol.CodeDescription{Href: s.link(f.Rule)}, Message: protocol.String(plain(f.Message)),
	}
	for _, note := range f.Related {
		related := protocol.DiagnosticRelatedInformation{Location: here, Message: plain(note.Message)}
		if path := note.Span.Path(); path != "" {
			related.Location = s.location(name(path), note.Span)
		}
		d.RelatedInformation = append(d.RelatedInformation, related)
	}
	return d
}

func (s *server) ruleNamed(name string) (analysis.Rule, error) {
	rule, err := analysis.RuleNamed(s.rules(), name)
	if err != nil {
		err = fmt.Errorf("there is no rule %q", name) // an editor has no command that lists them
	}
	return rule, err
}

func markdownOf(rule analysis.Rule) string { return "# " + rule.Name + "\n\n" + rule.Text + "\n" }

// link returns the URI of a rule's page, or none if it cannot be provided.
func (s *server) link(rule string) uri.URI {
	link, known := s.links.Load(rule)
	if !known {
		link = s.providePage(rule)
		s.links.Store(rule, link)
	}
	return link.(uri.URI)
}

func (s *server) providePage(name string) uri.URI {
	rule, err := s.ruleNamed(name)
	if err != nil {
		return ""
	}
	if s.client.RuleScheme != "" {
		link, _ := uri.Parse(s.client.RuleScheme + ":/" + name + ".md") // a bad scheme gives no link
		return link
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return writePage(filepath.Join(cache, "ldlens", "rules", name+".md"), markdownOf(rule))
}

// writePage puts text in a file for the editor to show, and returns its URI, or none on failure.
func writePage(path, text string) uri.URI {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return uri.File(path)
	}
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		return ""
	}
	return uri.File(path)
}
