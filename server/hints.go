package server

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/source"
	"ldlens/internal/toolkit"
)

// A hint is a label after a span.
type hint struct {
	after          source.Span
	label, tooltip string
}

func (s *server) inlayHint(ctx context.Context, params *protocol.InlayHintParams) ([]protocol.InlayHint, error) {
	if !s.currentSettings().InlayHints {
		return nil, nil
	}
	return askEvaluated(ctx, s, params.TextDocument.URI, func(q *query, pass *analysis.Pass) (hints []protocol.InlayHint) {
		visible := q.file.Span(q.offset(q.file, params.Range.Start), q.offset(q.file, params.Range.End))
		shown := map[hint]bool{}
		for _, h := range slices.Concat(q.toolkitHints(pass), dropHints(pass)) {
			if !shown[h] && h.after.Path() == q.Path && q.holds(visible, h.after.End) {
				shown[h] = true
				hints = append(hints, protocol.InlayHint{
					Position: q.position(h.after.After()), Label: protocol.String(h.label), Tooltip: protocol.String(plain(h.tooltip)), PaddingLeft: new(true),
				})
			}
		}
		return hints
	})
}

// toolkitAt names the CUDA toolkit whose root, libraries or programs a folder is, or returns "".
func (q *query) toolkitAt(folder string) string {
	kit := toolkit.InFolder(q.view, folder)
	if compiler := machine.Join(folder, "nvcc"); kit == nil && q.view.Stat(compiler).IsFile() {
		kit = toolkit.Of(q.view, compiler)
	}
	if kit == nil {
		kit = toolkit.At(q.view, folder)
	}
	return toolkitName(kit)
}

func toolkitName(kit *toolkit.Toolkit) string {
	if kit == nil || kit.Version.IsZero() {
		return ""
	}
	return "CUDA " + kit.Version.String()
}

// toolkitHints give the CUDA version behind each path that does not spell it out.
func (q *query) toolkitHints(pass *analysis.Pass) (hints []hint) {
	for _, setting := range pass.Trace.Settings {
		role := env.About(setting.Name).Role
		if setting.Span.Path() != q.Path || role != env.Home && role != env.ProgramFolders && role != env.LibraryFolders {
			continue
		}
		for _, entry := range setting.Value.Entries() {
			folder, known := entry.Known()
			if !known || entry.By() != setting.Assignment || machine.BelongsToSystem(folder) {
				continue
			}
			if name := q.toolkitAt(folder); name != "" && !strings.Contains(entry.Span().Text(), strings.TrimPrefix(name, "CUDA ")) {
				hints = append(hints, hint{entry.Span(), name, q.view.RealPath(folder)})
			}
		}
	}
	return hints
}

// dropHints mark the launches that a loader variable does not reach.
func dropHints(pass *analysis.Pass) (hints []hint) {
	passesOn := map[*launch.Launch]bool{}
	for _, l := range pass.Launches {
		passesOn[l.Parent] = true
	}
	for _, l := range pass.Launches {
		if passesOn[l] || launch.IsUtility(l.Name()) {
			continue
		}
		for _, drop := range l.Dropped {
			label := drop.Name + " ignored"
			if drop.Why == string(loader.SIP) {
				label = drop.Name + " dropped by SIP"
			}
			hints = append(hints, hint{wordOf(pass, l), label, drop.At.Path + " is " + drop.Why})
		}
	}
	return hints
}
