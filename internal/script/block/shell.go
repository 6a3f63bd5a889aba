package block

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Statements groups a shell's tokens, of which operator tells apart those that are not words.
func Statements(tokens []source.Span, operator func(i int) bool) (statements []*Statement) {
	var words []source.Span
	var next Statement
	end := func(apart bool) {
		if len(words) > 0 {
			s := New(words)
			s.Join, s.Quiet, s.Apart = next.Join, next.Quiet, next.Apart || apart
			statements, words, next = append(statements, s), nil, Statement{}
		}
	}
	for i := 0; i < len(tokens); i++ {
		switch text := tokens[i].Text(); {
		case !operator(i):
			words = append(words, tokens[i])
		case text == "&&":
			end(false)
			next.Join = And
		case text == "||":
			end(false)
			next.Join = Or
		case strings.Contains(text, "|"):
			join := next.Join
			end(true)
			next.Apart = true
			if join != Always {
				next.Join = Perhaps
			}
		case strings.ContainsAny(text, "<>"):
			next.Quiet = true
			if i+1 < len(tokens) && !operator(i+1) {
				i++
			}
		default:
			end(text == "&")
		}
	}
	end(false)
	return statements
}

// Launch runs a statement's words as a program.
func (r *Runner) Launch(s *Statement, words []script.Word, syntax *env.Syntax) env.Truth {
	return r.Run(script.Command{Words: words, Statement: s.Span, Syntax: syntax, Guarded: r.Guarded})
}

// Include follows a source command into a file, unless that is written for another shell.
func (r *Runner) Include(word script.Word, format string, parse func(*source.File) []*Statement) env.Truth {
	guarded := r.Guarded
	defer func() { r.Guarded = guarded }()
	return r.Source(word, guarded, func(file *source.File) {
		if modulefile.Init(r.Evaluator, file) {
			return
		}
		if other := r.Host.Format(file.Path); other != nil && other.Name != format {
			if other.Name == "sh" && !guarded && isBourne(parse(file), format) {
				r.Mistake(script.Mistake{Rule: "foreign-syntax", Span: word.Span, Message: format + " cannot source " + file.Path + ": it is written in sh's syntax"})
			}
			r.Opaque(word.Span)
			return
		}
		r.Until(Return, word.Span, func() { r.Block(parse(file)) })
	})
}

// isBourne reports whether statements, as csh or fish has parsed them, can only be meant for sh.
func isBourne(statements []*Statement, format string) (bourne bool) {
	for s := range Walk(statements) {
		if s.Keyword == "setenv" {
			return false
		}
		// fish has an export of its own, so the simplest files for sh do work there.
		braces := format == "fish" && strings.Contains(s.Span.Text(), "${")
		bourne = bourne || braces || s.Keyword == "fi" || format == "csh" && s.Keyword == "export"
	}
	return bourne
}

// ChangeFolder carries out cd.
func (r *Runner) ChangeFolder(args []script.Word) env.Truth {
	if len(args) != 1 || strings.HasPrefix(args[0].Value.String(), "-") {
		r.Dir = ""
		return env.Maybe
	}
	return r.Chdir(args[0], false, r.Guarded)
}

// ReportLineEndings reports a byte-order mark and carriage returns, in a file that cannot bear them.
func ReportLineEndings(e *script.Evaluator, file *source.File, reader string) {
	scan.ByteOrderMark(e, file)
	for _, mistake := range scan.CarriageReturns(file, reader, nil) {
		e.Mistake(mistake)
	}
}

// QuoteItem is the Quote of a Syntax whose entries are words, none of which can be added inside another's quotes.
func QuoteItem(a *env.Assignment, at source.Span, text string) (string, bool) {
	quoted, ok := scan.ShellQuote(a, at, text)
	return quoted, ok && (at.Len() > 0 || scan.QuoteAt(a.ValueSpan, at) == 0)
}
