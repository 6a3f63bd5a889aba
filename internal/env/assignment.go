package env

import (
	"ldlens/internal/source"
)

// An Assignment is one setting of a variable, as it ran. A line in a loop or a
// function gives one each time.
type Assignment struct {
	Name      string
	Span      source.Span // the whole setting, with a keyword such as export
	NameSpan  source.Span
	ValueSpan source.Span // the value as written, with its quotes
	Value     Value
	Old       Variable // what it replaced
	Syntax    *Syntax
	// IsStrict means that expanding an unset variable here may end the script.
	IsStrict bool
}

// A Syntax is how one file format writes settings, so that a rule can build a
// fix without knowing the format. A nil function means that the format has no
// way to say the thing, and a function returns nil when it cannot say it there.
type Syntax struct {
	// Reader is who reads the format, for messages: "bash", "launchd".
	Reader string
	// Separator is written between the entries of a list: ":" or, in an array, " ".
	Separator string
	// Source is the command that runs a file in the present shell, or "".
	Source string
	// Quote spells text so that it stays text at a place inside a's value.
	Quote func(a *Assignment, at source.Span, text string) (string, bool)
	// Expand rewrites a "~" or "$NAME" that stays literal at a span of a's value
	// so that it gives the variable's value.
	Expand func(a *Assignment, at source.Span, name string) []source.Edit
	// KeepOld makes an assignment end with the variable's earlier entries.
	KeepOld func(a *Assignment) []source.Edit
	// Guard makes an expansion at one end of a's value, and the separator beside
	// it, vanish together when the variable is empty. The span covers both.
	Guard func(a *Assignment, at source.Span, name string) []source.Edit
	// Export makes an assignment reach launched programs.
	Export func(a *Assignment) []source.Edit
	// Prepend adds a setting that puts a folder first in a search path for the launch in a statement.
	Prepend func(statement source.Span, name, folder string) []source.Edit
}

// Rewrite returns the edit that turns a known value into other text. It changes
// only the bytes that differ, so $CUDA_HOME/lib becomes $CUDA_HOME/lib64.
// It returns nil if those bytes are not written in the value's own assignment.
func (v Value) Rewrite(text string) []source.Edit {
	old, known := v.Known()
	a := v.By()
	if !known || a == nil || a.Syntax.Quote == nil {
		return nil
	}
	head, tail := 0, 0
	for head < min(len(old), len(text)) && old[head] == text[head] {
		head++
	}
	for head+tail < min(len(old), len(text)) && old[len(old)-1-tail] == text[len(text)-1-tail] {
		tail++
	}
	// Whole names are replaced, which also keeps characters whole.
	for head > 0 && old[head-1] != '/' {
		head--
	}
	for tail > 0 && old[len(old)-tail] != '/' {
		tail--
	}
	if head+tail == len(old) && head > 0 {
		head--
	} else if head+tail == len(old) && tail > 0 {
		tail--
	}
	changed := v.Slice(head, len(old)-tail)
	if len(changed) == 1 && changed[0].Verbatim() && changed[0].Site == changed[0].Origin {
		return a.write(changed[0].Site, text[head:len(text)-tail])
	}
	if len(v) == 1 && v[0].Var == "" {
		return a.write(v.Span(), text)
	}
	return nil
}

func (a *Assignment) write(at source.Span, text string) []source.Edit {
	if a == nil || a.Syntax.Quote == nil || !a.ValueSpan.Contains(at) {
		return nil
	}
	quoted, ok := a.Syntax.Quote(a, at, text)
	if !ok {
		return nil
	}
	return at.Replace(quoted)
}

// InsertBefore returns the edit that adds a folder to the list just before the entry.
func (e Entry) InsertBefore(folder string) []source.Edit {
	edits := e.By().write(e.Span().Before(), folder)
	if edits != nil {
		edits[0].Text += e.By().Syntax.Separator
	}
	return edits
}

// InsertAfter returns the edit that adds a folder to the list just after the entry.
func (e Entry) InsertAfter(folder string) []source.Edit {
	edits := e.By().write(e.Span().After(), folder)
	if edits != nil {
		edits[0].Text = e.By().Syntax.Separator + edits[0].Text
	}
	return edits
}

// Remove returns the edit that takes the entry and one separator out of its
// list, or nil if no separator is written right beside it.
func (e Entry) Remove() []source.Edit {
	span := e.Span()
	if !span.InText() || e.By() == nil {
		return nil
	}
	text, separator := span.File.Text, e.By().Syntax.Separator
	for _, side := range []source.Span{span.File.Span(span.End, span.End+1), span.File.Span(span.Start-1, span.Start)} {
		if text[side.Start:side.End] == separator && e.By().ValueSpan.Contains(side) {
			return span.Union(side).Replace("")
		}
	}
	return nil
}

// MoveBefore returns the edits that put the entry just before an earlier one.
// Where it cannot be taken from its place, it is written again.
func (e Entry) MoveBefore(earlier Entry) []source.Edit {
	if removal := e.Remove(); removal != nil && e.By() == earlier.By() {
		if removal[0].Span.Start >= earlier.Span().End {
			return append(earlier.Span().Before().Replace(e.Span().Text()+e.By().Syntax.Separator), removal...)
		}
	}
	folder, known := e.Known()
	if !known {
		return nil
	}
	return earlier.InsertBefore(folder)
}

// Descends reports whether the variable's value was given by an assignment, or by later ones that replaced it in turn.
func (v Variable) Descends(a *Assignment) bool {
	for by := v.By; by != nil; by = by.Old.By {
		if by == a {
			return true
		}
	}
	return false
}
