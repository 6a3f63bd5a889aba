package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/locate"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/script"
	"ldlens/internal/script/formats"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/startup"
	"ldlens/internal/toolkit"
)

// The bounds on the look at a project. The nearest files come first.
const (
	maxFolders = 1000
	maxFiles   = 20000
	maxSniffed = 3000 // files whose names do not say what they are
	maxScripts = 300
	// maxUnrelated bounds the scripts that are checked though they spell none of the names in an error.
	maxUnrelated = 40
	// maxTried bounds the text that is evaluated again to see whether a fix would cure an error. A small file counts as leastTried.
	maxTried, leastTried = 2 << 20, 4 << 10
)

// A project is the files among which a failing launch is looked for. They are read only when an error needs them.
type project struct {
	checker  *check.Checker
	view     *machine.View
	env      env.Env // what a launch starts from
	folders  []string
	files    func() []string
	entries  func() (scripts, binaries []analysis.Entry)
	verdicts map[string]*check.Result
	tried    int64
	typed    *check.Result // the command that failed, if it is known
}

func newProject(checker *check.Checker, view *machine.View, folders []string) *project {
	p := &project{checker: checker, view: view, env: checker.Start(view, analysis.Entry{}), folders: folders, verdicts: map[string]*check.Result{}}
	p.files, p.entries = sync.OnceValue(p.walk), sync.OnceValues(p.findEntries)
	return p
}

// walk lists the files below the folders and their repositories, breadth first.
func (p *project) walk() (files []string) {
	queue, seen := slices.Clone(p.folders), map[string]bool{"": true, "/": true}
	for _, folder := range p.folders {
		queue = append(queue, layout.OuterRepository(p.view, folder))
	}
	for ; len(queue) > 0 && len(seen) < maxFolders && len(files) < maxFiles; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, name := range p.view.List(queue[0]) {
			file := machine.Join(queue[0], name.Name)
			switch {
			case p.checker.Excludes != nil && p.checker.Excludes(file):
			case name.Kind != machine.Folder:
				files = append(files, file)
			case !layout.Bookkeeping.Has(name.Name) && !layout.Packages.Has(name.Name) && name.Name != ".cache":
				queue = append(queue, file)
			}
		}
	}
	return files[:min(len(files), maxFiles)]
}

// findEntries returns the project's entry points, and then the start-up files, as if the user had named each.
func (p *project) findEntries() (scripts, binaries []analysis.Entry) {
	sniffed := 0
	files := slices.DeleteFunc(slices.Clone(p.files()), func(file string) bool {
		if formats.ByName(file) != nil {
			return false
		}
		sniffed++
		return sniffed > maxSniffed
	})
	entries, known := make([]analysis.Entry, len(files)), make([]bool, len(files))
	parallel.For(len(files), func(i int) { entries[i], known[i] = check.EntryFor(p.view.View(), files[i]) })
	var programs []analysis.Entry // in Python, which come last as a script may be what starts them
	for i, entry := range entries {
		entry.Named = true
		switch {
		case !known[i]:
		case entry.Format == nil:
			binaries = append(binaries, entry)
		case pyfile.Is(entry.Format):
			if len(programs) < maxScripts && pyfile.IsProgram(p.view, entry.Path) {
				programs = append(programs, entry)
			}
		case len(scripts) < maxScripts:
			scripts = append(scripts, entry)
		}
	}
	for _, step := range startup.Evaluate(p.view, p.env).Steps {
		scripts = append(scripts, analysis.Entry{Path: step.Path, Format: step.Format, Named: true})
	}
	return append(scripts, programs...), binaries
}

// scriptsAbout returns the scripts that are worth checking for an error which gives some names:
// those that spell one, the start-up files, and the nearest of the rest.
func (p *project) scriptsAbout(names ...string) []analysis.Entry {
	scripts, _ := p.entries()
	unrelated := 0
	return slices.DeleteFunc(slices.Clone(scripts), func(entry analysis.Entry) bool {
		file, err := p.view.Text(entry.Path)
		spells := func(name string) bool { return name != "" && strings.Contains(file.Text, path.Base(name)) }
		if err != nil || script.IsStartup(entry.Path) || slices.ContainsFunc(names, spells) {
			return false
		}
		unrelated++
		return unrelated > maxUnrelated
	})
}

// check returns what check finds in some entry points, in their order. Each is checked only once.
func (p *project) check(entries ...analysis.Entry) (findings []check.Finding) {
	results := make([]*check.Result, len(entries))
	parallel.For(len(entries), func(i int) {
		results[i] = p.verdicts[entries[i].Path]
		if results[i] == nil {
			results[i] = p.checker.Check(p.checker.Machine.View(), entries[i])
		}
	})
	for _, result := range results {
		p.verdicts[result.Entry.Path] = result
		findings = append(findings, check.Merge([]*check.Result{result})...)
	}
	return findings
}

// evaluate returns an entry point's pass. That of a file which cannot be read has no launch and no setting.
func (p *project) evaluate(view *machine.View, entry analysis.Entry) *analysis.Pass {
	if pass, err := p.checker.Evaluate(view, entry); err == nil {
		return pass
	}
	return &analysis.Pass{View: view, Entry: entry, Trace: new(script.Trace)}
}

// mayTryFixIn counts one more trial of an entry point, and reports whether it is within the bound.
func (p *project) mayTryFixIn(entry analysis.Entry) bool {
	size := max(p.view.Stat(entry.Path).Size, leastTried)
	if p.tried+size > maxTried {
		return false
	}
	p.tried += size
	return true
}

// named returns the project's files of a name, the nearest first.
func (p *project) named(name string) []string {
	return slices.DeleteFunc(slices.Clone(p.files()), func(file string) bool { return path.Base(file) != name })
}

// onPath returns the file that a command starts from the working folder, or "".
func (p *project) onPath(name string) string {
	if found := launch.Find(p.view, script.Scene{Dir: cmp.Or(p.folders...)}, p.env, name); found.Status == launch.Found {
		return found.Path
	}
	return ""
}

// file returns the file that a log means by a name, or "" if it is not here.
func (p *project) file(name string) string {
	for _, folder := range append(slices.Clip(p.folders), "/") {
		if file := machine.Join(folder, name); name != "" && p.view.Stat(file).IsFile() {
			return path.Clean(file)
		}
	}
	if name == "" || path.IsAbs(name) {
		return ""
	}
	return cmp.Or(p.onPath(name), cmp.Or(p.named(path.Base(name))...))
}

// binary returns a file's slice for this machine, or else its first; nil if it is no binary.
func (p *project) binary(name string) *object.File {
	binary, err := object.Open(p.view, name)
	if err != nil {
		return nil
	}
	return cmp.Or(binary.Slice(p.view.Arch), binary.Slices[0])
}

// anywhere returns the files of a name, usable or not, in the project, the toolkits and the usual places.
func (e *explainer) anywhere(leaf string) []string {
	query := locate.Query{Home: e.env.Likely("HOME"), Near: e.libraryPath()}
	for _, t := range toolkit.Compilers(e.view, e.env, nil) {
		query.Near = append(query.Near, t.Libraries(), t.Libraries()+"/stubs")
	}
	return append(e.named(leaf), locate.Library(e.view, leaf, query)...)
}

func (e *explainer) systemFolders() []string {
	return append(e.view.Glob("/usr/lib/*-linux-*"), "/usr/lib64", "/usr/lib", "/usr/local/lib", "/opt/homebrew/lib")
}
