package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/opened"
	"ldlens/internal/python"
)

// This file tries a plugin in the program that is known to open it.

// unfitPlugins explains the Node addons and Python modules that are built for another program than the one that opens them.
func (d *diagnoser) unfitPlugins(started *launch.Launch) (causes []Cause) {
	try := func(host *object.File, plugin, effect string, doubts analysis.Doubts) {
		if why := d.whyUnfit(host, plugin); why != "" {
			causes = append(causes, Cause{
				Kind: UnusableFile, Launch: started, Effect: effect, Reason: why + "; build it again for that program",
				Doubts: doubts, Keys: []analysis.Key{analysis.PathKey(d.view.RealPath(plugin))},
			})
		}
	}
	program := started.Process.Images[0].File
	if host := d.knownHost(started); host != "" {
		if process := loader.Closure(d.view, loader.Request{Program: host}); process != nil {
			try(process.Images[0].File, program.Path, path.Base(program.Path)+" will not load", analysis.UnknownHost)
		}
	}
	for _, need := range started.Process.Plugins {
		if need.Image != nil && path.Ext(need.Name) == ".node" {
			try(program, need.Name, started.Name()+" will fail to open "+path.Base(need.Name), analysis.AwaitsBuild.If(isAfterBuild(started)))
		}
	}
	return causes
}

// knownHost returns the program that opens a plugin which is checked on its own, or "".
func (d *diagnoser) knownHost(started *launch.Launch) string {
	if !started.Process.Standalone {
		return ""
	}
	file := started.Process.Images[0].File
	// A wheel may hold an ELF module for each platform, with the platform in its cpython tag.
	isPythonTag := func(part string) bool {
		return part == "abi3" || strings.HasPrefix(part, "cpython-") && file.Format != object.ELF
	}
	switch {
	case opened.IsBuiltAddon(file.Path):
		return cmp.Or(opened.ElectronOf(d.view, file.Path), launch.Find(d.view, started.Scene, started.Env, "node").Path)
	case slices.ContainsFunc(strings.Split(path.Base(file.Path), "."), isPythonTag):
		return pythonOf(d.view, file.Path)
	}
	return ""
}

// whyUnfit says how a plugin differs from its host, or returns "".
func (d *diagnoser) whyUnfit(host *object.File, name string) string {
	plugin, err := object.Open(d.view, name)
	if err != nil || plugin.Format != host.Format {
		return ""
	}
	file := plugin.Slice(host.Arch)
	if file == nil {
		return fmt.Sprintf("it is built for %s, and %s runs as %s", plugin.Slices[0].Arch, host.Path, host.Arch)
	}
	if path.Ext(name) != ".node" {
		return ""
	}
	built := opened.AddonABI(d.view, file)
	if built == "" || slices.Contains([]string{"", built}, opened.HostABI(d.view, host)) {
		return ""
	}
	return fmt.Sprintf("it is built for NODE_MODULE_VERSION %s, and %s takes %s", built, host.Path, opened.HostABI(d.view, host))
}

// olderLibrary tries an extension that is checked on its own in the Python that it is for. A program could import
// something first that supplies its symbols, so only a library that is evidently the wrong copy or build counts.
func (d *diagnoser) olderLibrary(started *launch.Launch) (causes []Cause) {
	if started.Process == nil || !started.Process.Standalone || !isSound(started.Process) || layout.Packages.In(started.Path) {
		return nil
	}
	version, _ := python.TagOf(started.Path)
	if version == "" || machine.BelongsToSystem(started.Path) || layout.Installed(d.view, started.Path) != "" {
		return nil
	}
	host := launch.Find(d.view, started.Scene, started.Env, "python"+version)
	if host.Status != launch.Found {
		return nil
	}
	hosted := launch.Binary(d.view, started.Path, host.Path, started.Env)
	if hosted.Process == nil || isSound(hosted.Process) {
		return nil
	}
	for _, c := range d.load(hosted).causes() {
		if c.Kind == HiddenCopy || c.Kind == BetterCopy || c.Kind == NearSymbol {
			c.Launch, c.Doubts = started, c.Doubts|analysis.UnknownHost
			causes = append(causes, c)
		}
	}
	return causes
}

// Unbound explains a symbol that a log says is missing from the binary in a request, though a load may show no
// fault. The host is the program that opened that binary, or "". It reports false if nothing here bears on it.
func Unbound(view *machine.View, request loader.Request, symbol, host string) (Cause, bool) {
	hosted := request
	hosted.Program, hosted.Plugins = host, []loader.Plugin{{Name: request.Program}}
	for _, c := range Binary(view, hosted).Causes {
		if c.Concerns(symbol) {
			return c, c.Kind != AbsentSymbol
		}
	}
	process := loader.Load(view, request)
	hasIt := func(image *loader.Image) bool { return image.File != nil && image.File.Defines(view, symbol, "") }
	if process == nil || !process.Standalone || slices.ContainsFunc(process.Images, hasIt) {
		return Cause{}, false
	}
	// A plugin on its own has no fault for a symbol that a host could supply.
	pass := passOf(view, request, process)
	l := newDiagnoser(pass).load(pass.Launches[0])
	fault := &loader.Fault{Kind: loader.MissingSymbol, Image: l.program(), Symbols: []string{symbol}}
	c := l.inContext(fault, l.explainLack(fault))
	return c, c.Kind != AbsentSymbol
}
