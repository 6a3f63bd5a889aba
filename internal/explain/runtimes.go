package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/lazy"
)

// runtimeForms are the errors of Node.js and OpenMP.
func runtimeForms() []form {
	return []form{
		{"NODE_MODULE_VERSION", `NODE_MODULE_VERSION (\d+)\. This version of Node\.js requires`, runtimeRule, func(e *explainer, p []string) string {
			return e.otherNode(p[0], firstGroup(requiredABI(), e.text+" "+e.lineAt(e.line+1)))
		}},
		{"Module version mismatch", `Module version mismatch\. Expected (\d+), got (\d+)`, runtimeRule, func(e *explainer, p []string) string { return e.otherNode(p[1], p[0]) }},
		{"did not self-register", `Module did not self-register(?:: '([^']+)')?`, runtimeRule, func(e *explainer, p []string) string {
			e.run("npm", "rebuild")
			return cmp.Or(p[0], "the addon") + " has no entry point for this Node.js: it was built for another version, lacks NODE_MODULE, or was loaded twice, as by a worker thread; rebuild it"
		}},
		{"ERR_DLOPEN_FAILED", "", runtimeRule, (*explainer).addonFailed},
		{"OMP: Error #15", `OMP: Error #15(?:: Initializing (\S+), but found (.+?) already initialized)?`, runtimeRule, (*explainer).twoOpenMPs},
	}
}

var (
	requiredABI = lazy.Regexp(`requires.{0,60}NODE_MODULE_VERSION (\d+)`)
	addonPath   = lazy.Regexp(`(/[^\s:'"()]+\.node)\b`)
)

// nodeABIs are the values of NODE_MODULE_VERSION for each major release from 4 on. Most others are Electron's.
var nodeABIs = []string{"46", "47", "48", "51", "57", "59", "64", "67", "72", "79", "83", "88", "93", "102", "108", "111", "115", "120", "127", "131", "137", "141"}

func nodeOf(abi string) string {
	if i := slices.Index(nodeABIs, abi); i >= 0 {
		return fmt.Sprintf("Node.js %d (NODE_MODULE_VERSION %s)", i+4, abi)
	}
	return "another Node.js or Electron (NODE_MODULE_VERSION " + cmp.Or(abi, "not given") + ")"
}

func (e *explainer) otherNode(built, running string) string {
	if running == "" || slices.Contains(nodeABIs, running) {
		e.run("npm", "rebuild")
	} else {
		e.run("npx", "@electron/rebuild")
	}
	addon := firstGroup(addonPath(), e.lineAt(e.line-2)+e.lineAt(e.line-1)+e.text)
	return fmt.Sprintf("%s was built for %s, and was loaded by %s; rebuild it, or run the version that installed it", cmp.Or(addon, "the addon"), nodeOf(built), nodeOf(running))
}

// addonFailed speaks only if the loader's own words, which come first, were left out or not recognised.
func (e *explainer) addonFailed([]string) string {
	if len(e.found) > 0 {
		return ""
	}
	addon := firstGroup(addonPath(), e.log.Text)
	if message := e.unloadable(addon); message != "" {
		return message
	}
	e.run("npm", "rebuild")
	return "Node.js could not load " + cmp.Or(addon, "a native addon") + "; " + unsettled + "most often node_modules was installed on another system or for another Node.js"
}

var openMPRuntimes = []string{"libomp", "libiomp5", "libgomp"}

func isOpenMP(file string) bool {
	stem, _, _ := strings.Cut(path.Base(file), ".")
	stem, _, _ = strings.Cut(stem, "-") // a wheel adds a hash
	return slices.Contains(openMPRuntimes, stem)
}

func (e *explainer) twoOpenMPs(p []string) string {
	if message := e.blameRule("two-openmp-runtimes", "import"); message != "" {
		return message
	}
	files := slices.Clone(e.files())
	for _, packages := range e.pythonFolders() {
		for _, folder := range []string{"/*", "/*/lib", "/*/.dylibs", "/../.."} {
			files = append(files, e.view.Glob(packages+folder+"/lib*omp*")...)
		}
	}
	var copies []string
	for _, file := range files {
		if isOpenMP(file) && !slices.Contains(copies, e.view.RealPath(file)) && len(copies) < maxFollowed {
			copies = append(copies, e.view.RealPath(file))
			e.note("one copy is %s", e.view.RealPath(file))
		}
	}
	which := ""
	if p[0] != "" {
		which = " (" + p[1] + ", and then " + p[0] + ")"
	}
	return "two copies of the OpenMP runtime were loaded into one process" + which + "; get the packages that bring them from one source, or link one copy to the other. " +
		"KMP_DUPLICATE_LIB_OK only hides this, and results may be wrong"
}
