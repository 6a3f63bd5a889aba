package workspace

import (
	"context"
	"fmt"
	"path/filepath"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
)

// CheckCommand checks a shell line as if it were typed in a folder of this computer.
// The report calls the line's file typed.FileName.
func (w *Workspace) CheckCommand(ctx context.Context, line, folder string) (*Report, error) {
	c, err := w.command(line, folder)
	if err != nil {
		return nil, err
	}
	result, err := c.Check(ctx)
	return w.Report([]*Candidate{c}, []*check.Result{result}), err
}

func (w *Workspace) command(line, folder string) (*Candidate, error) {
	folder = w.resolve(folder)
	if _, inside := w.base.TargetPath(folder); !inside {
		folder = w.base.Root
	}
	p, target, info, err := w.locate(region{name: folder, path: folder})
	if err != nil {
		return nil, err
	}
	if !info.IsFolder() {
		return nil, fmt.Errorf("%s is not a folder", folder)
	}
	file := machine.Join(target, typed.FileName)
	return &Candidate{
		Path: filepath.Join(folder, typed.FileName), Real: file, Entry: analysis.Entry{Path: file, Format: typed.Format, Named: true},
		name: typed.FileName, project: p, typed: source.NewFile(file, line),
	}, nil
}
