package exports

import (
	"ldlens/internal/env"
)

// checkUnreached judges the spelling of the search paths that are set in other branches and uncalled functions.
func (c *checker) checkUnreached() {
	for _, setting := range c.Trace.Unreached {
		facts := env.About(setting.Name)
		for _, entry := range addedEntries(setting) {
			if facts.IsList() && !c.checkUnexpanded(setting, entry) && !c.checkMissingDollar(setting, entry) {
				c.checkSeparator(setting, facts, entry)
			}
		}
	}
}
