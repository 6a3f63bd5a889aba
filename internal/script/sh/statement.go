package sh

import (
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// list evaluates statements in order, and says whether the last succeeds.
func (s *shell) list(statements []*syntax.Stmt) env.Truth {
	status := env.Yes
	for i := 0; i < len(statements) && !s.Dead; i++ {
		start := int(statements[i].Pos().Offset())
		s.skipUnread(start)
		s.current = s.between(start, start)
		if s.code.isUnread(start) {
			status = env.Maybe
			continue
		}
		if taken := s.semicolonMistake(statements[i:]); taken > 0 {
			i, status = i+taken-1, env.Maybe
			continue
		}
		if !s.code.amongUnread(start) {
			status = s.statement(statements[i])
			continue
		}
		// The lines that were skipped may have been a test or a function round this one.
		status = s.branch(env.Maybe, s.current, func() env.Truth { return s.statement(statements[i]) }, nil)
	}
	return status
}

func (s *shell) statement(statement *syntax.Stmt) env.Truth {
	if s.Dead || !s.Spend(s.current) {
		return env.Maybe
	}
	if s.reached != nil {
		s.reached[statement] = true
	}
	guarded, capturing := s.guarded, s.capturing
	s.guarded = s.guarded || statement.Negated
	if len(statement.Redirs) > 0 {
		s.redirect(statement.Redirs)
		s.checkWritten(statement, statement)
		s.checkFed(statement)
	}
	status := env.Yes
	if statement.Background || statement.Coprocess || statement.Disown {
		s.subshell(script.BackgroundJob, statement, func() env.Truth { return s.command(statement.Cmd) })
	} else if file := s.watchedBy(statement); file != "" {
		status = s.save(statement, file)
	} else {
		status = s.command(statement.Cmd)
	}
	s.guarded, s.capturing = guarded, capturing
	if statement.Negated {
		status = status.Not()
	}
	if len(statement.Redirs) > 0 && status == env.Yes && !onlyDiscards(statement.Redirs) {
		status = env.Maybe
	}
	s.status = status
	return status
}

func (s *shell) command(command syntax.Command) env.Truth {
	switch c := command.(type) {
	case nil:
		return env.Yes
	case *syntax.CallExpr:
		return s.call(c)
	case *syntax.DeclClause:
		return s.declaration(c)
	case *syntax.Block:
		return s.list(c.Stmts)
	case *syntax.Subshell:
		return s.subshell(script.Parentheses, c, func() env.Truth { return s.list(c.Stmts) })
	case *syntax.BinaryCmd:
		return s.binary(c)
	case *syntax.IfClause:
		return s.ifClause(c)
	case *syntax.CaseClause:
		return s.caseItems(s.value(c.Word), c.Items, s.span(c.Word))
	case *syntax.ForClause:
		s.forLoop(c)
	case *syntax.WhileClause:
		s.whileLoop(c)
	case *syntax.FuncDecl:
		return s.define(c)
	case *syntax.TestClause:
		return s.testExpression(c.X)
	case *syntax.ArithmCmd:
		return s.arithmetic(c.X).isTrue()
	case *syntax.LetClause:
		for _, expression := range c.Exprs {
			s.arithmetic(expression)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return s.statement(c.Stmt)
		}
	}
	return env.Maybe
}

// branch is Evaluator.Branch with statuses. A nil arm succeeds.
func (s *shell) branch(test env.Truth, at source.Span, yes, no func() env.Truth) env.Truth {
	if test == env.Maybe && s.Branches() >= maxNesting {
		s.Limit(at, fmt.Sprintf("undecided tests nest more than %d deep, so this one is not followed", maxNesting))
		s.Opaque(at)
		return env.Maybe
	}
	var statuses []env.Truth
	arm := func(run func() env.Truth) func() {
		return func() {
			status := env.Yes
			if run != nil {
				status = run()
			}
			if !s.Dead {
				statuses = append(statuses, status)
			}
		}
	}
	s.Branch(test, at, arm(yes), arm(no))
	if len(statuses) == 0 {
		return env.Maybe
	}
	return statuses[0].Either(statuses[len(statuses)-1])
}

func (s *shell) subshell(kind script.SubshellKind, node syntax.Node, body func() env.Truth) env.Truth {
	status, end := s.isolated(kind, s.span(node), body)
	if output, ok := end.Env.Lookup(outputKey); ok && s.capturing {
		s.Env = s.Env.With(outputKey, output)
	}
	return status
}

// isolated runs code in a subshell, out of which return, break and continue cannot jump.
func (s *shell) isolated(kind script.SubshellKind, at source.Span, body func() env.Truth) (env.Truth, script.State) {
	frame, loops := s.frame, s.loops
	s.frame, s.loops = nil, nil
	status := env.Maybe
	exits := s.exits
	end := s.InSubshell(kind, at, func() {
		status = body()
		if s.exits != exits {
			status = env.Maybe
		}
	})
	s.frame, s.loops, s.exits = frame, loops, exits
	return status, end
}

func (s *shell) condition(statements ...*syntax.Stmt) env.Truth {
	guarded, current := s.guarded, s.current
	s.guarded = true
	status := s.list(statements)
	s.guarded, s.current = guarded, current
	return status
}

func (s *shell) binary(c *syntax.BinaryCmd) env.Truth {
	right := func() env.Truth { return s.statement(c.Y) }
	at := s.between(int(c.OpPos.Offset()), int(c.OpPos.Offset())+2)
	switch c.Op {
	case syntax.AndStmt:
		return s.branch(s.statement(c.X), at, right, func() env.Truth { return env.No })
	case syntax.OrStmt:
		guarded := s.guarded
		s.guarded = guarded || !givesUp(c.Y)
		left := s.statement(c.X)
		s.guarded = guarded
		return s.branch(left, at, nil, right)
	}
	return s.pipe(c)
}

// givesUp reports whether the alternative to a failed command ends the script.
func givesUp(statement *syntax.Stmt) bool {
	switch c := statement.Cmd.(type) {
	case *syntax.Block:
		return slices.ContainsFunc(c.Stmts, givesUp)
	case *syntax.Subshell:
		return slices.ContainsFunc(c.Stmts, givesUp)
	case *syntax.BinaryCmd:
		return givesUp(c.X) || givesUp(c.Y)
	}
	name, _ := commandOf(statement)
	return slices.Contains([]string{"exit", "die", "fatal", "abort", "fail"}, name)
}

func (s *shell) pipe(c *syntax.BinaryCmd) env.Truth {
	if name, _ := commandOf(c.Y); name == "tee" {
		s.checkWritten(c.X, c.Y)
	}
	saving := s.saving
	s.saving = s.watchedBy(c.Y) != ""
	input := s.capture(script.Pipeline, s.span(c), func() env.Truth { return s.statement(c.X) })
	s.saving = saving
	last := func() env.Truth {
		if call, ok := c.Y.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && plain(call.Args[0]) == "tr" {
			s.input = input
		}
		s.piped = input
		s.statement(c.Y)
		s.input, s.piped = nil, nil
		return env.Maybe
	}
	if s.dialect == zsh || s.dialect == "ksh" {
		return last()
	}
	if s.option(lastPipe) == env.No && s.pipedExportMistake(c) {
		return env.Maybe
	}
	return s.branch(s.option(lastPipe), s.span(c), last, func() env.Truth { return s.subshell(script.Pipeline, c, last) })
}

func (s *shell) ifClause(c *syntax.IfClause) env.Truth {
	if len(c.Cond) == 0 {
		return s.list(c.Then)
	}
	var otherwise func() env.Truth
	if c.Else != nil {
		otherwise = func() env.Truth { return s.ifClause(c.Else) }
	}
	test := s.condition(c.Cond...)
	if s.Dead {
		return env.Maybe
	}
	return s.branch(test, s.span(c.Cond[0]), func() env.Truth { return s.list(c.Then) }, otherwise)
}

func (s *shell) caseItems(subject env.Value, items []*syntax.CaseItem, at source.Span) env.Truth {
	for i, item := range items {
		matched := env.No
		for _, word := range item.Patterns {
			matched = matched.Or(s.matches(subject, word))
		}
		if matched != env.No {
			return s.branch(matched, at,
				func() env.Truth { return s.caseBody(subject, items[i:], at) },
				func() env.Truth { return s.caseItems(subject, items[i+1:], at) })
		}
	}
	return env.Yes
}

func (s *shell) caseBody(subject env.Value, items []*syntax.CaseItem, at source.Span) env.Truth {
	status := s.list(items[0].Stmts)
	switch {
	case len(items) == 1 || items[0].Op == syntax.Break || s.Dead:
		return status
	case items[0].Op == syntax.Fallthrough:
		return s.caseBody(subject, items[1:], at)
	}
	s.caseItems(subject, items[1:], at)
	return env.Maybe
}

// redirect notes the files that redirections write, and where output and errors go.
func (s *shell) redirect(redirects []*syntax.Redirect) {
	for _, r := range redirects {
		descriptor := "1"
		if r.N != nil {
			descriptor = r.N.Value
		}
		all := r.Op == syntax.RdrAll || r.Op == syntax.AppAll
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
			if s.Recording() && r.Hdoc != nil {
				s.NoteCall(script.Redirection, script.Word{Value: env.Text(r.Op.String())}, script.Word{Value: s.rehearsed(r.Hdoc), Span: s.span(r.Hdoc)})
			}
			continue
		}
		target := s.value(r.Word)
		if s.Recording() {
			s.NoteCall(script.Redirection, script.Word{Value: env.Text(r.Op.String())}, script.Word{Value: target, Span: s.span(r.Word)})
		}
		switch {
		case all || r.Op == syntax.RdrOut || r.Op == syntax.AppOut || r.Op == syntax.RdrClob:
			if _, known := target.Known(); known {
				s.Touch(target)
			} else {
				s.Raise(script.Ran) // most likely a log or a temporary file
			}
			s.guarded = s.guarded || (all || descriptor == "2") && target.String() == "/dev/null"
			s.capturing = s.capturing && !all && descriptor != "1"
		case r.Op == syntax.DplOut && descriptor == "1":
			s.capturing = s.capturing && target.String() == "1"
		case r.Op == syntax.DplOut && target.String() == "1":
			s.guarded = s.guarded || plain(redirects[0].Word) == "/dev/null"
			s.print(env.Opaque(s.span(r)))
		}
	}
}

// onlyDiscards reports whether redirections cannot fail.
func onlyDiscards(redirects []*syntax.Redirect) bool {
	return !slices.ContainsFunc(redirects, func(r *syntax.Redirect) bool {
		return r.Op != syntax.DplOut && plain(r.Word) != "/dev/null"
	})
}
