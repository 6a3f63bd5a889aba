package exports

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

func folders(value env.Value) (known []string) {
	for _, entry := range value.Entries() {
		if folder, ok := entry.Known(); ok && folder != "" {
			known = append(known, strings.TrimSuffix(folder, "/"))
		}
	}
	return known
}

// hasCommands reports whether a PATH may lead to the system's commands.
func (c *checker) hasCommands(value env.Value) bool {
	_, known := value.Known()
	return !known || slices.ContainsFunc(folders(value), func(folder string) bool {
		return folder == "/usr/bin" || folder == "/bin" || c.View.Stat(folder+"/ls").Exists()
	})
}

// checkClobbered reports a search path that is replaced where it should have been extended.
func (c *checker) checkClobbered(setting *script.Setting) {
	_, known := setting.Value.Known()
	if !known || c.extends(setting) || setting.Value.Empty() == env.Yes || setting.Scope == script.Loop {
		return
	}
	kept := folders(setting.Value)
	lost := slices.DeleteFunc(folders(setting.Old.Value.Likely()), func(folder string) bool { return slices.Contains(kept, folder) })
	if len(lost) == 0 {
		return
	}
	d := analysis.Diagnostic{
		Rule: "clobbered-path", Span: setting.Span,
		Fixes: choice("Keep the earlier entries of "+setting.Name, c.keepOld(setting, lost)),
	}
	if old := setting.Old.By; old != nil {
		d.Related = []analysis.Note{{Span: old.Span, Message: setting.Name + " was set here"}}
	}
	noCommands := setting.Name == "PATH" && !c.hasCommands(setting.Value) && c.hasCommands(setting.Old.Value)
	if noCommands {
		lost = []string{"/usr/bin", "/bin"}
	}
	d.Message = fmt.Sprintf("this replaces %s instead of adding to it, so %s", setting.Name, areLost(lost))
	until := end
	if next := c.next(setting.Name, setting.Step); next != nil && setting.Scope == script.OneCommand {
		until = next.Step
	}
	cure, cured := c.findCure(setting.Name, env.Concat(setting.Value, env.Text(":"), setting.Old.Value), setting.Step, until)
	switch {
	case cured && cure.launch.Env.Get(setting.Name).Descends(setting.Assignment):
		c.Report(cure.blame(d))
	case setting.Scope != script.Global || setting.Subshell != nil || !c.forEnvironment():
	case noCommands && !c.hasCommands(c.Trace.Exit.Get("PATH").Value.Likely()):
		d.BreaksLaunch = setting.Syntax.Source != "" // a shell needs the system's commands, and a service may not
		c.Report(d)
	case c.wastesEarlierLine(setting, lost):
		c.Report(d)
	}
}

// extends reports whether a setting builds on the variable's old value.
func (c *checker) extends(setting *script.Setting) bool {
	isOld := func(piece env.Piece) bool {
		return piece.By != setting.Assignment && piece.Site.Valid() || piece.Var == setting.Name
	}
	isInside := func(read *script.Read) bool { return setting.Span.Contains(read.Span) }
	// An escaped $NAME is left for a later reader, as in Apptainer's environment files.
	isDeferred := strings.Contains(setting.ValueSpan.Text(), `\$`+setting.Name)
	return isDeferred || slices.ContainsFunc(setting.Value, isOld) || slices.ContainsFunc(c.readsBetween(setting.Name, setting.Step-maxReadsInValue, setting.Step), isInside)
}

// maxReadsInValue is how many steps back the expansions in a setting's own value are sought.
const maxReadsInValue = 256

func areLost(folders []string) string {
	switch len(folders) {
	case 1:
		return folders[0] + " is lost"
	case 2:
		return folders[0] + " and " + folders[1] + " are lost"
	}
	return fmt.Sprintf("%s and %d other folders are lost", folders[0], len(folders)-1)
}

// wastesEarlierLine reports whether a folder that the file added is gone by its end, with nothing having used it.
// An indented line is in a branch or a function, and is taken to override a default.
func (c *checker) wastesEarlierLine(setting *script.Setting, lost []string) bool {
	old := setting.Old.By
	if old == nil || !c.Trace.Owns(old.Span.Path()) || setting.Branched || !setting.Span.InText() || setting.Span.Lead() != "" {
		return false
	}
	earlier := c.previous(setting.Name, setting.Step)
	if earlier == nil || len(c.readsBetween(setting.Name, earlier.Step, setting.Step)) > 0 {
		return false
	}
	final := folders(c.Trace.Exit.Get(setting.Name).Value.Likely())
	return slices.ContainsFunc(setting.Old.Value.Entries(), func(entry env.Entry) bool {
		folder := strings.TrimSuffix(entry.String(), "/")
		return entry.By() != nil && slices.Contains(lost, folder) && !slices.Contains(final, folder) && c.View.Stat(folder).IsFolder()
	})
}

// keepOld extends a setting by the variable's old value or, in a format that cannot refer to it, by those folders written out.
func (c *checker) keepOld(setting *script.Setting, lost []string) []source.Edit {
	if setting.Syntax.KeepOld != nil {
		return setting.Syntax.KeepOld(setting.Assignment)
	}
	entries := setting.Value.Entries()
	return entries[len(entries)-1].InsertAfter(strings.Join(lost, ":"))
}
