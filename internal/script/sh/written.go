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
		s.launchers[target] = IsShell(shebang.Program())
	}
	isLauncher, hasShebang := s.launchers[target]
	if !isLauncher && (hasShebang || !script.IsStartup(target) && path.Ext(target) != ".sh") {
		return
	}
	written := embed(d.text, d.at, d.escape, false)
	s.checkEarlyExpansions(written, isLauncher)
	s.checkSpelling(written, readerOf(target))
}

// checkFed looks at a here-document from which a shell reads its commands.
func (s *shell) checkFed(statement *syntax.Stmt) {
	name, args := commandOf(statement)
	givesCode := func(arg *syntax.Word) bool { return !isOption(plain(arg)) || strings.Contains(plain(arg), "c") }
	if s.drafting || !IsShell(name) || slices.ContainsFunc(args, givesCode) {
		return
	}
	for _, r := range statement.Redirs {
		if r.Hdoc != nil && r.N == nil {
			d := s.hereDocument(r)
			s.checkSpelling(embed(d.text, d.at, d.escape, name == "zsh"), dialectNamed(s.Evaluator, name))
		}
	}
}

// checkSpelling evaluates code that another shell will read, for its mistakes alone.
func (s *shell) checkSpelling(c *code, d dialect) {
	s.Aside(c.host, func() {
		reader := newShell(s.Evaluator, d, []script.Word{{Value: env.Opaque(c.host), Many: true}})
		reader.line, reader.drafting = &Line{}, true
		reader.runMain(c)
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
	if !isJob {
		s.checkFrozenPaths(written, isLauncher)
	}
	ownFrom := map[string]int{} // where the written code first sets each variable to a value of its own
	var used []part             // the expansions that go into a setting or a launch
	for node := range written.nodes {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name == nil || n.Value == nil {
				continue
			}
			name := n.Name.Value
			used = append(used, written.expansions(n.Value)...)
			if _, seen := ownFrom[name]; seen {
				continue
			}
			ownFrom[name] = int(n.End().Offset())
			if _, isWriters := written.expansionOf(name, n.Value); isWriters {
				ownFrom[name] = len(written.text)
			}
		case *syntax.CallExpr:
			if len(n.Args) == 0 {
				continue
			}
			name := plain(n.Args[0])
			if !builtinNames()[name] || slices.Contains([]string{"cd", "exec", "source", "."}, name) {
				used = append(used, written.expansions(n)...)
			}
			if arguments, found := written.expansionOf("@", n.Args[len(n.Args)-1]); found && isLauncher && !isJob && name == "exec" && len(n.Args) > 2 {
				s.reportEarly(arguments, "so the launcher does not pass on its own arguments")
			}
		}
	}
	for _, p := range used {
		from, isOwn := ownFrom[p.Var]
		_, isSet := s.Env.Lookup(p.Var)
		if isOwn && from <= p.start && !isSet && !s.Env.Open() && !s.Trace.Mentioned(script.Assigned, p.Var) {
			s.reportEarly(p, "when it is still empty: only the written file sets it")
		}
	}
}

// checkFrozenPaths reports each search path that the written code means to extend, and that its writer expands.
func (s *shell) checkFrozenPaths(written *code, isLauncher bool) {
	var frozen []part
	for node := range written.nodes {
		n, isAssign := node.(*syntax.Assign)
		if !isAssign || n.Name == nil || n.Value == nil || !env.About(n.Name.Value).IsList() {
			continue
		}
		old, found := written.expansionOf(n.Name.Value, n.Value)
		if !found {
			continue
		}
		if start, end := offsets(n.Value); strings.Trim(written.text[start:end], `"'`) == hole {
			return // X=$X shows that the file is meant to keep its writer's environment
		}
		frozen = append(frozen, old)
	}
	defersOthers := slices.ContainsFunc(written.mentions(), func(m script.Mention) bool { return m.Kind == script.Expanded })
	for _, old := range frozen {
		// A file that is written in an image runs there too, where the writer's value is the usual one.
		if defersOthers || isLauncher && s.Site() == nil && !s.Trace.Mentioned(script.Assigned, old.Var) {
			s.reportEarly(old, "so the file keeps the writer's "+old.Var+" for good")
		}
	}
}

// expansions returns the writer's expansions of variables in a node of the written code.
func (c *code) expansions(node syntax.Node) []part {
	return slices.DeleteFunc(slices.Clone(c.touching(offsets(node))), func(p part) bool { return p.Kind == env.Known || p.Var == "" })
}

// expansionOf returns the first of those that expands a given variable.
func (c *code) expansionOf(name string, node syntax.Node) (part, bool) {
	for _, p := range c.expansions(node) {
		if p.Var == name {
			return p, true
		}
	}
	return part{}, false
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
