package diagnose

import (
	"fmt"
	"path"
	"strings"

	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/loader"
	"ldlens/internal/platform"
	"ldlens/internal/target"
)

// Via says why a place was searched for a requester, as in "runpath $ORIGIN/../lib".
func Via(step loader.Step, requester *loader.Image) string {
	switch {
	case step.Source == loader.Variable:
		return step.Variable
	case step.Owner == nil:
		return string(step.Source)
	}
	via := string(step.Source) + " " + rpath.Quote(step.Entry)
	if step.Owner != requester {
		via += " of " + step.Owner.Name()
	}
	return via
}

// Why says why the loader did not take a place.
func Why(step loader.Step) string {
	switch {
	case step.Why != "":
		return step.Why
	case step.Verdict == loader.Usable:
		return "is usable, but the search may end before it"
	case step.Verdict == loader.NotKnown:
		return "is not known"
	}
	return "does not exist"
}

// Place returns the file that a step tried, as people should see it.
func Place(step loader.Step) string { return strings.TrimPrefix(step.Path, emptyFolder+"/") }

// FirstFew lists up to three things, and counts the rest.
func FirstFew(things []string, word func(string) string) string {
	const shown = 3
	var words []string
	for _, thing := range things[:min(len(things), shown)] {
		words = append(words, word(thing))
	}
	if more := len(things) - shown; more > 0 {
		words = append(words, fmt.Sprintf("%d more", more))
	}
	return List(words)
}

// List joins some names as a sentence does.
func List(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

func asIs(text string) string { return text }

func symbolsOf(fault *loader.Fault) string {
	if len(fault.Symbols) == 1 {
		return "the symbol " + Demangle(fault.Symbols[0])
	}
	return "the symbols " + FirstFew(fault.Symbols, Demangle)
}

// lacked names the symbols or the version that a fault is about.
func lacked(fault *loader.Fault) string {
	switch {
	case fault.Symbols == nil && fault.Version == "":
		return fault.Need.Name
	case fault.Symbols == nil:
		return "version " + fault.Version
	case fault.Kind != loader.MissingSymbol:
		return fmt.Sprintf("version %s (for %s)", fault.Version, symbolsOf(fault))
	case fault.Version != "":
		return fmt.Sprintf("%s (version %s)", symbolsOf(fault), fault.Version)
	}
	return symbolsOf(fault)
}

// shortfall says what the library of a fault does not have, in words that follow its name.
func shortfall(fault *loader.Fault) string {
	switch fault.Kind {
	case loader.TooOld:
		return fmt.Sprintf("has compatibility version %s instead of %s or later", fault.Need.Image.File.Compatibility, fault.Version)
	case loader.NoVersionInfo:
		return "has no symbol versions, such as " + fault.Version
	default:
		return "lacks " + lacked(fault)
	}
}

// effect says what a fault does to the launch.
func (l *load) effect(fault *loader.Fault) string {
	plugin := l.plugin(fault)
	switch {
	case fault.Kind == loader.NoVersionInfo:
		return l.subject + " will print a warning"
	case fault.Kind == loader.TooNew:
		return l.subject + " may fail"
	case plugin.Module != "":
		return l.subject + " will fail to import " + plugin.Module
	case plugin.Variable != "":
		return l.subject + " will fail to open its " + plugin.Variable
	case plugin.Name != "":
		return l.subject + " will fail to open " + path.Base(plugin.Name)
	case l.process.Model != loader.Dyld && isListed(fault.Need) && fault.Need.Image == nil:
		return l.subject + " will run without its preload"
	case l.process.Standalone && l.onItsOwn():
		return l.subject + " will not load"
	}
	return l.subject + " will fail"
}

// neededBy is an aside that names an image, unless it is the one that the message starts with.
func (l *load) neededBy(image *loader.Image) string {
	if image == l.program() {
		return ""
	}
	return ", which " + image.Name() + " needs,"
}

// tidy takes the ".." out of a folder that a run path led to.
func (d *diagnoser) tidy(folder string) string {
	if clean := path.Clean(folder); d.view.RealPath(clean) == d.view.RealPath(folder) {
		return clean
	}
	return d.view.RealPath(folder)
}

// isMadeUp reports whether a folder only stands for wherever a target keeps its libraries. macOS really has one of that name.
func (d *diagnoser) isMadeUp(folder string) bool {
	return folder == target.LibraryFolder && d.view.OS == platform.Linux
}

// in returns the words that say in which folder a library is.
func (d *diagnoser) in(folder string) string {
	if d.isMadeUp(folder) {
		return "of the system"
	}
	return "in " + d.tidy(folder)
}
