package modulefile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// find returns a module's full name and its file, or nil if MODULEPATH does not show which that is.
func find(e *script.Evaluator, word script.Word) (string, *source.File) {
	name := word.Value.String()
	var folders []string
	for _, entry := range e.Env.Get("MODULEPATH").Value.Entries() {
		folder, known := e.Absolute(entry.Value)
		if !known || e.Scene().Effects.Level == script.OtherMachine {
			return "", nil
		}
		folders = append(folders, folder)
		full := name
		if e.View.Stat(path.Join(folder, name)).IsFolder() {
			full = path.Join(name, defaultVersion(e.View, path.Join(folder, name)))
			return full, open(e.View, path.Join(folder, full))
		}
		if file := open(e.View, path.Join(folder, full)); file != nil {
			return full, file
		}
	}
	reportMissingVersion(e, word, folders)
	return "", nil
}

func open(view *machine.View, name string) *source.File {
	if file, err := view.Text(name + ".lua"); err == nil {
		return file
	}
	if file, err := view.Text(name); err == nil && (IsTcl(file.Text) || strings.HasSuffix(file.Path, ".lua")) {
		return file
	}
	return nil
}

// versions lists a module's folder, lowest first.
func versions(view *machine.View, folder string) (names []string) {
	for _, entry := range view.List(folder) {
		if !strings.HasPrefix(entry.Name, ".") && !strings.HasSuffix(entry.Name, "~") {
			names = append(names, strings.TrimSuffix(entry.Name, ".lua"))
		}
	}
	slices.SortFunc(names, compareVersions)
	return names
}

func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		digits := func(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }
		return cmp.Or(digits(a)-digits(b), strings.Compare(a, b))
	})
}

// hasRules reports whether a folder has a file that may give modules other names, or choose among them.
func hasRules(view *machine.View, folder string) bool {
	return view.Stat(folder+"/.modulerc").Exists() || view.Stat(folder+"/.modulerc.lua").Exists()
}

// defaultVersion returns the version that a bare name loads, or "" if that is not known.
func defaultVersion(view *machine.View, folder string) string {
	if link := view.Lstat(folder + "/default"); link.Kind == machine.Link {
		return strings.TrimSuffix(path.Base(link.Link), ".lua")
	}
	if file, err := view.Text(folder + "/.version"); err == nil {
		_, rest, _ := scan.Cut(scan.Body(file), "ModulesVersion")
		return strings.Trim(scan.Over(rest).Until("\n").Text(), scan.Blanks+`"`)
	}
	all := versions(view, folder)
	if len(all) == 0 || len(all) > 1 && (hasRules(view, folder) || hasRules(view, path.Dir(folder))) {
		return ""
	}
	return all[len(all)-1]
}

// reportMissingVersion speaks up only where the module is there in other versions, and nothing could be an alias.
func reportMissingVersion(e *script.Evaluator, word script.Word, folders []string) {
	module, version := path.Split(word.Value.String())
	if module == "" || e.Conditional || !word.Span.Valid() || version == "default" || version == "latest" {
		return
	}
	var others []string
	for _, folder := range folders {
		if hasRules(e.View, folder) || hasRules(e.View, path.Join(folder, module)) {
			return
		}
		others = append(others, versions(e.View, path.Join(folder, module))...)
	}
	if len(others) > 0 && !slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, version) }) {
		e.Mistake(script.Mistake{
			Rule: "missing-module", Weight: script.Likely, Span: word.Span,
			Message: fmt.Sprintf("%s%s will not load: MODULEPATH has it only in version %s", module, version, strings.Join(others, ", ")),
		})
	}
}
