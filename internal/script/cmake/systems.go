package cmake

import (
	"math"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script/block"
	"ldlens/internal/script/linkage"
	"ldlens/internal/source"
)

// compareSystems evaluates the project again for each other system, to learn which rpath entries only one system gets.
// Those of the others are handed over too, since a wrong token under if(APPLE) shows from anywhere.
func (p *project) compareSystems(file *source.File) {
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

// rpathNames show that some code bears on rpaths.
var rpathNames = []string{"ORIGIN", "loader_path", "executable_path", "INSTALL_RPATH", "BUILD_RPATH", "CMAKE_INSTALL_RPATH", "CMAKE_BUILD_RPATH"}

// choose runs an if statement, and notes whether it gives different rpaths to different systems.
func (p *project) choose(s *block.Statement) {
	test := func(arm *block.Statement) env.Truth {
		p.askedSystem = false
		holds := p.holds(arm)
		if p.askedSystem && !p.dependsOnSystem {
			p.dependsOnSystem = statementsUse([]*block.Statement{arm}, math.MaxInt, rpathNames)
		}
		return holds
	}
	p.Choose(s, test, func(arm *block.Statement) { p.List(arm.Body) })
}

// markOwn gives its system to each entry of one evaluation that another lacks, and returns those entries.
func markOwn(p, other *project) (own []*linkage.Entry) {
	// An entry is the same if it is set at one place and starts with the same written text. Its end may differ.
	identity := func(entry *linkage.Entry) [2]source.Span {
		first := slices.IndexFunc(entry.Value, func(piece env.Piece) bool { return piece.Origin.InText() })
		if first < 0 {
			return [2]source.Span{entry.Span.Before()}
		}
		return [2]source.Span{entry.Span.Before(), entry.Value[first].Origin.Before()}
	}
	shared := map[[2]source.Span]bool{}
	for _, entry := range other.entries {
		shared[identity(entry)] = true
	}
	for _, entry := range p.entries {
		if !shared[identity(entry)] {
			entry.System, own = p.system.OS, append(own, entry)
		}
	}
	return own
}
