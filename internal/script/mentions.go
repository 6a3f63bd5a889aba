package script

import (
	"iter"
	"slices"

	"ldlens/internal/source"
)

// A Mention is a name in shell code, whether or not that code runs. Comments hold none.
type Mention struct {
	Name string
	Kind MentionKind
	Span source.Span // the name alone
}

// A MentionKind says what the code does with a name.
type MentionKind uint8

// The kinds of mention.
const (
	Assigned MentionKind = iota // NAME=value, with or without a keyword
	Exported                    // export NAME, with or without a value
	Expanded                    // $NAME, in a here-document too
	Spelt                       // a whole name within literal text: CYGWIN in CYGWIN*, or PATH in -x PATH
)

// NoteMentions adds some code to what Trace.Mentions lists. The list is only made when it is asked for.
func (e *Evaluator) NoteMentions(list func() []Mention) {
	e.Trace.mentions = append(e.Trace.mentions, list)
}

// Mentions yields the names in all the sh, bash and zsh code of the trace.
func (t *Trace) Mentions() iter.Seq[Mention] {
	return func(yield func(Mention) bool) {
		for _, list := range t.mentions {
			for _, mention := range list() {
				if !yield(mention) {
					return
				}
			}
		}
	}
}

// Mentioned reports whether the trace's shell code mentions one of some names in a given way.
func (t *Trace) Mentioned(kind MentionKind, names ...string) bool {
	for mention := range t.Mentions() {
		if mention.Kind == kind && slices.Contains(names, mention.Name) {
			return true
		}
	}
	return false
}
