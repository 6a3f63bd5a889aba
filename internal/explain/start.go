package explain

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/locate"
	"ldlens/internal/platform"
)

const windowsEndings = "has Windows line endings (CRLF), so each line ends in a carriage return; save it with LF endings"

// startForms are the errors of a program that the system would not start.
func startForms() []form {
	return []form{
		{"bad interpreter", `(?:\^M|\r): bad interpreter`, unusableRule, (*explainer).carriageReturns},
		{`\r`, `\$'\\r': command not found|env: .?\w+\\r.?: No such file`, unusableRule, (*explainer).carriageReturns},
		{"bad interpreter", file + `: bad interpreter`, unusableRule, func(e *explainer, p []string) string {
			return "the script's #! line names " + p[0] + ", which is not installed; " + cmp.Or(e.offPath(path.Base(p[0])), "install it, or name another")
		}},
		{"Exec format error", file + `: (?:cannot execute binary file: )?Exec format error`, unusableRule, (*explainer).otherProcessor},
		{"ad CPU type in executable", `(?:` + file + `: B|b)ad CPU type in executable(?:: (\S+))?`, unusableRule, (*explainer).otherProcessor},
		{"required file not found", file + `: cannot execute: required file not found`, unusableRule, (*explainer).interpreter},
	}
}

func (e *explainer) carriageReturns([]string) string {
	script, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(e.text, "-"), "bash: "), ": ")
	isInScript := func(finding check.Finding) bool {
		return finding.Rule == "carriage-return" && e.means(script, finding.Span.Path())
	}
	return cmp.Or(e.blame(e.scriptsAbout("\r"), isInScript), "the script "+windowsEndings)
}

// commandForms come last, since the builds' forms know more of some programs. A command that no script here starts gets no word.
func commandForms() []form {
	return []form{{"not found", `([\w.+-]+): (?:[Cc]ommand )?not found$|command not found: ([\w.+-]+)`, startRule, func(e *explainer, p []string) string {
		return e.blameKey(analysis.ProgramKey(cmp.Or(p...)))
	}}}
}

func (e *explainer) otherProcessor(p []string) string {
	name, remedy := cmp.Or(p...), "get a build for "+string(e.view.Arch)
	binary := e.binary(e.file(name))
	if e.view.OS == platform.MacOS && e.view.Arch == platform.ARM64 && (binary == nil || binary.Arch == platform.AMD64) {
		remedy += ", or for an Intel program install Rosetta"
		e.run("softwareupdate", "--install-rosetta")
	}
	switch {
	case binary == nil:
		return fmt.Sprintf("%s is built for another system or processor architecture; %s; %sthe file is not here", name, remedy, unsettled)
	case binary.Arch == e.view.Arch && binary.Format == e.view.System().Format:
		return name + " suits this machine now; " + unsettled + "it was replaced since, or the log is from another machine"
	}
	return fmt.Sprintf("%s is built for another system or processor architecture (%s, %s); %s", name, binary.Format.System().Name, binary.Arch, remedy)
}

func (e *explainer) interpreter(p []string) string {
	program := e.file(p[0])
	line, _, _ := strings.Cut(e.view.Head(program), "\n")
	switch binary := e.binary(program); {
	case binary != nil && binary.Interpreter != "" && !e.view.Stat(binary.Interpreter).Exists():
		return fmt.Sprintf("%s needs the loader %s, which is not installed: it was built for another C library or architecture", program, binary.Interpreter)
	case strings.HasPrefix(line, "#!") && strings.HasSuffix(line, "\r"):
		return program + " " + windowsEndings
	case strings.HasPrefix(line, "#!") && e.file(append(strings.Fields(line[2:]), "")[0]) == "":
		return program + " names an interpreter on its #! line that is not installed"
	}
	return p[0] + " needs a loader or an interpreter that was missing; " + unsettled + "the program is not here, or it works now"
}

// offPath says where a program is installed, or returns "".
func (e *explainer) offPath(name string) string {
	if found := e.onPath(name); found != "" {
		return fmt.Sprintf("%s is on PATH now, as %s, so the failing run had another PATH, as under sudo or an editor", name, found)
	}
	if found := locate.Program(e.view, name, locate.Query{Home: e.env.Likely("HOME")}); len(found) > 0 {
		e.prepend("PATH", path.Dir(found[0]))
		return fmt.Sprintf("%s is in %s, which is not on PATH", name, path.Dir(found[0]))
	}
	return ""
}
