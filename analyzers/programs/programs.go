package programs

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/script"
)

//go:embed doc.go
var doc string

// Analyzer is the family of rules on finding programs.
var Analyzer = &analysis.Analyzer{Name: "programs", Doc: doc, Run: run}

func run(pass *analysis.Pass) {
	for _, visit := range pass.Trace.Visits {
		checkVisit(pass, visit)
	}
	reported := map[string]bool{}
	for _, l := range pass.Launches {
		name := l.Word().Value.String()
		checkSecurePath(pass, l, name)
		// Templates, such as configure's, hold marks where paths will go.
		if l.Status == launch.Found || l.Status == launch.Undecidable || l.Guarded || reported[name] || strings.ContainsAny(name, "@%{") {
			continue
		}
		if d, ok := diagnose(pass, l, name); ok {
			d.Rule, d.Keys = "missing-program", append([]analysis.Key{analysis.ProgramKey(name)}, d.Keys...)
			if isPackaged(pass) {
				d.Severity = max(d.Severity, analysis.Info)
			}
			reported[name] = d.Severity.IsProblem()
			pass.ReportLaunch(l, d)
		}
	}
	checkDrops(pass)
}

// isPackaged reports whether the script is an inner part of installed software, which its own driver starts if anything does.
func isPackaged(pass *analysis.Pass) bool {
	return slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/dist-packages/", "/share/doc/", "/libexec/", "env.d/", "env/plugins/"}, func(folder string) bool {
		return strings.Contains(pass.Entry.Path, folder)
	})
}

func diagnose(pass *analysis.Pass, l *launch.Launch, name string) (analysis.Diagnostic, bool) {
	switch variable, _, assigns := strings.Cut(name, "="); {
	case assigns && env.About(variable).Name != "":
		return analysis.Diagnostic{
			Severity: weigh(l.Scene, analysis.Error), Span: l.Word().Span,
			Message: "the setting of " + variable + " is taken for the program's name: it counts only as the first word written in a command; put env before it",
			Fixes:   []analysis.Fix{{Title: "Put env before the setting", Preferred: true, Reveals: true, Edits: l.Word().Span.Before().Replace("env ")}},
		}, true
	case assigns && env.IsName(variable), l.Effects.Level >= script.Built:
		return analysis.Diagnostic{}, false
	case l.Status == launch.NotExecutable:
		return notExecutable(pass, l), !l.Effects.MayCreate(l.Path)
	case strings.Contains(name, "/"):
		return missingAtPath(pass, l)
	}
	return missingFromPath(pass, l, name)
}

func notExecutable(pass *analysis.Pass, l *launch.Launch) analysis.Diagnostic {
	d := analysis.Diagnostic{Severity: weigh(l.Scene, analysis.Error), Span: l.Word().Span, Message: l.Path + " cannot be run: it has no execute permission (chmod +x)"}
	if pass.View.Stat(l.Path).IsFolder() {
		d.Message = l.Path + " cannot be run: it is a folder"
	}
	return d
}

// weigh lowers a severity where a test that could not be decided may be guarding the line.
func weigh(scene script.Scene, severity analysis.Severity) analysis.Severity {
	if scene.Conditional {
		return analysis.Info
	}
	return severity
}

// nearby returns the folders in which a program that the script names is likeliest to be.
func nearby(pass *analysis.Pass, l *launch.Launch) locate.Query {
	var folders []string
	for _, facts := range env.WellKnown() {
		if home, known := l.Env.Get(facts.Name).Value.Known(); known && facts.Role == env.Home && strings.HasPrefix(home, "/") {
			folders = append(folders, home)
		}
	}
	if file := l.Word().Span.Path(); file != "" && !machine.BelongsToSystem(file) {
		folders = append(folders, path.Dir(file))
	}
	return pass.Near(folders...)
}

// expected are programs that every working system has. If one is absent, the target is a partial copy of a system.
var expected = strings.Fields("sh bash env sed find xargs expr mktemp gzip perl python python3 sudo su open osascript defaults " +
	"launchctl systemctl nohup time nice timeout tty dd yes sync xcrun PlistBuddy lsregister srun sbatch scontrol")

// buildTools are programs that a GPU or cluster build cannot do without, and how to get them.
var buildTools = map[string]string{
	"nvcc":  "install the CUDA toolkit",
	"mpicc": "install an MPI implementation", "mpicxx": "install an MPI implementation", "mpic++": "install an MPI implementation",
	"mpiCC": "install an MPI implementation", "mpif90": "install an MPI implementation", "mpifort": "install an MPI implementation",
	"mpirun": "install an MPI implementation", "mpiexec": "install an MPI implementation",
}

func missingFromPath(pass *analysis.Pass, l *launch.Launch, name string) (analysis.Diagnostic, bool) {
	d := analysis.Diagnostic{Severity: analysis.Error, Span: l.Word().Span, Message: name + " is not on PATH"}
	if l.Env.Open() || !env.IsName(strings.NewReplacer("-", "_", ".", "_", "+", "_").Replace("_"+name)) {
		return d, false // a function from code that could not be read, or no command at all
	}
	for _, entry := range l.Env.Get("PATH").Value.Entries() {
		if link := machine.Join(entry.String(), name); entry.By() != nil && pass.View.Lstat(link).Kind == machine.Link {
			d.Severity, d.Message = weigh(l.Scene, analysis.Error), fmt.Sprintf("%s will not start: %s is a link to %s, which is gone", name, link, pass.View.Stat(link).Path)
			return d, true
		}
	}
	found := slices.DeleteFunc(locate.Program(pass.View, name, nearby(pass, l)), func(program string) bool {
		return pass.Trace.Owns(pass.View.RealPath(program))
	})
	if len(found) == 0 {
		remedy, needed := buildTools[name]
		if d.Message += ", nor in any of the usual places"; needed {
			d.Message += ": " + remedy
		}
		if d.Severity = weigh(l.Scene, analysis.Warning); !needed && !launchesOnly(pass, l) {
			d.Severity = analysis.Info
		}
		return d, !launch.IsUtility(name) && !slices.Contains(expected, name) && (l.Parent == nil || needed)
	}
	folder := path.Dir(found[0])
	d.Message += "; it is in " + folder
	switch {
	case path.Base(folder) == "sbin": // the script is likely meant for root, whose PATH has it
		d.Severity = analysis.Info
	case !launchesOnly(pass, l) && folder != l.Dir && strings.HasPrefix(pass.View.Head(found[0]), "#!") && path.Base(folder) != "bin":
		d.Severity = analysis.Info // one of a family of scripts, whose driver sets PATH
	case l.Branched:
		d.Severity = analysis.Info
		if _, needed := buildTools[name]; needed || launchesOnly(pass, l) {
			d.Severity = analysis.Warning
		}
	}
	for _, entry := range l.Env.Get("PATH").Value.Entries() {
		if entry.By() != nil && path.IsAbs(entry.String()) && !pass.View.Stat(entry.String()).Exists() {
			d.Related = append(d.Related, analysis.Note{Span: entry.Span(), Message: entry.String() + " in PATH does not exist"})
		}
	}
	d.Fixes = pathFixes(l, name, found)
	return d, true
}

// launchesOnly reports whether the script sets up an environment, and so is about this machine's software.
func launchesOnly(pass *analysis.Pass, l *launch.Launch) bool {
	return slices.ContainsFunc(pass.Trace.Settings, func(setting *script.Setting) bool {
		return setting.Step < l.Step && env.About(setting.Name).Role != env.Other
	})
}

func pathFixes(l *launch.Launch, name string, found []string) (fixes []analysis.Fix) {
	const maxFixes = 3
	at := l.Word().Span
	for i, program := range found[:min(len(found), maxFixes)] {
		switch folder := path.Dir(program); {
		case folder == l.Dir && at.Text() == name:
			fixes = append(fixes, analysis.Fix{Title: "Change it to ./" + name, Preferred: i == 0, Edits: at.Before().Replace("./")})
		case l.Syntax.Prepend != nil:
			// Of several copies, only the one that the script or the system points to is clearly right.
			chosen := len(found) == 1 || i == 0 && (folder == "/usr/local/cuda/bin" || namedByHome(l, folder))
			fixes = append(fixes, analysis.Fix{Title: "Add " + folder + " to PATH", Preferred: chosen, Edits: l.Syntax.Prepend(l.Statement, "PATH", folder)})
		}
	}
	return fixes
}

func namedByHome(l *launch.Launch, folder string) bool {
	return slices.ContainsFunc(env.WellKnown(), func(facts env.Facts) bool {
		home, known := l.Env.Get(facts.Name).Value.Known()
		return facts.Role == env.Home && known && home != "" && (path.Clean(home) == path.Dir(folder) || strings.HasPrefix(folder, home+"-"))
	})
}

// cutAtSpace reports a program whose path holds a space that is not in quotes.
func cutAtSpace(pass *analysis.Pass, l *launch.Launch) (analysis.Diagnostic, bool) {
	const maxSpaces = 4
	whole, at := l.Path, l.Word().Span
	for _, word := range l.Words[1:min(len(l.Words), maxSpaces+1)] {
		if whole, at = whole+" "+word.Value.String(), at.Union(word.Span); !pass.View.Stat(whole).Executable() {
			continue
		}
		d := analysis.Diagnostic{Severity: analysis.Error, Span: at, Message: whole + " will not start: its path ends at the first space, which is not in quotes"}
		if !strings.ContainsAny(at.Text(), "\"'\\~") {
			d.Fixes = []analysis.Fix{{Title: "Put the path in quotes", Preferred: true, Reveals: true, Edits: at.Replace(`"` + at.Text() + `"`)}}
		}
		return d, true
	}
	return analysis.Diagnostic{}, false
}

func missingAtPath(pass *analysis.Pass, l *launch.Launch) (analysis.Diagnostic, bool) {
	if d, ok := cutAtSpace(pass, l); ok {
		return d, true
	}
	d, ok := absent(pass, l.Scene, l.Word(), l.Path)
	if !ok {
		return d, false
	}
	if l.Interprets {
		d.Message = fmt.Sprintf("%s will not start: its interpreter %s", l.Parent.Name(), d.Message)
	}
	name := path.Base(l.Path)
	if len(d.Fixes) > 0 {
		return d, true
	}
	query := nearby(pass, l)
	query.Near = append(query.Near, locate.ExistingFolder(pass.View, l.Path))
	found := locate.Program(pass.View, name, query)
	if len(found) == 0 {
		return d, !slices.Contains(expected, name) && !launch.IsUtility(name)
	}
	d.Message += "; " + name + " is in " + path.Dir(found[0])
	if !l.Branched {
		d.Severity = min(d.Severity, analysis.Warning)
	}
	if at, written := pass.Written(l.Word().Value, 0, l.Word().Value.Len()); written {
		// A program of the user's own may only be waiting to be built, and one of its name is then another project's.
		installed := path.IsAbs(l.Word().Value.String()) && !machine.Within(l.Path, path.Dir(pass.Entry.Path)) && (pass.Home() == "" || !machine.Within(l.Path, pass.Home()))
		d.Fixes = []analysis.Fix{{Title: "Change it to " + found[0], Preferred: len(found) == 1 && installed, Edits: pass.Respell(at, found[0])}}
	}
	return d, true
}
