package config

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Pattern matches paths below the folder of an ldlens.toml, as a line of .gitignore does.
type Pattern struct{ glob string }

// ParsePattern reads a pattern. One with no slash but at its end matches at any
// depth, and "**" stands for any number of folders.
func ParsePattern(text string) (Pattern, error) {
	// In .gitignore a brace is an ordinary character.
	glob := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(strings.TrimSuffix(text, "/"))
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimSuffix(strings.TrimPrefix(path.Clean(glob), "/"), "/**") // Match adds that ending itself
	if !doublestar.ValidatePattern(glob) || strings.Trim(text, "/") == "" {
		return Pattern{}, fmt.Errorf("%q is not a pattern of file names", text)
	}
	return Pattern{glob}, nil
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
