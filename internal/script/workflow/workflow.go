// Package workflow is the front end for GitHub's workflows. Each job runs on its
// runner or in its container, as package guest follows it, with a new shell for each step.
package workflow

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/guest"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// Format is a file in .github/workflows.
var Format = &script.Format{Name: "workflow", Patterns: []string{".github/workflows/*.yml", ".github/workflows/*.yaml"}, Comment: "#", Run: run}

// RunnersWork holds the workspaces on a Linux runner. A container has them under another name.
const RunnersWork = "/home/runner/work"

// maxSystems bounds the runners and containers of one matrix on which a job is followed.
const maxSystems = 4

// A job is one run of a job's steps.
type job struct {
	*script.Evaluator
	top, node        yamltext.Node
	name             source.Span
	matrix           row
	isMatrixSpeltOut bool
	// repository is the folder that holds .github.
	repository string

	system       string // as runner.os gives it, or "" if it is not known
	processor    string // as runner.arch gives it, or ""
	isSelfHosted bool
	inContainer  bool
	// workspace is where the steps start. The runner itself sees it as outerWorkspace.
	workspace, outerWorkspace string

	declared env.Env   // the env context
	added    env.Value // what GITHUB_PATH puts before PATH, with its separator
	// lost holds the variables that earlier steps exported in their own shells.
	lost map[string]*script.Setting
}

func run(e *script.Evaluator, file *source.File) {
	e.Raise(script.OtherMachine)
	top := yamltext.Read(e, file)
	for _, pair := range top.Get("jobs").Pairs() {
		j := job{Evaluator: e, top: top, node: pair.Value, name: pair.Key.Word().Span, repository: path.Dir(path.Dir(path.Dir(file.Path)))}
		for _, matrix := range j.variants() {
			variant := j
			variant.matrix, variant.lost = matrix, map[string]*script.Setting{}
			variant.run()
		}
	}
}

func (j *job) run() {
	steps := j.node.Get("steps")
	if !steps.IsList() || j.holds(j.node.Get("if")) == env.No || !j.arrive() {
		return
	}
	for _, settings := range []yamltext.Node{j.top.Get("env"), j.node.Get("container", "env"), j.node.Get("env")} {
		j.setAll(settings)
	}
	for _, step := range steps.Items() {
		j.step(step)
	}
}

// labels returns the labels of the job's runner.
func (j *job) labels() (labels []string) {
	runner := j.node.Get("runs-on")
	for _, label := range runner.Get("labels").Or(runner).Items() {
		labels = append(labels, strings.ToLower(j.expanded(label).Value.String()))
	}
	return labels
}

func (j *job) image() script.Word {
	container := j.node.Get("container")
	return j.expanded(container.Get("image").Or(container))
}

// systemOf returns the system that some labels show by their whole words, or "".
func systemOf(labels []string) string {
	all := strings.Join(labels, " ")
	for _, word := range strings.FieldsFunc(all, func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "windows", "win":
			return "Windows"
		case "macos", "mac", "osx", "darwin":
			return "macOS"
		case "ubuntu", "linux", "debian":
			return "Linux"
		}
	}
	return ""
}

const onWindows = "what the job does on Windows is not followed"

// arrive moves to the job's machine, and reports whether it is one that can be followed.
func (j *job) arrive() bool {
	labels, image := j.labels(), j.image()
	j.system, j.isSelfHosted = systemOf(labels), slices.Contains(labels, "self-hosted")
	if j.system == "Windows" {
		j.Skip(j.name, onWindows)
	}
	if j.system == "Windows" || len(labels) == 0 {
		return false
	}
	name := path.Base(j.repository)
	j.outerWorkspace = RunnersWork + "/" + name + "/" + name
	os, home := platform.Linux, "/home/runner"
	if j.system == "macOS" {
		os, home, j.outerWorkspace = platform.MacOS, "/Users/runner", "/Users/runner/work/"+name+"/"+name
	}
	base, named := guest.OfRunner(labels[0]), j.node.Get("runs-on").Items()[0].Word().Span
	if j.isSelfHosted {
		base = guest.OfRunner("a self-hosted runner")
	}
	var arch platform.Arch
	if system := base.Newest(); system != nil {
		arch, j.processor = system.Arches[0], "X64"
	}
	if arch == platform.ARM64 {
		j.processor = "ARM64"
	}
	j.workspace = j.outerWorkspace
	j.inContainer = image.Value.Empty() != env.Yes
	if j.inContainer {
		base, named, home, j.workspace = guest.OfImage(image.Value.String()), image.Span, "/github/home", "/__w/"+name+"/"+name
	}
	m := guest.New(j.View, base, named, os, arch)
	if j.inContainer {
		for _, mounted := range []string{"/github", "/__e", "/__t", "/__w/_actions", "/__w/_temp"} {
			m = m.Unknown(mounted)
		}
	}
	j.MoveTo(m)
	if j.node.Get("container", "volumes").Exists() || j.node.Get("container", "options").Exists() {
		j.Raise(script.Built)
	}
	j.State = script.State{Env: base.Environment(named), Dir: j.workspace}
	if !j.inContainer {
		j.Env = j.Env.Doubted(named)
		for _, facts := range env.WellKnown() {
			if facts.Closed && facts.System != "" { // a runner sets none of the loaders' variables
				j.Env = j.Env.Without(facts.Name)
			}
		}
		j.Env = j.Env.Export("PATH", env.Concat(env.Text(j.View.System().ServicePath), env.Value{{Kind: env.Gap}}))
	}
	if j.isSelfHosted && !j.inContainer {
		j.Forget("LD_LIBRARY_PATH", named)
	}
	for name, value := range map[string]string{
		"HOME": home, "GITHUB_WORKSPACE": j.workspace, "CI": "true", "RUNNER_OS": j.system, "RUNNER_ARCH": j.processor,
		"GITHUB_ENV": envFile, "GITHUB_PATH": pathFile, "GITHUB_OUTPUT": outputFile, "GITHUB_STEP_SUMMARY": summaryFile,
	} {
		if value != "" {
			j.Env = j.Env.Export(name, env.Text(value))
		}
	}
	return true
}

func (j *job) machine() *guest.Machine { return j.Site().(*guest.Machine) }

// setAll carries out an env mapping. No value in it sees another.
func (j *job) setAll(settings yamltext.Node) {
	if settings.IsScalar() {
		j.mayHaveSetAnything(settings.Word().Span)
	}
	var all []*env.Assignment
	for _, pair := range settings.Pairs() {
		if name := pair.Key.Word().Span; env.IsName(pair.Key.Text()) && j.Spend(name) {
			value := j.expanded(pair.Value)
			if !pair.Value.Exists() {
				value.Span = name.After()
			}
			all = append(all, &env.Assignment{
				Name: pair.Key.Text(), Span: name.Union(value.Span), NameSpan: name, ValueSpan: value.Span, Value: value.Value, Syntax: j.syntaxOf(pair.Value),
			})
		}
	}
	for _, a := range all {
		j.set(a)
	}
}

func (j *job) syntaxOf(value yamltext.Node) *env.Syntax {
	syntax := value.Syntax("GitHub")
	syntax.Expand = func(_ *env.Assignment, at source.Span, name string) []source.Edit {
		if name == "GITHUB_WORKSPACE" && !j.inContainer {
			return value.Replace(at, "${{ github.workspace }}")
		}
		return nil
	}
	return syntax
}

// set gives the steps a variable of the workflow's own.
func (j *job) set(a *env.Assignment) {
	j.Assign(script.Setting{Assignment: a, Export: true})
	variable := j.Env.Get(a.Name)
	j.declared = j.declared.With(a.Name, variable)
	variable.Value = j.insideContainer(variable.Value)
	if a.Name == "PATH" {
		variable.Value = env.Concat(j.added, variable.Value)
	}
	j.Env = j.Env.With(a.Name, variable)
}

// insideContainer turns the runner's workspace into the container's, as the runner does at the start of a value.
func (j *job) insideContainer(value env.Value) env.Value {
	if below, isInside := scan.CutPrefix(value, j.outerWorkspace); j.inContainer && isInside {
		return env.Concat(env.Text(j.workspace), below)
	}
	return value
}

// mayHaveSetAnything notes that code which cannot be read may have written to GITHUB_ENV and GITHUB_PATH.
// Such code is taken to add to search paths, and to leave the workflow's own variables alone.
func (j *job) mayHaveSetAnything(at source.Span) {
	j.declared, j.Env = j.declared.Opened(), j.Env.Opened()
	j.mayHaveAddedFolders("PATH", at)
	j.mayHaveAddedFolders(j.View.System().LibraryPath, at)
}

func (j *job) mayHaveAddedFolders(name string, at source.Span) {
	variable := j.Env.Get(name)
	if len(variable.Value) == 0 {
		j.Forget(name, at)
	} else if variable.Value[len(variable.Value)-1].Kind == env.Known {
		variable.Value = env.Concat(variable.Value, env.Value{{Kind: env.Gap}})
		j.Env = j.Env.With(name, variable)
	}
}
