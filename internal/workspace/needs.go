package workspace

import (
	"cmp"
	"fmt"

	"ldlens/internal/needs"
)

// Needs returns what a file, a folder or an archive needs of the system that it is copied to.
func (w *Workspace) Needs(name string) (*needs.Report, error) {
	place, in, err := w.find(name)
	if err != nil {
		return nil, err
	}
	view := place.Checker.Machine.View()
	report, err := needs.Of(view, view.RealPath(place.Path))
	if in != nil {
		err = cmp.Or(in.files.Err(), err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	report.File = name
	return report, nil
}
