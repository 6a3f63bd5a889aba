package exports

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

func (c *checker) checkUsedBeforeSet(read *script.Read, user, later *script.Setting) {
	// A script that builds on the old value, or has a default for it, expects a caller to set it.
	expectsCaller := slices.ContainsFunc(c.reads[read.Name], func(r *script.Read) bool {
		return r.Guarded && r.Step < read.Step || later.ValueSpan.Contains(r.Span) && !r.Guarded
	})
	wouldServe := later.Scope == script.Global || later.Scope == user.Scope && later.Scope != script.Loop
	if expectsCaller || !wouldServe || user.Branched {
		return
	}
	isLateDefault := slices.ContainsFunc(c.reads[read.Name], func(r *script.Read) bool {
		return later.ValueSpan.Contains(r.Span) || r.Guarded && r.Step < later.Step
	})
	c.Report(analysis.Diagnostic{
		Rule: "late-setting", Span: read.Span, Contextual: true, Doubts: analysis.MayWorkThere.If(isLateDefault),
		Message: fmt.Sprintf("%s is used in %s before it is set, so it is empty here", read.Name, user.Name),
		Related: []analysis.Note{{Span: later.NameSpan, Message: read.Name + " is set here"}},
		Fixes:   choice("Set "+read.Name+" first", moveAbove(later.Span, user.Span)),
	})
}

// moveAbove moves a setting that has its line to itself to just above another statement of the same block.
func moveAbove(setting, statement source.Span) []source.Edit {
	if text := setting.Text(); setting.Start == statement.Start && statement.Contains(setting) && strings.HasPrefix(text, "export ") {
		return setting.After().Replace("; export") // one export, which expands all its words first
	}
	if !setting.InText() || setting.File != statement.File || setting.Start <= statement.End {
		return nil
	}
	file := setting.File
	line := file.Line(setting.Line())
	rest := strings.TrimSpace(file.Text[setting.End:max(line.End, setting.End)])
	startsLine := slices.Contains([]string{"", "ENV"}, strings.TrimSpace(setting.Lead())) // a Dockerfile's keyword is not part of its setting
	endsLine := setting.End <= line.End && (rest == "" || rest[0] == '#')
	if !startsLine || !endsLine || setting.Lead() != statement.Lead() {
		return nil
	}
	text := strings.TrimSuffix(line.Text(), "\r") + file.Newline()
	return append(file.Line(statement.Line()).Before().Replace(text), file.Span(line.Start, line.End+1).Replace("")...)
}

// checkLate reports a setting that comes after a launch which fails for want of it.
func (c *checker) checkLate(setting *script.Setting) {
	from := 0
	if earlier := c.previous(setting.Name, setting.Step); earlier != nil {
		from = earlier.Step
	}
	if setting.Subshell != nil && setting.Subshell.Kind == script.OwnShell {
		from = max(from, setting.Subshell.From)
	}
	cure, ok := c.findCure(setting.Name, setting.Value, from, setting.Step)
	if !ok {
		c.checkLateOption(setting, from)
		return
	}
	start := cure.launch.Within(c.Trace)
	c.Report(cure.blame(analysis.Diagnostic{
		Rule: "late-setting", Span: setting.NameSpan, Message: setting.Name + " is set only after it has started",
		Fixes: choice(fmt.Sprintf("Set %s before %s starts", setting.Name, start.Name()), moveAbove(setting.Span, start.Statement)),
	}))
}

// checkLateOption reports an option that is first set once the script's last program of the user's own has run.
func (c *checker) checkLateOption(setting *script.Setting, previous int) {
	earlier := launchesBetween(c.Launches, 0, setting.Step)
	isFirstExport := previous == 0 && setting.Export && !setting.Branched
	if !isFirstExport || env.About(setting.Name).Role != env.Option {
		return
	}
	followsLastLaunch := len(earlier) > 0 && len(launchesBetween(c.Launches, setting.Step, end)) == 0
	mayBeSourced := c.Trace.Lasting || !c.View.Stat(c.Entry.Path).Executable()
	if !followsLastLaunch || mayBeSourced {
		return
	}
	l := earlier[len(earlier)-1]
	start := l.Within(c.Trace)
	// A program whose output is captured only helps to work the setting out.
	if l.Process == nil || machine.BelongsToSystem(l.Path) || start.Word().Span.Start != start.Statement.Start {
		return
	}
	c.Report(analysis.Diagnostic{
		Rule: "late-setting", Span: setting.NameSpan, Contextual: true,
		Message: fmt.Sprintf("%s is set only after %s has run, and nothing is started later", setting.Name, start.Name()),
		Fixes:   choice(fmt.Sprintf("Set %s before %s starts", setting.Name, start.Name()), moveAbove(setting.Span, start.Statement)),
	})
}

// checkLost reports a setting that ends with its subshell before anything uses it.
func (c *checker) checkLost(setting *script.Setting) {
	subshell := setting.Subshell
	if subshell == nil || subshell.Kind == script.OwnShell || !setting.Export && setting.Old.Exported != env.Yes {
		return
	}
	d := analysis.Diagnostic{
		Rule: "lost-setting", Span: setting.NameSpan,
		Message: fmt.Sprintf("%s is set in %s, which runs in a subshell, so the setting is lost at its end", setting.Name, subshell.Kind),
	}
	inside := subshell.Span.Contains(setting.Span)
	if !inside {
		d.Span, d.Related = subshell.Span, []analysis.Note{{Span: setting.NameSpan, Message: setting.Name + " is set here"}}
	}
	used := len(launchesBetween(c.Launches, setting.Step, subshell.To+1)) > 0 || len(c.readsBetween(setting.Name, setting.Step, subshell.To+1)) > 0
	if text := subshell.Span.Text(); !used && subshell.Kind == script.Parentheses && strings.HasSuffix(text, ")") {
		body := strings.TrimSuffix(strings.TrimSpace(text[1:len(text)-1]), ";")
		d.Fixes = choice("Use braces, which stay in this shell", subshell.Span.Replace("{ "+body+"; }"))
		if strings.Contains(text, "\n") {
			d.Fixes[0].Edits = append(subshell.Span.Slice(0, 1).Replace("{"), subshell.Span.Slice(len(text)-1, len(text)).Replace("}")...)
		}
	}
	if cure, ok := c.findCure(setting.Name, setting.Value, subshell.To, end); ok && len(launchesBetween(c.programs, setting.Step, subshell.To+1)) == 0 {
		c.Report(cure.blame(d))
	} else if !used && inside && subshell.Kind != script.CommandSubstitution && subshell.Kind != script.ProcessSubstitution {
		c.Report(d)
	}
}

// checkShortLived reports a local variable, or one for a single command, that is gone when a launch needs it.
func (c *checker) checkShortLived(setting *script.Setting) {
	cure, ok := c.findCure(setting.Name, setting.Value, setting.Step, end)
	served := slices.ContainsFunc(launchesBetween(c.programs, setting.Step, end), func(l *launch.Launch) bool { return l.Env.Get(setting.Name).Descends(setting.Assignment) })
	if !ok || served || !setting.Span.InText() {
		return
	}
	d := analysis.Diagnostic{Rule: "lost-setting", Span: setting.NameSpan}
	keyword := setting.Span.Slice(0, max(setting.NameSpan.Start-setting.Span.Start, 0))
	statement := cure.launch.Within(c.Trace).Statement
	switch {
	case setting.Scope == script.Local && keyword.Len() > 0:
		d.Message = fmt.Sprintf("%s makes %s local, so it is gone when the function returns", strings.Fields(keyword.Text())[0], setting.Name)
		if !strings.Contains(keyword.Text(), "=") {
			d.Fixes = choice("Use export", keyword.Replace("export "))
		}
	case setting.Scope == script.OneCommand && statement == setting.Span.Before():
		d.Message = setting.Name + " is set only for the first command of the line"
		d.Fixes = choice("Export the variable", append(statement.Replace("export "), setting.Span.After().Replace(";")...))
	default:
		return
	}
	c.Report(cure.blame(d))
}

// checkRunNotSourced reports a script of settings that is started as a program.
func (c *checker) checkRunNotSourced() {
	for _, l := range c.Launches {
		if l.Trace == nil || l.Parent != nil || len(l.Trace.Settings) == 0 || l.Trace.Files[0].Path == "" || c.startsProgram(l) {
			continue
		}
		for _, setting := range l.Trace.Settings {
			value, passed := l.Trace.Exit.Passed(setting.Name)
			if env.About(setting.Name).Role == env.Other || passed != env.Yes {
				continue
			}
			if c.reportRunNotSourced(l, setting, value) {
				break
			}
		}
	}
}

// startsProgram reports whether a followed script does more than set variables.
func (c *checker) startsProgram(followed *launch.Launch) bool {
	return slices.ContainsFunc(launchesBetween(c.programs, followed.Step, followed.Trace.LastStep+1), func(l *launch.Launch) bool { return !l.Interprets || l.Step > followed.Step })
}

func (c *checker) reportRunNotSourced(l *launch.Launch, setting *script.Setting, value env.Value) bool {
	at := l.Word().Span
	d := analysis.Diagnostic{
		Rule: "lost-setting", Span: at,
		Message: fmt.Sprintf("%s is run, not sourced, so the %s that it sets ends with it", l.Trace.Files[0].Path, setting.Name),
		Related: []analysis.Note{{Span: setting.NameSpan, Message: setting.Name + " is set here"}},
	}
	if keyword := l.Syntax.Source; keyword != "" && c.View.RealPath(l.Path) == l.Trace.Files[0].Path {
		d.Fixes = choice("Source the script instead of running it", at.Before().Replace(keyword+" "))
	} else if keyword != "" && len(l.Words) > 1 {
		d.Fixes = choice("Source the script instead of running it", at.Replace(keyword))
	}
	cure, cured := c.findCure(setting.Name, value, l.Trace.LastStep, end)
	standsAlone := at.Start == l.Statement.Start
	onlySets := setting.Span.File == l.Trace.Files[0] && len(launchesBetween(c.Launches, l.Step, l.Trace.LastStep+1)) == 0
	idle := standsAlone && onlySets && !c.redirects(l.Trace)
	switch {
	case cured:
		c.Report(cure.blame(d))
	case idle:
		c.Report(d)
	}
	return cured || idle
}

// redirects reports whether a launched script reads or writes a file by itself, and so may be run for that.
func (c *checker) redirects(launched *script.Trace) bool {
	recorded, _ := launch.Recorded(c.View, c.Entry.Format, c.Entry.Path, c.Trace.Files[0], c.Start)
	return slices.ContainsFunc(recorded.Commands, func(call script.Call) bool {
		return call.Kind == script.Redirection && launched.Owns(call.Words[len(call.Words)-1].Span.Path())
	})
}
