package explain

import (
	"cmp"
	_ "embed"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/lazy"
	"ldlens/internal/script"
	"ldlens/internal/shown"
	"ldlens/internal/source"
	"ldlens/internal/terminal"
)

//go:embed doc.go
var doc string

// Doc documents the rules that Log reports under. It has no Run.
var Doc = &analysis.Analyzer{Name: "explain", Doc: doc}

const (
	libraryRule  = "log-missing-library"
	symbolRule   = "log-missing-symbol"
	unusableRule = "log-unusable-library"
	moduleRule   = "log-missing-module"
	startRule    = "log-failed-start"
	runtimeRule  = "log-runtime-error"
	cudaRule     = "log-cuda-error"
	buildRule    = "log-build-error"
	queryRule    = "log-device-query"
)

// The bounds on one log.
const (
	maxErrors   = 50       // different ones; a job on many nodes repeats each
	maxLine     = 16 << 10 // bytes of a line that are read
	maxFollowed = 12       // lines that continue one message
)

// unsettled starts what is said when the files do not give the cause.
const unsettled = "the files here cannot settle why: "

// An Explanation is a finding on an error in a log. Its fixes are proved.
type Explanation struct {
	analysis.Diagnostic
	// Commands are ready to paste into a shell.
	Commands []string
	// AddsNothing means that the explanation only says what the error does.
	AddsNothing bool
	// behind is the finding of check behind the error, if there is one.
	behind *analysis.Diagnostic
}

// A form is one way in which a program words an error.
type form struct {
	marker  string // plain text that the line holds
	pattern string // its groups are the parts that explain is given; "" matches the marker alone
	rule    string
	explain func(e *explainer, parts []string) string // "" if the line is no fault after all
}

// forms are tried in order, and the first that explains a line is the only one.
var forms = sync.OnceValue(func() []form {
	return slices.Concat(dyldForms(), linkerForms(), loaderForms(), containerForms(), startForms(),
		pythonForms(), javaForms(), qtForms(), runtimeForms(), cudaForms(), buildForms(), queryForms(), commandForms())
})

// firstGroup returns what the first group of a pattern matches in a text, or "".
func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

var patterns = sync.OnceValue(func() (compiled []func() *regexp.Regexp) {
	for _, f := range forms() {
		compiled = append(compiled, lazy.Regexp(cmp.Or(f.pattern, regexp.QuoteMeta(f.marker))))
	}
	return compiled
})

// markers holds the forms' markers by their first two bytes, so that one pass over a text looks for all.
var markers = sync.OnceValue(func() *[1 << 10][]string {
	var table [1 << 10][]string
	for _, f := range forms() {
		table[startOf(f.marker)] = append(table[startOf(f.marker)], f.marker)
	}
	return &table
})

// startOf makes one number of the low five bits of a text's first two bytes.
func startOf(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

func hasMarker(text string) bool {
	for table := markers(); len(text) >= 2; text = text[1:] {
		for _, marker := range table[startOf(text)] {
			if strings.HasPrefix(text, marker) {
				return true
			}
		}
	}
	return false
}

// formsOf yields the number of each form that a line has, with the recognised words and then their parts.
func formsOf(line string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for i, f := range forms() {
			if !strings.Contains(line, f.marker) {
				continue
			}
			if match := patterns()[i]().FindStringSubmatch(line); match != nil && !yield(i, match) {
				return
			}
		}
	}
}

var colours = lazy.Regexp("\x1b\\[[0-9;]*[A-Za-z]")

// An explainer is the machine, and the line being explained.
type explainer struct {
	*project
	log        *source.File
	line       int
	text       string // the line, cleaned
	found      []Explanation
	references int // the linker's undefined references that were explained
	// Explanation gathers what is found for the line.
	Explanation
	otherMachine string // why the line seems to be from another machine, or ""
}

// Log explains each error that it recognises in a log, once. Folders are where on the
// target the failing launch is looked for: the working folder, and then the log's own.
func Log(checker *check.Checker, log *source.File, folders ...string) []Explanation {
	return newProject(checker, checker.Machine.View(), folders).explain(log)
}

func (p *project) explain(log *source.File) []Explanation {
	e := &explainer{project: p, log: log}
	otherMachine := sync.OnceValue(e.wholeLogIsForeign)
	seen, said := map[string]bool{}, map[string]bool{}
	for e.line = 1; e.line <= log.LineOf(len(log.Text)); e.line++ {
		e.text = e.lineAt(e.line)
		if hasMarker(e.text) && e.explainLine(seen, otherMachine) && !said[e.Message] {
			said[e.Message], e.found = true, append(e.found, e.Explanation)
		}
		if len(seen) > maxErrors*10 || len(e.found) > maxErrors {
			return append(e.found, Explanation{Diagnostic: analysis.Diagnostic{
				Rule: script.LimitRule, Severity: analysis.Info, Span: log.Line(e.line).Before(),
				Message: fmt.Sprintf("the log has more than %d different errors, so what follows is not explained", maxErrors),
			}})
		}
	}
	return e.found
}

func (e *explainer) lineAt(number int) string { return cleaned(e.log.Line(number).Text()) }

// cleaned returns a line as its program printed it, and as it may be quoted.
func cleaned(line string) string {
	line = strings.TrimSpace(strings.TrimPrefix(line[:min(len(line), maxLine)], source.BOM))
	line = strings.ReplaceAll(line, "\u00a0", " ") // as a web page gives it
	if strings.Contains(line, "\x1b") {
		line = colours().ReplaceAllString(line, "")
	}
	return shown.WithoutLogins(line)
}

func (e *explainer) explainLine(seen map[string]bool, otherMachine func() string) bool {
	for i, match := range formsOf(e.text) {
		f, key := forms()[i], fmt.Sprint(i, match)
		if seen[key] {
			break
		}
		// Only the recognised words are marked, since only they may be shown.
		line := e.log.Line(e.line)
		span := line.Before()
		if at := strings.Index(line.Text(), match[0]); at >= 0 {
			span = line.Slice(at, at+len(match[0]))
		}
		e.Explanation, e.otherMachine = Explanation{Diagnostic: analysis.Diagnostic{Rule: f.rule, Span: span, BreaksLaunch: true}}, otherMachine()
		e.Message = f.explain(e, match[1:])
		if e.Message == "" {
			continue
		}
		if e.otherMachine != "" {
			e.note("the log seems to be from another machine or a container: %s", e.otherMachine)
		}
		seen[key], e.Severity = true, cmp.Or(e.checker.Severities[f.rule], e.Weigh())
		return e.Severity != analysis.Off
	}
	return false
}

func (e *explainer) note(format string, args ...any) {
	e.noteAt(source.Span{}, fmt.Sprintf(format, args...))
}

func (e *explainer) noteAt(at source.Span, message string) {
	e.Related = append(e.Related, analysis.Note{Span: at, Message: message})
}

// run offers a command.
func (e *explainer) run(words ...string) { e.Commands = append(e.Commands, terminal.Command(words...)) }

// set offers the command that exports a variable.
func (e *explainer) set(variable, value string) {
	e.Commands = append(e.Commands, "export "+variable+"="+terminal.Command(value))
}

// prepend offers the command that puts a folder first on a search path.
func (e *explainer) prepend(variable, folder string) {
	e.Commands = append(e.Commands, fmt.Sprintf("export %s=%s${%[1]s:+:$%[1]s}", variable, terminal.Command(folder)))
}

// says returns an explanation that needs no look at the machine.
func says(message string) func(*explainer, []string) string {
	return func(*explainer, []string) string { return message }
}
