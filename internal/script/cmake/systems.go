package cmake

import (
	"slices"

	"ldlens/internal/platform"
	"ldlens/internal/script/linkage"
	"ldlens/internal/source"
)

// compareSystems evaluates the project again for each other system, to learn which rpath entries only one system gets.
// Those of the others are handed over too, since a wrong token under if(APPLE) shows from anywhere.
func (p *project) compareSystems(file *source.File) {
	hasToken := func(file *source.File) bool {
		return uses(file, len(file.Text), "ORIGIN", "loader_path", "executable_path")
	}
	if !p.asksSystem || !slices.ContainsFunc(p.Trace.Files, hasToken) {
		return
	}
	for _, system := range platform.Systems {
		if system == p.system {
			continue
		}
		var other *project
		finished := false
		p.Aside(file.Span(0, 0), func() {
			p.Conditional = false
			other = evaluate(p.Evaluator, file, p.build, system)
			finished = !p.Dead
		})
		if !finished {
			return
		}
		markOwn(p, other)
		for _, entry := range markOwn(other, p) {
			p.Trace.Facts = append(p.Trace.Facts, entry)
		}
	}
}

// markOwn gives its system to each entry of one evaluation that another lacks, and returns those entries.
func markOwn(p, other *project) (own []*linkage.Entry) {
	type identity struct {
		at   source.Span
		text string
	}
	shared := map[identity]bool{}
	for _, entry := range other.entries {
		shared[identity{entry.Span, entry.Value.String()}] = true
	}
	for _, entry := range p.entries {
		if !shared[identity{entry.Span, entry.Value.String()}] {
			entry.System, own = p.system.OS, append(own, entry)
		}
	}
	return own
}
