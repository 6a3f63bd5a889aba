package shown

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/lazy"
)

// Messages quote paths freely. So this file says what must be kept out of a path as it enters the analysis:
// the login in a URL, and the value of a further setting that a misplaced quote takes in.

// Value returns the value of a variable without what may not be shown as part of a path.
func Value(variable, text string) string {
	if env.About(variable).Role == env.Other {
		return text // it is not taken for a path
	}
	text = WithoutLogins(text)
	lost := Swallowed(variable, text)
	if lost == "" {
		return text
	}
	before, after, _ := strings.Cut(text, " "+lost)
	kept := before + " " + lost + "=" + Omitted
	if _, folders, goesOn := strings.Cut(after, ":/"); goesOn && !strings.HasPrefix(folders, "/") {
		kept += ":/" + Value(variable, folders)
	}
	return kept
}

// Environment returns the environment that NAME=VALUE strings from outside describe, with each value as Value leaves it.
func Environment(pairs []string) env.Env {
	kept := slices.Clone(pairs)
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); MayHide(value) {
			kept[i] = name + "=" + Value(name, value)
		}
	}
	return env.FromList(kept)
}

// MayHide is a quick test: Value changes nothing unless it holds for some part of the text.
func MayHide(text string) bool { return strings.ContainsAny(text, " @") }

// Swallowed returns the name of a further setting that the text of a path has taken in, as in PATH="/bin TOKEN=x", or "".
func Swallowed(variable, text string) string {
	_, later, _ := strings.Cut(text, " ")
	for word := range strings.FieldsSeq(later) {
		name := env.NamePrefix(word)
		isSet := strings.HasPrefix(word[len(name):], "=") || word[len(name):] == ":" && len(name) > 1 // not a drive
		if !isSet || name == "" || name != strings.ToUpper(name) {
			continue
		}
		if role := env.About(variable).Role; role != env.Other && role != env.Option {
			return name
		}
	}
	return ""
}

var login = lazy.Regexp(`://[^/@\s]+@`)

// HasLogin reports whether text holds a URL with a user or a password. It must not be taken for paths, which are shown.
func HasLogin(text string) bool { return isAddress(text) && login().MatchString(text) }

// WithoutLogins returns text with the users and passwords taken out of its URLs.
func WithoutLogins(text string) string {
	if !isAddress(text) {
		return text
	}
	return login().ReplaceAllString(text, "://")
}
