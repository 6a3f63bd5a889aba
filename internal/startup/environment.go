package startup

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/shown"
	"ldlens/internal/source"
)

// A request holds two lists of NAME=VALUE, each joined by NUL, so that equal requests share an answer.
type request struct{ base, process string }

var environments = machine.NewMemo(func(view *machine.View, r request) env.Env {
	exit := Evaluate(view, env.FromList(strings.Split(r.base, "\x00"))).Exit
	return WithProcess(Settle(exit), strings.Split(r.process, "\x00"))
})

// Environment returns what a script starts with when it is run from a new terminal
// window. Base is what the login starts from: HOME, SHELL and the default PATH.
// Process, a list of NAME=VALUE, adds the variables and search-path entries that
// the start-up files do not give.
func Environment(view *machine.View, base env.Env, process []string) env.Env {
	var pairs []string
	for name, variable := range base.All() {
		if text, known := variable.Value.Known(); known && variable.Set == env.Yes {
			pairs = append(pairs, name+"="+text)
		}
	}
	return environments.Get(view, request{strings.Join(pairs, "\x00"), strings.Join(process, "\x00")})
}

// Settle returns the exported variables as they most likely are, with no assignments to blame.
// Real start-up files are full of evals; without this, no search after them could be decided.
func Settle(exit env.Env) env.Env {
	var settled env.Env
	for name, variable := range exit.All() {
		facts := env.About(name)
		if variable.Set == env.No || variable.Exported == env.No || variable.Array {
			continue
		}
		likely := variable.Value.Likely()
		text, guessed := likely.Known()
		_, known := variable.Value.Known()
		switch {
		case facts.Closed && (facts.IsList() || facts.Role == env.Preloads) && !guessed:
			text = strings.Join(knownEntries(likely), ":")
		case facts.Closed || known:
		case guessed:
			settled = settled.With(name, env.Variable{Value: env.Value{{Kind: env.Unknown, Guess: env.Text(text)}}})
			continue
		default:
			settled = settled.With(name, env.Variable{Value: env.Value{{Kind: env.Unknown}}})
			continue
		}
		switch {
		case facts.IsList() && text != "":
			settled = settled.Export(name, withOrigins(text, likely))
		case text != "" || known:
			settled = settled.Export(name, env.Text(text))
		}
	}
	return settled
}

// withOrigins returns a search path whose entries know the lines that added them to
// another value. They have no Site, so a hover can name those lines but no rule blames them.
func withOrigins(text string, added env.Value) env.Value {
	origins := map[string]source.Span{}
	for _, entry := range slices.Backward(added.Entries()) {
		origins[entry.String()] = entry.Span()
	}
	var entries []env.Value
	for folder := range strings.SplitSeq(text, ":") {
		entries = append(entries, env.Value{{Text: folder, Origin: origins[folder]}})
	}
	return env.Join(entries, ":")
}

func knownEntries(value env.Value) (folders []string) {
	for _, entry := range value.Entries() {
		if folder, known := entry.Known(); known && folder != "" {
			folders = append(folders, folder)
		}
	}
	return folders
}

// WithProcess adds to a settled environment the variables and search-path entries of a list of NAME=VALUE that it lacks.
func WithProcess(settled env.Env, process []string) env.Env {
	for name, own := range shown.Environment(process).All() {
		variable, seen := settled.Lookup(name)
		text, known := variable.Value.Known()
		switch {
		case !seen || !known:
			settled = settled.With(name, own)
		case env.About(name).IsList():
			for _, folder := range knownEntries(own.Value) {
				if text == "" {
					text = folder
				} else if !slices.Contains(strings.Split(text, ":"), folder) {
					text += ":" + folder
				}
			}
			settled = settled.Export(name, env.Concat(variable.Value, env.Text(text[variable.Value.Len():])))
		}
	}
	return settled
}
