package script

import (
	"slices"
	"sync"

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

// A mentionIndex holds the mentions by name. Code is only looked at once something is asked.
type mentionIndex struct {
	sync.Mutex
	pending []func() []Mention
	byName  map[string][]Mention
}

// NoteMentions adds some code to what Trace.Mentions lists.
func (e *Evaluator) NoteMentions(list func() []Mention) {
	if e.Trace.mentions == nil {
		e.Trace.mentions = &mentionIndex{byName: map[string][]Mention{}}
	}
	e.Trace.mentions.pending = append(e.Trace.mentions.pending, list)
}

// Mentions returns where a name stands in all the sh, bash and zsh code of the trace.
func (t *Trace) Mentions(name string) []Mention {
	index := t.mentions
	if index == nil {
		return nil
	}
	index.Lock()
	defer index.Unlock()
	for _, list := range index.pending {
		for _, mention := range list() {
			index.byName[mention.Name] = append(index.byName[mention.Name], mention)
		}
	}
	index.pending = nil
	return index.byName[name]
}

// Mentioned reports whether the trace's shell code mentions one of some names in a given way.
func (t *Trace) Mentioned(kind MentionKind, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(t.Mentions(name), func(mention Mention) bool { return mention.Kind == kind })
	})
}
