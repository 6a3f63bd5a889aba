package config

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Pattern matches paths below the folder of an ldlens.toml, as a line of .gitignore does.
type Pattern struct{ glob string }

// CheckPattern says why text is not a pattern, or returns nil.
func CheckPattern(text string) error {
	if !doublestar.ValidatePattern(NewPattern(text).glob) || strings.Trim(text, "/") == "" {
		return fmt.Errorf("%q is not a pattern of file names", text)
	}
	return nil
}

// NewPattern reads a pattern. One with no slash but at its end matches at any
// depth, and "**" stands for any number of folders.
func NewPattern(text string) Pattern {
	// In .gitignore a brace is an ordinary character.
	text = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimSuffix(text, "/"))
	if !strings.Contains(text, "/") {
		text = "**/" + text
	}
	glob := strings.TrimPrefix(path.Clean(text), "/")
	return Pattern{strings.TrimSuffix(glob, "/**")} // Match adds that ending itself
}

// Match reports whether a relative path, or a folder above it, matches.
func (p Pattern) Match(relative string) bool {
	return doublestar.MatchUnvalidated(p.glob, relative) || doublestar.MatchUnvalidated(p.glob+"/**", relative)
}

// Base returns the deepest folder that holds all that the pattern matches, as a relative path.
func (p Pattern) Base() string {
	base, _ := doublestar.SplitPattern(p.glob)
	return base
}
