package sh

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// A draft is text that a script writes into a file. Each expansion by the writer is an unknown piece.
type draft struct {
	text   env.Value
	at     source.Span
	escape script.Escape
}

// checkWritten looks at shell code that one statement prints and another, or the same, puts into a file.
func (s *shell) checkWritten(printer, saver *syntax.Stmt) {
	target := s.savedTo(saver)
	if target == "" || s.drafting {
		return
	}
	d, ok := s.printedBy(printer)
	if !ok {
		return
	}
	if shebang, starts := script.ParseShebang(d.text.String()); starts {
		if s.launchers == nil {
			s.launchers = map[string]bool{}
		}
		s.launchers[target] = slices.Contains(interpreters, shebang.Program())
	}
	isLauncher, hasShebang := s.launchers[target]
	if !isLauncher && (hasShebang || !script.IsStartup(target) && path.Ext(target) != ".sh") {
		return
	}
	written := embed(d.text, d.at, d.escape, false)
	s.checkEarlyExpansions(written, isLauncher)
	s.Aside(d.at, func() {
		reader := newShell(s.Evaluator, readerOf(target), []script.Word{{Value: env.Opaque(d.at), Many: true}})
		reader.line, reader.drafting = &Line{}, true
		reader.runMain(written)
	})
}

// readerOf returns the shell that will read a written file, as far as its name tells.
func readerOf(file string) dialect {
	if slices.Contains([]string{".bashrc", ".bash_profile", "bash.bashrc"}, path.Base(file)) {
		return bash
	}
	return posix
}

// savedTo returns, as it is written but without quotes, the file into which a statement puts its output, or "".
func (s *shell) savedTo(statement *syntax.Stmt) (target string) {
	for _, r := range statement.Redirs {
		if r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrClob) {
			target = s.text(r.Word)
		}
	}
	if name, args := commandOf(statement); name == "tee" && len(args) > 0 {
		target = s.text(args[len(args)-1])
	}
	return strings.ReplaceAll(target, `"`, "")
}

// commandOf returns the name and the arguments of a simple command, seeing through sudo.
func commandOf(statement *syntax.Stmt) (string, []*syntax.Word) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return "", nil
	}
	if plain(call.Args[0]) == "sudo" && len(call.Args) > 1 {
		return path.Base(plain(call.Args[1])), call.Args[2:]
	}
	return path.Base(plain(call.Args[0])), call.Args[1:]
}

// printedBy returns the text that cat, tee, echo or printf prints, or a block of them.
func (s *shell) printedBy(statement *syntax.Stmt) (d draft, ok bool) {
	if block, isBlock := statement.Cmd.(*syntax.Block); isBlock {
		for _, inner := range block.Stmts {
			part, known := s.printedBy(inner)
			if name, _ := commandOf(inner); !known || name != "echo" && name != "printf" {
				return d, false
			}
			d.text = append(d.text, part.text...)
		}
		d.at = s.span(block)
		d.escape = s.code.escapeIn(d.at)
		return d, true
	}
	switch name, args := commandOf(statement); name {
	case "cat", "tee":
		for _, r := range statement.Redirs {
			if r.Hdoc != nil {
				return s.hereDocument(r), true
			}
		}
	case "echo", "printf":
		return s.echoed(name, args)
	}
	return d, false
}

func (s *shell) hereDocument(r *syntax.Redirect) draft {
	c, d := s.code, draft{at: s.span(r.Hdoc)}
	if strings.ContainsAny(s.text(r.Word), `"'\`) {
		start, end := s.extent(r.Hdoc)
		d.text, d.escape = s.literal(start, end), c.escapeForHost
		return d
	}
	d.text = s.unexpanded(r.Hdoc.Parts, inDocument)
	d.escape = func(at source.Span, text string) (string, bool) {
		return c.escapeForHost(at, strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`").Replace(text))
	}
	return d
}

func (s *shell) echoed(command string, args []*syntax.Word) (d draft, ok bool) {
	separator, decodes := " ", command == "printf" || s.dialect != bash
	if command == "printf" && len(args) > 1 && strings.Trim(s.text(args[0]), `"'`) == `%s\n` {
		separator, decodes, args = "\n", false, args[1:]
	} else if command == "printf" && (len(args) != 1 || strings.Contains(s.text(args[0]), "%")) {
		return d, false
	}
	if len(args) > 0 && plain(args[0]) == "-e" {
		decodes, args = true, args[1:]
	}
	if len(args) == 0 {
		return draft{text: env.Text("\n")}, true
	}
	var words []env.Value
	for _, arg := range args {
		words = append(words, s.unexpanded(arg.Parts, bare))
	}
	d.text, d.at = env.Join(words, separator), s.span(args[0]).Union(s.span(args[len(args)-1]))
	if decodes {
		d.text = withLineBreaks(d.text)
	}
	d.text, d.escape = append(d.text, env.Piece{Text: "\n"}), s.code.escapeIn(d.at)
	return d, true
}

// withLineBreaks turns each \n into a line break.
func withLineBreaks(value env.Value) (decoded env.Value) {
	for _, piece := range value {
		rest := env.Value{piece}
		for at := strings.Index(piece.Text, `\n`); at >= 0; at = strings.Index(rest.String(), `\n`) {
			decoded = slices.Concat(decoded, rest.Slice(0, at), env.Computed("\n", rest.Slice(at, at+2).Span()))
			rest = rest.Slice(at+2, rest.Len())
		}
		decoded = append(decoded, rest...)
	}
	return decoded
}

// unexpanded returns the text of a word with an unknown piece for each expansion. It evaluates nothing.
func (s *shell) unexpanded(parts []syntax.WordPart, text quoting) (value env.Value) {
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			start, end := s.extent(p)
			value = append(value, s.join(s.appendLiteral(nil, start, end, text, tildePlaces{}))...)
		case *syntax.SglQuoted:
			value = append(value, s.singleQuoted(p, text)...)
		case *syntax.DblQuoted:
			value = append(value, s.unexpanded(p.Parts, quoted)...)
		default:
			piece := env.Opaque(s.span(p))[0]
			if parameter, ok := p.(*syntax.ParamExp); ok && parameter.Param != nil {
				piece.Var = parameter.Param.Value
			}
			value = append(value, piece)
		}
	}
	return value
}

// checkEarlyExpansions reports the variables that the writer expands, though they were meant for the written code.
func (s *shell) checkEarlyExpansions(written *code, isLauncher bool) {
	// A job that is written for a scheduler runs at once, and is meant to get its writer's values.
	isJob := written.directives("#SBATCH") != nil || written.directives("#PBS") != nil || s.Trace.Mentioned(script.Spelt, "sbatch", "qsub", "bsub")
	isLauncher = isLauncher && !isJob
	defersOthers := slices.ContainsFunc(written.mentions(), func(m script.Mention) bool { return m.Kind == script.Expanded })
	expansions := func(node syntax.Node) []part {
		start, end := offsets(node)
		return slices.DeleteFunc(slices.Clone(written.touching(start, end)), func(p part) bool { return p.Kind == env.Known || p.Var == "" })
	}
	ownFrom := map[string]int{} // where the written code first sets each variable to a value of its own
	for node := range written.nodes {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name == nil || n.Value == nil {
				continue
			}
			name := n.Name.Value
			inValue := slices.DeleteFunc(expansions(n.Value), func(p part) bool { return p.Var != name })
			if _, seen := ownFrom[name]; !seen && len(inValue) > 0 {
				ownFrom[name] = len(written.text)
			} else if !seen {
				ownFrom[name] = int(n.End().Offset())
			}
			start, end := offsets(n.Value)
			extends := len(inValue) > 0 && env.About(name).IsList() && strings.Trim(written.text[start:end], `"'`) != hole
			if extends && !isJob && (defersOthers || isLauncher && !s.Trace.Mentioned(script.Assigned, name)) {
				s.reportEarly(inValue[0], "so the file keeps the writer's "+name+" for good")
			}
		case *syntax.CallExpr:
			last := n.Args[max(len(n.Args)-1, 0):]
			if isLauncher && len(n.Args) > 2 && plain(n.Args[0]) == "exec" && slices.ContainsFunc(expansions(last[0]), func(p part) bool { return p.Var == "@" }) {
				s.reportEarly(expansions(last[0])[0], "so the launcher does not pass on its own arguments")
			}
		}
	}
	for _, p := range written.parts {
		from, isOwn := ownFrom[p.Var]
		if _, isSet := s.Env.Lookup(p.Var); isOwn && from <= p.start && !isSet && !s.Env.Open() && !s.Trace.Mentioned(script.Assigned, p.Var) {
			s.reportEarly(p, "when it is still empty: only the written file sets it")
		}
	}
}

func (s *shell) reportEarly(expansion part, effect string) {
	at := s.code.local(expansion.Site)
	if !strings.HasPrefix(at.Text(), "$") {
		return // the host expands it
	}
	mistake := script.Mistake{
		Rule: "early-expansion", Weight: script.Likely, Span: at, Title: "Put a backslash before the $", Choice: true,
		Message: "$" + expansion.Var + " is expanded while the file is written, " + effect,
	}
	for i, c := range at.Text() {
		if c == '$' {
			mistake.Edits = append(mistake.Edits, at.Slice(i, i).Replace(`\`)...)
		}
	}
	s.Mistake(mistake)
}
