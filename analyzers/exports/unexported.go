package exports

import (
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/script"
)

// deprived returns the first program that starts while a setting holds, and whether the setting is not exported to it.
// If the last such program gets it, the earlier ones are taken to be preparation.
func (c *checker) deprived(setting *script.Setting) (*launch.Launch, bool) {
	until := end
	if next := c.next(setting.Name, setting.Step); next != nil {
		until = next.Step
	}
	later := launchesBetween(c.programs, setting.Step, until)
	if len(later) == 0 {
		return nil, false
	}
	return later[0], withheld(later[len(later)-1].Env, setting)
}

// withheld reports whether a setting holds in an environment, and nothing has exported it.
func withheld(environment env.Env, setting *script.Setting) bool {
	variable := environment.Get(setting.Name)
	return variable.By == setting.Assignment && (variable.Exported == env.No || variable.Exported == env.Maybe && !environment.Open() && !setting.Conditional)
}

// hasOwnUse reports whether the script uses a variable other than to extend it.
func (c *checker) hasOwnUse(setting *script.Setting) bool {
	return slices.ContainsFunc(c.readsBetween(setting.Name, setting.Step, end), func(read *script.Read) bool {
		owner := c.SettingAt(read.Span)
		return owner == nil || owner.Name != setting.Name || owner.Scope == script.OneCommand
	})
}

func unexported(setting *script.Setting) analysis.Diagnostic {
	d := analysis.Diagnostic{
		Rule: "unexported-variable", Span: setting.NameSpan, Contextual: true,
		Message: setting.Name + " is set but not exported, so programs do not get it",
	}
	if setting.Syntax.Export != nil {
		edits := setting.Syntax.Export(setting.Assignment)
		d.Fixes = choice("Export "+setting.Name, edits)
		if len(edits) > 0 && !strings.Contains(edits[0].Text, "export") {
			d.Message += "; it needs " + strings.Fields(edits[0].Text + " exporting")[0]
		}
	}
	return d
}

func (c *checker) checkUnexported(setting *script.Setting, facts env.Facts) {
	if setting.Export || setting.Old.Exported == env.Yes || setting.Name == "PATH" {
		return
	}
	if cure, ok := c.findCure(setting.Name, setting.Value, setting.Step, end); ok && withheld(cure.launch.Within(c.Trace).Env, setting) {
		d := unexported(setting)
		// The author meant it to be exported, so what it then meets is not the fix's doing.
		for i := range d.Fixes {
			d.Fixes[i].Reveals = true
		}
		c.Report(cure.blame(d))
		return
	}
	_, deprived := c.deprived(setting)
	// A file that starts nothing and exports other variables is there for its settings too.
	exportsOthers := len(c.programs) == 0 && facts.Closed && slices.ContainsFunc(c.Trace.Settings, func(s *script.Setting) bool { return s.Export })
	atExit := (c.Trace.Lasting || exportsOthers) && withheld(c.Trace.Exit, setting)
	if (deprived || atExit) && (facts.Closed && atExit || !c.hasOwnUse(setting)) && !c.hasUnseenUse(setting) {
		d := unexported(setting)
		// Where the variable is set already, as in many an image, it is exported too.
		d.Doubts = analysis.Absent.If(c.extends(setting)) | analysis.MayWorkThere
		c.Report(d)
	}
}

// hasUnseenUse reports whether the file uses a variable in code that does not run, or passes its name to a command.
func (c *checker) hasUnseenUse(setting *script.Setting) bool {
	isSeen := func(mention script.Mention) bool {
		return slices.ContainsFunc(c.reads[setting.Name], func(read *script.Read) bool { return read.Span.Contains(mention.Span) }) ||
			slices.ContainsFunc(c.settings[setting.Name], func(other *script.Setting) bool { return other.NameSpan == mention.Span })
	}
	isUnseen := func(mention script.Mention) bool { return mention.Kind != script.Assigned && !isSeen(mention) }
	return !setting.Span.InText() || slices.ContainsFunc(c.Trace.Mentions(setting.Name), isUnseen)
}

// checkUnexportedSibling reports an unused variable that is named for the program which then starts.
func (c *checker) checkUnexportedSibling(setting *script.Setting) {
	family, _, named := strings.Cut(setting.Name, "_")
	looksLikeOption := named && len(family) >= 3 && setting.Name == strings.ToUpper(setting.Name)
	isUnused := !setting.Export && setting.Scope == script.Global && len(c.reads[setting.Name]) == 0
	if !looksLikeOption || !isUnused {
		return
	}
	if l, deprived := c.deprived(setting); deprived && l.Status == launch.Found && strings.EqualFold(l.Name(), family) && !c.hasUnseenUse(setting) {
		d := unexported(setting)
		d.Doubts = analysis.MayWorkThere // its name alone suggests that the program reads it
		c.Report(d)
	}
}
