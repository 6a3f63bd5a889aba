package programs

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/checkout"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/shown"
)

//go:embed doc.go
var doc string

// Analyzer is the family of rules on finding programs.
var Analyzer = &analysis.Analyzer{Name: "programs", Doc: doc, Run: run}

func run(pass *analysis.Pass) {
	for _, visit := range pass.Trace.Visits {
		checkVisit(pass, visit)
	}
	// A program that is merely in doubt is judged again at each launch, but past a few that shows nothing new.
	const maxTries = 100
	tries := map[string]int{}
	for _, l := range pass.Launches {
		name := l.Word().Value.String()
		checkSecurePath(pass, l, name)
		checkShebang(pass, l)
		if l.Status == launch.Found || l.Status == launch.Undecidable || l.Guarded || tries[name] >= maxTries || hasPlaceholder(name) {
			continue
		}
		tries[name]++
		if d, ok := diagnose(pass, l, name); ok {
			d.Rule, d.Keys = "missing-program", append([]analysis.Key{analysis.ProgramKey(name)}, d.Keys...)
			d.Doubts |= analysis.Packaged.If(isPackaged(pass))
			if d.Weigh().IsProblem() {
				tries[name] = maxTries
			}
			pass.ReportLaunch(l, d)
		}
	}
	checkDrops(pass)
}

// isPackaged reports whether the script is an inner part of installed software, which its own driver starts if anything does.
func isPackaged(pass *analysis.Pass) bool {
	file := pass.View.RealPath(pass.Entry.Path)
	return layout.Inner.In(path.Dir(file)) || layout.Packages.In(file) || machine.Within(file, "/usr/share/doc")
}

func diagnose(pass *analysis.Pass, l *launch.Launch, name string) (analysis.Diagnostic, bool) {
	variable, _, assigns := strings.Cut(name, "=")
	switch {
	case assigns && env.About(variable).Name != "":
		return analysis.Diagnostic{
			Doubts: analysis.Guarded.If(l.Conditional), Span: l.Word().Span,
			Message: "the setting of " + variable + " is taken for the program's name: it counts only as the first word written in a command; put env before it",
			Fixes:   []analysis.Fix{{Title: "Put env before the setting", Class: analysis.Spelling, Edits: l.Word().Span.Before().Replace("env ")}},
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
	d := analysis.Diagnostic{Doubts: analysis.Guarded.If(l.Conditional), Span: l.Word().Span, Message: l.Path + " cannot be run: it has no execute permission (chmod +x)"}
	if pass.View.Stat(l.Path).IsFolder() {
		d.Message = l.Path + " cannot be run: it is a folder"
	}
	return d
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

func isExpected(name string) bool { return launch.IsUtility(name) || slices.Contains(expected, name) }

// toolchains are programs that each user installs somewhere and puts on PATH at login. No project's script is expected to.
var toolchains = strings.Fields("go gofmt cargo rustc rustup node npm npx yarn pnpm corepack java javac mvn gradle ruby gem bundle " +
	"python python2 python3 pip pip3 conda mamba pyenv uv pytest gcloud gsutil aws kubectl dotnet clang clang++ clang-format clang-tidy")

// buildTools are programs that a GPU or cluster build cannot do without, and how to get them.
var buildTools = map[string]string{
	"nvcc":  "install the CUDA toolkit",
	"mpicc": "install an MPI implementation", "mpicxx": "install an MPI implementation", "mpic++": "install an MPI implementation",
	"mpiCC": "install an MPI implementation", "mpif90": "install an MPI implementation", "mpifort": "install an MPI implementation",
	"mpirun": "install an MPI implementation", "mpiexec": "install an MPI implementation",
}

func missingFromPath(pass *analysis.Pass, l *launch.Launch, name string) (analysis.Diagnostic, bool) {
	d := analysis.Diagnostic{Span: l.Word().Span, Message: name + " is not on PATH"}
	isOdd := func(r rune) bool { return !env.InName(r) && !strings.ContainsRune("-.+", r) }
	if l.Env.Open() || strings.ContainsFunc(name, isOdd) {
		return d, false // a function from code that could not be read, or no command at all
	}
	entries := slices.DeleteFunc(l.Env.Get("PATH").Value.Entries(), func(entry env.Entry) bool { return entry.By() == nil })
	for _, entry := range entries {
		if link := machine.Join(entry.String(), name); pass.View.Lstat(link).Kind == machine.Link {
			target := pass.View.Stat(link).Path
			d.Doubts = analysis.Guarded.If(l.Conditional) | analysis.NotMadeYet.If(checkout.WillMake(pass.View, target))
			d.Message = fmt.Sprintf("%s will not start: %s is a link to %s, which is gone", name, link, target)
			return d, true
		}
	}
	found := slices.DeleteFunc(locate.Program(pass.View, name, nearby(pass, l)), func(program string) bool {
		return pass.Trace.Owns(pass.View.RealPath(program))
	})
	if len(found) == 0 {
		return missingEverywhere(pass, l, name)
	}
	d.Message += "; it is in " + path.Dir(found[0])
	d.Doubts, d.Related, d.Fixes = doubtsOffPath(pass, l, found[0]), deadEntries(pass, l), pathFixes(l, name, found)
	return d, true
}

func missingEverywhere(pass *analysis.Pass, l *launch.Launch, name string) (analysis.Diagnostic, bool) {
	d := analysis.Diagnostic{Span: l.Word().Span, Message: name + " is not on PATH, nor in any of the usual places"}
	remedy, needed := buildTools[name]
	if needed {
		d.Message += ": " + remedy
	} else if shown.MayBeValue(d.Span) {
		d.Message = "the word after this setting is run as a program, and there is none of that name"
		if strings.TrimSpace(d.Span.Lead()) == "" {
			d.Message = "this word is run as a program, and there is none of that name: nothing may follow a \\ that continues a line"
		}
	}
	d.Doubts = analysis.Absent | analysis.MayRunElsewhere | analysis.Guarded.If(l.Conditional) | analysis.NoTrace.If(!needed && !pass.SetsEnvironmentBefore(l))
	return d, !isExpected(name) && (l.Parent == nil || needed)
}

// doubtsOffPath weighs a program that is not on PATH, and has a copy elsewhere.
func doubtsOffPath(pass *analysis.Pass, l *launch.Launch, copied string) analysis.Doubts {
	folder, name := path.Split(copied)
	folder = path.Clean(folder)
	_, needed := buildTools[name]
	setsUp := pass.SetsEnvironmentBefore(l)
	isScript := strings.HasPrefix(pass.View.Head(copied), "#!")
	// The tools of one project call each other by name, and its profile or its driver puts them on PATH.
	inFamily := !setsUp && isScript && (folder == l.Dir) == layout.Programs.Has(path.Base(folder))
	doubts := analysis.HasLauncher.If(inFamily || path.Base(folder) == "sbin") // root's PATH has sbin
	if l.Branched {
		doubts |= analysis.InBranch | analysis.Guarded.If(!needed && !setsUp)
	}
	// A toolchain or a tool of the checkout is no evidence, unless the script tried to put it on PATH.
	isCommon := checkout.IsCheckedIn(pass.View, copied) || slices.Contains(toolchains, name)
	return doubts | analysis.Absent.If(isCommon && deadEntries(pass, l) == nil)
}

// deadEntries returns a note for each folder that the script has put on a launch's PATH, and that does not exist.
func deadEntries(pass *analysis.Pass, l *launch.Launch) (notes []analysis.Note) {
	for _, entry := range l.Env.Get("PATH").Value.Entries() {
		if entry.By() != nil && path.IsAbs(entry.String()) && !pass.View.Stat(entry.String()).Exists() {
			notes = append(notes, analysis.Note{Span: entry.Span(), Message: entry.String() + " in PATH does not exist"})
		}
	}
	return notes
}

func pathFixes(l *launch.Launch, name string, found []string) (fixes []analysis.Fix) {
	const maxFixes = 3
	at := l.Word().Span
	for _, program := range found[:min(len(found), maxFixes)] {
		switch folder := path.Dir(program); {
		case folder == l.Dir && at.Text() == name:
			fixes = append(fixes, analysis.Fix{Title: "Change it to ./" + name, Edits: at.Before().Replace("./")})
		case l.Syntax.Prepend != nil:
			fixes = append(fixes, analysis.Fix{Title: "Add " + folder + " to PATH", Edits: l.Syntax.Prepend(l.Statement, "PATH", folder)})
		}
	}
	return fixes
}

// cutAtSpace reports a program whose path holds a space that is not in quotes.
func cutAtSpace(pass *analysis.Pass, l *launch.Launch) (analysis.Diagnostic, bool) {
	const maxSpaces = 4
	whole, at := l.Path, l.Word().Span
	for _, word := range l.Words[1:min(len(l.Words), maxSpaces+1)] {
		whole, at = whole+" "+word.Value.String(), at.Union(word.Span)
		if !pass.View.Stat(whole).Executable() {
			continue
		}
		d := analysis.Diagnostic{Span: at, Message: whole + " will not start: its path ends at the first space, which is not in quotes"}
		if !strings.ContainsAny(at.Text(), "\"'\\~") {
			d.Fixes = []analysis.Fix{{Title: "Put the path in quotes", Class: analysis.Spelling, Edits: at.Replace(`"` + at.Text() + `"`)}}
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
	if text, whole := shown.Program(l.Word().Value.String()); !whole && len(d.Fixes) == 0 {
		d.Message, d.Related = text+" does not exist: all of this word, with any spaces and arguments, is the program's name", nil
		return d, true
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
	// A copy that is installed elsewhere does not stand for one that the repository has yet to build.
	repository := layout.Repository(pass.View, path.Clean(l.Path))
	hasOwnCopy := slices.ContainsFunc(found, func(program string) bool { return repository != "" && machine.Within(program, repository) })
	willBuild := !hasOwnCopy && checkout.WillBuild(pass.View, path.Clean(l.Path))
	if len(found) == 0 || willBuild {
		d.Doubts |= analysis.NotMadeYet.If(willBuild)
		return d, !isExpected(name)
	}
	isScript := strings.HasPrefix(pass.View.Head(found[0]), "#!")
	if isScript && d.Doubts&analysis.NotMadeYet != 0 {
		return d, true
	}
	d.Message += "; " + name + " is in " + path.Dir(found[0])
	// Many folders hold a run.sh, and every machine has its own place for the usual programs.
	// But a script's one namesake below where it was has been moved, unless the path depends on the working folder.
	wasMoved := isScript && len(found) == 1 && machine.Within(found[0], path.Dir(path.Clean(l.Path))) && path.IsAbs(asWritten(l.Word(), l.Dir))
	isUsual := slices.Contains(toolchains, name) || machine.BelongsToSystem(found[0]) || machine.BelongsToSystem(l.Path)
	isCommon := isUsual || !wasMoved && checkout.IsCheckedIn(pass.View, found[0])
	d.Doubts = doubtsWithTrace(l.Scene, asWritten(l.Word(), l.Dir)) | analysis.Absent.If(isCommon) | analysis.MayRunElsewhere.If(d.Doubts&analysis.RunsElsewhere != 0)
	if at, written := pass.Written(l.Word().Value, 0, l.Word().Value.Len()); written {
		d.Fixes = []analysis.Fix{{Title: "Change it to " + found[0], Edits: pass.Respell(at, found[0])}}
	}
	return d, true
}
