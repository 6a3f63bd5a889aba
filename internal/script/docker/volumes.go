package docker

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/yamltext"
)

func (s *service) mountVolumes() {
	for _, volume := range s.Get("volumes").Items() {
		s.mountVolume(volume)
	}
	if s.Get("volumes_from").Exists() || s.Get("configs").Exists() || s.Get("extends").Exists() {
		s.Raise(script.Built)
	}
}

// pathsOf returns what a volume mounts, which may be "", and where.
func pathsOf(volume yamltext.Node) (from, at string) {
	if !volume.IsScalar() {
		return withDefaults(volume.Get("source").Text()), withDefaults(volume.Get("target").Text())
	}
	parts := strings.Split(withDefaults(volume.Text()), ":")
	if len(parts) == 1 {
		return "", parts[0]
	}
	return parts[0], parts[1]
}

// mountsLibraries reports whether a volume is mounted as a library, or at or below a folder of them.
func mountsLibraries(volume yamltext.Node) bool {
	_, at := pathsOf(volume)
	return platform.IsLibraryName(path.Base(at)) || layout.Libraries.In(at) && !machine.Within(at, "/var")
}

// mountVolume lays a file or folder of the project, or a binary of the host, on the container. What any other volume holds is unknown.
func (s *service) mountVolume(volume yamltext.Node) {
	from, at := pathsOf(volume)
	if !path.IsAbs(at) || strings.Contains(at, "…") {
		s.Raise(script.Built)
		return
	}
	home, written := s.View.Home(), volume.Get("source").Or(volume).Word().Span
	m, mounted := s.machine(), home.Stat(machine.Join(s.folder, from))
	isHosts := path.IsAbs(from) && mounted.IsFile() && object.Sniff(home.Head(from)) != 0
	isKnown := isHosts || strings.HasPrefix(from, ".") && mounted.Exists()
	if !isKnown || mounted.IsFolder() && s.View.Stat(at).Exists() {
		m = m.Hide(at)
	}
	if isKnown {
		m = m.Lay(machine.Layer{At: at, From: mounted.Path}, mounted.IsFolder(), written)
	}
	if isHosts && !mountsLibraries(volume) && layout.Programs.Has(path.Base(path.Dir(at))) {
		s.tools = append(s.tools, script.Word{Value: env.Computed(at, written), Span: written})
	}
	s.MoveTo(m)
}

// startTools starts the host's programs. They are mounted for the container to run, though nothing shows that it does.
func (s *service) startTools() {
	for _, tool := range s.tools {
		s.Branch(env.Maybe, tool.Span, func() {
			s.Run(script.Command{Words: []script.Word{tool}, Statement: tool.Span, Syntax: syntax})
		}, nil)
	}
}
