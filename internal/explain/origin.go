package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/lazy"
	"ldlens/internal/platform"
)

// This file notices that a log is from another machine, whose files are not the ones here.

const fromContainer = "it holds messages of Docker or the like"

// containerMarks are in the output of Docker and its kin. BuildKit starts each line with its step and the time.
var containerMarks = []string{"standard_init_linux.go", "OCI runtime", " ---> Running in "}

var (
	buildKitLine  = lazy.Regexp(`\n#\d+ \d+\.\d+ `)
	tracebackFile = lazy.Regexp(`File "(/[^"]+)", line \d`)
)

// wholeLogIsForeign returns the sign that all of a log is from another machine, or "".
func (e *explainer) wholeLogIsForeign() string {
	isMarked := func(mark string) bool { return strings.Contains(e.log.Text, mark) }
	if slices.ContainsFunc(containerMarks, isMarked) || buildKitLine().MatchString("\n"+e.log.Text) {
		return fromContainer
	}
	return e.absence(firstGroup(tracebackFile(), e.log.Text))
}

// absence says that a file which the log took to exist has not even its folder here, or returns "".
func (e *explainer) absence(file string) string {
	if !path.IsAbs(file) || e.view.Stat(path.Dir(file)).Exists() {
		return ""
	}
	return "there is no " + path.Dir(file) + " here"
}

// printedOn notes which system's loader printed the line, and the files that it had.
func (e *explainer) printedOn(system platform.OS, files ...string) {
	if system != e.view.OS {
		e.otherMachine = "it is from " + system.System().Name
	}
	for _, file := range files {
		e.otherMachine = cmp.Or(e.otherMachine, e.absence(file))
	}
}
