package opened

// This file reads java's command line, and looks for each library as System.loadLibrary or JNA does.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

const (
	jniPath, jnaPath = "java.library.path", "jna.library.path"
	lastJavaOptions  = "_JAVA_OPTIONS" // which come after those of the command line
)

var (
	classPathOptions = []string{"-cp", "-classpath", "--class-path"}
	// javaValued are the other options that take the next word.
	javaValued = []string{"-p", "--module-path", "--add-modules", "--add-opens", "--add-exports", "--add-reads", "--source", "--enable-native-access"}
	// javaOptionVariables hold more options.
	javaOptionVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", lastJavaOptions}
)

// javaFolders are the default java.library.path after the loader's variable, as any common build of Java has it.
var javaFolders = map[platform.OS][]string{
	platform.MacOS: {"~/Library/Java/Extensions", "/Library/Java/Extensions", "/usr/lib/java", "."},
	platform.Linux: {"/usr/java/packages/lib", "/usr/lib/*-linux-gnu/jni", "/usr/lib/*-linux-gnu", "/usr/lib/jni", "/usr/lib64", "/lib64", "/lib", "/usr/lib"},
}

// A javaCommand is what java's command line says.
type javaCommand struct {
	properties map[string]env.Value
	classPath  env.Value
	isJar      bool
	main       script.Word
	arguments  []script.Word // the program's own
}

// takeProperty notes an option such as -Dname=value.
func (c *javaCommand) takeProperty(option env.Value) {
	if name, _, assigns := strings.Cut(option.String(), "="); assigns && strings.HasPrefix(name, "-D") {
		_, c.properties[name[len("-D"):]] = option.Cut(len(name + "="))
	}
}

// parseJava reports false if a word that is not known could be an option.
func (p Program) parseJava() (command javaCommand, ok bool) {
	command.properties = map[string]env.Value{}
	takeOptionsOf := func(variable string) {
		value, _ := p.Env.Passed(variable)
		for _, option := range value.Split(" \t\n") {
			command.takeProperty(option.Value)
		}
	}
	for _, name := range javaOptionVariables {
		value, _ := p.Env.Passed(name)
		_, known := value.Known()
		if p.Env.Gives(name) && (!known || strings.ContainsAny(value.String(), `"'@`)) {
			return command, false
		}
		takeOptionsOf(name)
	}
	command.classPath = env.Text(p.Env.Likely("CLASSPATH"))
	for args := p.Words[1:]; len(args) > 0; args = args[1:] {
		text, known := args[0].Text()
		switch {
		case setsProperty(args[0], jniPath), setsProperty(args[0], jnaPath), known && strings.HasPrefix(text, "-D"):
			command.takeProperty(args[0].Value)
		case !known || strings.HasPrefix(text, "@") || text == "-m" || text == "--module":
			return command, false
		case slices.Contains(classPathOptions, text) && len(args) > 1:
			command.classPath, args = args[1].Value, args[1:]
		case slices.Contains(javaValued, text) && len(args) > 1:
			args = args[1:]
		case strings.HasPrefix(text, "-"):
			command.isJar = command.isJar || text == "-jar"
		default:
			command.main, command.arguments = args[0], args[1:]
			takeOptionsOf(lastJavaOptions)
			return command, true
		}
	}
	return command, false
}

func setsProperty(word script.Word, name string) bool {
	return strings.HasPrefix(word.Value.String(), "-D"+name+"=")
}

func (p Program) java() (libraries []Library, unfound []Search) {
	command, ok := p.parseJava()
	if !ok {
		return nil, nil
	}
	places, placesKnown := p.classPlaces(command)
	loads := p.javaLoads(command, places)
	isUnread := !slices.ContainsFunc(loads, func(load javaLoad) bool { return load != windowing })
	if _, isPathGiven := command.properties[jniPath]; isUnread && !isPathGiven {
		return nil, nil
	}
	own, suffix := path.Join(p.View.RealPath(p.Path), "../../lib"), p.View.System().LibrarySuffix
	search, allKnown := p.javaSearch(command)
	if isUnread {
		libraries = jniLibrariesIn(p.View, search.Folders)
	}
	for _, load := range loads {
		file, span := load.name, cmp.Or(load.span, command.main.Span)
		search, allKnown := search, allKnown
		switch load.loader {
		case byJNAName:
			search, allKnown = p.jnaSearch(command)
			file = firstFile(p.View, search.Folders, "lib"+load.name+suffix)
			allKnown = allKnown && placesKnown && file == "" && !p.jnaMayFind(load.name, search.Folders, places)
		case byJNIName:
			folders := append([]string{own, own + "/amd64", own + "/aarch64"}, search.Folders...)
			file = firstFile(p.View, folders, "lib"+load.name+suffix)
			if file == "" && p.View.OS == platform.MacOS {
				file = firstFile(p.View, folders, "lib"+load.name+".jnilib")
			}
		}
		switch {
		case file != "":
			libraries = append(libraries, Library{Plugin: loader.Plugin{Name: p.View.RealPath(file), Lazy: true, Global: load.loader == byJNAName}, Span: span, Need: load.need()})
		case allKnown && !load.isGuarded:
			missed := search
			missed.Name, missed.What, missed.Span, missed.IsOptional = "lib"+load.name+suffix, "lib"+load.name+suffix, span, load.isDistant
			if load.loader == byJNIName {
				missed.Remark = cmp.Or(search.Remark, misnamed(p.View, search.Folders, load.name))
			}
			unfound = append(unfound, missed)
		}
	}
	jvm := firstFile(p.View, []string{own + "/server", own + "/amd64/server"}, "libjvm"+suffix)
	if jvm != "" && libraries != nil {
		libraries = slices.Insert(libraries, 0, Library{Plugin: loader.Plugin{Name: jvm, Global: true}, Need: Runtime})
	}
	return libraries, unfound
}

func (load javaLoad) need() Need {
	switch {
	case load.isGuarded:
		return Runtime
	case load.isDistant:
		return Optional
	case load.loader == byJNAName: // it goes on to other places if the first fails
		return Likely
	}
	return Required
}

// misnamed explains a file that is named as System.loadLibrary was told, and not as it looks for it. It returns "" if there is none.
func misnamed(view *machine.View, folders []string, name string) string {
	suffix := view.System().LibrarySuffix
	for _, near := range []string{name + suffix, name, "lib" + name, "lib" + name + ".so"} {
		if file := firstFile(view, folders, near); file != "" {
			return "System.loadLibrary puts lib before the name and " + suffix + " after it, so it passes over " + file
		}
	}
	return ""
}

// jniLibrariesIn returns the user's libraries in some folders that have native methods, for code whose calls cannot be read.
func jniLibrariesIn(view *machine.View, folders []string) (libraries []Library) {
	isEntry := func(symbol string) bool { return strings.HasPrefix(strings.TrimPrefix(symbol, "_"), "Java_") }
	for _, folder := range folders {
		if !isUsers(view, folder) {
			continue
		}
		files := view.Glob(machine.EscapeGlob(folder) + "/lib*" + view.System().LibrarySuffix)
		for _, name := range files[:min(len(files), maxPlugins)] {
			binary, err := object.Open(view, name)
			if err == nil && slices.ContainsFunc(binary.Slices[0].ExportsWith(view, "Java_"), isEntry) {
				libraries = append(libraries, Library{Plugin: loader.Plugin{Name: view.RealPath(name), Lazy: true}, Need: Guessed})
			}
		}
	}
	return libraries
}

// searchOf starts the search of the folders that a property lists.
func (c javaCommand) searchOf(property string) Search {
	search := Search{Setting: property}
	if list, isGiven := c.properties[property]; isGiven {
		search.Entries = list.Entries()
	}
	if slices.ContainsFunc(c.arguments, func(word script.Word) bool { return setsProperty(word, property) }) {
		search.Remark = "an option after the class or the jar goes to the program, not to java; put -D" + property + " before it"
	}
	return search
}

// javaSearch returns the search of java.library.path, and whether all its folders are known.
func (p Program) javaSearch(command javaCommand) (search Search, allKnown bool) {
	search = command.searchOf(jniPath)
	if _, isPathGiven := command.properties[jniPath]; isPathGiven {
		search.Folders, allKnown = p.folders(search.Entries)
		return search, allKnown
	}
	search.Folders, allKnown = p.folders(p.entries(p.View.System().LibraryPath))
	if !allKnown {
		return search, false
	}
	for _, pattern := range javaFolders[p.View.OS] {
		folder := p.file(strings.Replace(pattern, "~", p.Env.Likely("HOME"), 1))
		search.Folders, allKnown = append(search.Folders, p.View.Glob(folder)...), allKnown && folder != ""
	}
	return search, allKnown
}
