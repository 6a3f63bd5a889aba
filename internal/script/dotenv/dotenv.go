// Package dotenv is the front end for files of NAME=VALUE lines: .env,
// /etc/environment, environment.d, and systemd's EnvironmentFile.
package dotenv

import (
	"path"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/docker"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a .env file, as the dotenv libraries, Compose and a shell agree to read it.
var Format = &script.Format{
	Name: "dotenv", Patterns: []string{".env", ".env.*", "*.env"}, Comment: "#",
	Run: func(e *script.Evaluator, file *source.File) {
		e.Trace.Lasting, e.Dir = true, ""
		if docker.IsEnvFile(e.View, file.Path) {
			e.Raise(script.OtherMachine)
		}
		Dotenv.Read(e, file)
	},
}

// Login is /etc/environment, which pam_env reads.
var Login = &script.Format{Name: "/etc/environment", Patterns: []string{"etc/environment"}, Comment: "#", Run: session(pam)}

// Session is a file in environment.d, which systemd reads for a user's session.
var Session = &script.Format{Name: "environment.d", Patterns: []string{"environment.d/*.conf"}, Comment: "#", Run: session(environmentD)}

func session(dialect *Dialect) func(*script.Evaluator, *source.File) {
	return func(e *script.Evaluator, file *source.File) {
		flat.Fresh(e, platform.Linux, e.View.DefaultPath(), "HOME", "USER")
		e.Trace.Lasting, e.Dir = true, ""
		if dialect == environmentD {
			ReadSession(e, file)
		}
		dialect.Read(e, file)
	}
}

// ReadSession takes on the variables that environment.d gives a user's session, from the files whose names sort before one, or from all.
// Those files are judged when they are checked themselves.
func ReadSession(e *script.Evaluator, before *source.File) {
	folders := []string{e.Env.Likely("HOME") + "/.config/environment.d", "/etc/environment.d", "/run/environment.d", "/usr/local/lib/environment.d", "/usr/lib/environment.d"}
	session := e.Env
	e.Unrecorded(func() {
		for _, file := range flat.Layered(e.View, folders) {
			if before == nil || path.Ext(file.Path) == ".conf" && path.Base(file.Path) < path.Base(before.Path) {
				environmentD.Read(e, file)
			}
		}
		session = e.Env
	})
	e.Env = session
}

// A Dialect is one reader's rules.
type Dialect struct {
	syntax  *env.Syntax
	expands bool // $NAME and ${NAME}
	shell   bool // a shell may be the reader, so that other lines may be code
	export  bool // a line may start with export
	spaces  bool // there may be space around =
	// systemd means that what follows a quoted part joins it, and that variables are expanded whatever the quotes.
	systemd bool
	comment string
}

// The dialects that other formats bring in.
var (
	Dotenv = &Dialect{syntax: expanding("a .env reader"), expands: true, shell: true, export: true, spaces: true, comment: " #"}
	// Systemd is the dialect of EnvironmentFile=.
	Systemd = &Dialect{syntax: literal("systemd"), spaces: true, systemd: true}
	// Cppdbg is the dialect of that debugger's envFile.
	Cppdbg = &Dialect{syntax: literal("cppdbg"), spaces: true}

	environmentD = &Dialect{syntax: expanding("systemd"), expands: true, spaces: true, systemd: true}
	pam          = &Dialect{syntax: literal("pam_env"), export: true, comment: "#"}
)

func literal(reader string) *env.Syntax {
	return &env.Syntax{Reader: reader, Separator: ":", Quote: scan.Unquoted}
}

func expanding(reader string) *env.Syntax {
	return &env.Syntax{Reader: reader, Separator: ":", Quote: scan.AsItIs, Expand: scan.Expander("${", "}"), KeepOld: scan.KeepOld("${", "}")}
}

// Read exports a file's settings.
func (d *Dialect) Read(e *script.Evaluator, file *source.File) {
	c := scan.Over(scan.Body(file))
	for c.While(scan.Space); !c.Done() && !e.Dead; c.While(scan.Space) {
		if !c.At("#;") {
			d.line(e, c)
		}
		c.Through("\n")
	}
}

func (d *Dialect) line(e *script.Evaluator, c *scan.Cursor) {
	start := c.Start
	exported := c.Accept("export ") || c.Accept("export\t")
	c.While(scan.Blanks)
	keyword := c.Since(start)
	name := c.Name()
	rest := scan.Over(c.Span).Until("\n")
	known := scan.WellKnown(name.Text())
	if known && scan.Pasted(e, rest, d.syntax.Reader) || !d.spaces && flat.Unspaced(e, name, rest, "is not set as written") {
		e.Forget(name.Text(), name)
		return
	}
	c.While(scan.Blanks)
	if name.Len() == 0 || !c.Accept("=") {
		if d.shell && (name.Len() == 0 || scan.Trim(rest).Len() > 0) {
			e.Skip(name, "this line is no setting, so the rest of the file is taken for a script and is not read")
			e.Opaque(name)
			c.Take(c.Len())
		}
		return
	}
	c.While(scan.Blanks)
	if exported && !d.export {
		d.reportExport(e, keyword, name)
		return
	}
	flat.Set(e, d.syntax, name, d.value(e, c, name.Text()))
}

func (d *Dialect) reportExport(e *script.Evaluator, keyword, name source.Span) {
	mistake := script.Mistake{
		Rule: "foreign-syntax", Span: keyword, Message: name.Text() + " is not set: " + d.syntax.Reader + " skips a line that starts with export",
		Title: "Remove export", Edits: keyword.Replace(""),
	}
	if !scan.WellKnown(name.Text()) {
		mistake.Weight = script.Remark // a shell may source the same file
	}
	e.Mistake(mistake)
	e.Forget(name.Text(), keyword)
}

func (d *Dialect) value(e *script.Evaluator, c *scan.Cursor, name string) script.Word {
	lexer := flat.Lexer{}
	if d.expands || d == Cppdbg {
		lexer.Special, lexer.Expand = "$", d.dollar(e, name)
	}
	if !c.At(`"'`) || d == pam {
		return d.unquoted(e, c, lexer)
	}
	quoted := lexer
	quoted.Quotes, quoted.Ends = `"'`, scan.Space
	word := quoted.Word(c)
	c.While(scan.Blanks)
	if d.systemd && !c.Done() && !c.At("\n") {
		rest := d.unquoted(e, c, lexer)
		word.Value, word.Span = env.Concat(word.Value, rest.Value), word.Span.Union(rest.Span)
	}
	return word
}

// dollar returns what reads a $. What only some readers of the dialect would expand is unknown.
func (d *Dialect) dollar(e *script.Evaluator, name string) func(*scan.Cursor, byte) env.Value {
	expand := flat.Dollar(e, name)
	return func(c *scan.Cursor, quote byte) env.Value {
		switch start := c.Start; {
		case d.systemd:
			return expand(c, 0)
		case d == Cppdbg && isEditors(c.Text()), d != Cppdbg && quote == '\'' && c.Sees("${"):
			c.Through("}")
			return env.Opaque(c.Since(start))
		case d == Cppdbg:
			return env.Literal(c.Take(1).Union(c.Until(`$"'`)))
		case quote == '\'':
			return env.Literal(c.Take(1).Union(c.Until("'$")))
		}
		return expand(c, quote)
	}
}

// isEditors reports whether text starts with a variable of VS Code's, whose names start in lower case.
func isEditors(text string) bool {
	name, braced := strings.CutPrefix(text, "${")
	return braced && name != "" && unicode.IsLower(rune(name[0]))
}

func (d *Dialect) unquoted(e *script.Evaluator, c *scan.Cursor, lexer flat.Lexer) script.Word {
	line := c.Line()
	if d.comment != "" {
		line = line.Slice(0, len(strings.SplitN(strings.ReplaceAll(line.Text(), "\t", " "), d.comment, 2)[0]))
	}
	if d == pam {
		lexer.Quotes = `"'`
	}
	if d.shell {
		lexer.Special, lexer.Expand = "$~`\"'", shellOnly(e, line, lexer.Expand)
	}
	return lexer.Word(scan.Over(scan.Trim(line)))
}

// shellOnly adds what a shell would act on in an unquoted value, and a library would not. Either may be the reader, so it is unknown.
func shellOnly(e *script.Evaluator, value source.Span, dollar func(*scan.Cursor, byte) env.Value) func(*scan.Cursor, byte) env.Value {
	return func(c *scan.Cursor, quote byte) env.Value {
		switch {
		case c.At("$"):
			return dollar(c, quote)
		case !c.At("~"):
			return env.Opaque(c.Take(c.Len()))
		case c.Start > value.Start && c.File.Text[c.Start-1] != ':':
			return env.Literal(c.Take(1))
		}
		return e.Env.Get("HOME").Value.Doubted(c.Take(1))
	}
}
