package exports

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// judgeable returns the folder that a value names, if what is there now is what the script will find.
func (c *checker) judgeable(setting *script.Setting, value env.Value) (string, bool) {
	folder, known := value.Known()
	if !known || strings.ContainsAny(folder, "$@*") || setting.Effects.Level == script.OtherMachine {
		return "", false
	}
	return folder, !c.View.Stat(folder).Denied()
}

func (c *checker) checkFolder(setting *script.Setting, facts env.Facts, entry env.Entry) {
	c.checkWildcard(setting, facts, entry)
	folder, ok := c.judgeable(setting, entry.Value)
	if !ok {
		return
	}
	if !c.View.Stat(folder).Exists() && c.checkMiswritten(setting, entry.Value, folder) || !path.IsAbs(folder) {
		return
	}
	switch info := c.View.Stat(folder); {
	case !info.Exists() && facts.Role != env.OtherFolders:
		c.reportAbsent(setting, entry.Value, folder)
	case info.IsFile() && (facts.Role != env.OtherFolders || strings.HasSuffix(folder, ".pc")):
		c.reportWrong(setting, entry.Value, 0, "is a file, but a search path takes folders", path.Dir(folder))
	case info.IsFolder() && c.forEnvironment() && !setting.Branched:
		c.checkContents(setting, facts, entry.Value, path.Clean(folder))
	}
}

// checkWildcard reports a pattern, which no setting and no search expands.
func (c *checker) checkWildcard(setting *script.Setting, facts env.Facts, entry env.Entry) {
	pattern, known := entry.Known()
	if !known || !strings.Contains(pattern, "*") || !path.IsAbs(pattern) || !facts.Closed || setting.Effects.Level == script.OtherMachine {
		return
	}
	d := analysis.Diagnostic{
		Rule: "unexpanded-text", Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(pattern)},
		Message: fmt.Sprintf("the wildcard * is not expanded in %s, so %s names no folder", setting.Name, pattern),
	}
	matches := c.View.Glob(pattern)
	if above, isContents := strings.CutSuffix(pattern, "/*"); isContents && len(matches) > 0 && c.View.Stat(matches[0]).IsFile() {
		matches = []string{above}
	}
	if len(matches) > 0 && len(matches) <= maxSuggestions {
		d.Fixes = choice("Change it to "+strings.Join(matches, ":"), entry.Rewrite(strings.Join(matches, ":")))
	}
	c.Report(d)
}

func (c *checker) reportWrong(setting *script.Setting, value env.Value, doubts analysis.Doubts, why, right string) {
	edits := value.Rewrite(right)
	if edits == nil && setting.ValueSpan.Contains(value.Span()) && !strings.ContainsAny(value.Span().Text(), `"'`) {
		edits = c.Respell(value.Span(), right)
	}
	c.Report(analysis.Diagnostic{
		Rule: "wrong-folder", Doubts: doubts, Span: value.Span(), Keys: []analysis.Key{analysis.PathKey(value.String())},
		Message: fmt.Sprintf("%s in %s %s", strings.TrimSpace(value.String()), setting.Name, why),
		Fixes:   choice("Change it to "+right, edits),
	})
}

// isListed reports whether the variable holds a folder, now or by the end.
func (c *checker) isListed(setting *script.Setting, folder string) bool {
	same := func(other string) bool { return c.View.RealPath(other) == c.View.RealPath(folder) }
	return slices.ContainsFunc(folders(setting.Value), same) || slices.ContainsFunc(folders(c.Trace.Exit.Get(setting.Name).Value), same)
}

// reportAbsent reports a folder that does not exist, on the name that is wrong.
func (c *checker) reportAbsent(setting *script.Setting, value env.Value, folder string) {
	facts := env.About(setting.Name)
	// People list /usr/games and its like whether or not a machine has them.
	isCustomary := facts.Role == env.ProgramFolders && machine.BelongsToSystem(folder) && strings.Count(folder, "/") <= 2
	isDefault := slices.Contains(strings.Split(c.View.DefaultPath(), ":"), folder)
	if isCustomary || isDefault || c.mayAppear(setting, folder) {
		return
	}
	miss := locate.NearMiss(c.View, folder)
	wasMade := func(name string) bool { return checkout.WasMade(c.View, miss.With(folder, name)) }
	if checkout.WillMake(c.View, folder) && !slices.ContainsFunc(miss.Meant, wasMade) {
		return
	}
	d := analysis.Diagnostic{
		Rule: "missing-folder", Doubts: analysis.NoTrace, Span: value.Span(),
		Keys:    []analysis.Key{analysis.PathKey(folder), analysis.PathKey(folder[:miss.To])},
		Message: fmt.Sprintf("%s in %s does not exist", folder, setting.Name),
	}
	if strings.HasPrefix(folder, "/path/to/") {
		d.Doubts, d.Message = analysis.Absent, d.Message+": it is a manual's placeholder for the real folder"
	}
	if miss.Dangling != "" {
		d.Doubts = analysis.Absent.If(checkout.IsCheckedIn(c.View, folder[:miss.To]))
		d.Message += fmt.Sprintf(": %s is a link to %s, which is gone", folder[:miss.To], miss.Dangling)
	}
	meant := slices.DeleteFunc(miss.Meant, func(name string) bool {
		right := miss.With(folder, name)
		return facts.IsList() && c.isListed(setting, right) || facts.Role == env.LibraryFolders && len(libraries.Get(c.View, right)) == 0
	})
	// In cuda-$VERSION only the end of the name is written where it can be changed.
	kept := 0
	if parts := value.Slice(miss.From, miss.To); len(parts) == 2 && !slices.ContainsFunc(meant, func(name string) bool { return !strings.HasPrefix(name, parts[0].Text) }) {
		kept = len(parts[0].Text)
	}
	at, written := c.Written(value, miss.From+kept, miss.To)
	for i, name := range meant[:min(len(meant), maxSuggestions)] {
		if i == 0 {
			d.Doubts = 0
			d.Message += fmt.Sprintf("; %s does", miss.With(folder, name))
		}
		if written {
			d.Fixes = append(d.Fixes, analysis.Fix{Title: "Change it to " + miss.With(folder, name), Edits: c.Respell(at, name[kept:])})
		}
	}
	if written && len(meant) > 0 && !d.Span.Contains(at) {
		d.Span, d.Related = at, []analysis.Note{{Span: d.Span, Message: "it goes into " + setting.Name + " here"}}
	}
	if len(meant) == 0 && facts.Marker == "bin/nvcc" {
		c.suggestInstalled(&d, value, facts)
	}
	if setting.Branched {
		d.Doubts |= analysis.Guarded
	}
	c.Report(d)
}

const maxSuggestions = 3

// mayAppear reports whether the script may make the folder, before or after it names it.
func (c *checker) mayAppear(setting *script.Setting, folder string) bool {
	effects := setting.Effects
	if later := launchesBetween(c.Launches, setting.Step, end); len(later) > 0 {
		last := later[len(later)-1].Effects
		if last.Touches(folder) || last.Level >= script.Built && !machine.Within(folder, "/usr/local/cuda") {
			return true
		}
	}
	return effects.Level >= script.Built || effects.Touches(folder)
}

func (c *checker) suggestInstalled(d *analysis.Diagnostic, value env.Value, facts env.Facts) {
	found := locate.Program(c.View, path.Base(facts.Marker), c.Near())
	for i, program := range found[:min(len(found), maxSuggestions)] {
		home := strings.TrimSuffix(program, "/"+facts.Marker)
		if i == 0 {
			d.Doubts = 0
			d.Message += "; there is one in " + home
		}
		d.Fixes = append(d.Fixes, analysis.Fix{Title: "Change it to " + home, Edits: value.Rewrite(home)})
	}
}

// checkHome looks at a variable that names the root of one installation.
func (c *checker) checkHome(setting *script.Setting, facts env.Facts) {
	if entries := setting.Value.Entries(); len(entries) > 1 {
		c.checkHomeList(setting, entries)
		return
	}
	folder, ok := c.judgeable(setting, setting.Value)
	if !ok || !c.View.Stat(folder).Exists() && c.checkMiswritten(setting, setting.Value, folder) || !path.IsAbs(folder) {
		return
	}
	if !c.View.Stat(folder).Exists() {
		c.reportAbsent(setting, setting.Value, folder)
		return
	}
	folder = path.Clean(folder)
	for up, above := 0, folder; up <= 2 && strings.Count(above, "/") > 1; up, above = up+1, path.Dir(above) {
		if !c.View.Stat(machine.Join(above, facts.Marker)).Exists() {
			continue
		}
		if below := strings.TrimPrefix(folder, above+"/"); slices.Contains([]string{"bin", "lib", "lib64", "include", facts.Marker}, below) {
			c.reportWrong(setting, setting.Value, 0, fmt.Sprintf("is not the root of the installation, so %s is not found in it; the root is %s", facts.Marker, above), above)
		}
		return
	}
}

func (c *checker) checkHomeList(setting *script.Setting, entries []env.Entry) {
	d := analysis.Diagnostic{
		Rule: "wrong-folder", Span: setting.ValueSpan,
		Message: setting.Name + " names one folder, but this makes it a list joined by colons",
	}
	added := slices.DeleteFunc(entries, func(entry env.Entry) bool {
		return entry.Len() == 0 || entry.By() != setting.Assignment || env.About(entry.Value[0].Var).IsList() || entry.Value[0].Var == setting.Name
	})
	if len(added) == 0 || !strings.HasPrefix(added[0].String(), "/") || strings.Contains(setting.Value.String(), `\`) {
		return
	}
	alike := !slices.ContainsFunc(added, func(entry env.Entry) bool {
		return c.View.RealPath(entry.String()) != c.View.RealPath(added[0].String())
	})
	if folder := added[0]; alike && setting.ValueSpan.Contains(folder.Span()) {
		quotes := ""
		if strings.HasPrefix(setting.ValueSpan.Text(), `"`) {
			quotes = `"`
		}
		d.Fixes = revealing("Set it to "+folder.String()+" alone", setting.ValueSpan.Replace(quotes+folder.Span().Text()+quotes))
	}
	c.Report(d)
}

// checkContents looks for a neighbouring folder that was meant, when this one holds nothing of use.
func (c *checker) checkContents(setting *script.Setting, facts env.Facts, value env.Value, folder string) {
	switch facts.Role {
	case env.ProgramFolders:
		right := strings.TrimSuffix(strings.TrimSuffix(folder, "/lib64"), "/lib") + "/bin"
		if folder != c.Home() && c.hasPrograms(right) && !c.hasPrograms(folder) && !c.isListed(setting, right) && value[len(value)-1].Var == "" {
			c.reportWrong(setting, value, analysis.Unmet, "holds no programs; they are in "+right, right)
		}
	case env.LibraryFolders:
		c.checkLibraryFolder(setting, value, folder)
	}
}

func (c *checker) checkLibraryFolder(setting *script.Setting, value env.Value, folder string) {
	why := "holds no libraries"
	if arch, foreign := c.foreignArch(folder); foreign {
		why = fmt.Sprintf("holds %s libraries, which %s programs cannot load", arch, c.View.Arch)
	} else if len(libraries.Get(c.View, folder)) > 0 {
		return
	}
	// A program that cannot be seen may make the libraries.
	startsUnseen := slices.ContainsFunc(c.programs, func(l *launch.Launch) bool { return l.Status != launch.Found })
	if startsUnseen || machine.BelongsToSystem(folder) {
		return
	}
	candidates, name := []string{folder + "/lib64", folder + "/lib"}, path.Base(folder)
	if strings.HasPrefix(name, "lib") || name == "bin" || name == "include" {
		candidates = append(candidates, path.Dir(folder)+"/lib64", path.Dir(folder)+"/lib")
	}
	i := slices.IndexFunc(candidates, func(other string) bool {
		_, foreign := c.foreignArch(other)
		return !foreign && len(libraries.Get(c.View, other)) > 0
	})
	if i >= 0 && !c.isListed(setting, candidates[i]) {
		c.reportWrong(setting, value, analysis.Unmet, why+"; the right ones are in "+candidates[i], candidates[i])
	}
}

func (c *checker) hasPrograms(folder string) bool {
	return slices.ContainsFunc(c.View.List(folder), func(name machine.Name) bool {
		return name.Kind != machine.Folder && !isLibraryName(name.Name) && c.View.Stat(machine.Join(folder, name.Name)).Executable()
	})
}

func isLibraryName(name string) bool {
	return platform.IsLibraryName(name) || path.Ext(name) == ".framework"
}

// libraries gives the first few files of a folder that are named like libraries.
var libraries = machine.NewMemo(func(view *machine.View, folder string) (found []string) {
	const enough = 8
	for _, name := range view.List(folder) {
		if isLibraryName(name.Name) {
			found = append(found, machine.Join(folder, name.Name))
		}
		if len(found) == enough {
			break
		}
	}
	return found
})

// foreignArch reports whether a folder's libraries are all for another processor than the target's.
func (c *checker) foreignArch(folder string) (arch platform.Arch, foreign bool) {
	for _, library := range libraries.Get(c.View, folder) {
		binary, err := object.Open(c.View, library)
		if err != nil || binary.Slice(c.View.Arch) != nil {
			return "", false
		}
		arch = binary.Slices[0].Arch
	}
	return arch, arch != ""
}
