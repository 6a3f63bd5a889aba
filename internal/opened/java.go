package opened

// This file reads java's command line, and looks for each JNI library as System.loadLibrary does.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

const libraryPathOption = "-Djava.library.path="

var (
	classPathOptions = []string{"-cp", "-classpath", "--class-path"}
	// javaValued are the other options that take the next word.
	javaValued = []string{"-p", "--module-path", "--add-modules", "--add-opens", "--add-exports", "--add-reads", "--source", "--enable-native-access"}
	// javaOptionVariables hold more options.
	javaOptionVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}
)

// javaFolders are the default java.library.path after the loader's variable, as any common build of Java has it.
func javaFolders(system machine.OS) []string {
	if system == machine.MacOS {
		return []string{"~/Library/Java/Extensions", "/Library/Java/Extensions", "/usr/lib/java", "."}
	}
	return []string{"/usr/java/packages/lib", "/usr/lib/*-linux-gnu/jni", "/usr/lib/*-linux-gnu", "/usr/lib/jni", "/usr/lib64", "/lib64", "/lib", "/usr/lib"}
}

// A javaCommand is what java's command line says.
type javaCommand struct {
	libraryPath env.Value
	isPathGiven bool
	classPath   env.Value
	isJar       bool
	main        script.Word
	arguments   []script.Word // the program's own
}

// parseJava reports false if a word that is not known could be an option.
func (p Program) parseJava() (command javaCommand, ok bool) {
	for _, name := range javaOptionVariables {
		options, known := p.Env.Get(name).Value.Known()
		if p.Env.Gives(name) && (!known || strings.Contains(options, libraryPathOption)) {
			return command, false
		}
	}
	command.classPath = env.Text(p.Env.Likely("CLASSPATH"))
	for args := p.Words[1:]; len(args) > 0; args = args[1:] {
		text, known := args[0].Text()
		switch {
		case strings.HasPrefix(args[0].Value.String(), libraryPathOption):
			_, command.libraryPath = args[0].Value.Cut(len(libraryPathOption))
			command.isPathGiven = true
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
			return command, true
		}
	}
	return command, false
}

func (p Program) java() (libraries []Library, unfound []Search) {
	command, ok := p.parseJava()
	if !ok {
		return nil, nil
	}
	loads := p.javaLoads(command)
	if len(loads) == 0 {
		return nil, nil
	}
	own, suffix := path.Join(p.View.RealPath(p.Path), "../../lib"), p.View.System().LibrarySuffix
	if jvm := firstFile(p.View, []string{own + "/server", own + "/amd64/server"}, "libjvm"+suffix); jvm != "" {
		libraries = append(libraries, Library{Plugin: loader.Plugin{Name: jvm, Global: true}, Need: Runtime})
	}
	search, allKnown := p.javaSearch(command)
	for _, load := range loads {
		file, span := load.name, load.span
		if !span.Valid() {
			span = command.main.Span
		}
		if !load.isPath {
			folders := append([]string{own}, search.Folders...)
			file = firstFile(p.View, folders, "lib"+load.name+suffix)
			if file == "" && p.View.OS == machine.MacOS {
				file = firstFile(p.View, folders, "lib"+load.name+".jnilib")
			}
		}
		switch {
		case file != "" && load.isGuarded:
			libraries = append(libraries, Library{Plugin: loader.Plugin{Name: p.View.RealPath(file), Lazy: true}, Span: span, Need: Runtime})
		case file != "":
			libraries = append(libraries, Library{Plugin: loader.Plugin{Name: p.View.RealPath(file), Lazy: true}, Span: span})
		case allKnown && !load.isGuarded:
			search.Name, search.Span = "lib"+load.name+suffix, span
			search.What = search.Name
			unfound = append(unfound, search)
		}
	}
	return libraries, unfound
}

// javaSearch returns the search of java.library.path, and whether all its folders are known.
func (p Program) javaSearch(command javaCommand) (search Search, allKnown bool) {
	search.Setting, search.Entries = "java.library.path", command.libraryPath.Entries()
	if slices.ContainsFunc(command.arguments, func(word script.Word) bool { return strings.HasPrefix(word.Value.String(), libraryPathOption) }) {
		search.Remark = "an option after the class or the jar goes to the program, not to java; put -Djava.library.path before it"
	}
	if command.isPathGiven {
		search.Folders, allKnown = p.folders(search.Entries)
		return search, allKnown
	}
	search.Folders, allKnown = p.folders(p.entries(p.View.System().LibraryPath))
	if !allKnown {
		return search, false
	}
	for _, pattern := range javaFolders(p.View.OS) {
		folder := p.file(strings.Replace(pattern, "~", p.Env.Likely("HOME"), 1))
		search.Folders, allKnown = append(search.Folders, p.View.Glob(folder)...), allKnown && folder != ""
	}
	return search, allKnown
}
