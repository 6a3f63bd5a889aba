package machine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An Overlay describes another machine: a base, with files of this machine laid over it.
// It must not change once it is used, and is known by its address.
type Overlay struct {
	Base   Options // with a Source that never changes
	Layers []Layer // later ones win, and folders merge
}

// A Layer is a file or folder that is copied to an overlay.
type Layer struct {
	At   string // a real path of the overlay; the folders above it are made
	From string // a real path
	// Of is the overlay that From is a path of. It is nil for the machine that the overlays are laid from.
	Of *Overlay
	// Omit, if it is not nil, says which of the paths below From are left out.
	Omit interface {
		Omits(name string, isFolder bool) bool
	}
}

var overlaidMachines = NewMemo(func(v *View, overlay *Overlay) *Machine {
	source := &overlaid{Overlay: overlay, home: v.Machine, at: map[string][]int{}, leadsTo: map[string][]string{}}
	for i, layer := range overlay.Layers {
		source.at[layer.At] = append(source.at[layer.At], i)
		for name := layer.At; name != "/"; name = path.Dir(name) {
			source.leadsTo[path.Dir(name)] = append(source.leadsTo[path.Dir(name)], path.Base(name))
		}
	}
	m := &Machine{Options: overlay.Base, epoch: v.epoch, overlaid: source}
	m.Source, m.foldCase = source, m.System().IgnoresCase
	return m
})

// On returns a view of an overlay's machine. What it reads counts as read by v, and what v assumes holds in it too.
func (v *View) On(overlay *Overlay) *View { return v.of(overlaidMachines.Get(v.Home(), overlay)) }

// Home returns a view of the machine that an overlay is laid from, or v itself if it shows no overlay.
func (v *View) Home() *View {
	if v.overlaid == nil {
		return v
	}
	return v.of(v.overlaid.home)
}

func (v *View) of(m *Machine) *View { return &View{Machine: m, parent: v, assumed: v.assumed} }

// Origin returns the path on the home machine that a real path of an overlay was copied from, if it was.
func (v *View) Origin(name string) (string, bool) {
	if v.overlaid == nil || !path.IsAbs(name) {
		return "", false
	}
	holder, info := v.overlaid.find(v, name)
	switch {
	case holder == nil:
		return "", false
	case holder.overlaid != nil:
		return holder.Origin(info.Path)
	}
	return info.Path, true
}

// Holder returns the view through which to work out facts about the file at a real path.
// A file that keeps its path in an overlay is thus parsed once for all machines.
func (v *View) Holder(name string) *View {
	if origin, copied := v.Origin(name); copied && origin == name {
		return v.Home()
	}
	return v
}

// A recordingSource reads other machines through a view, so that its answers go stale with theirs.
type recordingSource interface {
	lstat(v *View, name string) *Info
	list(v *View, folder string) []Name
}

// overlaid is the source of an overlay's machine.
type overlaid struct {
	*Overlay
	home    *Machine
	at      map[string][]int    // the layers at each path
	leadsTo map[string][]string // the names in each folder that lead to a layer
}

// over returns the layers that a path is in, the topmost first.
func (o *overlaid) over(name string) (layers []int) {
	for ; name != "/"; name = path.Dir(name) {
		layers = append(layers, o.at[name]...)
	}
	layers = append(layers, o.at["/"]...)
	slices.SortFunc(layers, func(a, b int) int { return b - a })
	return layers
}

// lookIn returns what one layer has for a path, and a view of the machine that has it.
func (o *overlaid) lookIn(v *View, layer Layer, name string) (*View, *Info) {
	holder := v.of(o.home)
	if layer.Of != nil {
		holder = holder.On(layer.Of)
	}
	from := path.Join(layer.From, strings.TrimPrefix(name, layer.At))
	// The folders of a real path are no links, so a link of this layer must not be followed.
	if info := holder.Lstat(from); strings.EqualFold(info.Path, from) && (layer.Omit == nil || !layer.Omit.Omits(from, info.IsFolder())) {
		return holder, info
	}
	return holder, &Info{Path: from, Err: unix.ENOENT}
}

// find returns the topmost layer's answer for a path, or nil if no layer has it.
func (o *overlaid) find(v *View, name string) (*View, *Info) {
	for _, i := range o.over(name) {
		if holder, info := o.lookIn(v, o.Layers[i], name); info.Exists() || info.Denied() {
			return holder, info
		}
	}
	return nil, nil
}

func (o *overlaid) lstat(v *View, name string) *Info {
	if holder, info := o.find(v, name); holder != nil {
		copied := *info
		copied.Path = name
		return &copied
	}
	info := o.Base.Source.Lstat(name)
	if o.leadsTo[name] != nil && !info.IsFolder() {
		return &Info{Path: name, Kind: Folder, Mode: rootInfo.Mode}
	}
	return info
}

func (o *overlaid) list(v *View, folder string) []Name {
	names, _ := o.Base.Source.List(folder) // it may be a folder of the layers alone
	for _, i := range o.over(folder) {
		if holder, info := o.lookIn(v, o.Layers[i], folder); info.IsFolder() {
			names = slices.Concat(names, holder.List(info.Path))
		}
	}
	merged := map[string]bool{}
	for _, name := range names {
		merged[name.Name] = true
	}
	for _, name := range o.leadsTo[folder] {
		merged[name] = true
	}
	var listing []Name
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		if info := o.lstat(v, Join(folder, name)); info.Exists() {
			listing = append(listing, Name{name, info.Kind})
		}
	}
	return listing
}

func (o *overlaid) Lstat(name string) *Info { return o.lstat(o.home.View(), name) }

func (o *overlaid) List(folder string) ([]Name, error) { return o.list(o.home.View(), folder), nil }

func (o *overlaid) Open(name string) (Reader, error) {
	if holder, info := o.find(o.home.View(), name); holder != nil {
		return holder.sourceOf(info.Path).Open(info.Path)
	}
	return o.Base.Source.Open(name)
}
