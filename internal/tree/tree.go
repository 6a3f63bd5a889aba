// Package tree describes a load for people: which file each library name led
// to, why that file won, what it hid, and for a miss every place that was tried.
package tree

import (
	"cmp"
	"slices"

	"ldlens/internal/diagnose"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Tree is one binary and all that it loads. Paths other than File are the target's.
type Tree struct {
	File        string        `json:"file"`
	Arch        platform.Arch `json:"arch"`
	Loader      loader.Model  `json:"loader"`
	ID          string        `json:"id,omitempty"`
	Rpaths      []string      `json:"rpaths,omitempty"`
	Restriction string        `json:"restriction,omitempty"`
	// Libraries is the whole closure in load order, each library once.
	Libraries []*Library `json:"libraries"`
	// Problems are the causes that are not simply a missing library.
	Problems []string `json:"problems,omitempty"`

	process *loader.Process
	causes  []diagnose.Cause
}

// A Status is how the search for a library ended.
type Status string

// The statuses.
const (
	Found   Status = "found"
	Missing Status = "missing"
	Absent  Status = "absent"  // missing, but optional
	Unknown Status = "unknown" // it depends on something that is not known, such as the host program
)

// A Library is the first request for a name.
type Library struct {
	Name     string  `json:"name"`
	Path     *string `json:"path"` // nil unless Found
	Status   Status  `json:"status"`
	NeededBy string  `json:"neededBy"`
	Via      string  `json:"via,omitempty"`   // why this file won
	Cause    string  `json:"cause,omitempty"` // why it is missing
	Hides    []Place `json:"hides,omitempty"`
	// Tried is every place for a library that is not found, and the files passed over for one that is.
	Tried []Place `json:"tried,omitempty"`

	need  *loader.Need
	order int
}

// A Place is one candidate in a search.
type Place struct {
	Path string `json:"path"` // "" if it is not known
	Via  string `json:"via"`
	Why  string `json:"why,omitempty"` // why it was passed over
}

// Of returns the tree of a diagnosed launch, whose program must be a binary.
func Of(v *machine.View, outcome diagnose.Outcome) *Tree {
	process := outcome.Process
	root := process.Images[0]
	t := &Tree{
		File: root.Path, Arch: root.File.Arch, Loader: process.Model, ID: root.File.ID, Rpaths: root.File.Rpaths,
		Restriction: string(process.Restricted), Libraries: make([]*Library, 0, len(process.Images)), process: process, causes: outcome.Causes,
	}
	t.list(v)
	for _, cause := range t.causes {
		if cause.Fault == nil || !cause.Fault.IsMiss() {
			t.Problems = append(t.Problems, Describe(cause))
			continue
		}
		for _, library := range t.Libraries {
			if library.Status == Missing && cause.Concerns(library.Name) || library.need == cause.Fault.Need {
				library.Cause = Describe(cause)
			}
		}
	}
	return t
}

// Describe returns a cause in the words that check uses, with the reason why check passes over it if there is one.
func Describe(cause diagnose.Cause) string {
	if cause.Excuse != "" {
		return cause.Reason + "; that is probably harmless, as " + cause.Excuse
	}
	return cause.Message()
}

// Fails reports whether the load has a fault that the loader does more than warn of.
func (t *Tree) Fails() bool {
	return slices.ContainsFunc(t.process.Faults, func(fault *loader.Fault) bool { return fault.Kind != loader.NoVersionInfo })
}

// needs returns an image's requests. The program's include the preloads and plugins.
func (t *Tree) needs(image *loader.Image) []*loader.Need {
	if p := t.process; image == p.Images[0] && len(p.Preloads)+len(p.Plugins) > 0 {
		return slices.Concat(p.Preloads, image.Needs, p.Plugins)
	}
	return image.Needs
}

func (t *Tree) list(v *machine.View) {
	images := t.process.Images
	unfound := map[string]bool{}
	order := 0
	for _, image := range images {
		for _, need := range t.needs(image) {
			switch {
			case need.Image != nil && need.Image.LoadedBy == need:
				order++
				if order >= len(images) || images[order] != need.Image {
					order = slices.Index(images, need.Image)
				}
			case need.Image != nil || unfound[need.Name]:
				continue
			default:
				unfound[need.Name] = true
			}
			library := libraryOf(v, t.process, need)
			library.order = order
			t.Libraries = append(t.Libraries, library)
		}
	}
	// The walk was breadth-first, which dyld is not. A miss stays after the library before it.
	slices.SortStableFunc(t.Libraries, func(a, b *Library) int { return cmp.Compare(a.order, b.order) })
}

func libraryOf(v *machine.View, process *loader.Process, need *loader.Need) *Library {
	library := &Library{Name: need.Name, Status: Unknown, NeededBy: need.By.Path, need: need}
	switch {
	case need.Outcome == loader.Found:
		library.Status, library.Path, library.Via = Found, &need.Image.Path, diagnose.Via(need.Winner, need.By)
		if !routine(need) {
			library.rivals(v, process.Search(v, need))
		}
		return library
	case need.Outcome == loader.Missing && need.Weak && !slices.ContainsFunc(process.Faults, func(f *loader.Fault) bool { return f.Need == need }):
		library.Status = Absent
	case need.Outcome == loader.Missing:
		library.Status = Missing
	}
	for _, step := range process.Search(v, need) {
		library.Tried = append(library.Tried, Place{diagnose.Place(step), diagnose.Via(step, need.By), diagnose.Why(step)})
	}
	library.Tried = slices.Compact(library.Tried) // each colon of CMake's padding is the same place
	return library
}

// routine reports whether a library came from the system's own folders in the ordinary way.
// Searching again for each of those would be most of the work of a tree, to show nothing.
func routine(need *loader.Need) bool {
	ordinary := []loader.Source{loader.Cache, loader.Default, loader.SharedCache, loader.AlreadyLoaded}
	return slices.Contains(ordinary, need.Winner.Source) && machine.BelongsToSystem(need.Image.Path)
}

// rivals notes the other files in a successful search.
func (l *Library) rivals(v *machine.View, steps []loader.Step) {
	seen := []string{v.RealPath(*l.Path)}
	won := false
	for _, step := range steps {
		if step.Verdict == loader.Absent || step.Path == "" {
			continue
		}
		file := v.RealPath(step.Path)
		won = won || file == seen[0]
		if slices.Contains(seen, file) {
			continue
		}
		seen = append(seen, file)
		if !won {
			l.Tried = append(l.Tried, Place{step.Path, diagnose.Via(step, l.need.By), diagnose.Why(step)})
		} else if step.Verdict == loader.Usable {
			l.Hides = append(l.Hides, Place{Path: step.Path, Via: diagnose.Via(step, l.need.By)})
		}
	}
}
