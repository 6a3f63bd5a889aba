package workspace

import (
	"fmt"
	"path/filepath"

	"ldlens/internal/analysis"
	"ldlens/internal/machine"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
)

// command returns the candidate for a shell line that is typed in the working folder. The report calls its file typed.FileName.
func (w *Workspace) command(line string) (*Candidate, error) {
	folder := w.resolve(w.cwd)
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
