package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose"
	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/toolkit"
)

// checkProcess checks a launch against the driver and the GPUs.
func (s scene) checkProcess() {
	process := s.launch.Process
	if process.Images[0].File == nil || s.launch.Effects.Touches(s.launch.Path) {
		return
	}
	for _, image := range process.Images {
		if image.File == nil || image.LoadedBy == nil || image.File.ID == toolkit.DriverLibrary {
			continue
		}
		if path.Base(path.Dir(image.File.Path)) == "stubs" && toolkit.IsStub(s.View, image.Path) {
			s.ofImage(image).reportStub(image.LoadedBy.Winner, s.entryOf(image.LoadedBy.Winner), s.doubts())
		}
	}
	user, release := s.userOfDriver(), toolkit.Release("")
	if user == nil {
		return
	}
	if s.onMac() {
		s.checkMacProcess()
	} else {
		release = s.ofImage(user).checkDriver(user)
	}
	for _, image := range process.Images {
		if image.File == nil {
			continue
		}
		if strings.HasPrefix(image.Name(), "libcudnn.so.") {
			s.ofImage(image).checkParts(image)
		}
		s.ofImage(image).checkRuntime(image, release)
		s.ofImage(image).checkKernels(image, release)
	}
}

// userOfDriver returns the image that asks for the driver, or nil if the process has nothing to do with CUDA.
func (s scene) userOfDriver() *loader.Image {
	process := s.launch.Process
	for _, image := range process.Images {
		switch name := image.Name(); {
		case !strings.HasPrefix(name, "libcu"):
		case toolkit.IsRuntime(name), strings.HasPrefix(name, "libcuda."), strings.HasPrefix(name, "libcublas"), strings.HasPrefix(name, "libcudnn"):
			return image
		}
	}
	if jax := s.jaxWithPlugin(); jax != nil {
		return jax
	}
	// nvcc links the runtime statically, so only the kernels show. Looking costs a read, which a machine with no GPU is spared.
	if len(s.GPUs) == 0 && !toolkit.FindDriver(s.View).Present() {
		return nil
	}
	for _, image := range process.Images {
		if image.File != nil && !machine.BelongsToSystem(image.File.Path) && toolkit.HasKernels(s.View, image.File) {
			return image
		}
	}
	return nil
}

// jaxWithPlugin returns the first of JAX's modules that is loaded, if JAX has its CUDA plugin, which it finds and opens by itself.
func (s scene) jaxWithPlugin() *loader.Image {
	for i, plugin := range s.launch.Plugins {
		if !strings.HasPrefix(plugin.Module, "jaxlib.") {
			continue
		}
		if site := path.Dir(s.launch.Python.Packages["jaxlib"]); s.View.Glob(machine.EscapeGlob(site)+"/jax_plugins/xla_cuda*") != nil {
			return s.launch.Process.Plugins[i].Image
		}
		break
	}
	return nil
}

// ofImage returns the scene of an image. In a Python file, its findings go on the import that loads it.
func (s scene) ofImage(image *loader.Image) scene {
	if s.launch.Syntax == pyfile.Syntax {
		s.place = s.launch.PluginOf(image).Span
	}
	return s
}

// doubts returns the reasons why the launch may never use the GPU.
func (s scene) doubts() analysis.Doubts {
	alone := s.Entry.Format == nil
	return analysis.HasLauncher.If(s.launch.Process.Standalone) |
		analysis.Packaged.If(alone && machine.BelongsToSystem(s.Entry.Path)) |
		analysis.InBranch.If(s.launch.Conditional) |
		analysis.MayGoUnused.If(alone || len(s.launch.Plugins) > 0)
}

// entryOf returns the text of the environment behind a step, if there is any.
func (s scene) entryOf(step loader.Step) env.Entry {
	entry, found := s.launch.EntryOf(step)
	preloads, _ := s.env.Passed(s.View.System().Preload)
	for _, preload := range preloads.Split(s.View.System().PreloadSeparators) {
		if !found && preload.String() == step.Path {
			return preload
		}
	}
	return entry
}

// checkDriver checks the libcuda that the process gets, and returns its release or "".
func (s scene) checkDriver(user *loader.Image) toolkit.Release {
	driver := toolkit.FindDriver(s.View)
	step, decided := toolkit.Open(s.View, s.launch.Process, user, toolkit.DriverLibrary)
	switch {
	case decided && step.Path != "":
		if !s.checkDriverLibrary(step, s.entryOf(step), s.doubts()) {
			return ""
		}
		return driver.Through(s.View, step.Path)
	case !decided || s.Entry.Format == nil:
		if s.View.Glob("/usr/local/cuda*/compat") != nil {
			return "" // an entry that is not known may bring a newer libcuda
		}
	case driver.Library != "":
		s.reportUnsearched(driver.Library)
	case !driver.Present():
		s.report("", analysis.Diagnostic{
			Rule: noDriverRule, Doubts: analysis.NoTrace, Message: s.subject() + " will find no GPU here: this machine has no NVIDIA driver",
		})
	}
	return driver.Release
}

func (s scene) reportUnsearched(library string) {
	isLinked := func(fault *loader.Fault) bool { return fault.Need != nil && fault.Need.Name == toolkit.DriverLibrary }
	if slices.ContainsFunc(s.launch.Process.Faults, isLinked) {
		return // the loader's own failure is reported
	}
	s.report(library, analysis.Diagnostic{
		Rule: noDriverRule, Doubts: s.doubts(), Fixes: s.addFolder(path.Dir(library)),
		Message: fmt.Sprintf("%s will find no GPU: the driver's %s is in %s, which is not searched", s.subject(), toolkit.DriverLibrary, path.Dir(library)),
	})
}

func (s scene) addFolder(folder string) []analysis.Fix {
	if s.launch.Syntax.Prepend == nil {
		return nil
	}
	variable := s.View.System().LibraryPath
	return []analysis.Fix{{Title: "Add " + folder + " to " + variable, Edits: s.launch.Syntax.Prepend(s.launch.Statement, variable, folder)}}
}

// checkDriverLibrary reports whether a libcuda that wins a search can drive the GPU, and says why not.
func (s scene) checkDriverLibrary(winner loader.Step, entry env.Entry, doubts analysis.Doubts) bool {
	library := winner.Path
	if toolkit.IsStub(s.View, library) {
		s.reportStub(winner, entry, doubts)
		return false
	}
	driver := toolkit.FindDriver(s.View)
	why, code := driver.Conflict(s.View, library)
	if code == 0 {
		return true
	}
	d := analysis.Diagnostic{
		Rule: mismatchRule, Doubts: doubts, Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(path.Dir(library))},
		Message: fmt.Sprintf("%s will fail with CUDA error %d: %s", s.subject(), code, why),
	}
	if toolkit.LibraryRelease(s.View, library).Compare(driver.Kernel) > 0 {
		d.Doubts |= analysis.MayBeMeant // a newer libcuda suits a data-centre GPU
	}
	if entry.Value != nil && s.View.RealPath(library) != s.View.RealPath(driver.Library) {
		d.Fixes = []analysis.Fix{s.removal(entry)}
	}
	s.report(library, d)
	return false
}

// checkRuntime checks a shared runtime, or the static one of an image with PTX, against the driver.
func (s scene) checkRuntime(image *loader.Image, release toolkit.Release) {
	if release == "" {
		return
	}
	var version platform.Version
	var at env.Entry
	what := image.Path
	// From CUDA 11, cuBLAS has the toolkit's major version and a runtime built in.
	if toolkit.IsRuntime(image.Path) || strings.HasPrefix(image.File.ID, "libcublas.so.") && image.File.ID != "libcublas.so.10" {
		version = toolkit.NameVersion(image.File.ID)
		if image.LoadedBy != nil {
			at = s.entryOf(image.LoadedBy.Winner)
		}
	} else if image.LoadedBy == nil {
		for _, code := range toolkit.Kernels(s.View, image.File) {
			version = platform.Version{max(version[0], code.Toolkit[0])}
		}
		what = "its built-in runtime"
	}
	if version.IsZero() || release.Runs(version) {
		return
	}
	d := analysis.Diagnostic{
		Rule: oldDriverRule, Doubts: s.doubts(), Span: at.Span(),
		Message: fmt.Sprintf("%s will fail with CUDA error 35: %s", s.subject(), release.Shortfall(version)),
		Related: []analysis.Note{{Message: "it uses " + what}},
	}
	if older := toolkit.Compilers(s.View, s.env, func(t *toolkit.Toolkit) bool { return !t.Version.IsZero() && release.Runs(t.Version) }); len(older) > 0 {
		d.Message += "; update the driver, or build with " + older[0].String()
	}
	for _, compat := range s.View.Glob("/usr/local/cuda*/compat/" + toolkit.DriverLibrary) {
		if _, code := toolkit.FindDriver(s.View).Conflict(s.View, compat); code == 0 && toolkit.LibraryRelease(s.View, compat).Compare(release) > 0 {
			d.Related = append(d.Related, analysis.Note{Message: "on a data-centre GPU, " + path.Dir(compat) + " first on the library path would do"})
			break
		}
	}
	s.report("runtime", d)
}

func (s scene) checkMacProcess() {
	if s.Entry.Format == nil {
		return // a binary on its own may be for another Mac
	}
	s.checkKext(s.launch.Word().Span)
	for _, image := range s.launch.Process.Images {
		if version := toolkit.NameVersion(image.Path); toolkit.IsRuntime(image.Path) {
			s.checkSystem(version, "CUDA "+version.String()+", which "+s.subject()+" loads,", nil)
		}
	}
}

// checkParts checks the libraries that cuDNN opens by name once it is first used.
func (s scene) checkParts(cudnn *loader.Image) {
	folder, major := path.Dir(cudnn.File.Path), toolkit.NameVersion(cudnn.File.ID)[0]
	for _, part := range s.View.StartingWith(folder, "libcudnn_") {
		if !strings.HasSuffix(part.Name, fmt.Sprintf(".so.%d", major)) {
			continue
		}
		step, decided := toolkit.Open(s.View, s.launch.Process, cudnn, part.Name)
		d := analysis.Diagnostic{Rule: offPathRule, Doubts: s.doubts(), Fixes: s.addFolder(folder)}
		own, found := toolkit.NameVersion(s.View.RealPath(folder+"/"+part.Name)), toolkit.NameVersion(s.View.RealPath(step.Path))
		switch {
		case !decided:
			continue
		case step.Path == "":
			d.Message = fmt.Sprintf("%s will stop at its first cuDNN call: %s opens %s, and %s is not searched", s.subject(), cudnn.File.ID, part.Name, folder)
		case step.Source == loader.Variable && path.Dir(step.File.Path) != folder && (own[1] != found[1] || step.File.Info().Size != s.View.Stat(folder+"/"+part.Name).Size):
			d.Span = s.entryOf(step).Span()
			d.Message = fmt.Sprintf("%s will mix two copies of cuDNN: %s opens %s, from another release", s.subject(), cudnn.Path, step.Path)
		default:
			continue
		}
		s.report(folder, d)
		return
	}
}

// checkKernels checks that an image's GPU code can run on each GPU that the settings name, or else on one of the machine's own.
func (s scene) checkKernels(image *loader.Image, release toolkit.Release) {
	// NVIDIA splits its own libraries by architecture, and picks among them.
	name, gpus := image.Name(), s.GPUs
	if len(gpus) == 0 {
		gpus = toolkit.FindDriver(s.View).Capabilities()
	}
	if len(gpus) == 0 || image.LoadedBy != nil && toolkit.IsNVIDIAs(name) {
		return
	}
	codes := toolkit.Kernels(s.View, image.File)
	fits := func(gpu int) bool {
		_, code := toolkit.Unfit(codes, gpu, release)
		return code == 0
	}
	if len(s.GPUs) == 0 && slices.ContainsFunc(gpus, fits) {
		return
	}
	for _, gpu := range gpus {
		why, code := toolkit.Unfit(codes, gpu, release)
		if code == 0 {
			continue
		}
		d := analysis.Diagnostic{
			Rule: codeRule, Keys: []analysis.Key{analysis.LoadKey(image.File.Path, fmt.Sprint("sm_", gpu))},
			Message: fmt.Sprintf("the kernels in %s will fail with CUDA error %d: %s", name, code, why),
		}
		d.Doubts = analysis.MayGoUnused.If(code != 209 || image.LoadedBy != nil)
		if len(s.GPUs) == 0 {
			d.Doubts |= s.doubts()&^analysis.MayGoUnused | analysis.MayRunElsewhere.If(s.Entry.Format == nil)
			d.Related = []analysis.Note{{Message: "this machine has " + diagnose.List(toolkit.FindDriver(s.View).Models())}}
		}
		s.report(fmt.Sprint(image.File.Path, gpu), d)
	}
}
