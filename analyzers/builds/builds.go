package builds

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script/linkage"
	"ldlens/internal/source"
)

//go:embed doc.go
var doc string

// Analyzer is the family of rules on build files.
var Analyzer = &analysis.Analyzer{Name: "builds", Doc: doc, Run: run}

type checker struct {
	*analysis.Pass
	entries  []*linkage.Entry
	outputs  []*linkage.Output
	late     *linkage.Late
	binaries []*binary
	byPath   map[string]*binary
	rebuilt  *machine.View // made when first needed
	// rewrites means that binaries are changed after they are linked, so an odd entry may only keep room for a later one.
	rewrites bool
	// flaws are the findings about the text at a span, which the failures of binaries then join.
	flaws map[source.Span]*analysis.Diagnostic
	found []*analysis.Diagnostic
}

func run(pass *analysis.Pass) {
	c := &checker{Pass: pass, byPath: map[string]*binary{}, flaws: map[source.Span]*analysis.Diagnostic{}}
	for _, fact := range pass.Trace.Facts {
		switch fact := fact.(type) {
		case *linkage.Entry:
			c.entries = append(c.entries, fact)
		case *linkage.Output:
			c.outputs = append(c.outputs, fact)
		case *linkage.Late:
			c.late = fact
		case linkage.Rewrite:
			c.rewrites = true
		}
	}
	checkFlags(pass)
	c.checkText()
	c.checkOutputs()
	for _, d := range c.found {
		pass.Report(*d)
	}
}

func (c *checker) checkText() {
	for _, entry := range c.entries {
		var d *analysis.Diagnostic
		switch tool, at := entry.Lost(); {
		case c.flaws[entry.Span] != nil:
		case c.flaws[at] != nil:
			c.flaws[entry.Span] = c.flaws[at]
		case tool != "":
			d = c.lostOrigin(entry, tool, at)
			c.flaws[at] = d
		case entry.InstallName:
			d = c.installName(entry)
		default:
			d = c.flawedRpath(entry)
		}
		if d != nil {
			c.flaws[entry.Span], c.found = d, append(c.found, d)
		}
	}
	if c.late != nil {
		c.flaws[c.late.Span] = &analysis.Diagnostic{
			Rule: "late-rpath", Span: c.late.Span,
			Message: "no target gets this rpath: each takes CMAKE_INSTALL_RPATH when it is made, and all are made earlier",
			Fixes:   []analysis.Fix{{Title: "Move this setting above the first target", Reveals: true, Edits: c.late.Edits}},
		}
		c.found = append(c.found, c.flaws[c.late.Span])
	}
}

func spell(entry *linkage.Entry, at source.Span, entries ...string) []source.Edit {
	if entry.Spell == nil {
		return nil
	}
	return entry.Spell(at, entries...)
}

// replace returns the edit that puts other entries in place of one.
func replace(entry *linkage.Entry, with ...string) []source.Edit {
	if !entry.Whole || len(with) == 0 {
		return nil
	}
	return spell(entry, entry.Span, with...)
}

// systemOf returns the system by whose rules an entry is judged.
func (c *checker) systemOf(entry *linkage.Entry) platform.OS { return cmp.Or(entry.System, c.View.OS) }

// mayBeForAnother reports whether an entry with another system's token does no harm:
// it stands beside one with the right token, behind a test that may be for that system, or in a file that makes its libraries.
func (c *checker) mayBeForAnother(entry *linkage.Entry) bool {
	system := c.systemOf(entry)
	isForeignLibrary := func(output *linkage.Output) bool {
		return platform.IsLibraryName(path.Base(output.Path)) && !strings.Contains(path.Base(output.Path), system.System().LibrarySuffix)
	}
	if entry.System == "" && (entry.Conditional || slices.ContainsFunc(c.outputs, isForeignLibrary)) {
		return true
	}
	return slices.ContainsFunc(c.entries, func(other *linkage.Entry) bool {
		first, _, _ := strings.Cut(other.Value.String(), "/")
		return slices.Contains(system.System().OriginTokens, first) && (other.System == "" || other.System == system)
	})
}

func (c *checker) lostOrigin(entry *linkage.Entry, tool string, at source.Span) *analysis.Diagnostic {
	token := c.systemOf(entry).System().OriginToken()
	stored := entry.Value.Likely().String()
	return &analysis.Diagnostic{
		Rule: rpath.MangledRule, Span: at,
		Message: fmt.Sprintf("the rpath becomes %s: %s takes %s for a variable of its own", rpath.Quote(stored), tool, at.Text()),
		Fixes:   []analysis.Fix{{Title: "Pass " + token + " to the linker", Class: analysis.Spelling, Edits: spell(entry, at, token)}},
	}
}

func (c *checker) flawedRpath(entry *linkage.Entry) *analysis.Diagnostic {
	text, known := entry.Text()
	if !known {
		// The first name is enough to show a wrong token.
		text = entry.Value.String()
		if start, _, _ := strings.Cut(text, "…"); !strings.Contains(start, "/") {
			return nil
		}
	}
	system := c.systemOf(entry)
	flaw, flawed := rpath.Judge(text, system)
	switch {
	case !flawed, c.rewrites:
		return nil
	case flaw.Rule == rpath.ForeignRule && c.mayBeForAnother(entry):
		return nil
	case flaw.Rule == rpath.RelativeRule && (strings.HasPrefix(text, "@") || system != c.View.OS):
		return nil
	}
	d := &analysis.Diagnostic{Rule: flaw.Rule, Doubts: analysis.Unmet, Span: entry.Span, Message: "the rpath " + rpath.Quote(text) + " " + flaw.Problem}
	if system != c.View.OS {
		d.Message = "on " + system.System().Name + ", " + strings.Replace(d.Message, "this system's", "the", 1)
	}
	if len(flaw.Repair) > 0 {
		d.Message += "; write " + strings.Join(flaw.Repair, " and ")
	}
	fix := analysis.Fix{Title: "Change it to " + strings.Join(flaw.Repair, " and "), Reveals: true, Edits: repair(entry, text, flaw.Repair)}
	first, _, _ := strings.Cut(text, "/")
	// Another system's token may be right where the file is used, and XORIGIN may keep room for a later tool.
	switch {
	case flaw.Rule == rpath.RelativeRule:
		d.Doubts |= analysis.MayWorkThere | analysis.Guarded.If(entry.Conditional)
	case flaw.Rule == rpath.ForeignRule && entry.System == "", strings.EqualFold(first, "XORIGIN"):
	default:
		fix.Class = analysis.Spelling
	}
	d.Fixes = []analysis.Fix{fix}
	return d
}

// repair returns the edit that mends an entry's text. Where it can, it changes only the token, so that variables after it stay.
func repair(entry *linkage.Entry, text string, mended []string) []source.Edit {
	whole := replace(entry, mended...)
	if len(mended) != 1 || whole != nil && len(entry.Value) == 1 {
		return whole
	}
	first, _, _ := strings.Cut(text, "/")
	head := entry.Value.Slice(0, len(first))
	token, keepsRest := strings.CutSuffix(mended[0], text[len(first):])
	if !keepsRest || len(head) != 1 || !entry.Span.Contains(head[0].Origin) {
		return whole
	}
	return spell(entry, head[0].Origin, token)
}

func (c *checker) installName(entry *linkage.Entry) *analysis.Diagnostic {
	text, known := entry.Text()
	if !known || text == "" || c.View.OS != platform.MacOS || c.systemOf(entry) != platform.MacOS || strings.ContainsAny(text[:1], "/@") || c.rewrites {
		return nil
	}
	return &analysis.Diagnostic{
		Rule: "wrong-install-name", Span: entry.Span,
		Message: "the install name starts with " + strings.SplitN(text, "/", 2)[0] + ", so what links to the library will seek it from the working folder",
		Fixes:   []analysis.Fix{{Title: "Start the install name with @rpath", Edits: throughRpath(entry, path.Base(text))}},
	}
}

// throughRpath returns the edit that makes an install name start with @rpath.
func throughRpath(entry *linkage.Entry, leaf string) []source.Edit {
	if entry.Folder {
		return replace(entry, "@rpath")
	}
	return replace(entry, "@rpath/"+leaf)
}
