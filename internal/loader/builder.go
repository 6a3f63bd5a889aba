package loader

import (
	"math"
	"sync"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
)

// MaxPlaces is the most places that are tried for one process. Searches after that are Undecidable.
const MaxPlaces = 250_000

// A builder holds what is needed only while a process is loaded.
type builder struct {
	*Process
	v     *machine.View
	names map[string]*Image // the names that lead to an image with no search
	files map[machine.FileID]*Image
	// symbols holds each image's tables by its index; nil for one that has none that can be read.
	symbols    []*imageSymbols
	next       int // the first image whose needs have not been looked at, in a breadth-first load
	unresolved int
	tried      int // places, in all searches
	staticTLS  int // the bytes that opened libraries have taken
	// certainBefore is the first image that comes after an undecided library, which may have loaded what it needs.
	certainBefore int
	// refused means that the program never starts, so whatever else is wrong is beside the point.
	refused bool
	search  search
	helper  parallel.Helper
	// helperView serves all of the helper's jobs.
	helperView *machine.View
	scratch    []*object.Symbols
}

var builders = sync.Pool{New: func() any {
	return &builder{names: map[string]*Image{}, files: map[machine.FileID]*Image{}}
}}

func newBuilder(v *machine.View, process *Process) *builder {
	b := builders.Get().(*builder)
	b.Process, b.v, b.certainBefore = process, v, math.MaxInt
	process.Images = make([]*Image, 0, 8)
	return b
}

func (b *builder) release() {
	b.helper.Stop()
	clear(b.names)
	clear(b.files)
	*b = builder{names: b.names, files: b.files, symbols: b.symbols[:0], scratch: b.scratch}
	builders.Put(b)
}

// add appends an image whose needs are yet to be resolved.
func (b *builder) add(path string, file *object.File, by *Need) *Image {
	image := &Image{Path: path, File: file, LoadedBy: by, index: len(b.Images)}
	if by != nil {
		image.parent = by.By
	}
	if file != nil && len(file.Needs) > 0 {
		needs := make([]Need, len(file.Needs))
		image.Needs = make([]*Need, len(needs))
		for i := range needs {
			needs[i].Name, needs[i].By, needs[i].Weak = file.Needs[i].Name, image, file.Needs[i].Weak
			image.Needs[i] = &needs[i]
		}
	}
	b.Images = append(b.Images, image)
	b.readAhead(image)
	return image
}

// addOnce returns the image of the file that a need found.
func (b *builder) addOnce(need *Need) *Image {
	id := need.Winner.File.Info().ID
	if image := b.files[id]; image != nil {
		return image
	}
	image := b.add(need.Winner.Path, need.Winner.File, need)
	b.files[id] = image
	return image
}

// name makes a name lead to an image, unless it already leads to an earlier one.
func (b *builder) name(name string, image *Image) {
	if name != "" && b.names[name] == nil {
		b.names[name] = image
	}
}

func (b *builder) fault(fault Fault) {
	if !b.refused {
		b.Faults = append(b.Faults, &fault)
	}
}

func (b *builder) resolve(need *Need) {
	image := b.Images[0] // what dlopen gives for no name
	if need.Name != "" || need.Role != Opened {
		image = b.rules.loaded(b, need)
	}
	if image != nil {
		need.Outcome, need.Image = Found, image
		need.Winner = Step{Path: image.Path, Source: AlreadyLoaded, Verdict: Usable, File: image.File}
		return
	}
	s := &b.search
	*s = search{View: b.v, process: b.Process, need: need, loading: b}
	if s.doubt = b.tried > MaxPlaces; !s.doubt {
		b.rules.search(s)
	} else {
		b.Exhausted = true
	}
	switch {
	case need.Outcome == Found:
		need.Image = b.rules.admit(b, need)
		return
	case s.doubt || b.refused || need.Role == Linked && need.By.index >= b.certainBefore:
		b.Undecided++
		if b.Model != Dyld && need.Role == Linked {
			b.certainBefore = min(b.certainBefore, len(b.Images))
		}
	default:
		need.Outcome = Missing
		b.reportMiss(need, s.passedOver)
	}
	// ld.so goes on without a preload, so what that would have supplied is really missing.
	skipped := need.Outcome == Missing && b.Model != Dyld && (need.Role == Preloaded || need.Role == SystemPreload)
	if need.unresolved() && !skipped {
		b.unresolved++
	}
}

func (b *builder) reportMiss(need *Need, passedOver Step) {
	fault := Fault{Kind: MissingLibrary, Image: need.By, Need: need, Step: passedOver}
	refusedFile := b.Model == Dyld && passedOver.File != nil && passedOver.Verdict == Refused
	if passedOver.Stops || refusedFile || passedOver.Verdict == NotLibrary {
		fault.Kind = BadLibrary
	}
	if !need.Weak {
		b.fault(fault)
	}
}

// preload loads one item of a list of preloads.
func (b *builder) preload(name string, role Role) {
	if name == unknown {
		b.Undecided++
		b.unresolved++
		return
	}
	need := &Need{Name: name, By: b.Images[0], Role: role}
	b.Preloads = append(b.Preloads, need)
	b.resolve(need)
}

// loadBreadthFirst loads the needs of every image that has not had its turn.
func (b *builder) loadBreadthFirst() {
	for ; b.next < len(b.Images); b.next++ {
		for _, need := range b.Images[b.next].Needs {
			b.resolve(need)
		}
	}
}

func (b *builder) check(g *group) {
	if b.refused {
		return
	}
	if b.launch.bind {
		b.readSymbols(g)
	}
	b.rules.check(b, g)
}
