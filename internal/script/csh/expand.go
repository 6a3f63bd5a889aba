package csh

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A field is a word that is being put together.
type field struct {
	script.Word
	quoted, wild bool
}

// word expands a word as written. Assigning is the variable that it is for, if any.
func (sh *shell) word(span source.Span, assigning string) (words []script.Word) {
	for _, f := range sh.fields(span, assigning) {
		f.Span, f.Value = span, sh.Bounded(f.Value, span)
		switch {
		case f.wild:
			words = append(words, scan.Glob(sh.Evaluator, f.Word)...)
		case f.quoted || f.Value.Empty() != env.Yes:
			words = append(words, f.Word)
		}
	}
	return words
}

// one expands a word that is not matched against files.
func (sh *shell) one(span source.Span) env.Value {
	var values []env.Value
	for _, f := range sh.fields(span, "") {
		values = append(values, f.Value)
	}
	return env.Join(values, " ")
}

func (sh *shell) fields(span source.Span, assigning string) []field {
	fields, quote := []field{{}}, ""
	for c := scan.Over(span); !c.Done(); {
		f, start := &fields[len(fields)-1], c.Start
		switch {
		case c.At(quote):
			quote = ""
			c.Take(1)
		case quote == "" && c.At(`"'`):
			quote, f.quoted = c.Take(1).Text(), true
		case quote == "" && c.Accept(`\`):
			f.Value = append(f.Value, env.Computed(c.Take(1).Text(), c.Since(start))...)
		case c.Continuation(), c.Accept(`\!`):
			f.Value = append(f.Value, env.Opaque(c.Since(start))...)
		case quote != "'" && c.At("$`"):
			fields = splice(fields, sh.substitution(c, assigning), quote != "")
		case quote == "" && start == span.Start && c.At("~"):
			f.Value = sh.Home(c)
		case quote == "" && c.At("{"):
			c.Bracketed('}', true)
			f.Value, f.Many = append(f.Value, env.Opaque(c.Since(start))...), true
		default:
			f.wild = f.wild || quote == "" && c.At("*?[")
			f.Value = scan.Append(f.Value, c.Take(1).Union(c.Until("\"'\\$`{*?[")))
		}
	}
	return fields
}

// splice adds the items of a substitution to the last field, and outside quotes starts a field at each blank.
func splice(fields []field, items []script.Word, quoted bool) []field {
	for i, item := range items {
		parts := []env.Value{item.Value}
		if !quoted && !item.Many && strings.ContainsAny(item.Value.String(), scan.Space) {
			parts = scan.Split(item.Value, scan.Space)
		}
		for j, part := range parts {
			if quoted && i > 0 {
				part = env.Concat(env.Text(" "), part)
			} else if i > 0 || j > 0 {
				fields = append(fields, field{})
			}
			f := &fields[len(fields)-1]
			f.Value, f.Many = append(f.Value, part...), f.Many || item.Many && !quoted
		}
	}
	return fields
}

func (sh *shell) substitution(c *scan.Cursor, assigning string) []script.Word {
	start := c.Start
	if c.Accept("`") {
		code := tokens(c.Through("`"))
		if slices.ContainsFunc(code, func(token source.Span) bool { return strings.ContainsAny(token.Text(), operators+"()") }) {
			return []script.Word{scan.Unknown(c.Since(start))}
		}
		return []script.Word{scan.Guessed(scan.Output(sh.Evaluator, sh.Words(code, ""), c.Since(start)))}
	}
	c.Take(1)
	inner := c
	if c.At("{") {
		text, _ := c.Bracketed('}', false)
		inner = scan.Over(text)
	}
	query, name := inner.While("?#%").Text(), inner.Name().Text()
	if name == "" {
		name = inner.While("0123456789*$<").Text()
		if name+query == "" {
			return []script.Word{{Value: env.Literal(c.Since(start))}}
		}
	}
	var index source.Span
	if inner.At("[") {
		index, _ = inner.Bracketed(']', false)
	}
	at := c.Since(start)
	switch {
	case query == "?":
		return []script.Word{{Value: scan.Bit(sh.isSet(name, at), at)}}
	case query != "":
		return []script.Word{{Value: env.Opaque(at)}}
	}
	items := sh.lookup(name, at, assigning)
	if index.Valid() {
		items = pick(items, index.Text(), at)
	}
	return sh.modify(items, inner, at, name)
}

func pick(items []script.Word, index string, at source.Span) []script.Word {
	if n, err := strconv.Atoi(index); err == nil && n >= 1 && n <= len(items) && !slices.ContainsFunc(items[:n], scan.IsMany) {
		return items[n-1 : n]
	}
	return []script.Word{scan.Unknown(at)}
}

// modify applies the modifiers after a variable, and reports a colon that was meant as a separator.
func (sh *shell) modify(items []script.Word, c *scan.Cursor, at source.Span, name string) []script.Word {
	for colon := c.Start; c.Accept(":"); colon = c.Start {
		letter := c.Text()[:min(1, c.Len())]
		word := scan.Over(c.Span).Name()
		if !c.At("htrequlxsgaQ&") || word.Len() > 2 && env.About(name).IsList() {
			sh.reportModifier(at, name)
			c.Start = colon
			return items
		}
		c.Take(1)
		switch text, _ := env.Join(scan.Values(items), " ").Known(); {
		case letter == "h" && len(items) == 1 && strings.LastIndex(text, "/") > 0:
			items = []script.Word{{Value: env.Computed(text[:strings.LastIndex(text, "/")], at)}}
		case letter == "t" && len(items) == 1 && text != "" && !strings.HasSuffix(text, "/"):
			items = []script.Word{{Value: env.Computed(path.Base(text), at)}}
		case letter != "q" || text == "" || strings.ContainsAny(text, scan.Space):
			c.Until(`"`)
			return []script.Word{scan.Unknown(at)}
		}
	}
	return items
}

func (sh *shell) reportModifier(at source.Span, name string) {
	mistake := script.Mistake{
		Rule: "colon-as-modifier", Span: at,
		Message: "csh takes the colon after $" + name + " for the start of a modifier, and abandons the file",
	}
	if at.Text() == "$"+name {
		mistake.Title, mistake.Edits = "Write ${"+name+"}", at.Replace("${"+name+"}")
	}
	sh.Mistake(mistake)
}
