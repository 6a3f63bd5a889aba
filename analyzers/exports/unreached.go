package exports

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
)

// windowsWords are how uname and OSTYPE call the shells of Windows.
var windowsWords = strings.Fields("CYGWIN CYGWIN_NT cygwin cygpath MINGW MINGW32 MINGW64 MINGW32_NT MINGW64_NT mingw mingw32 MSYS MSYS_NT msys Windows Windows_NT windows win32")

// checkUnreached judges the spelling of the search paths that are set in other branches and uncalled functions.
func (c *checker) checkUnreached() {
	for _, setting := range c.Trace.Unreached {
		facts := env.About(setting.Name)
		for _, entry := range addedEntries(setting) {
			if !facts.IsList() || c.checkUnexpanded(setting, entry) || c.checkMissingDollar(setting, entry) {
				continue
			}
			// Windows separates entries with semicolons.
			if !strings.Contains(entry.String(), ";") || !c.Trace.Mentioned(script.Spelt, windowsWords...) {
				c.checkSeparator(setting, facts, entry)
			}
		}
	}
}
