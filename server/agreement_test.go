package server

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCheckTreeAndHoverGiveOneCause(t *testing.T) {
	e := edit(t, `-- machine --
exe /p/unsearched needs=libgeo.so.2
exe /p/hidden needs=libgeo.so.2:area
exe /p/mangled needs=libown.so runpath=RIGIN/own
exe /p/near needs=libown.so:_Z4aread runpath=$ORIGIN/own
lib /p/own/libown.so defines=_Z4areaf
lib /opt/old/lib/libgeo.so.2
lib /opt/new/lib/libgeo.so.2 defines=area
`, nil)
	for line, want := range map[string]string{
		"./un‸searched": "which is not searched",
		"LD_LIBRARY_PATH=/opt/old/lib:/opt/new/lib ./hid‸den": "hides the copy in /opt/new/lib",
		"./man‸gled": "lost the $O of $ORIGIN",
		"./ne‸ar":    "it has area(float)",
	} {
		hover := e.hover(line + "\n")
		var view struct {
			Tree     json.RawMessage
			Problems []struct{ Message string } // the findings of check
		}
		e.call(execute, run("ldlens.tree", object{"uri": e.uri("/p/run.sh"), "line": 0}), &view)
		equal(t, len(view.Problems), 1)
		message := view.Problems[0].Message
		contains(t, message, want)
		contains(t, hover, "**Problem:** "+prose(message))
		contains(t, string(view.Tree), `"`+message+`"`)
	}
}

func TestPaddingLeavesNothingUndecidedInTheView(t *testing.T) {
	e := edit(t, "-- machine --\nexe /p/build/app needs=libc.so.6 runpath=/p/build,\n", nil)
	var view struct{ Text string }
	e.call(execute, run("ldlens.tree", object{"uri": e.uri("/p/build/app")}), &view)
	contains(t, view.Text, "libc.so.6 => ")
	equal(t, strings.Contains(view.Text, "cannot be decided"), false)
}
