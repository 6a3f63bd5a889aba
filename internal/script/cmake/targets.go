package cmake

import (
	"cmp"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/source"
)

// A target is a program or library that the project builds.
type target struct {
	name        string
	kind        string // EXE, SHARED or MODULE, as in the names of CMake's variables
	statement   *block.Statement
	binaries    env.Value // its folder in the build
	conditional bool
	// afterUnread means that code which could not be followed may have set its defaults.
	afterUnread bool
	// isForPython means that it is a Python module, whose file has no lib before its name, and has Python's tag after it.
	isForPython bool
	flags       []script.Word
	// destinations are where it is installed, from the prefix.
	destinations []env.Value
	folder       *env.Env // the variables at the end of its folder
}

// defaultProperties are those that a target takes, when it is made, from the variable with CMAKE_ before their name.
var defaultProperties = []string{
	"INSTALL_RPATH", "BUILD_RPATH", "INSTALL_NAME_DIR", "SKIP_BUILD_RPATH", "BUILD_WITH_INSTALL_RPATH", "INSTALL_RPATH_USE_LINK_PATH",
	"RUNTIME_OUTPUT_DIRECTORY", "LIBRARY_OUTPUT_DIRECTORY",
}

func isDefaultProperty(variable string) bool {
	name, found := strings.CutPrefix(variable, "CMAKE_")
	return found && (slices.Contains(defaultProperties, name) || name == "SKIP_RPATH" || name == "SKIP_INSTALL_RPATH" || strings.HasSuffix(name, "_LINKER_FLAGS"))
}

func propertyKey(t *target, name string) string { return "cmake-property " + t.name + " " + name }

func (p *project) property(t *target, name string) env.Value {
	variable, isStored := p.Env.Lookup(propertyKey(t, name))
	if !isStored && t.afterUnread && slices.Contains(defaultProperties, name) {
		return env.Opaque(source.Span{})
	}
	return variable.Value
}

// makePythonModule are the commands of pybind11, nanobind and FindPython that do so. They are modelled even if the project holds their code.
var makePythonModule = []string{"pybind11_add_module", "nanobind_add_module", "python_add_library", "python3_add_library"}

func (p *project) addTarget(s *block.Statement, words []script.Word) {
	name, known := words[0].Text()
	if slices.ContainsFunc([]string{"IMPORTED", "ALIAS", "STATIC", "OBJECT", "INTERFACE"}, func(kind string) bool { return index(words, kind) > 0 }) {
		return
	}
	p.late = nil
	if !known {
		return
	}
	t := &target{name: name, kind: "SHARED", statement: s, binaries: p.variable("CMAKE_CURRENT_BINARY_DIR").Value, conditional: p.Conditional, afterUnread: p.unread}
	t.isForPython = slices.Contains(makePythonModule, s.Keyword)
	if s.Keyword == "add_executable" {
		t.kind = "EXE"
	} else if index(words, "MODULE") > 0 || t.isForPython {
		t.kind = "MODULE"
	}
	for _, property := range defaultProperties {
		// Most targets take no default, and project.property knows what they then have.
		value := p.variable("CMAKE_" + property).Value
		isUsual := p.unread && value.Blank() || !p.unread && value == nil
		if !isUsual || p.byName[name] != nil {
			scan.Store(p.Evaluator, propertyKey(t, property), value, s.Span)
		}
	}
	t.flags = slices.Clone(p.flags)
	p.targets, p.byName[name] = append(p.targets, t), t
}

func (p *project) setProperties(s *block.Statement, words []script.Word) {
	at := max(index(words, "PROPERTIES"), index(words, "PROPERTY"))
	if scan.Is(words[0].Value, "TEST") {
		p.testProperties(s, words)
	}
	if at < 0 || s.Keyword == "set_property" && !scan.Is(words[0].Value, "TARGET") {
		return
	}
	set := func(property string, value env.Value) {
		p.noteValue(property, value)
		for _, word := range words[:at] {
			t, stored := p.byName[word.Value.String()], value
			p.unread = p.unread || word.Many && strings.Contains(property, "RPATH")
			if t == nil {
				continue
			}
			if index(words[:at], "APPEND") > 0 {
				stored = env.Concat(p.property(t, property), env.Text(";"), value)
			} else if index(words[:at], "APPEND_STRING") > 0 {
				stored = env.Concat(p.property(t, property), value)
			}
			scan.Store(p.Evaluator, propertyKey(t, property), stored, s.Span)
		}
	}
	pairs := words[at+1:]
	if s.Keyword == "set_property" && len(pairs) > 0 {
		set(pairs[0].Value.String(), list(pairs[1:]))
		return
	}
	for ; len(pairs) > 1; pairs = pairs[2:] {
		set(pairs[0].Value.String(), pairs[1].Value)
	}
}

func (p *project) addFlags(s *block.Statement, words []script.Word) {
	flags := &p.flags
	if strings.HasPrefix(s.Keyword, "target_") {
		t := p.byName[words[0].Value.String()]
		if t == nil {
			t = &target{} // its flags are still judged
		}
		flags, words = &t.flags, words[1:]
	}
	var added []script.Word
	for _, word := range words {
		if text := word.Value.String(); strings.HasSuffix(s.Keyword, "_directories") {
			added = append(added, script.Word{Value: env.Text("-L" + p.fromSources(word.Value))})
		} else if strings.HasPrefix(text, "/") {
			added = append(added, script.Word{Value: env.Text("-L" + text[:strings.LastIndexByte(text, '/')])})
		} else if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "LINKER:") {
			added = append(added, flagWords(p.Evaluator, word.Value)...)
		}
	}
	p.noteFlags(added)
	if len(*flags) < scan.MaxItems {
		*flags = append(*flags, added...)
	}
}

// flagWords splits flags that go into the link command as they are. What becomes of a $ in them depends on the generator.
func flagWords(e *script.Evaluator, flags env.Value) []script.Word {
	// Most flags are one plain word, which needs no shell.
	if flags.Empty() == env.Yes {
		return nil
	}
	if text, known := flags.Known(); known && !strings.ContainsAny(text, scan.Space+"\"'`\\$;&|<>()*?[#~{") {
		return []script.Word{{Value: flags, Span: flags.Span()}}
	}
	words := sh.Words(e, flags)
	for i := range words {
		words[i].Value = slices.Clone(words[i].Value)
		for j := range words[i].Value {
			words[i].Value[j].Guess = nil
		}
	}
	return words
}

var installKinds = map[string]string{"RUNTIME": "EXE", "LIBRARY": "SHARED MODULE", "ARCHIVE": "none", "PUBLIC_HEADER": "none", "INCLUDES": "none", "BUNDLE": "none", "FRAMEWORK": "none"}

func (p *project) install(_ *block.Statement, words []script.Word) {
	if !scan.Is(words[0].Value, "TARGETS") {
		return
	}
	for _, word := range words[1:] {
		t := p.byName[word.Value.String()]
		if t == nil {
			continue
		}
		destination, kinds := env.Text("bin"), t.kind
		if t.kind != "EXE" {
			destination = env.Text(cmp.Or(p.build.cache["CMAKE_INSTALL_LIBDIR"], "lib"))
		}
		for i, keyword := range words[:len(words)-1] {
			if text := keyword.Value.String(); installKinds[text] != "" {
				kinds = installKinds[text]
			} else if text == "DESTINATION" && strings.Contains(kinds, t.kind) {
				destination = words[i+1].Value
			}
		}
		t.destinations = append(t.destinations, destination)
	}
}

// noteSetting passes on a variable's new text, if it is about rpaths.
func (p *project) noteSetting(variable string, value env.Value, s *block.Statement) {
	if name, found := strings.CutPrefix(variable, "CMAKE_"); found {
		p.noteValue(name, value)
		if name == "INSTALL_RPATH" && len(p.targets) > 0 && p.scopes == 0 {
			p.late = append(p.late, s)
		}
	}
}

// noteValue passes on the text of a property, to be judged whether or not it reaches a target.
func (p *project) noteValue(property string, value env.Value) {
	switch {
	case property == "INSTALL_RPATH" || property == "BUILD_RPATH":
		for _, entry := range p.rpaths(property, value) {
			p.note(entry)
		}
	case property == "INSTALL_NAME_DIR" && value.Empty() != env.Yes:
		p.note(p.nameFolder(value))
	case property == "LINK_FLAGS" || property == "LINK_OPTIONS" || strings.HasSuffix(property, "_LINKER_FLAGS"):
		p.noteFlags(flagWords(p.Evaluator, value))
	}
}

func (p *project) note(entry *linkage.Entry) {
	p.entries, p.Trace.Facts = append(p.entries, entry), append(p.Trace.Facts, entry)
}

func (p *project) noteFlags(words []script.Word) {
	for _, mistake := range linkage.Mistakes("", words, p.Env) {
		p.Mistake(mistake)
	}
	for _, entry := range p.flagEntries(linkage.Parse(words, p.system.OS)) {
		p.note(entry)
	}
}

func (p *project) flagEntries(flags linkage.Flags) (entries []*linkage.Entry) {
	for _, argument := range flags.Rpaths {
		entry := p.entry(argument.Value)
		entry.Spell = nil
		if strings.ContainsAny(entry.Value.String(), `$'"\`) {
			entry.Value = env.Opaque(entry.Span)
		}
		entries = append(entries, entry)
	}
	return entries
}

func (p *project) rpaths(property string, list env.Value) (entries []*linkage.Entry) {
	for _, item := range scan.Fields(list, ";") {
		for _, value := range linkage.Split(item, p.system.OS) {
			entry := p.entry(value)
			if property == "INSTALL_RPATH" {
				entry.Value = p.installed(entry)
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// installed returns what is left of an entry once the install script has read it.
// Under the old policy the entry goes into that script as it is, so CMake reads it a second time.
func (p *project) installed(entry *linkage.Entry) env.Value {
	policy, text := p.variable(escapePolicy).Value, entry.Value.String()
	const braced = "${ORIGIN}"
	switch {
	case scan.Is(policy, "NEW"), strings.HasPrefix(text, `\\`):
	case isOn(p.variable("CMAKE_BUILD_WITH_INSTALL_RPATH").Value) == env.Yes && !strings.Contains(text, `\`): // the linker writes it, and nothing after
	case scan.Is(policy, "OLD") && strings.HasPrefix(text, braced):
		token, rest := entry.Value.Cut(len(braced))
		return env.Concat(linkage.Lose("the install script", "", token.Span()), rest)
	case strings.Contains(text, `\`):
		return env.Opaque(entry.Span)
	}
	return entry.Value
}

func (p *project) nameFolder(value env.Value) *linkage.Entry {
	entry := p.entry(value)
	entry.InstallName, entry.Folder = true, true
	return entry
}

func (p *project) entry(value env.Value) *linkage.Entry {
	entry := &linkage.Entry{Value: value, Conditional: p.Conditional, Whole: true, Spell: spell}
	for _, piece := range value {
		if site := piece.Site; site.Valid() && (!entry.Span.Valid() || site.File == entry.Span.File && site.Line() == entry.Span.Line()) {
			entry.Span = entry.Span.Union(site)
		} else {
			entry.Whole = false
		}
	}
	// One reference may give several entries.
	entry.Whole = entry.Whole && slices.ContainsFunc(value, func(piece env.Piece) bool { return piece.Var == "" })
	return entry
}

func spell(at source.Span, entries ...string) []source.Edit {
	text := strings.Join(entries, ";")
	quoted := strings.Count(at.Lead(), `"`)%2 == 1
	if !scan.Plain(strings.NewReplacer("$ORIGIN", "", ";", "", " ", "").Replace(text)) || !quoted && strings.ContainsAny(text, "; ") {
		return nil
	}
	return at.Replace(text)
}
