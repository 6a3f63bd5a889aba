package sh

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

func systemShell(view *machine.View) dialect {
	if name := dialect(path.Base(view.RealPath("/bin/sh"))); name == dash || name == bash {
		return name
	}
	if view.OS == platform.MacOS {
		return bash
	}
	// A copy of a system may hold the shell itself where the link was.
	if sh := view.Lstat("/bin/sh"); sh.IsFile() && sh.Size != view.Stat("/bin/bash").Size && isDebians(view) {
		return dash
	}
	return posix
}

// isDebians reports whether a system is Debian, or is derived from it.
func isDebians(view *machine.View) bool {
	for line := range strings.Lines(view.Head("/etc/os-release")) {
		key, names, _ := strings.Cut(line, "=")
		if (key == "ID" || key == "ID_LIKE") && slices.Contains(wordsOf(names), "debian") {
			return true
		}
	}
	return false
}

// otherShellMistake reports what only bash has, in a file that makes no provision for the shell that is running it.
func (s *shell) otherShellMistake(at source.Span, what string) {
	if s.guarded || s.Branches() > 0 || s.code.asksWhichShell() {
		return
	}
	mistake := script.Mistake{Rule: script.OtherShellRule, Span: at, Message: fmt.Sprintf("%s has no %s, which is bash's, so this line fails", s.dialect, what)}
	shebang := s.Trace.Files[0].Line(1)
	mistake.Choice = true
	switch {
	case s.dialect == zsh:
		mistake.Weight, mistake.Message = script.Likely, "zsh does not set "+what+", so the file does not find its own folder"
		mistake.Title, mistake.Edits = "Use $0 where BASH_SOURCE is not set", at.Replace("${BASH_SOURCE[0]:-$0}")
	case what == "source":
		mistake.Title, mistake.Edits = "Write . in place of source", at.Replace(".")
	case s.Shell == "" && !s.code.isEmbedded() && shebang.Text() == "#!/bin/sh":
		mistake.Title, mistake.Edits = "Run the script with bash", shebang.Replace("#!/bin/bash")
	}
	if s.dialect == dash {
		mistake.Message, mistake.MayWorkThere = "/bin/sh is dash here, and "+mistake.Message, true
	}
	s.Mistake(mistake)
}

// parameterMistake reports an expansion that cannot give what it is there for.
func (s *shell) parameterMistake(p *syntax.ParamExp, variable env.Variable) bool {
	name, at := p.Param.Value, s.own(p)
	switch {
	case (name == "0" || name == "BASH_SOURCE") && variable.Value.Blank() && s.seeksOwnFolder(at):
		if s.slurm && !s.code.has(script.Expanded, "SLURM_JOB_ID", "SLURM_JOBID", "SLURM_SUBMIT_DIR") && !s.code.has(script.Spelt, "sbatch") {
			s.Mistake(script.Mistake{
				Rule: script.OtherShellRule, Weight: script.Likely, Span: at,
				Message: "under sbatch, " + at.Text() + " is a copy of the script in Slurm's spool folder, so nothing is found beside it; use $SLURM_SUBMIT_DIR",
			})
		}
	case variable.Set != env.No || p.Exp != nil && p.Exp.Op <= syntax.AssignUnsetOrNull:
	case name == "BASH_SOURCE" && (s.dialect == dash || p.Exp == nil):
		s.otherShellMistake(at, name)
		return true
	case name == s.assigning && env.About(name).Closed && s.option(noUnset) == env.Yes:
		mistake := script.Mistake{
			Rule: "undefined-variable", Weight: script.Likely, Span: at, Title: "Add the colon only if " + name + " is set", Choice: true, MayWorkThere: true,
			Message: fmt.Sprintf("set -u stops the script here: %s is unset, and without set -u it would leave an empty entry", name),
		}
		if before := at.File.Span(at.Start-1, at.End); before.Text()[0] == ':' {
			mistake.Edits = guard(nil, before, name)
		} else if strings.HasPrefix(at.File.Text[at.End:], ":") {
			mistake.Edits = guard(nil, at.File.Span(at.Start, at.End+1), name)
		}
		return s.report("", mistake)
	}
	return false
}

// seeksOwnFolder reports whether the entry point gives the expansion at a span to dirname.
func (s *shell) seeksOwnFolder(at source.Span) bool {
	return s.capturing && s.code.file == s.Trace.Files[0] && slices.Contains(wordsOf(at.Lead()), "dirname")
}

// arrayMistake reports an array that is given to a search path, which only a string can be.
func (s *shell) arrayMistake(node *syntax.Assign) bool {
	name := node.Name.Value
	if !env.About(name).Closed || !env.About(name).IsList() || len(node.Array.Elems) == 0 || s.Env.Get(name).Exported != env.Yes && name != "PATH" {
		return false
	}
	var items []string
	for _, element := range node.Array.Elems {
		items = append(items, s.text(element))
	}
	mistake := script.Mistake{Rule: "wrong-separator", Span: s.own(node.Array), Message: name + " is one string with colons, so programs do not get an array"}
	if !node.Append {
		mistake.Title, mistake.Edits = "Join the entries with colons", mistake.Span.Replace(strings.Join(items, ":"))
	}
	return s.report(name, mistake)
}

// startsProgramAfter reports whether the running function goes on, from a place, to a command that PATH has to supply.
func (s *shell) startsProgramAfter(at source.Span) bool {
	if s.frame == nil || s.frame.function == nil {
		return false
	}
	return slices.ContainsFunc(slices.Collect(syntax.Preorder(s.frame.function.body)), func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || s.span(call).Start < at.End {
			return false
		}
		name := plain(call.Args[0])
		return env.IsName(name) && !builtinNames()[name] && s.isFunction(name) == env.No
	})
}

// isPlainScript reports whether the entry point has a #! line with no option, such as one that would read start-up files.
func (s *shell) isPlainScript() bool {
	shebang, isScript := script.ParseShebang(s.Trace.Files[0].Text)
	return isScript && !slices.ContainsFunc(shebang.Args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// sourcedByScript reports whether a script is reading a start-up file, whose test for an interactive shell then fails.
func (s *shell) sourcedByScript() bool {
	return s.isPlainScript() && !s.interactive && script.IsStartup(s.code.file.Path)
}

// readShebang takes the options on a script's #! line.
func (s *shell) readShebang(file *source.File) {
	shebang, _ := script.ParseShebang(file.Text)
	if s.Shell == "" && path.IsAbs(shebang.Interpreter) && !s.View.Stat(shebang.Interpreter).Exists() && s.View.Stat(file.Path).Executable() {
		if program := "/bin/" + path.Base(shebang.Interpreter); s.View.Stat(program).Executable() {
			from := strings.Index(file.Text, shebang.Interpreter)
			mistake := scan.Rename(script.OtherShellRule, file.Span(from, from+len(shebang.Interpreter)), program,
				fmt.Sprintf("the script will not start: its interpreter %s does not exist; %s does", shebang.Interpreter, program))
			mistake.Weight, mistake.Choice = script.Likely, true
			s.Mistake(mistake)
		}
	}
	s.startWith(s.Options + " " + strings.Join(shebang.Args, " "))
	if len(shebang.Args) > 1 && path.Base(shebang.Interpreter) == "env" && shebang.Args[0][0] != '-' && s.View.OS == platform.Linux {
		at := file.Span(strings.Index(file.Text, "/env")+len("/env"), file.Line(1).End)
		s.Mistake(script.Mistake{
			Rule: script.OtherShellRule, Span: at, Title: "Add -S, so that env splits its arguments", Choice: true, Edits: at.Before().Replace(" -S"),
			Message: "the script will not start: Linux gives env the rest of a #! line as one word, and no program has that name",
		})
	}
}

type bashismKey struct{ *program }

// checkBashisms reports the first form of bash's that dash cannot even parse, in whatever branch it stands.
func (s *shell) checkBashisms() {
	// Each form has one of these marks or a function, and most lines of a recipe have neither.
	if s.dialect != dash || !strings.ContainsAny(s.code.text, "(<") && !strings.Contains(s.code.text, "function") {
		return
	}
	first := source.Derive(s.code.file, bashismKey{s.code.program}, func() syntax.Node {
		for node := range s.code.nodes {
			if bashOnly(node) != "" {
				return node
			}
		}
		return nil
	})
	if first != nil {
		s.otherShellMistake(s.own(first).Slice(0, 1), bashOnly(first))
	}
}

func bashOnly(node syntax.Node) string {
	switch n := node.(type) {
	case *syntax.ArrayExpr:
		return "array"
	case *syntax.ProcSubst:
		return "process substitution"
	case *syntax.CStyleLoop:
		return "for ((...))"
	case *syntax.FuncDecl:
		if n.RsrvWord {
			return "function keyword"
		}
	case *syntax.Redirect:
		if n.Op == syntax.WordHdoc {
			return "<<<"
		}
	}
	return ""
}
