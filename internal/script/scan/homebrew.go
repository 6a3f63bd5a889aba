package scan

import (
	"path"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// HomebrewPrefix returns where Homebrew is installed, if some words are a brew shellenv that can be run. Otherwise it returns "".
func HomebrewPrefix(e *script.Evaluator, words []script.Word) string {
	if len(words) < 2 || !Is(words[1].Value, "shellenv") {
		return ""
	}
	name, known := words[0].Text()
	if !known || path.Base(name) != "brew" {
		return ""
	}
	program, found := e.Host.Which(e, name)
	if found != env.Yes {
		return ""
	}
	// A link to brew in a folder of the user's own leads to the prefix.
	if prefix := path.Dir(path.Dir(program)); e.View.Lstat(program).IsFile() || e.View.Stat(prefix+"/Homebrew").IsFolder() || e.View.Stat(prefix+"/Cellar").IsFolder() {
		return prefix
	}
	return path.Dir(path.Dir(e.View.RealPath(program)))
}

// EnterHomebrew does what brew shellenv prints, in any shell.
func EnterHomebrew(e *script.Evaluator, prefix string, at source.Span) {
	export := func(name string, value env.Value) {
		e.Assign(script.Setting{Export: true, Assignment: Implied(name, value, at, "brew shellenv")})
	}
	export("HOMEBREW_PREFIX", env.Computed(prefix, at))
	export("HOMEBREW_CELLAR", env.Computed(prefix+"/Cellar", at))
	list := e.Env.Get("PATH").Value
	// The user is not to blame for an sbin that nothing has made yet, so an absent folder is left out.
	for _, folder := range slices.Backward([]string{prefix + "/bin", prefix + "/sbin"}) {
		if e.View.Stat(folder).IsFolder() {
			list = env.Concat(env.Computed(folder+":", at), list)
		}
	}
	export("PATH", list)
	e.Forget("MANPATH", at)
	e.Forget("INFOPATH", at)
}
