package fish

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

// maxParts bounds the parts of one word, each of which copies those before it.
const maxParts = 100

// word gives every combination of the lists in one word. Assigning is the variable that it is for, if any.
func (sh *shell) word(span source.Span, assigning string) []script.Word {
	words, quote, wild := []script.Word{{Span: span}}, "", false
	for c, parts := scan.Over(span), 0; !c.Done(); {
		var part []script.Word
		switch start := c.Start; {
		case c.At(quote):
			quote = ""
			c.Take(1)
			continue
		case quote == "" && c.At(`"'`):
			quote = c.Take(1).Text()
			continue
		case quote != "'" && c.Continuation():
			continue
		case c.At(`\`):
			part = []script.Word{{Value: escape(c, quote)}}
		case quote == "" && c.At("("), quote != "'" && c.Sees("$("):
			c.Accept("$")
			part = []script.Word{sh.output(substitution(c), c.Since(start))}
		case quote != "'" && c.At("$"):
			part = sh.variable(c, assigning, quote != "")
		case quote == "" && c.Accept("{$"):
			c.Start--
			part = sh.variable(c, assigning, false)
			if !c.Accept("}") {
				return []script.Word{scan.Unknown(span)}
			}
		case quote == "" && c.At("{"):
			return []script.Word{scan.Unknown(span)}
		case start == span.Start && c.At("~"):
			part = []script.Word{{Value: sh.Home(c)}}
		default:
			wild = wild || quote == "" && c.At("*?")
			part = []script.Word{{Value: env.Literal(c.Take(1).Union(c.Until("\"'\\$({*?")))}}
		}
		parts++
		if len(words)*len(part) > scan.MaxItems || parts > maxParts {
			return []script.Word{scan.Unknown(span)}
		}
		words = sh.combine(words, part, quote != "")
	}
	if wild && len(words) == 1 {
		return scan.Glob(sh.Evaluator, words[0])
	} else if wild {
		return []script.Word{scan.Unknown(span)}
	}
	return words
}

func (sh *shell) combine(starts, ends []script.Word, quoted bool) (words []script.Word) {
	for _, end := range ends {
		for _, word := range starts {
			word.Value = sh.Bounded(env.Concat(word.Value, end.Value), word.Span)
			word.Many = word.Many || end.Many && !quoted
			words = append(words, word)
		}
	}
	return words
}

func escape(c *scan.Cursor, quote string) env.Value {
	backslash := c.Take(1)
	switch {
	case c.At(map[string]string{"": `\"'$ *?~#(){}[]<>&|;`, `"`: `\"$`, "'": `\'`}[quote]):
		escaped := c.Take(1)
		if escaped.Text() == "$" { // it stays in one piece with the name, for the rule on variables that are not expanded
			return env.Literal(escaped.Union(c.Name()))
		}
		return env.Computed(escaped.Text(), backslash.Union(escaped))
	case quote != "":
		return env.Literal(backslash)
	}
	return env.Opaque(backslash.Union(c.Take(1)))
}

func (sh *shell) variable(c *scan.Cursor, assigning string, quoted bool) []script.Word {
	start := c.Take(1).Start
	if c.At("{") {
		inner, _ := c.Bracketed('}', false)
		sh.reportBraces(c.Since(start), inner.Text(), quoted, scan.Over(c.Span).Name().Len() > 0)
		return []script.Word{scan.Unknown(c.Since(start))}
	}
	indirect := c.While("$").Len() > 0
	name := c.While("0123456789").Union(c.Name()).Text()
	items := sh.lookup(name, c.Since(start), assigning)
	if c.At("[") {
		index, _ := c.Bracketed(']', false)
		if n, err := strconv.Atoi(index.Text()); err == nil && n >= 1 && !slices.ContainsFunc(items, scan.IsMany) {
			items = items[min(n-1, len(items)):min(n, len(items))]
		} else {
			indirect = true
		}
	}
	switch {
	case indirect:
		return []script.Word{scan.Unknown(c.Since(start))}
	case quoted && len(items) == 0:
		return []script.Word{{Value: env.Value(nil).Expanded(name, c.Since(start))}}
	case quoted:
		return []script.Word{{Value: joined(name, items)}}
	}
	return items
}

func (sh *shell) reportBraces(at source.Span, name string, quoted, textFollows bool) {
	if !env.IsName(name) {
		return
	}
	spelling := "$" + name
	if textFollows && quoted {
		spelling += `""`
	} else if textFollows {
		spelling = "{" + spelling + "}"
	}
	sh.Mistake(scan.Rename("foreign-syntax", at, spelling, "fish refuses the whole file: it has no ${"+name+"}"))
}

// output returns what a command substitution gives.
func (sh *shell) output(code, at source.Span) script.Word {
	list := statements(code)
	if len(list) != 1 || !sh.Depth.Enter(sh.Evaluator, at) {
		return scan.Unknown(at)
	}
	defer sh.Depth.Leave()
	s := list[0]
	if topic := scan.Cover(s.Words).Text(); s.Keyword == "status" && strings.HasPrefix(at.Path(), "/") {
		switch topic {
		case "dirname":
			return scan.Guessed(env.Computed(path.Dir(at.Path()), at))
		case "filename", "current-filename", "-f", "--current-filename":
			return scan.Guessed(env.Computed(at.Path(), at))
		}
	}
	if s.Keyword == "pwd" && len(s.Words) == 0 { // fish's own keeps links as cd spelt them
		return sh.lookup("PWD", at, "")[0]
	}
	return scan.Guessed(scan.Output(sh.Evaluator, sh.Words(s.All(), ""), at))
}
