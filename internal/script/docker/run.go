package docker

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// execForm returns the words of an instruction that is a JSON list, or nil.
func execForm(rest source.Span) (words []script.Word) {
	c := scan.Over(rest)
	if !c.Accept("[") {
		return nil
	}
	for c.While(scan.Space + `\`); c.At(`"`); c.While(scan.Space + `,\`) {
		inside := c.Quoted()
		words = append(words, script.Word{Value: scan.JSONText(inside), Span: inside})
	}
	if c.Text() != "]" {
		return nil
	}
	return words
}

// joined returns an instruction's text without its continuations, and without the comments and empty lines among them.
func joined(text source.Span) (value env.Value) {
	for c := scan.Over(text); !c.Done(); {
		line := c.Through("\n")
		trimmed := scan.Trim(line)
		if trimmed.Len() == 0 || scan.Over(trimmed).At("#") {
			continue
		}
		if line.End = trimmed.End; strings.HasSuffix(line.Text(), `\`) {
			line.End--
		}
		value = scan.Append(value, line)
	}
	return value
}

func withoutReturns(text source.Span) (value env.Value) {
	for c := scan.Over(text); !c.Done(); {
		value = scan.Append(value, c.Through("\r"))
	}
	return value
}

// run evaluates a RUN instruction.
func (b *builder) run(rest source.Span) {
	c := scan.Over(rest)
	for c.Sees("--") {
		b.mount(c.Until(scan.Space))
		c.While(scan.Space + `\`)
	}
	if words := execForm(c.Span); words != nil {
		b.exec(script.Command{Words: words, Statement: rest, Syntax: syntax, Escape: scan.EscapeJSON})
		return
	}
	line := sh.Line{Text: joined(c.Span), Span: c.Span, Escape: sh.Verbatim, Shell: b.shell()}
	switch documents := scan.Cover(b.documents); {
	case !documents.Valid():
	case c.Sees("<<") && !strings.ContainsAny(c.Text(), scan.Space):
		// The document alone is the script.
		line.Span = documents.Slice(0, strings.LastIndexByte(strings.TrimSuffix(documents.Text(), "\n"), '\n')+1)
		line.Text = withoutReturns(line.Span)
		if shebang, ok := script.ParseShebang(line.Span.Text()); ok {
			line.Shell = shebang.Program()
		}
	default:
		line.Text, line.Span = env.Concat(line.Text, env.Text("\n"), withoutReturns(documents)), c.Union(documents)
	}
	if export := b.evaluate(line, b.keyword); export != nil && !b.repeatsImage(export) {
		b.reportLostExport(export, rest)
	}
	b.reportLoneActivation(c.Span)
}

// repeatsImage reports whether an export only names a variable that the image has exported already.
func (b *builder) repeatsImage(export *sh.Export) bool {
	return export.Setting.Text() == export.Name && b.Env.Get(export.Name).Exported == env.Yes
}

// reportLostExport reports a RUN instruction that ends by exporting a variable, which nothing can then use.
func (b *builder) reportLostExport(export *sh.Export, rest source.Span) {
	mistake := script.Mistake{Rule: "export-in-own-shell", Span: export.Setting, Message: export.Name + " is lost when this RUN instruction ends: only ENV lasts"}
	text := rest.Text()
	if export.Alone && export.Keyword.Start == rest.Start && !strings.ContainsAny(text, "`(~") && !strings.Contains(text, "HOME") {
		mistake.Choice = true // every later command then gets the variable
		mistake.Title, mistake.Edits = "Use ENV", b.keyword.Union(export.Keyword).Replace("ENV")
	}
	b.Mistake(mistake)
}

// reportLoneActivation reports a RUN instruction that does nothing but activate a Python environment.
func (b *builder) reportLoneActivation(code source.Span) {
	words := strings.Fields(code.Text())
	if len(words) > 1 && path.Base(words[1]) == "activate" && slices.Contains([]string{".", "source", "conda"}, words[0]) && !strings.ContainsAny(code.Text(), ";&|") {
		b.Mistake(script.Mistake{Rule: "export-in-own-shell", Span: code, Message: "what activate sets is lost when this RUN instruction ends: put the environment's bin on PATH with ENV"})
	}
}

// mount notes that an option of a RUN instruction may put files at a path.
func (b *builder) mount(option source.Span) {
	fields := strings.Split(strings.TrimPrefix(option.Text(), "--mount="), ",")
	if slices.Contains(fields, "type=cache") || slices.Contains(fields, "type=secret") || slices.Contains(fields, "type=ssh") {
		return
	}
	if strings.HasPrefix(option.Text(), "--mount=") {
		b.Raise(script.Built)
	}
}

// shell returns what runs an instruction that is no JSON list.
func (b *builder) shell() string { return cmp.Or(b.stage.shell, "/bin/sh") }

// evaluate hands a line to the image's shell. The span is the keyword that asks for that.
func (b *builder) evaluate(line sh.Line, keyword source.Span) *sh.Export {
	shell, m := b.shell(), b.machine()
	isThere := func(name string) bool { return m.IsChanged(name) || m.View().Stat(name).Exists() }
	switch name := path.Base(shell); {
	case m.Lacks(name) && !isThere(shell) && !isThere("/bin/"+name) && !isThere("/usr/bin/"+name):
		b.Mistake(script.Mistake{
			Rule: "missing-program", Span: keyword,
			Message: "this will not start: it is run by " + shell + ", which " + m.Title + " does not have; a JSON list needs no shell",
		})
	case slices.Contains(sh.Format.Interpreters, path.Base(line.Shell)):
		return sh.Evaluate(b.Evaluator, line)
	}
	b.Raise(script.Built)
	return nil
}
