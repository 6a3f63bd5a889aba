package linkage

// This file holds what the front ends share for turning a build file's values into facts.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// MentionsRpath reports whether a span's line is about rpaths.
func MentionsRpath(at source.Span) bool {
	line := strings.ToLower(at.File.Line(at.Line()).Text())
	return strings.Contains(line, "rpath") || strings.Contains(line, "run_path") || strings.Contains(line, "runpath")
}

// IsPlain reports whether an entry needs no escapes inside a string of any language, nor in a -Wl, list.
func IsPlain(entry string) bool { return scan.Plain(strings.ReplaceAll(entry, "$ORIGIN", "")) }

// InString is the Spell of an entry that stands inside a string, which the linker gets as it is.
func InString(at source.Span, entries ...string) []source.Edit {
	if len(entries) != 1 || !IsPlain(entries[0]) {
		return nil
	}
	return at.Replace(entries[0])
}

// NewEntry records an entry that is built from a language's strings, to be judged by its text.
// It is shown at fallback if none of it is written in the build file.
func NewEntry(e *script.Evaluator, value env.Value, fallback source.Span) *Entry {
	entry := &Entry{Value: value, Conditional: e.Conditional, Whole: true, Spell: InString}
	for _, piece := range value {
		at := piece.Origin
		// A variable that is not there for the rpath may serve other ends too, so its text stays as it is.
		isForRpath := piece.Var == "" || at.InText() && (MentionsRpath(at) || strings.Contains(piece.Text, "RIGIN"))
		if !isForRpath {
			at = piece.Site
		}
		switch {
		case piece.Kind == env.Known && piece.Text == "":
			continue
		case !entry.Span.Valid():
			entry.Span = at
		case at.File == entry.Span.File && at.Start == entry.Span.End:
			entry.Span.End = at.End
		default:
			entry.Whole = false
		}
		entry.Whole = entry.Whole && at.InText() && isForRpath && piece.Kind == env.Known
	}
	if !entry.Span.InText() {
		entry.Span, entry.Whole = fallback, false
	}
	e.Trace.Facts = append(e.Trace.Facts, entry)
	return entry
}

// Take gives an output the flags of its link command, which runs in a folder, and records their entries and mistakes.
func (o *Output) Take(e *script.Evaluator, folder string, flags []env.Value) {
	words := make([]script.Word, len(flags))
	for i, flag := range flags {
		words[i] = script.Word{Value: flag, Span: flag.Span()}
		_, known := flag.Known()
		o.Open = o.Open || !known && !strings.HasPrefix(flag.String(), "-")
	}
	for _, mistake := range Mistakes("", words, e.Env) {
		e.Mistake(mistake)
	}
	parsed := Parse(words, e.View.OS)
	for _, argument := range parsed.Rpaths {
		o.Rpaths = append(o.Rpaths, NewEntry(e, argument.Value, o.Span))
	}
	o.TakeFolders(folder, parsed.Folders)
}

// TakeFolders gives an output the folders that its linker, which runs in a folder, is told to search.
func (o *Output) TakeFolders(folder string, searched []env.Value) {
	for _, value := range searched {
		name, known := value.Known()
		name = machine.Join(folder, name)
		if known && path.IsAbs(name) {
			o.Folders = append(o.Folders, path.Clean(name))
		}
	}
}

// Record hands over a copy of an output for each of some files.
func (o *Output) Record(e *script.Evaluator, installed bool, files ...string) {
	for _, file := range files {
		copied := *o
		copied.Path, copied.Installed = file, installed
		e.Trace.Facts = append(e.Trace.Facts, &copied)
	}
}

// AddItem returns the edit that adds to a list with commas, after its last item, and on a line of its own if that has one.
func AddItem(last source.Span, item string) []source.Edit {
	if scan.StartsLine(last) {
		return last.After().Replace("," + last.File.Newline() + last.Indent() + item)
	}
	return last.After().Replace(", " + item)
}

// MaxBuilds bounds the build folders of one project that are looked at.
const MaxBuilds = 4

// FindInBuilds returns the files at a relative path in the folders where a project is usually built, within it and beside it.
// The caller checks that each belongs to the project.
func FindInBuilds(view *machine.View, sources, name string) (files []*source.File) {
	inside, beside := machine.EscapeGlob(sources), machine.EscapeGlob(path.Dir(sources))
	for _, pattern := range []string{inside, inside + "/*", inside + "/*build*/*", inside + "/out/build/*", beside + "/*build*", beside + "/build/*"} {
		for _, match := range view.Glob(pattern + "/" + machine.EscapeGlob(name)) {
			file, err := view.Text(match)
			if err == nil && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}
