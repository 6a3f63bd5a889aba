package conflicts

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer finds the parts of a process that do not go together.
var Analyzer = &analysis.Analyzer{Name: "conflicts", Doc: doc, Run: run}

// A subject is a launch, with all that its program opens.
type subject struct {
	*analysis.Pass
	launch  *launch.Launch
	process *loader.Process
}

func run(pass *analysis.Pass) {
	// A script may start one program many times in the same way.
	type occasion struct {
		process           *loader.Process
		openMP, sanitizer *env.Assignment
	}
	seen := map[occasion]bool{}
	for _, started := range pass.Launches {
		if started.Process == nil || started.Process.Standalone || started.Effects.Touches(started.Path) {
			continue
		}
		s := subject{pass, started.Whole(), started.Whole().Process}
		s.checkMPI()
		s.checkSSH()
		now := occasion{s.process, started.Env.Get(openMPWaiver).By, started.Env.Get(sanitizerOptions).By}
		if !seen[now] {
			seen[now] = true
			s.checkOpenMP()
			s.checkVersions()
			s.checkSanitizer()
		}
	}
	checkLastingSSH(pass)
}

func (s subject) name() string { return path.Base(s.launch.Path) }

// report records a conflict that an image brings about, on the text that brings that image in.
func (s subject) report(late *loader.Image, d analysis.Diagnostic) {
	entry, onSearchPath := env.Entry{}, false
	if late.LoadedBy != nil {
		entry, onSearchPath = s.launch.EntryOf(late.LoadedBy.Winner)
	}
	if onSearchPath && entry.Span().InText() && entry.Span() != d.Span {
		d.Related = append(d.Related, analysis.Note{Span: entry.Span(), Message: late.Name() + " is found through this"})
	}
	if span := s.launch.PluginOf(late).Span; span.InText() && s.Trace.Owns(span.Path()) && !d.Span.Valid() {
		d.Span = span
	} else if span.InText() {
		d.Related = append(d.Related, analysis.Note{Span: span, Message: "this is what loads " + late.Name()})
	}
	d.Doubts |= analysis.AwaitsBuild.If(s.launch.Effects.Level >= script.Built)
	s.ReportLaunch(s.launch, d)
}

// maySet reports whether a variable of the process may be set to anything but the value that means no.
func (s subject) maySet(name string, no ...string) bool {
	if s.launch.Python.Sets(name) {
		return true
	}
	value, _ := s.launch.Env.Passed(name)
	text, known := value.Known()
	return s.launch.Env.Gives(name) && (!known || !slices.Contains(no, strings.ToLower(text)))
}

// stem returns a library's name without its suffix, its version, or the hash that a wheel adds: libomp for libomp-1a2b3c4d.so.5.
func stem(image *loader.Image) string {
	name := image.Name()
	return name[:strings.IndexAny(name+".", ".-")]
}

// origin says how a library comes to be loaded.
func origin(image *loader.Image) analysis.Note {
	return analysis.Note{Message: image.Path + " is loaded for " + image.LoadedBy.By.Name()}
}

// respell returns the fix that puts some text in a shell script, if the file that the text names needs no quotes.
func (s subject) respell(title string, span source.Span, text, file string) []analysis.Fix {
	if !span.InText() || s.launch.Syntax == nil || s.launch.Syntax.Source == "" || !analysis.NeedsNoQuotes(file) {
		return nil
	}
	return []analysis.Fix{{Title: title, Edits: span.Replace(text)}}
}
