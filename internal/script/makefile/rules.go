package makefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A rule says how to make one target, or those that match a pattern.
type rule struct {
	target        string
	line          source.Span
	prerequisites []string
	recipe        []source.Span
	stem          string
	// conditional means that the rule, or part of its recipe, may not be there.
	conditional bool
}

// rules are all that a makefile has.
type rules struct {
	targets          map[string]*rule
	order            []*rule
	patterns         []*rule
	current          []*rule                  // those that a recipe line would be for
	started          bool                     // they have been given a recipe line
	header           source.Span              // their line
	specific         map[string][]source.Span // the assignments that are for one target, or for a pattern
	specificPatterns []string
	oneShell         bool
}

func (m *maker) rule(line, written, rest source.Span) {
	targets, _ := names(m.expand(written))
	m.current, m.started, m.header = nil, false, line
	c := scan.Over(rest)
	before, operator, after := cutOperator(outside(c, ";"))
	if strings.HasSuffix(operator.Text(), "=") {
		for _, target := range targets {
			if m.specific[target] == nil && strings.Contains(target, "%") {
				m.specificPatterns = append(m.specificPatterns, target)
			}
			m.specific[target] = append(m.specific[target], rest)
		}
		return
	}
	pattern := ""
	if operator.Len() > 0 {
		pattern, before = m.expand(before).String(), after
	}
	prerequisites, _ := names(m.expand(before))
	for _, target := range targets[:min(len(targets), scan.MaxItems)] {
		m.addRule(target, pattern, prerequisites)
	}
	if c.Accept(";") {
		m.addRecipe(scan.Trim(c.Span))
	}
}

func (m *maker) addRule(target, staticPattern string, prerequisites []string) {
	if suffixes := strings.Split(target, "."); len(suffixes) == 3 && suffixes[0] == "" && !strings.Contains(target, "/") && len(prerequisites) == 0 {
		target, prerequisites = "%."+suffixes[2], []string{"%." + suffixes[1]}
	}
	r := m.targets[target]
	switch {
	case target == ".ONESHELL":
		m.oneShell = true
		return
	case target == ".EXPORT_ALL_VARIABLES":
		m.exportAll = true
		return
	case strings.HasPrefix(target, ".") && !strings.Contains(target, "/"):
		return
	case strings.Contains(target, "%"):
		r = &rule{target: target, line: m.header}
		m.patterns = append(m.patterns, r)
	case r == nil:
		r = &rule{target: target, line: m.header}
		m.targets[target], m.order = r, append(m.order, r)
	}
	if staticPattern != "" {
		r.stem, _ = stem(staticPattern, target)
		prerequisites = substitute(prerequisites, r.stem)
	}
	if len(r.prerequisites) < scan.MaxItems {
		r.prerequisites = append(slices.Clip(r.prerequisites), prerequisites[:min(len(prerequisites), scan.MaxItems)]...)
	}
	r.conditional = r.conditional || m.Conditional
	m.current = append(m.current, r)
}

func substitute(patterns []string, stem string) []string {
	names := make([]string, len(patterns))
	for i, pattern := range patterns {
		names[i] = strings.Replace(pattern, "%", stem, 1)
	}
	return names
}

func (m *maker) addRecipe(line source.Span) {
	for _, r := range m.current {
		if !m.started && !m.Conditional {
			r.line, r.recipe = m.header, nil
		}
		r.recipe, r.conditional = append(r.recipe, line), r.conditional || m.Conditional
	}
	m.started = true
}

// resolve returns the rule that makes a target, from a pattern if it has no recipe of its own. It may be nil.
func (m *maker) resolve(target string) *rule {
	own := m.targets[target]
	if own != nil && own.recipe != nil {
		return own
	}
	for _, pattern := range m.patterns {
		middle, matches := stem(pattern.target, target)
		if !matches || pattern.recipe == nil || len(pattern.prerequisites) == 0 || !m.Spend(pattern.line) {
			continue
		}
		r := *pattern
		r.target, r.stem, r.prerequisites = target, middle, substitute(pattern.prerequisites, middle)
		if first := r.prerequisites[0]; m.targets[first] == nil && (m.Dir == "" || !m.View.Stat(path.Join(m.Dir, first)).Exists()) {
			continue
		}
		if own != nil {
			r.prerequisites = append(r.prerequisites, own.prerequisites...)
		}
		return &r
	}
	return own
}

// build goes through the recipes of the default goal, then through all the others.
func (m *maker) build() {
	b := &builder{maker: m, seen: map[string]bool{}, compilers: map[string]bool{}, givenPath: map[string]bool{}}
	m.inRecipe = true
	goal, _ := m.variable(".DEFAULT_GOAL").Value.Known()
	if goal == "" && len(m.order) > 0 {
		goal = m.order[0].target
	}
	b.visit(strings.TrimSpace(goal), true)
	for _, r := range m.order {
		b.visit(r.target, false)
	}
	b.finish()
}

// visit makes a target. Needed means that a plain make would.
func (b *builder) visit(target string, needed bool) {
	if b.seen[target] || b.Dead {
		return
	}
	b.seen[target] = true
	r := b.resolve(target)
	if r == nil || !b.Depth.Enter(b.Evaluator, r.line) {
		return
	}
	defer b.Depth.Leave()
	outside := b.State
	b.Conditional = b.Conditional || r.conditional
	for _, pattern := range b.specificPatterns {
		if _, matches := stem(pattern, target); matches {
			b.applySpecific(pattern)
		}
	}
	b.applySpecific(target)
	if b.givenPath[target] {
		b.Forget(b.View.System().LibraryPath, r.line)
	}
	for _, prerequisite := range r.prerequisites {
		b.assumeRule(prerequisite, r.line)
		b.visit(prerequisite, needed)
	}
	b.making = r
	b.make(r, needed)
	b.making = nil
	if !b.Dead {
		b.State = outside
	}
}

// assumeRule gives a program that has no rule the one that make has built in, if its source is there.
func (b *builder) assumeRule(target string, line source.Span) {
	if b.targets[target] != nil || b.Dir == "" || path.Ext(target) != "" {
		return
	}
	for _, suffix := range []string{".c", ".cc", ".cpp"} {
		if b.View.Stat(path.Join(b.Dir, target+suffix)).IsFile() {
			b.targets[target] = &rule{target: target, line: line, prerequisites: []string{target + suffix}}
		}
	}
}

func (b *builder) applySpecific(target string) {
	for _, assignment := range b.specific[target] {
		b.line(assignment)
		name, _, _ := cutOperator(assignment)
		if fields := strings.Fields(name.Text()); len(fields) > 0 {
			b.exportOne(fields[len(fields)-1])
		}
	}
}

// automatic returns one of the variables that describe a rule to its recipe, and whether the name is one.
func (r *rule) automatic(name string) (string, bool) {
	prerequisites := r.prerequisites
	switch name {
	case "@":
		return r.target, true
	case "@D":
		return path.Dir(r.target), true
	case "@F":
		return path.Base(r.target), true
	case "*":
		return r.stem, true
	case "<":
		prerequisites = prerequisites[:min(1, len(prerequisites))]
	case "^", "+", "?":
	default:
		return "", false
	}
	if orderOnly := slices.Index(prerequisites, "|"); orderOnly >= 0 {
		prerequisites = prerequisites[:orderOnly]
	}
	return strings.Join(prerequisites, " "), true
}
