package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/toolkit"
)

// missExplanations are the reasons why a library may not have loaded. Several can hold at
// once, and the first that does is the cause: what the user set up for this very library comes
// before what a binary was built with, and both before a mere absence. None changes its miss.
var missExplanations = []func(*miss) (Cause, bool){
	(*miss).droppedVariable,  // the right setting was made, so nothing else would matter had it arrived
	(*miss).foreignVariable,  // the right folder was named, in the wrong variable
	(*miss).wrongListedFile,  // a variable names the file itself
	(*miss).unusableFile,     // the loader met a file of that name, and will say so
	(*miss).lateSetting,      // Python code names the right folder, where the loader does not look
	(*miss).wrongArgument,    // Python code opens it by a name that does not lead to it
	(*miss).replacedVariable, // the search path was right, until a later line
	(*miss).replacedDefaults, // the default folders were right, until a setting
	(*miss).wrongEntry,       // the search path is nearly right
	(*miss).brokenRpath,      // the run path is nearly right
	(*miss).staleCache,       // the library is installed, and that mends every program
	(*miss).uninheritedRpath, // a run path is right, but in the wrong file
	(*miss).wrongName,        // no search was made
	(*miss).notSearched,      // no one has tried to name its folder
	(*miss).absent,           // it always holds
}

// A miss is what is known of a library that was not loaded.
type miss struct {
	*load
	fault  *loader.Fault
	need   *loader.Need
	steps  []loader.Step
	leaf   string   // what is joined to a folder: the file's name, or a framework's path
	name   string   // how a reason starts: "libz.so.1, which libpng.so needs,"
	copies []string // the folders that hold a usable copy, the likeliest first
	stale  []string // those left out of copies, as an earlier build of the program installed them
}

func (l *load) newMiss(fault *loader.Fault) *miss {
	need := fault.Need
	m := &miss{load: l, fault: fault, need: need, steps: l.process.Search(l.view, need), leaf: loader.Tail(need.Name), name: need.Name + l.neededBy(need.By)}
	if need.Role == loader.Opened {
		m.name = strings.Replace(m.name, " needs,", " opens,", 1)
	}
	m.copies, m.stale = l.splitStale(m.findCopies(), m.leaf)
	return m
}

func (l *load) explainMiss(fault *loader.Fault) Cause {
	// A full path is not met by whichever copy a host has.
	isFromHost := l.process.Standalone && suppliedByHosts(fault.Need.Name) && (!path.IsAbs(fault.Need.Name) || toolkit.IsDriverLibrary(fault.Need.Name))
	if isFromHost || l.comesWithJava(fault) {
		return Cause{Kind: Absent, Reason: fault.Need.Name + " is not found", Excuse: "the program that opens it brings that library"}
	}
	m := l.newMiss(fault)
	c := firstThatHolds(missExplanations, m)
	if c.Copies == nil {
		c.Copies = m.copies
	}
	c.Excuse = cmp.Or(c.Excuse, m.excuse(c))
	c.Doubts |= m.doubts(c)
	m.noteSearch(&c)
	m.noteUnreadSettings(&c)
	m.noteLauncher(&c)
	if c.Copies == nil && l.process.Standalone {
		// A plugin for something that is not installed misses many libraries for one reason.
		c.Keys = append(c.Keys, analysis.LoadKey(l.program().File.Path, ""))
	}
	for _, other := range l.process.Faults {
		if other != fault && other.Need != nil && other.Need.Name == m.need.Name && other.Need.Outcome == loader.Missing {
			c.Keys = append(c.Keys, faultKey(other))
		}
	}
	return c
}

func firstThatHolds[T any](explanations []func(T) (Cause, bool), facts T) Cause {
	for _, explain := range explanations {
		if c, holds := explain(facts); holds {
			return c
		}
	}
	return Cause{}
}

// holds reports whether a folder has a usable copy of the library.
func (m *miss) holds(folder string) bool { return m.usable(machine.Join(folder, m.leaf)) != nil }

// foundIn returns a cause whose reason starts with where the library is, and whose best copy is that one.
func (m *miss) foundIn(folder string, kind Kind, format string, args ...any) Cause {
	c := because(kind, "%s is in %s, %s", m.name, folder, fmt.Sprintf(format, args...))
	c.Copies = m.copiesFrom(folder)
	return c
}

// copiesFrom returns the copies with one folder first.
func (m *miss) copiesFrom(folder string) []string {
	others := slices.DeleteFunc(slices.Clone(m.copies), func(other string) bool { return m.view.RealPath(other) == m.view.RealPath(folder) })
	return slices.Insert(others, 0, folder)
}

func (m *miss) usesRunPath() bool {
	return strings.HasPrefix(m.need.Name, "@rpath/") || m.process.Model != loader.Dyld && !strings.Contains(m.need.Name, "/")
}

// isRelative reports whether a library's name is sought from the working folder.
func isRelative(need *loader.Need) bool {
	if need.By.File.Format == object.MachO {
		return strings.IndexAny(need.Name, "/@") != 0
	}
	return strings.Contains(need.Name, "/") && strings.IndexAny(need.Name, "/$") != 0
}

// isPadding reports whether a place comes from the room that a build tool keeps in a run path.
func isPadding(step loader.Step) bool {
	return step.Owner != nil && step.Owner.File.IsPadding(step.Entry)
}

// maxNotes bounds each list in a cause's evidence.
const maxNotes = 8

// noteSearch lists the places that were tried, and the other copies.
func (m *miss) noteSearch(c *Cause) {
	var defaults []string
	for _, step := range m.steps {
		absent := step.Verdict == loader.Absent
		inReason := step.Path != "" && strings.HasPrefix(c.Reason, step.Path) || absent && step.Path == m.need.Name
		routine := step.Verdict == loader.Usable || absent && (isPadding(step) || layout.Names{"glibc-hwcaps"}.In(step.Path))
		switch {
		case inReason || routine || m.isMadeUp(path.Dir(step.Path)):
		case absent && step.Source == loader.Default:
			defaults = append(defaults, path.Dir(Place(step)))
		case len(c.Evidence) < maxNotes:
			entry, _ := m.EntryOf(step)
			c.noteAt(entry.Span(), fmt.Sprintf("tried %s (%s): %s", cmp.Or(Place(step), m.leaf), Via(step, m.need.By), Why(step)))
		}
		if step.Stops {
			break
		}
	}
	if m.fault.Detail != "" {
		c.note("%s %s", m.leaf, m.fault.Detail)
	}
	if defaults != nil {
		c.note("not in %s", strings.Join(slices.Compact(defaults), ", "))
	}
	if len(c.Copies) > 1 {
		c.note("also in %s", strings.Join(c.Copies[1:min(len(c.Copies), maxNotes)], ", "))
	}
	if m.stale != nil {
		c.note("the copy in %s is not this build's, and may be out of date", m.stale[0])
	}
}
