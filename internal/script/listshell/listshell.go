// Package listshell is what csh and fish share: their variables are lists of words, and keywords nest their commands.
package listshell

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/modulefile"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A Shell runs the statements of either.
type Shell struct {
	block.Runner
	// Dialect is the name of its format, and Syntax is how a fix adds a setting for one of its launches.
	Dialect string
	Syntax  *env.Syntax
	// Word expands one word as written. Assigning is the variable that it is for, if any.
	Word func(span source.Span, assigning string) []script.Word
}

// Statements groups tokens into commands. IsOperator is asked of each token in turn.
func Statements(tokens []source.Span, isOperator func(token string) bool) (statements []*block.Statement) {
	words := make([]source.Span, 0, len(tokens)) // all the statements share it
	var next block.Statement
	end := func(apart bool) {
		if len(words) > 0 {
			s := block.New(slices.Clip(words))
			s.Join, s.Quiet, s.Apart = next.Join, next.Quiet, next.Apart || apart
			statements, words, next = append(statements, s), words[len(words):], block.Statement{}
		}
	}
	redirects := false
	for _, token := range tokens {
		text, isTarget := token.Text(), redirects
		redirects = false
		switch {
		case !isOperator(text):
			if !isTarget {
				words = append(words, token)
			}
		case text == "&&":
			end(false)
			next.Join = block.And
		case text == "||":
			end(false)
			next.Join = block.Or
		case strings.Contains(text, "|"):
			join := next.Join
			end(true)
			next.Apart = true
			if join != block.Always {
				next.Join = block.Perhaps
			}
		case strings.ContainsAny(text, "<>"):
			next.Quiet, redirects = true, true
		default:
			end(text == "&")
		}
	}
	end(false)
	return statements
}

// IsPasted reports a setting with a word processor's spaces or quotes in it, and whether the statement is one.
func (sh *Shell) IsPasted(s *block.Statement) bool {
	isPasted := strings.HasPrefix(s.Keyword, "set") && scan.Pasted(sh.Evaluator, s.Span, sh.Dialect)
	if isPasted {
		sh.Opaque(s.Span)
	}
	return isPasted
}

// Launch runs some of a statement's words as a program.
func (sh *Shell) Launch(s *block.Statement, words []source.Span) env.Truth {
	escape := func(at source.Span, text string) (string, bool) { return sh.escape(text, scan.QuoteAt(s.Span, at)) }
	return sh.Run(script.Command{Words: sh.Words(words, ""), Statement: s.Span, Syntax: sh.Syntax, Escape: escape, Guarded: sh.Guarded})
}

// escape spells text for a place in an argument where a quote, or none, is open.
func (sh *Shell) escape(text string, quote byte) (string, bool) {
	if quote == 0 {
		return text, scan.Plain(strings.ReplaceAll(text, "=", ""))
	}
	var spelt strings.Builder
	for _, r := range text {
		isSpecial := r == rune(quote) || quote == '"' && (r == '$' || r == '`' && sh.Dialect == "csh")
		switch {
		case r == '\n' || r == '!' && sh.Dialect == "csh":
			return "", false
		case sh.Dialect == "fish" && (isSpecial || r == '\\'):
			spelt.WriteString(`\` + string(r))
		case isSpecial: // csh has no escapes inside quotes
			spelt.WriteString(string(quote) + `\` + string(r) + string(quote))
		default:
			spelt.WriteRune(r)
		}
	}
	return spelt.String(), true
}

// Include follows a source command into a file, unless that is written for another shell.
func (sh *Shell) Include(word script.Word, parse func(*source.File) []*block.Statement) env.Truth {
	return sh.Source(word, sh.Guarded, func(file *source.File) {
		switch format := sh.Host.Format(file.Path); {
		case modulefile.Init(sh.Evaluator, file):
		case format == nil || format.Name == sh.Dialect:
			sh.Until(block.Return, word.Span, func() { sh.Block(parse(file)) })
		case format.Name == "sh" && !sh.Guarded && sh.isBourne(parse(file)):
			sh.Mistake(script.Mistake{Rule: "foreign-syntax", Span: word.Span, Message: sh.Dialect + " cannot source " + file.Path + ": it is written in sh's syntax"})
			fallthrough
		default:
			sh.Opaque(word.Span)
		}
	})
}

// isBourne reports whether statements, as this shell has parsed them, can only be meant for sh.
func (sh *Shell) isBourne(statements []*block.Statement) (bourne bool) {
	for s := range block.Walk(statements) {
		if s.Keyword == "setenv" {
			return false
		}
		// fish has an export of its own, so the simplest files for sh do work there.
		braces := sh.Dialect == "fish" && strings.Contains(s.Span.Text(), "${")
		bourne = bourne || braces || s.Keyword == "fi" || sh.Dialect == "csh" && s.Keyword == "export"
	}
	return bourne
}

// ChangeFolder carries out cd.
func (sh *Shell) ChangeFolder(s *block.Statement) env.Truth {
	args := sh.Words(s.Words, "")
	if len(args) != 1 || strings.HasPrefix(args[0].Value.String(), "-") {
		sh.Dir = ""
		return env.Maybe
	}
	return sh.Chdir(args[0], false, sh.Guarded)
}

// ReportLineEndings reports a byte-order mark and carriage returns, in a file whose reader cannot bear them.
func (sh *Shell) ReportLineEndings(file *source.File, reader string) {
	scan.ByteOrderMark(sh, file)
	for _, mistake := range scan.CarriageReturns(file, reader, nil) {
		sh.Mistake(mistake)
	}
}
