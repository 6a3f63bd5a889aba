package opened

// This file finds the calls that load a library in a Java program, and reads those of a source file.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

// linkErrors are the classes by which code can catch a library that does not load.
var linkErrors = []string{"UnsatisfiedLinkError", "LinkageError", "Error", "Throwable"}

// A javaLoader is a way to turn a constant into a library.
type javaLoader uint8

const (
	byJNIName javaLoader = iota
	byPath
	byJNAName
)

// A javaMethod is a static method that loads a library.
type javaMethod struct {
	class, name string
	loader      javaLoader
}

const systemClass, jnaClass = "java/lang/System", "com/sun/jna/Native"

var javaMethods = []javaMethod{
	{systemClass, "loadLibrary", byJNIName}, {systemClass, "load", byPath},
	{jnaClass, "load", byJNAName}, {jnaClass, "loadLibrary", byJNAName}, {jnaClass, "register", byJNAName},
	{"com/sun/jna/NativeLibrary", "getInstance", byJNAName},
}

// load returns what a call of the method with a constant loads, and false if that is not known.
func (m javaMethod) load(name string) (javaLoad, bool) {
	if path.IsAbs(name) {
		return javaLoad{name: name, loader: byPath}, m.loader == byPath
	}
	isShort := name != "" && !strings.Contains(name, "/") && (m.loader == byJNIName || !platform.IsLibraryName(name))
	return javaLoad{name: name, loader: m.loader}, isShort && m.loader != byPath
}

// jnaRedirections are the names with which code adds to the folders that JNA searches.
var jnaRedirections = []string{jnaPath, "jna.platform.library.path", "addSearchPath"}

// A javaLoad is one call with a constant.
type javaLoad struct {
	name      string
	loader    javaLoader
	isGuarded bool // the code may never come to it, or may go on without it
	isDistant bool // it is in a class that the main one does not name itself
	span      source.Span
}

// windowing is the load that Java makes for code which uses one of windowingPackages.
var (
	windowing         = javaLoad{name: "awt", isGuarded: true}
	windowingPackages = []string{"java/awt/", "javax/swing/", "javax/imageio/"}
)

func isWindowing(class string) bool {
	return slices.ContainsFunc(windowingPackages, func(prefix string) bool { return strings.HasPrefix(class, prefix) })
}

// withWindowing puts the load of the windowing library first.
func withWindowing(loads []javaLoad) []javaLoad {
	if slices.Contains(loads, windowing) {
		return loads
	}
	return slices.Insert(loads, 0, windowing)
}

// classPlaces returns the folders and jars that hold a program's classes, and whether there may be no others.
func (p Program) classPlaces(command javaCommand) (places []string, allKnown bool) {
	if command.isJar {
		return []string{p.file(command.main.Value.String())}, true
	}
	if command.classPath.Empty() == env.Yes {
		return []string{p.Dir}, p.Dir != ""
	}
	_, allKnown = command.classPath.Known()
	for _, entry := range command.classPath.Likely().Entries() {
		text, known := entry.Known()
		folder, isWildcard := strings.CutSuffix(p.file(text), "/*")
		switch {
		case !known || folder == "":
			allKnown = false
		case isWildcard:
			places = append(places, p.View.Glob(machine.EscapeGlob(folder)+"/*.jar")...)
		default:
			places = append(places, folder)
		}
	}
	return places, allKnown
}

func (p Program) javaLoads(command javaCommand, places []string) []javaLoad {
	main := command.main.Value.String()
	switch {
	case command.isJar:
		return classLoads.Get(p.View, classSearch{places[0], ""})
	case path.Ext(main) == ".java":
		return sourceLoads.Get(p.View, p.file(main))
	}
	main = strings.ReplaceAll(main, ".", "/")
	// The script may be about to compile it.
	if file := firstFile(p.View, places, main+".java"); file != "" && firstFile(p.View, places, main+".class") == "" {
		return sourceLoads.Get(p.View, file)
	}
	return classLoads.Get(p.View, classSearch{strings.Join(places, ":"), main})
}

var sourceLoads = machine.NewMemo(func(view *machine.View, name string) (loads []javaLoad) {
	file, err := view.Text(name)
	if err != nil {
		return nil
	}
	all, importsJNA := tokenize(file), false
	for i, t := range all {
		importsJNA = importsJNA || all[i:].startWith("com", ".", "sun", ".", "jna")
		if all[i:].startWith("import") && i+3 < len(all) && isWindowing(all[i+1].text+"/"+all[i+3].text+"/") {
			loads = withWindowing(loads)
		}
		isCalled := func(m javaMethod) bool { return all[i:].startWith(path.Base(m.class), ".", m.name, "(") }
		row := slices.IndexFunc(javaMethods, isCalled)
		if row < 0 || javaMethods[row].loader == byJNAName && !importsJNA {
			continue
		}
		name, rest, known := all[i+4:].constant()
		if !known && len(rest) > 0 {
			name, known = all.finalString(rest[0].text)
			rest = rest[1:]
		}
		load, isLoad := javaMethods[row].load(name)
		if known && isLoad && (rest.startWith(")") || rest.startWith(",")) {
			load.span = t.span.Union(rest[0].span)
			load.isGuarded = all.isConditional(i) || all.isInBranch(i)
			loads = append(loads, load)
		}
	}
	survives := len(loads) > 0 && all.survivesLinkError()
	redirects := slices.ContainsFunc(all, func(t token) bool { return slices.Contains(jnaRedirections, t.text) })
	for i, load := range loads {
		loads[i].isGuarded = load.isGuarded || survives || redirects && load.loader == byJNAName
	}
	return loads
})

// finalString returns the text of a constant that is declared with one string.
func (t tokens) finalString(name string) (string, bool) {
	for i := range t {
		if value, declares := t[i:].cut("final", "String", name, "="); declares {
			text, rest, known := value.constant()
			return text, known && rest.startWith(";")
		}
	}
	return "", false
}

// survivesLinkError reports whether the code catches a library's failure anywhere, and may go on.
func (t tokens) survivesLinkError() bool {
	for i := 1; i < len(t); i++ {
		catches := t[i:].startWith("catch") && slices.ContainsFunc(t[i:min(i+len(linkErrors)*2, len(t))], isLinkError)
		if catches && !t[i-1:].handler().givesUp() {
			return true
		}
	}
	return false
}

func isLinkError(t token) bool { return slices.Contains(linkErrors, t.text) }

// isInBranch reports whether a block round a token belongs to an if, an else or a switch.
func (t tokens) isInBranch(at int) bool {
	for depth, i := len(t[at].guards), at-1; i >= 0; i-- {
		if len(t[i].guards) >= depth {
			continue
		}
		depth = len(t[i].guards)
		if t.isConditional(i) {
			return true
		}
	}
	return false
}
