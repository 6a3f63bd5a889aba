package exports

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
)

// asksForSystem reports whether the script asks which system it is on, and so may have a branch for Windows.
func (c *checker) asksForSystem() bool {
	trace := c.recorded()
	return slices.ContainsFunc(trace.Commands, func(call script.Call) bool { return commandOf(call) == "uname" || commandOf(call) == "cygpath" }) ||
		slices.ContainsFunc(trace.Reads, func(read script.Read) bool { return slices.Contains([]string{"OSTYPE", "OS", "MSYSTEM"}, read.Name) })
}

// checkUnreached judges the spelling of the search paths that are set in other branches and uncalled functions.
func (c *checker) checkUnreached() {
	for _, setting := range c.Trace.Unreached {
		facts := env.About(setting.Name)
		for _, entry := range addedEntries(setting) {
			if !facts.IsList() || c.checkUnexpanded(setting, entry) || c.checkMissingDollar(setting, entry) {
				continue
			}
			// Windows separates entries with semicolons.
			if !strings.Contains(entry.String(), ";") || !c.asksForSystem() {
				c.checkSeparator(setting, facts, entry)
			}
		}
	}
}
