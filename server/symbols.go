package server

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/diagnose"
	objfile "ldlens/internal/object"
	"ldlens/internal/report"
)

// These bound the lists on a binary's page.
const (
	maxSymbols = 500
	maxCopies  = 8
)

// symbolsSection lists what a binary needs and exports, as far as it matches a filter.
func (w *pageWriter) symbolsSection(l *loading, uses []use, filter string) section {
	missing := map[string]bool{}
	for _, fault := range l.Process.Faults {
		for _, symbol := range fault.Symbols {
			missing[symbol] = missing[symbol] || fault.Image == l.Process.Images[0]
		}
	}
	imports := slices.Sorted(slices.Values(l.binary.Imports(w.view)))
	imports = slices.Concat(keep(imports, func(name string) bool { return missing[name] }), keep(imports, func(name string) bool { return !missing[name] }))
	suppliers := w.suppliers(l)
	needed := symbolList("Needs", imports, filter, func(name string) part {
		if missing[name] {
			return styled(toneError, "missing")
		}
		return styled(styleFaint, suppliers(name))
	})
	importers := w.importers(l.binary, uses)
	exported := symbolList("Exports", l.binary.Exports(w.view), filter, func(name string) part {
		if len(importers[name]) == 0 {
			return part{}
		}
		return styled(styleFaint, "used by "+diagnose.FirstFew(importers[name], path.Base))
	})
	return section{Heading: "Symbols", Rows: []row{needed, exported}, Filtered: true}
}

// symbolList returns a folded list. A filter matches a symbol as it is written or as it is demangled, in any case.
func symbolList(verb string, symbols []string, filter string, remark func(string) part) row {
	const mostUnfolded = 12
	title := verb + " " + report.Count(len(symbols), "symbol")
	filter = strings.ToLower(strings.TrimSpace(filter))
	if filter != "" {
		symbols = keep(symbols, func(name string) bool {
			return strings.Contains(strings.ToLower(name), filter) || strings.Contains(strings.ToLower(diagnose.Demangle(name)), filter)
		})
		title += fmt.Sprintf(", %d matching", len(symbols))
	}
	list := rowOf(words(title))
	for _, name := range symbols[:min(len(symbols), maxSymbols)] {
		list.Rows = append(list.Rows, rowOf(styled(styleCode, diagnose.Demangle(name)), remark(name)))
	}
	list.Rows, list.Folded = withRest(list.Rows, len(symbols), "; search to find them"), filter == "" && len(symbols) > mostUnfolded
	return list
}

// suppliers returns the function that says which library gives the binary a symbol, or "".
func (w *pageWriter) suppliers(l *loading) func(name string) string {
	symbols, err := l.binary.Symbols(w.view)
	if err != nil {
		return func(string) string { return "" }
	}
	imports := map[string]objfile.Import{}
	for _, symbol := range symbols.Imports() {
		imports[symbol.Name] = symbol
	}
	return func(name string) string {
		symbol := imports[name]
		if l.binary.Format == objfile.MachO && symbol.Need >= 0 && symbol.Need < len(l.binary.Needs) {
			return "from " + path.Base(l.binary.Needs[symbol.Need].Name)
		}
		for _, image := range l.Process.Images[1:] {
			if image.File != nil && image.File.Defines(w.view, name, symbol.Version) {
				return strings.TrimSuffix("from "+path.Base(image.Path)+", "+symbol.Version, ", ")
			}
		}
		if symbol.Weak {
			return "optional"
		}
		return ""
	}
}

// importers maps each symbol to the files that link a binary and import a symbol of that name.
func (w *pageWriter) importers(binary *objfile.File, uses []use) map[string][]string {
	importers, seen := map[string][]string{}, map[string]bool{}
	for _, u := range uses {
		for _, image := range u.process.Images {
			if image.File == nil || seen[image.File.Path] || !links(image, binary.Path) {
				continue
			}
			seen[image.File.Path] = true
			for _, name := range image.File.Imports(w.view) {
				importers[name] = append(importers[name], w.shortName(image.File.Path))
			}
		}
	}
	return importers
}

// copiesSection lists the other files of a binary's name, in the workspace and wherever libraries are kept.
func (w *pageWriter) copiesSection(l *loading) section {
	binary := l.binary
	name := path.Base(cmp.Or(binary.ID, binary.Path))
	stem, _, _ := strings.Cut(name, ".")
	candidates := keep(w.Binaries(), func(file string) bool { return strings.HasPrefix(path.Base(file), stem) })
	if binary.Kind != objfile.Program {
		searched := strings.Split(l.launch.Env.Likely(w.view.System().LibraryPath), ":")
		near := append(keep(searched, path.IsAbs), path.Dir(binary.Path))
		candidates = append(candidates, diagnose.Copies(w.view, diagnose.Wanted{Name: name, Home: l.pass.Home(), Near: near, For: binary})...)
	}
	var copies []*objfile.File
	seen := map[string]bool{binary.Path: true}
	for _, candidate := range candidates {
		opened, err := objfile.Open(w.view, candidate)
		if err != nil {
			continue
		}
		other := cmp.Or(opened.Slice(binary.Arch), opened.Slices[0])
		if !seen[other.Path] && (path.Base(candidate) == name || path.Base(other.ID) == name) {
			seen[other.Path], copies = true, append(copies, other)
		}
	}
	s := section{Heading: "Other copies"}
	for _, other := range copies[:min(len(copies), maxCopies)] {
		s.Rows = append(s.Rows, rowOf(w.fileLink(other.Path), words(w.sentence(strings.Join(w.differences(binary, other), "; ")))))
	}
	s.Rows = withRest(s.Rows, len(copies), "")
	return s
}

// differences says how another copy differs from a binary.
func (w *pageWriter) differences(binary, other *objfile.File) (clauses []string) {
	if other.Arch != binary.Arch || other.Format != binary.Format {
		return []string{fmt.Sprintf("is for %s %s", other.Format.System().Name, other.Arch)}
	}
	own, others := binary.Exports(w.view), other.Exports(w.view)
	if lacking := without(own, others); len(lacking) > 0 {
		clauses = append(clauses, "lacks "+diagnose.FirstFew(lacking, diagnose.Demangle))
	}
	if added := without(others, own); len(added) > 0 {
		clauses = append(clauses, "also has "+diagnose.FirstFew(added, diagnose.Demangle))
	}
	if clauses == nil {
		clauses = []string{"has the same symbols"}
	}
	if other.Current != binary.Current {
		clauses = append(clauses, "is version "+other.Current.String())
	}
	switch runPath := runPathOf(other); {
	case slices.Equal(runPath, runPathOf(binary)):
	case len(runPath) == 0:
		clauses = append(clauses, "has no run path")
	default:
		clauses = append(clauses, "has the run path "+strings.Join(runPath, ":"))
	}
	// An installation keeps a file's time only to the second.
	const second = 1e9
	switch cmp.Compare(other.Info().Modified/second, binary.Info().Modified/second) {
	case -1:
		return append(clauses, "is older")
	case 1:
		return append(clauses, "is newer")
	}
	return clauses
}

// without returns the names of one sorted list that another lacks.
func without(names, others []string) []string {
	return keep(names, func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return !found
	})
}
