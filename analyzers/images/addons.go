package images

import (
	"fmt"
	"path"

	"ldlens/internal/analysis"
	"ldlens/internal/object"
	"ldlens/internal/opened"
)

// checkAddons reports a copied Node addon that was built for another system, as those of a Mac's node_modules are.
// The base's own node cannot be read, so nothing else is known of how they load.
func (s start) checkAddons() {
	if s.Name() != "node" || s.inWorkflow() {
		return
	}
	addons, _ := opened.Program{View: s.view, Command: s.Command, Path: "node"}.ByCode()
	for _, addon := range addons {
		binary, err := object.Open(s.view, addon.Name)
		copied, isCopy := s.on.CopyOf(addon.Name)
		if err != nil || binary.Format == s.view.System().Format || !isCopy || !s.on.IsUndisturbedSince(copied) || s.on.HasInstalledSince(copied) {
			continue
		}
		s.report(analysis.Diagnostic{
			Rule: "refused-on-target", Keys: []analysis.Key{analysis.LoadKey(s.pass.Entry.Path, "addons")},
			Message: fmt.Sprintf("node will fail to open %s on %s: it is a %s file, built for %s",
				path.Base(addon.Name), s.on.Title, binary.Format.System().FormatName, binary.Format.System().Name),
			Related: []analysis.Note{
				{Span: copied.Span, Message: "this copies " + addon.Name},
				{Message: "to mend it, name node_modules in .dockerignore, and run npm ci in the image"},
			},
		})
		return
	}
}
