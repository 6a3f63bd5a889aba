package images

import (
	"strings"

	"ldlens/analyzers/exports"
	"ldlens/internal/analysis"
	"ldlens/internal/destination"
	"ldlens/internal/script"
)

// isAsCopied reports whether the program's file was copied, and nothing can have changed it since.
func (s start) isAsCopied() bool {
	copied, isCopy := s.on.CopyOf(s.Path)
	return isCopy && s.on.IsUndisturbedSince(copied)
}

func (s start) checkMode() {
	if !s.isAsCopied() || !s.view.Stat(s.Path).IsFile() {
		return
	}
	copied, _ := s.on.CopyOf(s.Path)
	origin, _ := s.view.Origin(s.view.RealPath(s.Path))
	mayDiffer := !destination.KeepsPermissions(s.pass, origin)
	s.report(analysis.Diagnostic{
		Rule: missingRule, Doubts: analysis.Unsure.If(mayDiffer), Message: s.Name() + " will not start: it has no execute permission (chmod +x)",
		Related: []analysis.Note{{Span: copied.Span, Message: "it is copied here, with the permissions that it has"}},
	})
}

// checkScript reports a copied script that the kernel will not start, and the mistakes in one that was followed.
func (s start) checkScript() {
	if !s.isAsCopied() {
		return
	}
	head := s.view.Head(s.Path)
	first, _, _ := strings.Cut(head, "\n")
	_, hasShebang := script.ParseShebang(head)
	switch {
	case !hasShebang && s.Parent == nil && s.Syntax.Source == "" && head != "" && !strings.Contains(head, "\x00"):
		s.report(analysis.Diagnostic{Rule: missingRule, Message: s.Name() + " will not start: it has no #! line, and no shell is there to take it for a script"})
	case s.Trace != nil:
		// They are reported as the script's own check reports them, so that the two are shown as one.
		own := &analysis.Pass{View: s.view, Trace: s.Trace}
		exports.Analyzer.Run(own)
		for _, d := range own.Diagnostics {
			if d.Rule == script.OtherShellRule && d.Contextual && s.on.Shell() != "" {
				d.Doubts &= analysis.Unmet | analysis.MayBeMeant // it is started, and not sourced by another shell
			}
			if d.Weigh() == analysis.Error {
				s.pass.Report(d)
			}
		}
	case hasShebang && strings.HasSuffix(first, "\r"):
		s.report(analysis.Diagnostic{Rule: "carriage-return", Message: s.Name() + " will not start: it has CRLF line endings, so its #! line ends in a carriage return"})
	}
}
