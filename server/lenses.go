package server

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/diagnose"
	"ldlens/internal/launch"
	"ldlens/internal/report"
)

// programsByLine returns the binary to show for each line of the file that starts one.
func (q *query) programsByLine(pass *analysis.Pass) map[int]*launch.Launch {
	programs := map[int]*launch.Launch{}
	for _, l := range pass.Launches {
		word := wordOf(pass, l)
		if l.Process == nil || word.Path() != q.Path {
			continue
		}
		shown := programs[word.Line()]
		if shown == nil || notable(l) || !notable(shown) && l.Word().Span == word {
			programs[word.Line()] = l
		}
	}
	return programs
}

// A launchMark finds a launch again after lines have been added or removed above it.
type launchMark struct {
	Program string `json:"program"`
	// Checksum is of the launch's line, whose text may hold a secret.
	Checksum uint32 `json:"checksum"`
	// Ordinal counts the launches before it that are written just the same.
	Ordinal int `json:"ordinal"`
}

func (q *query) marksOf(programs map[int]*launch.Launch) map[int]launchMark {
	marks, counts := make(map[int]launchMark, len(programs)), make(map[launchMark]int, len(programs))
	for _, line := range slices.Sorted(maps.Keys(programs)) {
		l := programs[line]
		mark := launchMark{Program: plain(l.Name()), Checksum: crc32.ChecksumIEEE([]byte(strings.TrimSpace(q.file.Line(line).Text())))}
		marks[line] = launchMark{mark.Program, mark.Checksum, counts[mark]}
		counts[mark]++
	}
	return marks
}

// launchFor returns the launch that an argument means, and brings the argument up to date.
func (q *query) launchFor(pass *analysis.Pass, a *argument) (*launch.Launch, error) {
	programs, wanted := q.programsByLine(pass), *a.Line+1
	marks := q.marksOf(programs)
	lines := slices.DeleteFunc(slices.Sorted(maps.Keys(programs)), func(line int) bool {
		if a.Launch != nil {
			return marks[line].Program != a.Launch.Program
		}
		return line != wanted && !q.reaches(programs[line].Within(pass.Trace), wanted)
	})
	switch {
	case len(lines) == 0 && a.Launch != nil:
		return nil, fmt.Errorf("this file no longer starts %s", a.Launch.Program)
	case len(lines) == 0:
		return nil, fmt.Errorf("line %d starts no binary that ldlens can find", wanted)
	}
	distance := func(line int) int {
		if a.Launch != nil && marks[line] == *a.Launch {
			return -1
		}
		return max(line-wanted, wanted-line)
	}
	line := slices.MinFunc(lines, func(a, b int) int { return distance(a) - distance(b) })
	a.Line, a.Launch = new(line-1), new(marks[line])
	return programs[line], nil
}

// reaches reports whether a line is part of a launch: of a command that is continued, or one of a Python file's imports.
func (q *query) reaches(l *launch.Launch, line int) bool {
	isImportThere := func(plugin launch.Plugin) bool { return plugin.Load != nil && q.touches(plugin.Span, line, line) }
	return q.touches(l.Statement, line, line) || slices.ContainsFunc(l.Plugins, isImportThere)
}

// A lensArgument is the part of an argument that a lens needs. It is quicker to encode, and a script may have thousands of lenses.
type lensArgument struct {
	URI    string     `json:"uri"`
	Line   int        `json:"line"`
	Launch launchMark `json:"launch"`
}

func (s *server) codeLens(ctx context.Context, params *protocol.CodeLensParams) ([]protocol.CodeLens, error) {
	if !s.currentSettings().CodeLens {
		return nil, nil
	}
	return askEvaluated(ctx, s, params.TextDocument.URI, func(q *query, pass *analysis.Pass) []protocol.CodeLens {
		programs := q.programsByLine(pass)
		marks, problems := q.marksOf(programs), keep(check.Merge(q.Results()), isProblem)
		lenses := make([]protocol.CodeLens, 0, len(programs))
		for _, line := range slices.Sorted(maps.Keys(programs)) {
			l := programs[line]
			if !notable(l) {
				continue
			}
			own := keep(problems, concerning(pass, l, diagnose.Launch(pass, l)))
			command := protocol.Command{
				Title: lensTitle(l, len(own)), Command: cmp.Or(s.client.ShowTreeCommand, showTreeCommand),
				Arguments: []protocol.LSPAny{encode(&lensArgument{string(params.TextDocument.URI), line - 1, marks[line]})},
			}
			lenses = append(lenses, protocol.CodeLens{Range: q.rangeOf(wordOf(pass, l)), Command: command})
		}
		return lenses
	})
}

func lensTitle(l *launch.Launch, problems int) string {
	title := plain(l.Name()) + " loads " + countLibraries(len(l.Process.Images)-1)
	if problems > 0 {
		title += ", with " + report.Count(problems, "problem")
	}
	return title
}

func countLibraries(n int) string {
	if n == 1 {
		return "1 library"
	}
	return fmt.Sprintf("%d libraries", n)
}
