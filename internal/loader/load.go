package loader

import (
	"slices"

	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// Load loads a program and binds its symbols. It returns nil if the program is not a readable binary.
func Load(v *machine.View, request Request) *Process { return start(v, &request, true) }

// Closure is like Load, but reads no symbols and checks no signatures.
func Closure(v *machine.View, request Request) *Process { return start(v, &request, false) }

var processes = machine.NewMemo(build)

func start(v *machine.View, request *Request, bind bool) *Process {
	if request.Dir != "" {
		request.Program = machine.Join(request.Dir, request.Program)
	}
	binary := files.Get(v, request.Program).binary
	if binary == nil {
		return nil
	}
	key := newLaunch(request, binary.Format, bind)
	if binary.Slices[0].Kind != object.Program { // a library is checked once, and is not worth keeping
		key.dir = request.Dir
		return build(v, key)
	}
	// Most launches are the same from any folder, so they are shared.
	process := processes.Get(v, key)
	if process != nil && process.usedDir && request.Dir != "" {
		key.dir = request.Dir
		process = processes.Get(v, key)
	}
	return process
}

// The rules of one loader, set up for one process. They do not change once it is loaded.
type rules interface {
	// loaded returns the image that serves a need with no search, if one does.
	loaded(b *builder, need *Need) *Image
	// search offers places to s, in order, until it has had enough.
	search(s *search)
	// admit returns the image for the file that a search found, which may be one that is already loaded.
	admit(b *builder, need *Need) *Image
	// start loads what the program starts with, and open what a plugin needs.
	start(b *builder)
	open(b *builder, plugin *Image)
	// check reports the faults of the images in a group, now that all are loaded.
	check(b *builder, g *group)
}

func build(v *machine.View, key launch) *Process {
	binary := files.Get(v, key.program).binary
	if binary == nil {
		return nil
	}
	file, unfit := chooseSlice(v, binary, key.arch)
	if file.Kind == object.Other {
		return nil
	}
	b := newBuilder(v, &Process{launch: key, Standalone: file.Kind != object.Program})
	defer b.release()
	program := b.add(key.program, file, nil)
	b.files[binary.Info.ID] = program
	if file.Format == object.MachO {
		b.rules = newDyld(b, file)
	} else {
		unfit = setUpELF(b, file, unfit)
	}
	if unfit != "" {
		b.refuseProgram(file, unfit)
	}
	b.rules.start(b)
	global := &group{fresh: b.Images, scope: slices.Clip(b.Images), doubtful: b.unresolved > 0, lazy: !b.bindsNow()}
	b.check(global)
	for _, plugin := range key.pluginList() {
		b.openPlugin(plugin, global)
	}
	return b.Process
}

// A group is the images of the program's start, or of one dlopen.
type group struct {
	fresh []*Image // those that it loaded
	scope []*Image // those whose symbols it sees
	// doubtful means that something outside the scope could supply symbols.
	doubtful bool
	opened   bool
	lazy     bool  // functions may wait for their first call
	opens    *bool // whether anything in scope calls dlopen; nil until that is asked
}

func (b *builder) openPlugin(plugin Plugin, global *group) {
	need, before := &Need{Name: plugin.Name, By: b.ImageOf(plugin.Caller), Role: Opened}, len(b.Images)
	b.Plugins = append(b.Plugins, need)
	if b.resolve(need); need.Image == nil {
		global.doubtful = global.doubtful || plugin.Global
		return
	}
	b.rules.open(b, need.Image)
	g := &group{fresh: b.Images[before:], doubtful: global.doubtful, opened: true, lazy: plugin.Lazy && global.lazy}
	g.extend(global.scope, need.Image, len(b.Images))
	b.check(g)
	if plugin.Global {
		global.scope, global.doubtful = g.scope, g.doubtful
	} else if b.Model == Dyld { // RTLD_LOCAL hides only the plugin itself, and not what it needs
		hidden := !slices.Contains(global.scope, need.Image)
		global.scope = slices.DeleteFunc(g.scope, func(image *Image) bool { return hidden && image == need.Image })
		global.doubtful = g.doubtful
	}
}

// extend makes the scope the global one, and then a plugin with all that it needs.
func (g *group) extend(global []*Image, plugin *Image, images int) {
	g.scope = slices.Clone(global)
	included := make([]bool, images)
	for _, image := range global {
		included[image.index] = true
	}
	include := func(image *Image) {
		if !included[image.index] {
			included[image.index], g.scope = true, append(g.scope, image)
		}
	}
	include(plugin)
	for i := len(global); i < len(g.scope); i++ {
		for _, need := range g.scope[i].Needs {
			if need.Image != nil {
				include(need.Image)
			}
			g.doubtful = g.doubtful || need.unresolved()
		}
	}
}

// unresolved reports whether the need leaves a library out that would have brought symbols.
func (n *Need) unresolved() bool { return n.Outcome == Undecidable || n.Outcome == Missing && !n.Weak }

// Search returns every place in a need's search order, also those after the winner.
// It is worked out on demand, since few needs are ever asked about.
func (p *Process) Search(v *machine.View, need *Need) []Step {
	s := &search{View: v, process: p, need: need}
	if need.Winner.Source == AlreadyLoaded {
		s.steps = append(s.steps, need.Winner)
	}
	p.rules.search(s)
	return s.steps
}
