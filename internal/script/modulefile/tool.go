package modulefile

import (
	"os"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A tool is the program behind the module command.
type tool string

const (
	// eitherTool is followed only as far as the two agree.
	eitherTool         tool = ""
	lmod               tool = "Lmod"
	environmentModules tool = "Environment Modules"
)

const toolKey = "module tool"

// toolIn returns the tool that an init file, a Lua modulefile or the environment has shown to be in use.
func toolIn(e *script.Evaluator) tool {
	if shown, known := stored(e, toolKey); known && shown != "" {
		return tool(shown)
	}
	switch {
	case e.Env.Get("LMOD_CMD").Set == env.Yes, e.Env.Get("LMOD_DIR").Set == env.Yes, e.Env.Get("LMOD_VERSION").Set == env.Yes:
		return lmod
	case e.Env.Get("MODULES_CMD").Set == env.Yes:
		return environmentModules
	}
	return eitherTool
}

var (
	initFiles = []string{"sh", "bash", "ksh", "zsh", "csh", "tcsh", "fish", "profile", "cshrc", "profile.sh", "profile.csh", "profile.fish"}
	// loginFiles are in /etc/profile.d, with a shell's suffix.
	loginFiles = map[string]tool{"modules": environmentModules, "lmod": lmod, "z00_lmod": lmod}
)

// Init does what a sourced file does, if it is one that defines the module command, and reports whether it is.
// Such a file runs code that cannot be followed, but sets little beside MODULEPATH.
func Init(e *script.Evaluator, file *source.File) bool {
	folder, name := path.Dir(file.Path), path.Base(file.Path)
	folders := strings.Split(strings.ToLower(folder), "/")
	var t tool
	switch {
	case folder == "/etc/profile.d":
		t = loginFiles[strings.TrimSuffix(name, path.Ext(name))]
	case path.Base(folder) != "init" || !slices.Contains(initFiles, name):
	case slices.Contains(folders, "lmod") || e.View.Stat(folder+"/../libexec/lmod").Exists():
		t = lmod
	case slices.Contains(folders, "modules") || e.View.Stat(folder+"/../libexec/modulecmd.tcl").Exists():
		t = environmentModules
	}
	if t == eitherTool {
		return false
	}
	at := file.Span(0, 0)
	store(e, toolKey, string(t))
	e.Forget("MANPATH", at)
	trees, seen := e.Env.Lookup("MODULEPATH")
	switch {
	case t == lmod && seen && (folder == "/etc/profile.d" || strings.HasPrefix(name, "profile") || name == "cshrc"):
		// A login adds the site's own trees.
		setTrees(e, scan.List(append(scan.Items(trees.Value), env.Value{{Kind: env.Gap}})), at)
	case t == environmentModules && trees.Value.Empty() == env.Yes && !e.Env.Open():
		configure(e, []string{"/etc/environment-modules", folder + "/../etc", folder}, at)
	}
	return true
}

// configure reads the trees and the first commands of Environment Modules, from the first of some folders that has them.
func configure(e *script.Evaluator, folders []string, at source.Span) {
	first := func(names ...string) *source.File {
		for _, folder := range folders {
			for _, name := range names {
				if file, err := e.View.Text(path.Join(folder, name)); err == nil {
					return file
				}
			}
		}
		return nil
	}
	list, commands := first("modulespath", ".modulespath"), first("initrc", "modulerc")
	if list == nil && commands == nil {
		return
	}
	var trees []env.Value
	if list != nil {
		for line := range strings.Lines(list.Text) {
			line, _, _ = strings.Cut(line, "#")
			line = os.Expand(line, e.Env.Likely)
			for _, pattern := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(scan.Space+":", r) }) {
				for _, tree := range e.View.Glob(pattern) {
					trees = append(trees, env.Text(tree))
				}
			}
		}
	}
	setTrees(e, scan.List(trees), at)
	if commands != nil {
		e.Enter(commands, at, func() { evaluate(e, commands, "", false) })
	}
}

func setTrees(e *script.Evaluator, trees env.Value, at source.Span) {
	e.Env = e.Env.Export("MODULEPATH", e.Bounded(trees, at))
}

// store keeps text under a key that is no variable's name, so that it forks and merges with branches.
func store(e *script.Evaluator, key, text string) { scan.Store(e, key, env.Text(text), source.Span{}) }

// stored returns what store kept, which is empty at first, and whether it is known.
func stored(e *script.Evaluator, key string) (string, bool) {
	variable, _ := e.Env.Lookup(key)
	return variable.Value.Known()
}
