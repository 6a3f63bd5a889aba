package programs

import (
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/script"
)

// checkShebang reports a script without a #! line that systemd starts. Only a shell would fall back on running it itself.
func checkShebang(pass *analysis.Pass, l *launch.Launch) {
	if l.Parent != nil || l.Syntax.Reader != "systemd" || l.Status != launch.Found || l.Guarded || l.Effects.Touches(l.Path) {
		return
	}
	head := pass.View.Head(l.Path)
	if _, hasShebang := script.ParseShebang(head); hasShebang || head == "" || strings.Contains(head, "\x00") {
		return
	}
	pass.ReportLaunch(l, analysis.Diagnostic{
		Rule: "missing-program", Span: l.Word().Span, Keys: []analysis.Key{analysis.ProgramKey(l.Path)},
		Message: l.Name() + " will not start: it has no #! line, so systemd fails with 203/EXEC; start the file with #!/bin/sh",
	})
}
