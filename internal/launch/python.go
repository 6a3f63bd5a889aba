package launch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/python"
	"ldlens/internal/script"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/script/typed"
	"ldlens/internal/source"
)

// pythonPlugins returns the native modules that a launch of a Python interpreter imports.
// For a script with a #! line, the launch's words are the interpreter, the script and its arguments.
func pythonPlugins(view *machine.View, launch *Launch) []Plugin {
	if !python.IsInterpreter(launch.Path) {
		return nil
	}
	p := pythonLaunch{view: view, Launch: launch}
	p.collect(false)
	faults := p.faults()
	if slices.ContainsFunc(faults, func(f pluginFault) bool { return f.Kind == loader.MissingLibrary || !p.loads[f.load].Optional }) {
		p.collect(true) // an optional import may be what brings the library in, or a better copy
		faults = p.faults()
	}
	// Each round mends one level of libraries, and real packages have two or three.
	const maxRounds = 8
	for range maxRounds {
		if !p.supply(faults) && !p.dropFailures(faults) {
			break
		}
		faults = p.faults()
	}
	return p.plugins()
}

type pythonLaunch struct {
	*Launch
	view     *machine.View
	loads    []python.Load
	supplied []string
}

func (p *pythonLaunch) collect(optional bool) {
	var args []string
	for _, word := range p.Words[1:] {
		text, known := word.Text()
		if !known {
			text = python.Unknown
		}
		args = append(args, text)
	}
	command, ok := python.ParseCommand(args)
	p.loads, p.Python = nil, nil
	if !ok {
		return
	}
	// The inner program has a process of its own, so it comes before the runner can load anything for it.
	if inner, ok := command.Inner(args); ok {
		p.add(inner, args, optional)
	}
	p.add(command, args, optional)
}

// program returns what a command runs, and false if that is not known.
func (p *pythonLaunch) program(command python.Command, args []string) (python.Program, bool) {
	written := p.Word().Span
	program := python.Program{Interpreter: p.interpreter(command.Flags), Module: command.Module, Code: command.Code, Folder: p.Dir, Dir: p.Dir}
	// A file is taken to start in its own folder, but only a typed line and a notebook are sure to.
	program.DirAssumed = p.Dir == path.Dir(written.Path()) && !typed.Holds(written) && path.Ext(written.Path()) != ".ipynb"
	if p.Syntax == pyfile.Syntax && path.Ext(written.Path()) != ".ipynb" {
		program.Entry, program.DirAssumed = written.Path(), true
	}
	if command.File != "" {
		program.File = machine.Join(p.Dir, command.File)
		if !path.IsAbs(command.File) && p.Dir == "" || p.Effects.Touches(program.File) {
			return program, false
		}
		program.Folder = p.view.RealPath(program.File)
		if !p.view.Stat(program.File).IsFolder() {
			program.Folder = path.Dir(program.Folder)
		}
	}
	if strings.ContainsAny(command.Flags, "IP") {
		program.Folder = ""
	}
	if command.RunsPytest() && p.Dir != "" {
		files, folders := python.Collect(p.view, p.Dir, args[command.At+1:])
		program.Tests, program.Path = strings.Join(files, "\n"), strings.Join(append(folders, program.Path), ":")
	}
	if command.Module == "unittest" && p.Dir != "" {
		program.Tests = strings.Join(python.Unittests(p.view, p.Dir, args[command.At+1:]), "\n")
	}
	return program, true
}

func (p *pythonLaunch) add(command python.Command, args []string, optional bool) {
	program, known := p.program(command, args)
	if !known {
		return
	}
	program.Optional = optional
	word := p.Words[1+command.At]
	run := python.Follow(p.view, program, p.Env).Placed(func(span source.Span) source.Span {
		switch {
		case span.Path() != "":
			return span
		case span.Valid() && word.Value.Len() == len(command.Code):
			return cmp.Or(word.Value.Slice(span.Start, span.End).Span(), word.Span)
		}
		return word.Span
	})
	p.loads, p.Python = append(p.loads, run.Loads...), cmp.Or(p.Python, run)
}

func (p *pythonLaunch) interpreter(flags string) python.Interpreter {
	setting := func(name string) string {
		value, _ := p.Env.Passed(name)
		if strings.ContainsAny(flags, "EI") {
			return ""
		}
		var known []string
		for _, entry := range value.Likely().Entries() {
			if text, ok := entry.Known(); ok {
				known = append(known, text)
			}
		}
		return strings.Join(known, ":")
	}
	in := python.Interpreter{
		Program: p.Path, Home: p.Env.Likely("HOME"), Prefix: setting("PYTHONHOME"),
		NoSite: strings.Contains(flags, "S"), NoUserSite: strings.ContainsAny(flags, "sI") || setting("PYTHONNOUSERSITE") != "",
	}
	for folder := range strings.FieldsFuncSeq(setting("PYTHONPATH"), func(r rune) bool { return r == ':' }) {
		if path.IsAbs(folder) || p.Dir != "" {
			in.Path += machine.Join(p.Dir, folder) + ":"
		}
	}
	return in
}

func (p *pythonLaunch) plugins() (plugins []Plugin) {
	for i, load := range p.loads {
		plugins = append(plugins, Plugin{
			Plugin: loader.Plugin{Name: load.Path, Global: load.Global, Lazy: load.Lazy},
			Module: load.Module, Span: load.Span, Preload: load.Optional, Load: &p.loads[i],
		})
	}
	return plugins
}

// A pluginFault is a fault, and the index of the load that meets it.
type pluginFault struct {
	*loader.Fault
	load int
}

func (p *pythonLaunch) faults() (faults []pluginFault) {
	if len(p.loads) == 0 {
		return nil
	}
	trial := *p.Launch
	trial.Plugins = p.plugins()
	process := loader.Load(p.view, trial.Request())
	if process == nil {
		return nil
	}
	for _, fault := range process.Faults {
		if i := slices.Index(process.Plugins, openerOf(process, fault)); i >= 0 {
			faults = append(faults, pluginFault{fault, i})
		}
	}
	return faults
}

// supply adds the libraries that a package opens itself when the loader cannot find them.
func (p *pythonLaunch) supply(faults []pluginFault) (changed bool) {
	extra := map[int][]python.Load{}
	for _, fault := range faults {
		load := &p.loads[fault.load]
		if fault.Kind != loader.MissingLibrary || load.Loader == nil {
			continue
		}
		switch file := load.Loader.Supply(p.view, fault.Need.Name); {
		case file == "":
			load.Optional = load.Optional || load.Loader.Names(fault.Need.Name)
		case !slices.Contains(p.supplied, file):
			p.supplied, changed = append(p.supplied, file), true
			extra[fault.load] = append(extra[fault.load], python.Load{Origin: load.Origin, Path: file, Optional: true, Global: true, Loader: load.Loader})
		}
	}
	var loads []python.Load
	for i, load := range p.loads {
		loads = append(append(loads, extra[i]...), load)
	}
	p.loads = loads
	return changed
}

// requireChoices finds the libraries that are tried in turn and all fail, and requires the one that says most:
// a file that is there, or else a bare name, for which copies are then sought.
func (p *pythonLaunch) requireChoices(faults []pluginFault) {
	const absentPath, bareName, brokenFile = 1, 2, 3
	weights := map[int]int{}
	for _, fault := range faults {
		switch {
		case fault.Lazy || fault.Kind == loader.NoVersionInfo:
		case fault.Kind != loader.MissingLibrary || fault.Need.Role != loader.Opened:
			weights[fault.load] = brokenFile
		case strings.Contains(fault.Need.Name, "/") || !strings.Contains(fault.Need.Name, p.view.System().LibrarySuffix):
			weights[fault.load] = absentPath
		default:
			weights[fault.load] = bareName
		}
	}
	best, isMet := map[string]int{}, map[string]bool{"": true}
	for i, load := range p.loads {
		if earlier, seen := best[load.Choice]; !seen || weights[i] > weights[earlier] {
			best[load.Choice] = i
		}
		isMet[load.Choice] = isMet[load.Choice] || weights[i] == 0
	}
	for choice, i := range best {
		p.loads[i].Optional = p.loads[i].Optional && isMet[choice]
	}
}

// dropFailures takes out the optional loads that fail. A failed dlopen leaves nothing
// loaded, so a required module that needs the same libraries meets the fault itself.
func (p *pythonLaunch) dropFailures(faults []pluginFault) bool {
	before := len(p.loads)
	p.requireChoices(faults)
	for _, fault := range faults {
		if load := &p.loads[fault.load]; load.Optional {
			load.Path = ""
		}
	}
	p.loads = slices.DeleteFunc(p.loads, func(load python.Load) bool { return load.Path == "" })
	return len(p.loads) < before
}

// SetupPy returns what the setup.py of the working folder does, if a launch of pip runs it in pip's own environment; or nil.
func SetupPy(view *machine.View, pip *Launch) *python.Run {
	has := func(text string) bool {
		return slices.ContainsFunc(pip.Words, func(word script.Word) bool { return word.Value.String() == text })
	}
	isIsolated := view.Stat(pip.Dir+"/pyproject.toml").Exists() && !has("--no-build-isolation")
	if pip.Status != Found || pip.Dir == "" || !has("install") || !has(".") || isIsolated {
		return nil
	}
	interpreter := *pip
	if shebang, isScript := script.ParseShebang(view.Head(pip.Path)); isScript {
		interpreter.Path = shebang.Interpreter
	}
	p := pythonLaunch{view: view, Launch: &interpreter}
	program, _ := p.program(python.Command{File: "setup.py"}, nil)
	return python.Follow(view, program, pip.Env)
}
