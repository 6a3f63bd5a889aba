package workspace

import (
	"testing"

	"ldlens/internal/fixture"
)

func TestAScanLeavesAProjectsPackagesToItsPrograms(t *testing.T) {
	const module = "/p/.venv/lib/python3.11/site-packages/radar.so"
	root, _ := fixture.Build(t, "-- machine --\nplugin "+module+"\n-- p/.venv/pyvenv.cfg --\n-- p/main.py --\nimport tool\n-- p/constants.py --\nDEPTH = 3\n"+
		"-- p/tool/__init__.py --\n-- p/tool/parts.py --\n-- p/tool/cli.py --\nif __name__ == '__main__':\n    main()\n")
	expect(t, entriesOf(checkPaths(t, Options{Root: root}, root+"/p")), "/p/main.py", "/p/tool/cli.py")
	expect(t, entriesOf(checkPaths(t, Options{Root: root}, root+"/p/.venv")), module)
}
