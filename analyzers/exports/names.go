package exports

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/locate"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// usualMistakes are wrong names that are too far from the right one for spelling to show it.
var usualMistakes = map[string]string{
	"LD_LIB_PATH": "LD_LIBRARY_PATH", "LD_LIBRARY_DIR": "LD_LIBRARY_PATH", "LD_LIBRARIES_PATH": "LD_LIBRARY_PATH",
	"LD_PATH": "LD_LIBRARY_PATH", "LD_LIBRARY": "LD_LIBRARY_PATH", "LB_LIBRARY_PATH": "LD_LIBRARY_PATH", "ID_LIBRARY_PATH": "LD_LIBRARY_PATH", "DL_LIBRARY_PATH": "LD_LIBRARY_PATH",
	"DYLD_LIB_PATH": "DYLD_LIBRARY_PATH", "DYLIB_LIBRARY_PATH": "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_PATH": "DYLD_FALLBACK_LIBRARY_PATH",
	"DYLD_INSERT_LIBRARY": "DYLD_INSERT_LIBRARIES", "DYLD_PRELOAD": "DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_FALLBACK_PATH": "DYLD_FALLBACK_LIBRARY_PATH",
}

// misspells reports whether a name is a mistake for another, and not a relative such as OLD_PATH or LIB2.
func misspells(name, meant string) bool {
	if len(name) > len(meant)+2 || len(meant) > len(name)+2 || len(meant) >= 6 && name[0]|0x20 != meant[0]|0x20 {
		return false
	}
	upper, right := strings.ToUpper(name), strings.ToUpper(meant)
	switch {
	case name == meant:
		return false
	case upper == right:
		return true
	case len(right) < 6:
		return len(upper) == len(right) && isSwap(upper, right)
	case strings.ContainsAny(name+meant, "0123456789") || strings.HasPrefix(upper, right+"_"):
		return false
	}
	limit := 1
	if len(right) >= 15 {
		limit = 2
	}
	return locate.Distance(upper, right, limit) <= limit
}

func isSwap(a, b string) bool {
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

func wellKnownMeant(name string) (string, bool) {
	if meant, ok := usualMistakes[name]; ok || env.About(name).Role != env.Other {
		return meant, ok
	}
	if _, rest, _ := strings.Cut(name, "_"); env.About(rest).System != "" {
		return "", false // DB_LD_LIBRARY_PATH is a relative of LD_LIBRARY_PATH
	}
	known := env.WellKnown()
	for i := range known {
		if misspells(name, known[i].Name) {
			return known[i].Name, true
		}
	}
	return "", false
}

// checkName reports a setting that misspells a variable which programs read.
func (c *checker) checkName(setting *script.Setting) {
	if setting.Scope == script.Loop || setting.Scope == script.Local {
		return
	}
	meant, ok := wellKnownMeant(setting.Name)
	if !ok || env.About(meant).Role == env.Other {
		return
	}
	edits := setting.NameSpan.Replace(meant)
	for _, read := range c.reads[setting.Name] {
		if owner := c.SettingAt(read.Span); owner == nil || owner.Name != setting.Name {
			return // the script has a use of its own for it
		}
		if setting.ValueSpan.Contains(read.Span) {
			edits = append(edits, rename(read, meant)...)
		}
	}
	exported := setting.Export || setting.Scope == script.OneCommand || c.Trace.Exit.Get(setting.Name).Exported == env.Yes
	extends := slices.ContainsFunc(c.reads[meant], func(read *script.Read) bool { return setting.ValueSpan.Contains(read.Span) })
	// A short or unexported name may well be meant, unless the line extends the real variable.
	isEvident := extends && exported || len(meant) >= 6 && (extends || exported)
	if !isEvident || setting.NameSpan.Text() != setting.Name {
		return
	}
	// Applications have names of their own, such as PYTHON_PATH for an interpreter. Only the loaders' are unmistakable.
	_, isFarOff := usualMistakes[setting.Name]
	mayBeOwn := env.About(meant).System == "" || isFarOff && env.About(meant).Role == env.LibraryFolders
	if mayBeOwn && !extends && !c.namesFolders(setting.Value) {
		return
	}
	doubts := analysis.Unsure.If(isOwnName(setting.Name, meant) && !extends) | analysis.MayWorkThere.If(mayBeOwn && !extends)
	c.Report(analysis.Diagnostic{
		Rule: "misspelt-variable", Span: setting.NameSpan, Contextual: true, Doubts: doubts,
		Message: fmt.Sprintf("nothing reads %s: the variable is %s", setting.Name, meant),
		Fixes:   revealing("Change it to "+meant, append(edits, c.renameExports(setting, meant)...)),
	})
}

// namesFolders reports whether a value may be a list of folders.
func (c *checker) namesFolders(value env.Value) bool {
	return !slices.ContainsFunc(folders(value), func(folder string) bool { return !path.IsAbs(folder) || c.View.Stat(folder).IsFile() })
}

// isOwnName reports whether a name is a well-known one with its words set apart, which many applications choose for themselves.
func isOwnName(name, wellKnown string) bool {
	return env.About(wellKnown).System == "" && strings.Contains(name, "_") && strings.EqualFold(strings.ReplaceAll(name, "_", ""), wellKnown)
}

func rename(read *script.Read, name string) []source.Edit {
	at := strings.Index(read.Span.Text(), read.Name)
	if at < 0 {
		return nil
	}
	return read.Span.Slice(at, at+len(read.Name)).Replace(name)
}

// renameExports mends the "export NAME" that goes with a plain assignment.
func (c *checker) renameExports(setting *script.Setting, name string) (edits []source.Edit) {
	if setting.Export {
		return nil
	}
	for _, mention := range c.Trace.Mentions(setting.Name) {
		standsAlone := !strings.HasPrefix(mention.Span.File.Text[mention.Span.End:], "=")
		if mention.Kind == script.Exported && standsAlone {
			edits = append(edits, mention.Span.Replace(name)...)
		}
	}
	return edits
}

// checkReads looks at variables that a path is built from before anything has set them.
func (c *checker) checkReads() {
	tried := map[string]bool{}
	for i := range c.Trace.Reads {
		read := &c.Trace.Reads[i]
		if !read.Unseen || read.Guarded || !read.Span.InText() {
			continue
		}
		startsPath := strings.HasPrefix(strings.TrimPrefix(read.Span.File.Text[read.Span.End:], `"`), "/")
		if startsPath {
			c.checkOwnPrefix(read)
		}
		// The setting that a read is for comes straight after it, unless a command substitution lies between.
		after := settingsBetween(c.Trace.Settings, read.Step, end)
		for len(after) > 1 && after[0].Span.Start == after[1].Span.Start && after[0].ValueSpan.End < read.Span.Start {
			after = after[1:] // an earlier one of the same export
		}
		if len(after) == 0 || !after[0].ValueSpan.Contains(read.Span) || after[0].Name == read.Name {
			continue
		}
		user := after[0]
		matters := env.About(user.Name).Role != env.Other
		if later := c.next(read.Name, read.Step); later != nil {
			if matters && !env.About(read.Name).IsList() || startsPath {
				c.checkUsedBeforeSet(read, user, later)
			}
		} else if matters && !tried[read.Name] {
			tried[read.Name] = true
			if startsPath && env.About(read.Name).Role == env.Home {
				c.checkNeverSet(read, user)
			} else {
				c.checkMisspeltRead(read, user)
			}
		}
	}
}

// checkOwnPrefix reports NAME=VALUE $NAME/program, whose words are expanded before the setting is made.
func (c *checker) checkOwnPrefix(read *script.Read) {
	later := c.next(read.Name, read.Step)
	if later == nil || later.Scope != script.OneCommand {
		return
	}
	standsInFront := later.Span.File == read.Span.File && later.Span.Line() == read.Span.Line() && later.Span.End <= read.Span.Start
	if !standsInFront || slices.Contains(namesIn(later.ValueSpan.Text()), read.Name) {
		return
	}
	d := analysis.Diagnostic{
		Rule: "late-setting", Span: read.Span, Contextual: true,
		Message: read.Name + " is still empty here: a command's words are expanded before the settings in front of it are made",
	}
	if strings.TrimSpace(later.Span.Lead()) == "" {
		d.Fixes = revealing("Export "+read.Name+" first", append(later.Span.Before().Replace("export "), later.Span.After().Replace(";")...))
	}
	c.Report(d)
}

func (c *checker) checkMisspeltRead(read *script.Read, user *script.Setting) {
	if slices.ContainsFunc(c.reads[read.Name], func(r *script.Read) bool { return r.Guarded }) {
		return // the script expects a caller to set it
	}
	meant, ok := c.meantByRead(read, user)
	// A name in small letters is most often the script's own.
	isTelling := read.Name != strings.ToLower(read.Name) || meant == user.Name || meant == "HOME" && c.Trace.Lasting
	if ok && isTelling {
		c.Report(analysis.Diagnostic{
			Rule: "misspelt-variable", Span: read.Span, Contextual: true,
			Message: fmt.Sprintf("nothing sets %s, so it adds nothing to %s: the variable is %s", read.Name, user.Name, meant),
			Fixes:   revealing("Change it to "+meant, rename(read, meant)),
		})
	}
}

// meantByRead returns the variable that a read misspells: a well-known one that is in use, or one that is set earlier.
func (c *checker) meantByRead(read *script.Read, user *script.Setting) (string, bool) {
	meant, ok := wellKnownMeant(read.Name)
	_, started := c.Start.Lookup(meant)
	if ok && (meant == user.Name || started || len(c.settings[meant]) > 0) {
		return meant, true
	}
	for _, setting := range c.Trace.Settings {
		if setting.Step > read.Step {
			break
		}
		isRelative := strings.TrimSuffix(setting.Name, "S") == strings.TrimSuffix(read.Name, "S") || strings.EqualFold(read.Name, setting.Name)
		if !isRelative && len(read.Name) > 3 && misspells(read.Name, setting.Name) {
			return setting.Name, true
		}
	}
	return "", false
}
