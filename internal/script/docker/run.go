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
		line.End = trimmed.End
		if strings.HasSuffix(line.Text(), `\`) {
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
	if slices.ContainsFunc(b.options, mountsFiles) {
		b.Raise(script.Built)
	}
	if words := execForm(rest); words != nil {
		b.exec(script.Command{Words: words, Statement: rest, Syntax: syntax, Escape: scan.EscapeJSON})
		return
	}
	line := sh.Line{Text: joined(rest), Span: rest, Escape: sh.Verbatim, Shell: b.shell()}
	switch documents := scan.Cover(b.documents); {
	case !documents.Valid():
	case strings.HasPrefix(rest.Text(), "<<") && !strings.ContainsAny(rest.Text(), scan.Space):
		// The document alone is the script.
		line.Span = documents.Slice(0, strings.LastIndexByte(strings.TrimSuffix(documents.Text(), "\n"), '\n')+1)
		line.Text = withoutReturns(line.Span)
		if shebang, ok := script.ParseShebang(line.Span.Text()); ok {
			line.Shell = shebang.Program()
		}
	default:
		line.Text, line.Span = env.Concat(line.Text, env.Text("\n"), withoutReturns(documents)), rest.Union(documents)
	}
	if export := b.evaluate(line, b.keyword); export != nil && !b.repeatsImage(export) {
		b.reportLostExport(export, rest)
	}
	b.reportLoneActivation(rest)
}

// repeatsImage reports whether an export only names a variable that the image has exported already.
func (b *builder) repeatsImage(export *sh.Export) bool {
	return export.Setting.Text() == export.Name && b.Env.Get(export.Name).Exported == env.Yes
}

// reportLostExport reports a RUN instruction that ends by exporting a variable, which nothing can then use.
func (b *builder) reportLostExport(export *sh.Export, rest source.Span) {
	mistake := script.Mistake{Rule: "export-in-own-shell", Span: export.Setting, Message: export.Name + " is lost when this RUN instruction ends: only ENV lasts"}
	text := rest.Text()
	if export.Alone && b.options == nil && export.Keyword.Start == rest.Start && !strings.ContainsAny(text, "`(~") && !strings.Contains(text, "HOME") {
		mistake.Choice = true // every later command then gets the variable
		mistake.Title, mistake.Edits = "Use ENV", b.keyword.Union(export.Keyword).Replace("ENV")
	}
	b.Mistake(mistake)
}

// reportLoneActivation reports a RUN instruction that does nothing but activate a Python environment.
func (b *builder) reportLoneActivation(code source.Span) {
	c := scan.Over(code)
	command := c.Until(scan.Space).Text()
	c.While(scan.Space)
	activates := slices.Contains([]string{".", "source", "conda"}, command) && path.Base(c.Until(scan.Space).Text()) == "activate"
	if activates && !strings.ContainsAny(code.Text(), ";&|") {
		b.Mistake(script.Mistake{Rule: "export-in-own-shell", Span: code, Message: "what activate sets is lost when this RUN instruction ends: put the environment's bin on PATH with ENV"})
	}
}

// mountsFiles reports whether an option of a RUN instruction may put programs or libraries at a path.
func mountsFiles(option source.Span) bool {
	fields, isMount := strings.CutPrefix(option.Text(), "--mount=")
	holdsNone := func(field string) bool { return field == "type=cache" || field == "type=secret" || field == "type=ssh" }
	return isMount && !slices.ContainsFunc(strings.Split(fields, ","), holdsNone)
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
	case sh.IsShell(line.Shell):
		line.Options = b.stage.shellOptions
		return sh.Evaluate(b.Evaluator, line)
	}
	b.Raise(script.Built)
	return nil
}
