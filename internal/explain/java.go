package explain

import (
	"fmt"
	"path"
	"strings"

	"ldlens/internal/archive"
	"ldlens/internal/terminal"
)

// maxJars bounds the archives that are looked into for a native library.
const maxJars = 100

func javaForms() []form {
	return []form{
		{"java.library.path", `\bno (\S+) in java\.library\.path`, libraryRule, func(e *explainer, p []string) string { return e.nativeLibrary(p[0], "java.library.path") }},
		{"not found in resource path", `Native library \((?:\S*/)?lib([^/)]+)\.(?:so|dylib|jnilib)\) not found in resource path`, libraryRule,
			func(e *explainer, p []string) string { return e.nativeLibrary(p[0], "jna.library.path") }},
		{"Can't load library: ", `Can't load library: (/.*\S)`, libraryRule, func(e *explainer, p []string) string { return e.missing(failure{library: p[0]}) }},
	}
}

// nativeLibrary explains a name that Java looked for in the folders of a property.
func (e *explainer) nativeLibrary(name, property string) string {
	suffix := e.view.System().LibrarySuffix
	leaf := "lib" + name + suffix
	if copies := e.copies(failure{library: leaf}); len(copies) > 0 {
		folder := path.Dir(copies[0])
		return fmt.Sprintf("%s is in %s, which is not in %s; give java %s, before -jar or the class", leaf, folder, property, terminal.Command("-D"+property+"="+folder))
	}
	for _, file := range e.named(leaf) {
		if message := e.flaw(failure{library: leaf}, file); message != "" {
			return message
		}
	}
	bare := strings.TrimSuffix(strings.TrimPrefix(path.Base(name), "lib"), suffix)
	for _, file := range e.files() {
		stem, _, _ := strings.Cut(path.Base(file), ".")
		if (stem == "lib"+bare || stem == bare) && e.binary(file) != nil {
			return fmt.Sprintf("Java turns the name %s into the file name %s, and the one here is %s; rename one of them, and put its folder in %s", name, leaf, file, property)
		}
	}
	if jar, member := e.inJar(leaf); jar != "" {
		return fmt.Sprintf("%s is inside %s, as %s, and Java does not load from a jar: the code that should unpack it did not look in that folder; unpack it, and put its folder in %s", leaf, jar, member, property)
	}
	return fmt.Sprintf("Java looks for %s in the folders of %s, and it is in no usual place here; build or install it, and pass its folder with -D%[2]s", leaf, property)
}

// inJar returns the first of the project's jars that holds a file of a name, and its path in there.
func (e *explainer) inJar(leaf string) (jar, member string) {
	opened := 0
	for _, file := range e.files() {
		if path.Ext(file) != ".jar" || opened == maxJars {
			continue
		}
		opened++
		members, done, _ := archive.Zip(e.view, e.view.Stat(file))
		done()
		for _, member := range members.File {
			if path.Base(member.Name) == leaf {
				return file, member.Name
			}
		}
	}
	return "", ""
}
