package scan

import (
	"path"
	"strings"

	"ldlens/internal/env"
)

// unknownMark is what Value.String gives for an unknown part.
const unknownMark = "…"

// Is reports whether a value is known to be some text.
func Is(value env.Value, text string) bool {
	known, ok := value.Known()
	return ok && known == text
}

// Equal says whether two values are the same text. Their known parts may show that they are not.
func Equal(a, b env.Value) env.Truth {
	textA, knownA := a.Known()
	textB, knownB := b.Known()
	if knownA && knownB {
		return env.Is(textA == textB)
	}
	startA, endA := KnownEnds(a)
	startB, endB := KnownEnds(b)
	shareSuffix := strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA)
	isTooShort := knownA && len(textA) < b.Len() || knownB && len(textB) < a.Len()
	if !sharePrefix(startA, startB) || !shareSuffix || isTooShort {
		return env.No
	}
	return env.Maybe
}

// Match says whether a value matches a wildcard pattern in which * also matches slashes.
// It sometimes can although parts of the value are unknown.
func Match(pattern, value env.Value) env.Truth {
	wanted, patternKnown := pattern.Known()
	wanted = HideSlashes(wanted)
	matched, err := path.Match(wanted, HideSlashes(value.String()))
	if !patternKnown || err != nil {
		return env.Maybe
	}
	if _, known := value.Known(); known {
		return env.Is(matched)
	}
	// Only a star is sure to match an unknown part.
	if matched && !strings.ContainsAny(wanted, "?["+unknownMark) {
		return env.Yes
	}
	start, _ := KnownEnds(value)
	if fixed := wanted[:strings.IndexAny(wanted+"*", `*?[\`)]; !sharePrefix(fixed, HideSlashes(start)) {
		return env.No
	}
	return env.Maybe
}

// HideSlashes keeps path.Match from treating a slash specially.
func HideSlashes(text string) string { return strings.ReplaceAll(text, "/", "\x01") }

func sharePrefix(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// KnownEnds returns the known text at the start and at the end of a value.
func KnownEnds(value env.Value) (start, end string) {
	text := value.String()
	start, _, _ = strings.Cut(text, unknownMark)
	if at := strings.LastIndex(text, unknownMark); at >= 0 {
		return start, text[at+len(unknownMark):]
	}
	return text, text
}
