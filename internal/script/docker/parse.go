package docker

import (
	"slices"
	"strings"

	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// An instruction is a keyword and what follows it, with any continued lines.
type instruction struct {
	verb    string // the keyword in upper case
	keyword source.Span
	// options are the words such as --from=build with which it starts, and rest is all that follows them.
	options []source.Span
	rest    source.Span
	// documents are its here-documents, each with the line that ends it.
	documents []source.Span
	isUnended bool // the last of them has no such line
}

type usesKey struct{}

// escapesWithBacktick reports whether a file does so, as those for Windows do.
func escapesWithBacktick(file *source.File) bool { return directive(file, "escape") == "`" }

// parse returns a file's instructions, or none if it escapes with a backtick.
var parse = scan.PerFile(func(file *source.File) (all []*instruction) {
	if escapesWithBacktick(file) {
		return nil
	}
	read := 0 // the end of the last here-document
	for line := range flat.Statements(file, "#") {
		if line.End <= read {
			continue
		}
		if line.Start < read { // a here-document's last line ended in a backslash
			line = scan.Trim(file.Span(read, line.End))
		}
		c := scan.Over(line)
		keyword := c.Until(scan.Space + `\`)
		for c.While(scan.Space); c.Continuation(); {
			c.While(scan.Space)
		}
		i := &instruction{verb: strings.ToUpper(keyword.Text()), keyword: keyword}
		for ; c.Sees("--"); c.While(scan.Space + `\`) {
			i.options = append(i.options, c.Until(scan.Space))
		}
		i.rest = c.Span
		i.documents, i.isUnended = hereDocuments(i.verb, i.rest)
		all, read = append(all, i), max(read, scan.Cover(i.documents).End)
	}
	return all
})

// directive returns the value of one of the "# name=value" lines with which a file may start.
func directive(file *source.File, name string) string {
	for line := range strings.Lines(scan.Body(file).Text()) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		key, value, isDirective := strings.Cut(comment, "=")
		if !isComment || !isDirective {
			break
		}
		if strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// asWritten returns a lexer that expands nothing.
func asWritten() flat.Lexer { return flat.Lexer{Quotes: `"'`, Comments: "#"} }

// hereDocuments returns those that follow an instruction. As in BuildKit, only a word that starts with << opens one.
func hereDocuments(verb string, rest source.Span) (documents []source.Span, isUnended bool) {
	if !slices.Contains([]string{"RUN", "COPY", "ADD", "ONBUILD"}, verb) || !strings.Contains(rest.Text(), "<<") {
		return nil, false
	}
	c := scan.Over(rest.File.Span(rest.End, len(rest.File.Text)))
	c.Through("\n")
	for _, word := range asWritten().Words(rest) {
		marker, opens := strings.CutPrefix(strings.TrimLeft(word.Span.Text(), "0123456789"), "<<")
		marker = strings.Trim(strings.TrimPrefix(marker, "-"), `"'`)
		if !opens || marker == "" || marker[0] == '<' {
			continue
		}
		start := c.Start
		for isUnended = true; isUnended && !c.Done(); {
			isUnended = strings.Trim(c.Through("\n").Text(), "\t\r") != marker
		}
		documents = append(documents, c.Since(start))
	}
	return documents, isUnended
}

type uses struct{ copied, run []string }

// Uses returns the files that a Dockerfile copies from its context, as written, and the words of the commands that it runs.
func Uses(file *source.File) (copied, run []string) {
	found := source.Derive(file, usesKey{}, func() (found uses) {
		for _, i := range parse(file) {
			found.copied = append(found.copied, i.sources()...)
			if i.verb == "RUN" || i.verb == "CMD" || i.verb == "ENTRYPOINT" {
				text := joined(i.rest).String() + " " + scan.Cover(i.documents).Text()
				found.run = append(found.run, strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(scan.Space+`"'[],;&|()`, r) })...)
			}
		}
		return found
	})
	return found.copied, found.run
}

// sources returns what an instruction takes from the context, as written.
func (i *instruction) sources() (names []string) {
	isFromImage := func(option source.Span) bool { return strings.HasPrefix(option.Text(), "--from=") }
	if i.verb != "COPY" && i.verb != "ADD" || slices.ContainsFunc(i.options, isFromImage) {
		return nil
	}
	words := execForm(i.rest)
	if words == nil {
		words = asWritten().Words(i.rest)
	}
	for _, word := range words[:max(len(words)-1, 0)] {
		if name := word.Value.String(); !strings.HasPrefix(name, "<<") {
			names = append(names, name)
		}
	}
	return names
}
