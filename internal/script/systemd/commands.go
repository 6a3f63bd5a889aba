package systemd

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// commands launches those of one Exec line, which a lone semicolon separates.
func (u *unit) commands(value source.Span) {
	if !strings.Contains(value.Text(), ";") {
		u.command(value)
		return
	}
	rest := value
	for _, word := range u.lexer().Words(value) {
		if word.Span.Text() == ";" {
			u.command(scan.Trim(rest.Before().Union(word.Span.Before())))
			rest.Start = word.Span.End
		}
	}
	u.command(scan.Trim(rest))
}

func (u *unit) command(value source.Span) {
	c := scan.Over(value)
	prefix := c.While("@-:+!|").Text()
	words := u.lexer().Words(c.Span)
	if len(words) == 0 || strings.Contains(prefix, "|") || !u.Spend(value) || u.reportAssignment(words) {
		return
	}
	if strings.Contains(prefix, "@") && len(words) > 1 {
		words = slices.Delete(words, 1, 2)
	}
	for i := 1; i < len(words) && !strings.Contains(prefix, ":"); i++ {
		words[i] = u.substitute(words[i])
	}
	first, _, isPath := strings.Cut(words[0].Value.String(), "/")
	if isPath && u.isNotAbsolute(words[0]) && scan.Plain(first) && first != "" {
		u.reportRelative(words[0])
		return
	}
	words[0] = flat.In(u.Evaluator, "systemd", u.searchPath(), words[0])
	syntax, environment := *u.syntax, u.Env
	syntax.Prepend = func(statement source.Span, name, folder string) []source.Edit {
		list, ok := flat.Prepended(environment, name, folder)
		if !ok {
			return nil
		}
		return scan.InsertLine(statement, `Environment="`+name+"="+list+`"`)
	}
	flat.Launch(u.Evaluator, script.Command{Words: words, Statement: value, Syntax: &syntax, Escape: escapeIn(value, !strings.Contains(prefix, ":")), Guarded: u.guarded || strings.Contains(prefix, "-")})
	if slices.ContainsFunc(words, changesManager) {
		u.Env = u.Env.Doubted(value)
	}
}

// changesManager reports whether an argument, or shell code in it, has a verb by which systemctl sets variables for the commands after it.
func changesManager(argument script.Word) bool {
	for word := range strings.FieldsSeq(argument.Value.String()) {
		if word == "set-environment" || word == "import-environment" {
			return true
		}
	}
	return false
}

func (u *unit) reportRelative(program script.Word) {
	mistake := script.Mistake{
		Rule: relativeRule, Span: program.Span, Choice: true,
		Message: "systemd will not run this: a program must be an absolute path or a bare name, whatever WorkingDirectory= says",
	}
	if folder := strings.TrimPrefix(u.last("WorkingDirectory").Text(), "-"); path.IsAbs(folder) && scan.Plain(folder+program.Span.Text()) {
		full := path.Join(folder, program.Span.Text())
		mistake.Title, mistake.Edits = "Write "+full, program.Span.Replace(full)
	}
	u.Mistake(mistake)
}

// escapeIn returns how text is written inside the words of a command. Substitutes means that systemd expands variables there.
func escapeIn(command source.Span, substitutes bool) script.Escape {
	return func(at source.Span, text string) (string, bool) {
		pairs := []string{"%", "%%", `\`, `\\`, "\n", `\n`}
		if substitutes {
			pairs = append(pairs, "$", "$$")
		}
		// Unlike a shell, systemd reads a backslash inside single quotes too.
		quote, _ := scan.OpenQuote(strings.NewReplacer(`\\`, "", `\'`, "").Replace(command.Before().Union(at.Before()).Text()))
		if quote == 0 {
			return strings.NewReplacer(pairs...).Replace(text), !strings.ContainsAny(text, `"' `)
		}
		return strings.NewReplacer(append(pairs, string(quote), `\`+string(quote))...).Replace(text), true
	}
}

func (u *unit) reportAssignment(words []script.Word) bool {
	name, _, found := strings.Cut(words[0].Span.Text(), "=")
	if !found || !env.IsName(name) {
		return false
	}
	u.Mistake(flat.AssignmentAsProgram(words[0].Span, name, "/usr/bin/env"))
	return true
}

// substitute expands the variables in a command's argument: ${NAME} anywhere, and $NAME as a word of its own.
func (u *unit) substitute(word script.Word) script.Word {
	text, known := word.Text()
	if name, ok := strings.CutPrefix(text, "$"); known && ok && env.IsName(name) {
		u.Lookup(name, word.Span, true)
		return scan.Unknown(word.Span)
	}
	if !strings.Contains(word.Value.String(), "$") {
		return word
	}
	var value env.Value
	for _, piece := range word.Value {
		if !piece.Verbatim() {
			value = append(value, piece)
			continue
		}
		for c := scan.Over(piece.Origin); !c.Done(); {
			value = scan.Append(value, c.Until("$"))
			start, ahead := c.Start, *c
			braced, name := ahead.Accept("${"), ahead.Name().Text()
			switch {
			case c.Accept("$$"):
				value = scan.Append(value, c.Since(start+1))
			case braced && ahead.Accept("}"):
				*c = ahead
				value = append(value, u.Lookup(name, c.Since(start), true).Value.Expanded(name, c.Since(start))...)
			default: // systemd leaves other forms, such as ${NAME:-x}, as they are
				value = scan.Append(value, c.Take(1))
			}
		}
	}
	word.Value = value
	return word
}
