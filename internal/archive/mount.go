package archive

import (
	"cmp"
	"strings"

	"ldlens/internal/machine"
)

// A mount is a machine's files, with an archive's members in a folder of their own.
type mount struct {
	outer *machine.Machine
	at    string
	files *Files
}

// On returns a machine like outer, on which the files lie in a folder whose parent is real.
func (f *Files) On(outer *machine.Machine, folder string) (*machine.Machine, error) {
	return machine.New(machine.Options{Source: mount{outer, folder, f}, OS: outer.OS, Version: outer.Version, Arch: outer.Arch})
}

func (m mount) inside(name string) (string, bool) {
	return cmp.Or(strings.TrimPrefix(name, m.at), "/"), machine.Within(name, m.at)
}

func (m mount) Lstat(name string) *machine.Info {
	member, inside := m.inside(name)
	if !inside {
		return m.outer.PeekInfo(name)
	}
	info := m.files.Lstat(member)
	info.Path = name
	return info
}

func (m mount) List(folder string) ([]machine.Name, error) {
	if member, inside := m.inside(folder); inside {
		return m.files.List(member)
	}
	return m.outer.PeekList(folder)
}

func (m mount) Open(name string) (machine.Reader, error) {
	if member, inside := m.inside(name); inside {
		return m.files.Open(member)
	}
	return m.outer.View().Open(m.outer.PeekInfo(name))
}
