package opened

// This file follows a Node program's unconditional requires and imports to its addons.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/source"
)

// maxModules bounds the files that are followed for one launch.
const maxModules = 400

// addonFinders are the packages that find the addon of the package which requires them.
var addonFinders = []string{"bindings", "node-gyp-build", "node-pre-gyp", "@mapbox/node-pre-gyp", "@discordjs/node-pre-gyp"}

// The options of node that take the next word, and those after which it runs no file.
var (
	nodePreloads = []string{"-r", "--require", "--import"}
	nodeValued   = []string{"--loader", "--env-file", "--title", "-C", "--conditions"}
	nodeFileless = []string{"-c", "--check", "-v", "--version", "-h", "--help", "--run"}
	nodeInline   = []string{"-e", "--eval", "-p", "--print"}
)

func (p Program) node() ([]Library, []Search) {
	n := nodeProgram{view: p.View, seen: map[string]bool{}}
	for args := p.Words[1:]; len(args) > 0; args = args[1:] {
		text, known := args[0].Text()
		switch {
		case !known || slices.Contains(nodeFileless, text):
			return nil, nil
		case slices.Contains(nodeInline, text) && len(args) > 1 && p.Dir != "":
			code, _ := args[1].Text()
			for _, required := range readRequires(p.View.System().Kernel, source.NewFile(p.Dir+"/[eval]", code)) {
				n.follow(required, p.Dir, args[1].Span)
			}
			return n.addons, nil
		case slices.Contains(nodePreloads, text) && len(args) > 1 && p.Dir != "":
			args = args[1:]
			n.follow(require{name: args[0].Value.String()}, p.Dir, args[0].Span)
		case slices.Contains(nodeValued, text) && len(args) > 1:
			args = args[1:]
		case !strings.HasPrefix(text, "-"):
			n.load(resolveFile(p.View, p.file(text)), args[0].Span)
			return n.addons, nil
		}
	}
	return nil, nil
}

type nodeProgram struct {
	view   *machine.View
	seen   map[string]bool
	addons []Library
}

// load follows a file. The span is the user's own text that leads to it.
func (n *nodeProgram) load(name string, span source.Span) {
	if name == "" || len(n.seen) == maxModules {
		return
	}
	name = n.view.RealPath(name)
	if n.seen[name] {
		return
	}
	n.seen[name] = true
	if path.Ext(name) == ".node" {
		n.addons = append(n.addons, Library{Plugin: loader.Plugin{Name: name, Lazy: true}, Span: span})
		return
	}
	for _, required := range requiresIn.Get(n.view, name) {
		if !layout.Packages.In(name) {
			span = required.span
		}
		n.follow(required, path.Dir(name), span)
	}
}

func (n *nodeProgram) follow(required require, folder string, span source.Span) {
	if required.fallback == "" || resolve(n.view, folder, require{name: required.fallback}) == "" {
		n.load(resolve(n.view, folder, required), span)
	}
}

// resolve returns the file that a require in a folder loads, or "".
func resolve(view *machine.View, folder string, required require) string {
	name := required.name
	switch {
	case slices.Contains(addonFinders, name):
		return packageAddon(view, folder, required.argument)
	case path.IsAbs(name) || name == "." || name == ".." || strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../"):
		return resolveFile(view, machine.Join(folder, name))
	default:
		return resolvePackage(view, layout.Nearest(view, folder, "node_modules/"+name), cmp.Or(required.keyword, "require"))
	}
}

// A require is a module that a file always loads.
type require struct {
	name     string
	argument string // the string with which the module is called at once, or ""
	keyword  string // "import", or "" for a call
	fallback string // what is required instead if this fails, or ""
	span     source.Span
}

var requiresIn = machine.NewMemo(func(view *machine.View, name string) []require {
	if path.Ext(name) == ".json" || view.Stat(name).Size > maxSourceBytes {
		return nil
	}
	file, err := view.Text(name)
	if err != nil {
		return nil
	}
	return readRequires(view.System().Kernel, file)
})

func readRequires(kernel string, file *source.File) (requires []require) {
	all := tokenize(file)
	all.unguardPlatform(strings.ToLower(kernel))
	for i, t := range all {
		isTried := slices.Equal(t.guards, []string{"try"})
		if len(t.guards) > 0 && !isTried || t.isString || i > 0 && all[i-1:].startWith(".") {
			continue
		}
		if t.text == "from" || t.text == "import" {
			if name, _, found := all[i+1:].constant(); found {
				requires = append(requires, require{name: name, keyword: "import", span: all[i+1].span})
			}
		}
		rest, isCall := all[i:].cut("require", "(")
		if !isCall {
			rest, isCall = all[i:].cut("process", ".", "dlopen", "(", "module", ",")
		}
		if !isCall || all.isConditional(i) {
			continue
		}
		name, rest, known := rest.path(path.Dir(file.Path))
		if known && rest.startWith(")") {
			required := require{name: name, span: t.span.Union(rest[0].span)}
			if arguments, isCalled := rest.cut(")", "("); isCalled {
				required.argument, _, _ = arguments.constant()
			} else if slices.Contains(addonFinders, name) && all.isUsedInBlock(i) {
				continue
			}
			isNeeded := !isTried
			if isTried {
				required.fallback, isNeeded = all[i:].handler().failsWithout(path.Dir(file.Path))
			}
			if isNeeded {
				requires = append(requires, required)
			}
		}
	}
	return requires
}

// isUsedInBlock reports whether the variable to which an expression is assigned is later used inside a block.
func (t tokens) isUsedInBlock(expression int) bool {
	if expression < 2 || !t[expression-1:].startWith("=") {
		return false
	}
	variable := t[expression-2]
	return slices.ContainsFunc(t[expression:], func(use token) bool {
		return use.text == variable.text && !use.isString && len(use.guards) > len(variable.guards)
	})
}

// unguardPlatform makes the block that a test of the platform chooses count as the top level.
func (t tokens) unguardPlatform(platform string) {
	isDecided := false // no earlier test of the chain can have held
	for i := range t {
		test, isIf := t[i:].cut("if", "(")
		if len(t[i].guards) > 0 || !isIf {
			continue
		}
		named, block, isPlatformTest := test.platformTest()
		isDecided = isPlatformTest && (isDecided || i == 0 || !t[i-1:].startWith("else"))
		if !isDecided || named != platform {
			continue
		}
		for j := 0; j < len(block) && len(block[j].guards) > 0; j++ {
			block[j].guards = block[j].guards[1:]
		}
		isDecided = false
	}
}

// platformTest returns the platform with which a test compares the present one, and the tokens from the start of its block.
func (t tokens) platformTest() (platform string, block tokens, found bool) {
	for _, subject := range [][]string{{"process", ".", "platform"}, {"os", ".", "platform", "(", ")"}} {
		rest, compares := t.cut(append(subject, "=", "=")...)
		if compares {
			rest, _ = rest.cut("=")
			platform, rest, _ = rest.constant()
			block, found = rest.cut(")", "{")
			return platform, block, found
		}
	}
	return "", nil, false
}

// failsWithout reports whether a catch block lets the program fail, unless it finds the module that it returns.
func (t tokens) failsWithout(folder string) (fallback string, fails bool) {
	for i := range t {
		rest, isRequire := t[i:].cut("require", "(")
		if isRequire {
			name, _, known := rest.path(folder)
			return name, known && t.isCertain(i) && !strings.HasPrefix(name, "node:") && strings.Contains(name, "/")
		}
	}
	return "", t.givesUp()
}

// path evaluates a sum of strings, __dirname and calls of path.join, and returns what follows it.
func (t tokens) path(folder string) (text string, rest tokens, known bool) {
	for more := true; more; t, more = t.cut("+") {
		var part string
		part, t, known = t.pathPart(folder)
		if !known {
			return "", nil, false
		}
		text += part
	}
	return text, t, true
}

func (t tokens) pathPart(folder string) (string, tokens, bool) {
	if rest, found := t.cut("__dirname"); found {
		return folder, rest, true
	}
	if !t.startWith("path", ".", "join", "(", "__dirname") && !t.startWith("path", ".", "resolve", "(", "__dirname") {
		return t.constant()
	}
	const opening = 5 // the tokens just seen
	joined, rest := folder, t[opening:]
	for rest.startWith(",") {
		part, after, known := rest[1:].constant()
		if !known {
			return "", nil, false
		}
		joined, rest = path.Join(joined, part), after
	}
	rest, closed := rest.cut(")")
	return joined, rest, closed
}

// electronPrograms are where the electron package keeps its program.
var electronPrograms = []string{"node_modules/electron/dist/electron", "node_modules/electron/dist/Electron.app/Contents/MacOS/Electron"}

// IsBuiltAddon reports whether a file is an addon that node-gyp built in place, and not one of several that a package ships.
func IsBuiltAddon(file string) bool {
	return path.Ext(file) == ".node" && strings.HasSuffix(path.Dir(file), "/build/Release")
}

// ElectronOf returns the Electron of the project that holds an addon, or "".
func ElectronOf(view *machine.View, addon string) string {
	for _, program := range electronPrograms {
		if found := layout.Nearest(view, path.Dir(addon), program); found != "" {
			return found
		}
	}
	return ""
}

// AddonABI returns the NODE_MODULE_VERSION that an addon is tied to, or "". One that uses Node-API has none.
func AddonABI(view *machine.View, addon *object.File) string {
	const entry = "node_register_module_v"
	for _, name := range addon.ExportsWith(view, entry) {
		if version, found := strings.CutPrefix(strings.TrimPrefix(name, "_"), entry); found {
			return version
		}
	}
	return ""
}

// HostABI returns the NODE_MODULE_VERSION of Node or Electron, as the files that come with it say, or "".
func HostABI(view *machine.View, host *object.File) string {
	for _, need := range host.Needs {
		if rest, shared := strings.CutPrefix(path.Base(need.Name), "libnode."); shared {
			return strings.TrimSuffix(strings.TrimPrefix(rest, "so."), ".dylib")
		}
	}
	if electron, _, found := strings.Cut(host.Path, "/electron/dist/"); found {
		return strings.TrimSpace(view.Head(electron + "/electron/abi_version"))
	}
	header, err := view.Text(path.Join(host.Path, "../../include/node/node_version.h"))
	if err != nil {
		return ""
	}
	for line := range strings.Lines(header.Text) {
		words := strings.Fields(line)
		if len(words) > 2 && words[0] == "#define" && words[1] == "NODE_MODULE_VERSION" && strings.Trim(words[2], "0123456789") == "" {
			return words[2]
		}
	}
	return ""
}
