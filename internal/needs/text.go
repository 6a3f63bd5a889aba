package needs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/diagnose"
	"ldlens/internal/terminal"
)

// Text returns the report as people read it.
func (r *Report) Text(coloured bool) []byte {
	out := &terminal.Buffer{Coloured: coloured}
	out.Line(terminal.Bold, r.File)
	if r.Binaries == 0 {
		out.Line(terminal.Plain, "  holds no program or library, so it needs nothing that ldlens can see")
		return out.Bytes
	}
	section(out, "needs", r.Summary())
	section(out, "held by", r.Holders()...)
	section(out, "outside", r.withAskers(r.Outside, "")...)
	section(out, "unreached", r.withAskers(r.Unreached, "; it is here, but no rpath leads to it")...)
	section(out, "wheel tag", r.tagText())
	r.table(out)
	return out.Bytes
}

func section(out *terminal.Buffer, label string, lines ...string) {
	for _, line := range lines {
		out.Put(terminal.Faint, fmt.Sprintf("  %-11s", label))
		out.Line(terminal.Plain, line)
		label = ""
	}
}

// Summary says what is needed of a system, as in "glibc 2.34".
func (r *Report) Summary() string {
	var needed []string
	if r.Glibc != nil {
		needed = append(needed, "glibc "+*r.Glibc)
	}
	if r.Musl {
		needed = append(needed, "musl")
	}
	if r.Glibcxx != nil {
		needed = append(needed, "a libstdc++ with GLIBCXX_"+*r.Glibcxx)
	}
	if r.MacOS != nil {
		needed = append(needed, "macOS "+*r.MacOS)
	}
	return cmp.Or(diagnose.List(needed), "no particular version of the system")
}

// Holders says which files and symbols ask for those versions.
func (r *Report) Holders() (lines []string) {
	for _, hold := range r.Holds {
		line := hold.Version + " in " + hold.Files[0]
		if len(hold.Symbols) > 0 {
			line += " (for " + diagnose.SomeSymbols(hold.Symbols) + ")"
		}
		if len(hold.Files) > 1 {
			line += ", also in " + diagnose.FirstFew(hold.Files[1:], strings.Clone)
		}
		if hold.Without != "" {
			line += "; the rest needs " + hold.Without
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *Report) withAskers(libraries []string, ending string) (lines []string) {
	for _, name := range libraries {
		lines = append(lines, name+", for "+r.askedBy[name]+ending)
	}
	return lines
}

func (r *Report) tagText() string {
	switch {
	case r.barsTag != "":
		return "none allows " + r.barsTag
	case r.Tag == nil:
		return "none fits"
	case len(r.Bundle) > 0:
		return *r.Tag + ", once the wheel holds " + diagnose.FirstFew(r.Bundle, strings.Clone)
	}
	return *r.Tag
}

// A Line is the releases of one distribution, or of macOS, in words.
type Line struct{ Name, Runs, Not string }

// NoRelease stands for an empty list of releases.
const NoRelease = "-"

// Lines groups the systems. Mark follows each release on which something must first be installed.
func (r *Report) Lines(mark string) (lines []Line) {
	var names []string
	runs, not := map[string][]string{}, map[string][]string{}
	for _, system := range r.Systems {
		space := strings.LastIndexByte(system.title, ' ')
		name, release := system.title[:space], system.title[space+1:]
		names = append(names, name)
		if len(system.Install) > 0 {
			release += mark
		}
		if system.Runs {
			runs[name] = append(runs[name], release)
		} else {
			not[name] = append(not[name], release)
		}
	}
	for _, name := range slices.Compact(names) {
		lines = append(lines, Line{name, span(runs[name]), span(not[name])})
	}
	return lines
}

// table writes a row for each line of releases.
func (r *Report) table(out *terminal.Buffer) {
	const mark, heading = "*", "runs on"
	lines, width := r.Lines(mark), len(heading)
	for _, line := range lines {
		width = max(width, len(line.Runs))
	}
	out.Line(terminal.Plain)
	out.Line(terminal.Faint, fmt.Sprintf("  %-14s%-*s  not on", "", width, heading))
	for _, line := range lines {
		out.Put(terminal.Plain, fmt.Sprintf("  %-14s", line.Name))
		out.Put(terminal.Green, fmt.Sprintf("%-*s  ", width, line.Runs))
		out.Line(terminal.Red, line.Not)
	}
	if slices.ContainsFunc(r.Systems, func(system System) bool { return len(system.Install) > 0 }) {
		out.Line(terminal.Faint, "  ", mark, " once what is outside has been installed")
	}
}

// span lists some releases, or gives the two ends of a long run.
func span(releases []string) string {
	const mostListed = 6
	if len(releases) > mostListed {
		return releases[0] + " to " + releases[len(releases)-1]
	}
	return cmp.Or(strings.Join(releases, " "), NoRelease)
}
