package exports

import (
	_ "embed"
	"math"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer is the family of rules on settings.
var Analyzer = &analysis.Analyzer{Name: "exports", Doc: doc, Run: run}

// A checker is a pass, with the indexes that keep each rule linear in the script's length.
type checker struct {
	*analysis.Pass
	reads    map[string][]*script.Read
	settings map[string][]*script.Setting
	// programs are the launches that may care about the environment; failing are those that go wrong.
	programs, failing []*launch.Launch
}

func run(pass *analysis.Pass) {
	c := newChecker(pass)
	c.reportMistakes()
	if pass.Entry.Format == nil {
		return
	}
	c.checkReads()
	// A line in a loop may run often, but past a few rounds it shows nothing new.
	const maxRoundsChecked = 32
	rounds := map[source.Span]int{}
	for _, setting := range pass.Trace.Settings {
		if len(c.settings[setting.Name]) > maxRoundsChecked {
			rounds[setting.Span]++
		}
		if rounds[setting.Span] <= maxRoundsChecked {
			c.checkSetting(setting)
		}
	}
	c.checkUnreached()
	c.checkRunNotSourced()
	c.checkReordered()
}

func newChecker(pass *analysis.Pass) *checker {
	c := &checker{Pass: pass, reads: map[string][]*script.Read{}, settings: make(map[string][]*script.Setting, len(pass.Trace.Settings))}
	for i := range pass.Trace.Reads {
		read := &pass.Trace.Reads[i]
		c.reads[read.Name] = append(c.reads[read.Name], read)
	}
	for _, setting := range pass.Trace.Settings {
		c.settings[setting.Name] = append(c.settings[setting.Name], setting)
	}
	for _, l := range pass.Launches {
		if len(c.failing) < maxFailing && fails(l) && !pass.IsProbe(l) {
			c.failing = append(c.failing, l)
		}
		if !launch.IsUtility(l.Name()) {
			c.programs = append(c.programs, l)
		}
	}
	return c
}

func (c *checker) checkSetting(setting *script.Setting) {
	facts := env.About(setting.Name)
	if facts.Role == env.Other {
		c.checkName(setting)
		c.checkUnexportedSibling(setting)
		return
	}
	isForOtherSystem := facts.System != "" && facts.System != c.View.OS
	isProbe := setting.Guarded && setting.Subshell != nil
	if isForOtherSystem || isProbe {
		return
	}
	if c.checkValue(setting, facts) && facts.IsList() {
		c.checkClobbered(setting)
	}
	if setting.Scope == script.Global {
		c.checkUnexported(setting, facts)
		c.checkLost(setting)
		c.checkLate(setting)
	} else {
		c.checkShortLived(setting)
	}
}

// forEnvironment reports whether the file is there to set variables, for programs that cannot be seen.
func (c *checker) forEnvironment() bool { return c.Trace.Lasting || len(c.programs) == 0 }

// between returns the events of a list that come after one step and before another.
func between[T any](events []T, step func(T) int, after, before int) []T {
	index := func(at int) int {
		i, _ := slices.BinarySearchFunc(events, at, func(event T, at int) int { return step(event) - at })
		return i
	}
	return events[index(after+1):max(index(before), index(after+1))]
}

// end is a step after all others.
const end = math.MaxInt

func settingsBetween(settings []*script.Setting, after, before int) []*script.Setting {
	return between(settings, func(s *script.Setting) int { return s.Step }, after, before)
}

func launchesBetween(launches []*launch.Launch, after, before int) []*launch.Launch {
	return between(launches, func(l *launch.Launch) int { return l.Step }, after, before)
}

func (c *checker) readsBetween(name string, after, before int) []*script.Read {
	return between(c.reads[name], func(read *script.Read) int { return read.Step }, after, before)
}

// next returns the next setting of a variable after a step, or nil.
func (c *checker) next(name string, after int) *script.Setting {
	if later := settingsBetween(c.settings[name], after, end); len(later) > 0 {
		return later[0]
	}
	return nil
}

// previous returns the last setting of a variable before a step, or nil.
func (c *checker) previous(name string, before int) *script.Setting {
	if earlier := settingsBetween(c.settings[name], 0, before); len(earlier) > 0 {
		return earlier[len(earlier)-1]
	}
	return nil
}

// namesIn returns the whole words of a text that could name a variable.
func namesIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !env.InName(r) })
}

func choice(title string, edits []source.Edit) []analysis.Fix {
	return []analysis.Fix{{Title: title, Edits: edits}}
}

func spelling(title string, edits []source.Edit) []analysis.Fix {
	return []analysis.Fix{{Title: title, Class: analysis.Spelling, Edits: edits}}
}

// revealing returns a choice that makes a line take effect, so that what it then meets is not the fix's doing.
func revealing(title string, edits []source.Edit) []analysis.Fix {
	return []analysis.Fix{{Title: title, Reveals: true, Edits: edits}}
}
