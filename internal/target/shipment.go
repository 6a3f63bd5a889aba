package target

import (
	"slices"
	"sync"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Shipment is some files of a machine, and the targets that they are copied to. It is safe for concurrent use.
type Shipment struct {
	Targets []*Target
	Paths   []string // real paths, which stay the same on the targets
	// Arch is the processor of the targets that name none. If it is "", they have whichever a binary is for.
	Arch platform.Arch
	// Env returns the starting environment on a target, given a clean one. It may be nil.
	Env func(clean env.Env) env.Env
	// Only means that the files are for the targets alone, so that nothing is judged against the machine that holds them.
	// Otherwise they are a project, which also runs where it is and holds things that are not shipped.
	Only bool

	overlays sync.Map
}

// IsOnly reports whether there is a shipment, and it is for its targets alone.
func (s *Shipment) IsOnly() bool { return s != nil && s.Only }

// Top returns the shipped file or folder that holds a real path, or "".
func (s *Shipment) Top(name string) string {
	if i := slices.IndexFunc(s.Paths, func(top string) bool { return machine.Within(name, top) }); i >= 0 {
		return s.Paths[i]
	}
	return ""
}

// On returns a view of a clean target to which only the shipment has been copied.
func (s *Shipment) On(view *machine.View, t *Target, arch platform.Arch) *machine.View {
	type key struct {
		target *Target
		arch   platform.Arch
	}
	overlay, made := s.overlays.Load(key{t, arch})
	if !made {
		// An archive's members are at /, but its lib folder is not the system's. A package's usr/lib is.
		fresh := &machine.Overlay{Base: t.system(arch, "/usr/lib64", "/usr/lib")}
		for _, name := range s.Paths {
			fresh.Layers = append(fresh.Layers, machine.Layer{At: name, From: name})
		}
		overlay, _ = s.overlays.LoadOrStore(key{t, arch}, fresh)
	}
	return view.On(overlay.(*machine.Overlay))
}

// StartOn returns the environment that a program starts with on a target's machine.
func (s *Shipment) StartOn(there *machine.View) env.Env {
	clean := env.FromList([]string{"PATH=" + there.DefaultPath()})
	if s.Env == nil {
		return clean
	}
	return s.Env(clean)
}
