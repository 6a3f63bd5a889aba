package guest

import (
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/target"
)

// A system is the source of a base. It holds only what is known to be there, and
// Machine.MayHave says what else there may be.
type system struct {
	machine.Source
	systemKey
}

func (s system) Lstat(name string) *machine.Info {
	if s.mergesUsr && (name == "/bin" || name == "/sbin") {
		return &machine.Info{Path: name, Kind: machine.Link, Link: "usr" + name}
	}
	isLeftOut := s.onlyLibc && isCompilers(path.Base(name))
	if info := s.Source.Lstat(name); !info.Denied() && !isLeftOut {
		return info
	}
	return &machine.Info{Path: name, Err: unix.ENOENT}
}

func isCompilers(library string) bool {
	return library == "libstdc++.so.6" || library == "libgcc_s.so.1"
}

// A oneFile is a source that gives the same for every path: a file with some text or, without text, something unknown.
type oneFile struct{ text string }

func (f oneFile) Lstat(name string) *machine.Info {
	if f.text == "" {
		return &machine.Info{Path: name, Err: unix.EACCES}
	}
	return &machine.Info{Path: name, Kind: machine.File, Mode: 0o644, Size: int64(len(f.text))}
}

func (oneFile) List(string) ([]machine.Name, error) { return nil, fs.ErrPermission }

func (f oneFile) Open(string) (machine.Reader, error) {
	return target.Text{Reader: strings.NewReader(f.text)}, nil
}

// Overlays are known by their addresses. These memos make equal ones the same, so that what is learnt of one is kept.

type systemKey struct {
	name     string // a target's, or "" if none is known
	onlyLibc bool
	// mergesUsr means that /bin and /sbin are links into /usr. It is taken of older releases too, which can only hide a fault.
	mergesUsr bool
	os        platform.OS
	arch      platform.Arch
}

const linkerConfiguration = "include /etc/ld.so.conf.d/*.conf\n/usr/local/lib\n/usr/local/lib/x86_64-linux-gnu\n/usr/local/lib/aarch64-linux-gnu\n"

var systems = machine.NewMemo(func(view *machine.View, key systemKey) *machine.Overlay {
	row, err := target.Parse(key.name)
	if err != nil {
		return &machine.Overlay{Base: machine.Options{Source: system{Source: oneFile{}}, OS: key.os, Arch: key.arch}}
	}
	base := row.System(key.arch)
	base.Source = system{base.Source, key}
	return &machine.Overlay{Base: base, Layers: []machine.Layer{fileLayer(view, "/etc/ld.so.conf", linkerConfiguration)}}
})

var files = machine.NewMemo(func(_ *machine.View, text string) *machine.Overlay {
	return &machine.Overlay{Base: machine.Options{Source: oneFile{text}, OS: platform.Linux}}
})

// fileLayer returns the layer that puts a text at a path. Without a text, what is at the path is unknown.
func fileLayer(view *machine.View, name, text string) machine.Layer {
	return machine.Layer{At: name, From: "/file", Of: files.Get(view, text)}
}

type stackKey struct {
	below *machine.Overlay
	top   machine.Layer
}

var stacks = machine.NewMemo(func(_ *machine.View, key stackKey) *machine.Overlay {
	return &machine.Overlay{Base: key.below.Base, Layers: with(key.below.Layers, key.top)}
})

// with appends to a list that others share.
func with[T any](list []T, item T) []T { return append(list[:len(list):len(list)], item) }
