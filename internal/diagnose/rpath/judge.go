package rpath

import (
	"path"
	"strings"

	"ldlens/internal/lazy"
	"ldlens/internal/platform"
)

// A Flaw is what is wrong with the text of a run path entry.
type Flaw struct {
	Rule string
	// Problem reads well after the entry, as in "is relative to the working folder".
	Problem string
	// Repair is the entries that were meant, or nil if that is not clear.
	Repair []string
}

// The rules that judge an entry by its text.
const (
	MangledRule  = "mangled-origin"
	ForeignRule  = "foreign-rpath-token"
	JoinedRule   = "joined-rpaths"
	EmptyRule    = "empty-rpath"
	RelativeRule = "relative-rpath"
)

var mangledToken = lazy.Regexp(`^(?:[\\$'"{(0-9]*[Xx_]?O?RIGIN|[\\$'"{(]+origin|[\\$'"@]*(?:loader|executable)[-_]path)[})'"]*$`)

// Judge returns the flaw in one entry as the linker stores it, if it has one.
// On Linux, split a run path at its colons first.
func Judge(entry string, system platform.OS) (Flaw, bool) {
	first, _, _ := strings.Cut(entry, "/")
	token, rest := system.System().OriginToken(), entry[len(first):]
	switch {
	case entry == "" && system == platform.MacOS:
		return Flaw{Rule: EmptyRule, Problem: "is empty"}, true
	case entry == "":
		return Flaw{Rule: EmptyRule, Problem: "is empty, which means the working folder"}, true
	case strings.ContainsAny(entry, ":;"):
		return judgeJoined(entry, system), true
	case strings.HasPrefix(entry, "/../") || entry == "/..":
		return Flaw{MangledRule, "lost its " + token + " to a shell or CMake, which took it for a variable", []string{token + entry}}, true
	case first == "" || platform.OfToken(first) == system.System() || first == "@rpath" && system == platform.MacOS:
		return Flaw{}, false
	case platform.OfToken(first) != nil:
		return Flaw{ForeignRule, "uses " + first + ", which this system's loader takes for a folder's name", []string{token + rest}}, true
	case first == "RIGIN":
		return Flaw{MangledRule, "lost the $O of $ORIGIN, because make took $O for a variable", []string{token + rest}}, true
	case mangledToken().MatchString(first):
		return Flaw{MangledRule, "has " + first + " where " + token + " was meant", []string{token + strings.TrimRight(rest, `'"`)}}, true
	case entry[0] == '~' || entry[0] == '$':
		return Flaw{Rule: RelativeRule, Problem: "starts with " + first + ", which the loader does not expand"}, true
	}
	return Flaw{RelativeRule, "is relative to the working folder", []string{below(token, path.Clean(entry))}}, true
}

func judgeJoined(entry string, system platform.OS) Flaw {
	flaw := Flaw{Rule: JoinedRule, Problem: "joins several folders, but the loader takes it for one"}
	for part := range strings.FieldsFuncSeq(entry, func(r rune) bool { return r == ':' || r == ';' }) {
		if inner, flawed := Judge(part, system); flawed && inner.Repair != nil {
			part = inner.Repair[0]
		}
		flaw.Repair = append(flaw.Repair, part)
	}
	return flaw
}

func below(token, relative string) string {
	if relative == "." {
		return token
	}
	return token + "/" + relative
}
