package sh

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

const defaultSeparators = " \t\n"

var defaultSeparatorsValue = env.Text(defaultSeparators)

// separators returns IFS, which a shell does not take from its environment.
func (s *shell) separators() env.Value {
	if ifs, ok := s.Env.Lookup("IFS"); ok && ifs.Set != env.No {
		return ifs.Value
	}
	return defaultSeparatorsValue
}

// A field is a word being put together.
type field struct {
	segments []segment
	many     bool
	kept     bool // it is a word even if empty
}

// split turns the segments of one word into fields, and expands the patterns among them.
func (s *shell) split(out []script.Word, segments []segment, at source.Span) []script.Word {
	var current field
	finish := func() {
		out = s.finishField(out, current, at)
		current = field{}
	}
	for _, seg := range segments {
		current.many = current.many || seg.many
		if seg.quoting == boundary {
			finish()
			continue
		}
		if seg.quoting != expanded {
			current.segments = append(current.segments, seg)
			current.kept = current.kept || !seg.vanishes
			continue
		}
		text, known := seg.value.Known()
		separators, knownSeparators := s.separators().Known()
		blanks := strings.Trim(separators, defaultSeparators) == ""
		splits := strings.ContainsAny(text, separators)
		if !known || !knownSeparators || splits && !blanks && strings.ContainsAny(separators, defaultSeparators) {
			current.many, splits = true, false
		}
		if !splits {
			current.segments = append(current.segments, seg)
			continue
		}
		for i, entry := range seg.value.Split(separators) {
			if i > 0 {
				current.kept = current.kept || !blanks
				finish()
			}
			current.segments = append(current.segments, segment{value: entry.Value, quoting: expanded})
		}
	}
	finish()
	return out
}

func (s *shell) finishField(out []script.Word, f field, at source.Span) []script.Word {
	word := script.Word{Value: s.join(f.segments), Span: at, Many: f.many}
	if empty := word.Value.Empty(); !f.kept && !f.many && empty != env.No {
		if empty == env.Yes {
			return out
		}
		word.Many = true
	}
	if !slices.ContainsFunc(f.segments, s.isPattern) || s.option(noGlob) == env.Yes {
		return append(out, word)
	}
	matches, known := s.glob(f)
	switch {
	case known && (len(matches) > 0 || s.option(nullGlob) == env.Yes || s.hasNullQualifier(f)):
		for _, match := range matches {
			out = append(out, script.Word{Value: env.Computed(match, at), Span: at})
		}
		return out
	case known && s.dialect != zsh && s.option(nullGlob) == env.No:
		return append(out, word)
	}
	return append(out, script.Word{Value: word.Value.Doubted(at), Span: at, Many: true})
}

func (s *shell) isPattern(seg segment) bool {
	if seg.quoting == quoted {
		return false
	}
	text := seg.value.String()
	return strings.ContainsAny(text, "*?") || strings.Contains(text, "[") && text != "[" || s.dialect == zsh && strings.Contains(text, "(")
}

// hasNullQualifier reports whether a zsh pattern ends in (N), which lets it match nothing.
func (s *shell) hasNullQualifier(f field) bool {
	last := f.segments[len(f.segments)-1]
	return s.dialect == zsh && last.quoting == bare && strings.HasSuffix(last.value.String(), "(N)")
}

func (s *shell) glob(f field) (matches []string, known bool) {
	pattern, known := s.patternOf(f.segments)
	if s.hasNullQualifier(f) {
		pattern, known = s.patternOf(append(slices.Clone(f.segments[:len(f.segments)-1]), segment{
			value: env.Text(strings.TrimSuffix(f.segments[len(f.segments)-1].value.String(), "(N)")), quoting: bare,
		}))
	}
	relative := !strings.HasPrefix(pattern, "/")
	if !known || f.many || s.option(noGlob) != env.No || s.option(otherGlobbing) != env.No || relative && s.Dir == "" ||
		strings.Contains(pattern, "**") || strings.Contains(pattern, "//") || strings.Contains("/"+pattern, "/.*") {
		return nil, false
	}
	prefix := ""
	if relative {
		prefix = machine.Join(s.Dir, "")
		pattern = machine.EscapeGlob(prefix) + pattern
	}
	fixed := pattern[:strings.IndexAny(pattern+"*", `*?[\`)]
	if _, err := path.Match(pattern, ""); err != nil || !s.Settled(path.Dir(fixed+"x")) {
		return nil, false
	}
	found := s.View.Glob(pattern)
	for _, match := range found {
		if strings.HasSuffix(pattern, "/") {
			match += "/"
			if !s.View.Stat(match).IsFolder() {
				continue
			}
		}
		matches = append(matches, strings.TrimPrefix(match, prefix))
	}
	slices.Sort(matches)
	return matches, len(found) < machine.MaxGlobMatches
}
