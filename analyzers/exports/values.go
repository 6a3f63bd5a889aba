package exports

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// checkValue looks at what a setting adds to a variable that programs read. It reports whether that is spelt right.
func (c *checker) checkValue(setting *script.Setting, facts env.Facts) (sound bool) {
	if facts.Role == env.Option {
		return true
	}
	entries := []env.Entry{{Value: setting.Value}}
	if facts.IsList() || facts.Role == env.Preloads {
		entries = addedEntries(setting)
	}
	sound = true
	for _, entry := range entries {
		switch {
		case entry.Empty() == env.Yes:
			c.checkEmpty(setting, entry)
		case c.checkUnexpanded(setting, entry) || c.checkMissingDollar(setting, entry) || c.checkSeparator(setting, facts, entry):
			sound = false
		case facts.Role == env.Home:
			c.checkHome(setting, facts)
		case facts.IsList():
			c.checkFolder(setting, facts, entry)
		}
	}
	return sound
}

// addedEntries returns the entries in which the setting had a hand.
func addedEntries(setting *script.Setting) []env.Entry {
	own := func(piece env.Piece) bool { return piece.By == setting.Assignment }
	first, last := slices.IndexFunc(setting.Value, own), len(setting.Value)-1
	if first < 0 {
		return nil
	}
	for !own(setting.Value[last]) {
		last--
	}
	// Only the pieces round its own are split, since a long PATH is extended many times.
	const margin = 8
	part := setting.Value[max(first-margin, 0):min(last+margin+1, len(setting.Value))]
	return slices.DeleteFunc(part.Entries(), func(entry env.Entry) bool {
		if entry.Empty() == env.Yes {
			return !slices.ContainsFunc(env.Concat(entry.Before(), entry.Value, entry.After()), own)
		}
		return !slices.ContainsFunc(entry.Value, func(piece env.Piece) bool { return own(piece) && (piece.Text != "" || piece.Kind != env.Known) })
	})
}

// loaderTokens are expanded by ld.so itself.
var loaderTokens = []string{"ORIGIN", "LIB", "PLATFORM"}

// findUnexpanded returns the first "~", "$NAME", "${NAME}" or "%NAME%" in a piece's text.
func findUnexpanded(text string, startsEntry bool) (from, to int, name string) {
	if startsEntry && (text == "~" || strings.HasPrefix(text, "~/")) {
		return 0, 1, "HOME"
	}
	for i := range len(text) {
		rest, closer := text[i+1:], ""
		switch {
		case text[i] == '%':
			closer = "%"
		case text[i] != '$':
			continue
		case strings.HasPrefix(rest, "{"):
			rest, closer = rest[1:], "}"
		case strings.HasPrefix(rest, "("):
			rest, closer = rest[1:], ")"
		}
		name = env.NamePrefix(rest)
		if (len(name) > 1 || name != "" && closer == "}") && strings.HasPrefix(rest[len(name):], closer) && !slices.Contains(loaderTokens, name) {
			return i, len(text) - len(rest) + len(name) + len(closer), name
		}
	}
	return 0, 0, ""
}

func (c *checker) checkUnexpanded(setting *script.Setting, entry env.Entry) bool {
	offset := 0
	for _, piece := range entry.Value {
		from, to, name := findUnexpanded(piece.Text, offset == 0 && entry.Value[0].Kind == env.Known)
		if name == "" {
			offset += len(piece.Text)
			continue
		}
		if c.View.Stat(entry.String()).Exists() {
			return false
		}
		literal := piece.Text[from:to]
		d := analysis.Diagnostic{Rule: "unexpanded-text", Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(entry.String())}}
		writer := setting
		if at, ok := c.Written(entry.Value, offset+from, offset+to); ok && c.SettingAt(at) != nil {
			writer, d.Span = c.SettingAt(at), at
			d.Fixes = c.expansion(writer, entry, at, name)
		}
		d.Message = fmt.Sprintf("%s does not expand %s here, so %s gets it as literal text", writer.Syntax.Reader, literal, setting.Name)
		if right := respelling(d); len(right) > len(literal) {
			d.Message += "; write " + right
		}
		if literal == "~" && setting.Name == "PATH" && writer.Syntax.Reader == "bash" {
			d.Doubts = analysis.MayBeMeant | analysis.MayWorkThere
			d.Message = "~ stays literal in PATH: bash expands it when it searches, but other programs do not"
		}
		c.Report(d)
		return true
	}
	return false
}

// respelling returns the text that a finding's best fix puts in its place, if that is all it does, or "".
func respelling(d analysis.Diagnostic) string {
	if len(d.Fixes) == 0 || d.Fixes[0].Class != analysis.Spelling {
		return ""
	}
	if edits := d.Fixes[0].Edits; len(edits) == 1 && edits[0].Span == d.Span {
		return edits[0].Text
	}
	return ""
}

// expansion returns the fix that gives a literal "~" or "$NAME" its meaning.
func (c *checker) expansion(writer *script.Setting, entry env.Entry, at source.Span, name string) []analysis.Fix {
	if writer.Syntax.Expand != nil {
		if edits := writer.Syntax.Expand(writer.Assignment, at, name); edits != nil {
			return spelling("Expand "+name, edits)
		}
	}
	variable := c.Start.Get(name)
	if earlier := c.previous(name, writer.Step); earlier != nil {
		variable.Value = earlier.Value
	}
	if name == writer.Name {
		variable = writer.Old
	}
	switch text, known := variable.Value.Known(); {
	case name == "PATH" && !known:
		return nil // without it, the system's programs stay lost
	case name == writer.Name && text == "" && entry.String() == at.Text():
		return choice("Remove "+at.Text(), entry.Remove())
	case known && strings.HasPrefix(text, "/"):
		return choice("Change it to "+text, c.Respell(at, text))
	}
	return nil
}

func (c *checker) checkMissingDollar(setting *script.Setting, entry env.Entry) bool {
	text := entry.String()
	name, _, _ := strings.Cut(text, "/")
	name = strings.TrimSuffix(strings.TrimPrefix(name, "{"), "}")
	if !env.IsName(name) || name != strings.ToUpper(name) {
		return false
	}
	_, started := c.Start.Lookup(name)
	isVariable := name == setting.Name || started || len(c.settings[name]) > 0
	if !isVariable || c.existsFrom(setting, text) {
		return false
	}
	d := analysis.Diagnostic{
		Rule: "missing-dollar", Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(text)},
		Message: fmt.Sprintf("the $ is missing before %s, so %s gets the word itself and not its value", name, setting.Name),
	}
	if at, ok := c.Written(entry.Value, 0, strings.IndexByte(text+"/", '/')); ok && setting.ValueSpan.Contains(at) {
		d.Fixes = c.expansion(setting, entry, at, name)
	}
	c.Report(d)
	return true
}

// existsFrom reports whether a path exists, as seen from the working folder of a setting.
func (c *checker) existsFrom(setting *script.Setting, name string) bool {
	return setting.Dir != "" && c.View.Stat(machine.Join(setting.Dir, name)).Exists()
}

// windowsWords are how a script tells that it runs on Windows, or beside it.
var windowsWords = strings.Fields("CYGWIN CYGWIN_NT cygwin cygpath MINGW MINGW32 MINGW64 MINGW32_NT MINGW64_NT mingw mingw32 MSYS MSYS_NT msys " +
	"MSYSTEM Windows Windows_NT windows win32 WSL_DISTRO_NAME wslpath")

// mayBeForWindows reports whether the script may build a list for Windows, which separates entries with semicolons.
func (c *checker) mayBeForWindows() bool {
	return c.Trace.Mentioned(script.Spelt, windowsWords...) || c.Trace.Mentioned(script.Expanded, windowsWords...)
}

var separatorNames = map[byte]string{';': "a semicolon (;)", ',': "a comma", ' ': "a space"}

func (c *checker) checkSeparator(setting *script.Setting, facts env.Facts, entry env.Entry) bool {
	text := entry.String()
	// A script that passes it on as an option gives it to CMake, whose own lists have semicolons.
	isCMakeList := setting.Name == "CMAKE_PREFIX_PATH" && strings.Contains(text, ";") && c.hasOwnUse(setting)
	if !facts.IsList() || isCMakeList || c.View.Stat(text).Exists() {
		return false
	}
	if strings.Contains(text, ";") && c.mayBeForWindows() {
		return true
	}
	d := analysis.Diagnostic{Rule: "wrong-separator", Span: entry.Span(), Keys: []analysis.Key{analysis.PathKey(text)}}
	var edits []source.Edit
	for i := range len(text) {
		what, isSeparator := separatorNames[text[i]]
		blanks := len(text[i+1:]) - len(strings.TrimLeft(text[i+1:], " "))
		rest := text[i+1+blanks:]
		if text[i] == ';' && setting.Name == "LD_LIBRARY_PATH" {
			return true // glibc splits there too; the loader's rules judge the parts
		}
		trailsSeparator := text[i] == ' ' && i > 0 && separatorNames[text[i-1]] != ""
		// A comma or a space may be part of a name, unless it comes first or a path follows it.
		startsEntry := strings.HasPrefix(rest, "/") || rest != "" && (text[i] == ';' || i == 0)
		if !isSeparator || trailsSeparator || !startsEntry {
			continue
		}
		d.Message = fmt.Sprintf("%s does not separate the entries of %s, so they make one folder that does not exist", what, setting.Name)
		colon := ":"
		if i == 0 {
			colon, d.Message = "", fmt.Sprintf("%s becomes part of this entry of %s, which then names no folder", what, setting.Name)
		}
		// Unknown parts have a mark in the text, and no length in the value.
		from := i - len("…")*strings.Count(text[:i], "…")
		if at, ok := c.Written(entry.Value, from, from+1+blanks); ok && at.Text() == text[i:i+1+blanks] {
			d.Span, edits = at, append(edits, at.Replace(colon)...)
		}
	}
	if d.Message == "" {
		d.Span, edits = glued(setting, entry)
		if edits == nil {
			return false
		}
		d.Message = fmt.Sprintf("no colon separates this from the old value of %s, so two folders run together", setting.Name)
		d.Keys = append(d.Keys, analysis.Key{Kind: analysis.KeySetting, File: setting.Span.Path(), Name: setting.Span.Text()})
	}
	d.Fixes = spelling("Separate the entries with a colon", edits)
	c.Report(d)
	return true
}

// glued finds new text that touches the variable's old value, as in PATH=$PATH/opt/bin.
func glued(setting *script.Setting, entry env.Entry) (source.Span, []source.Edit) {
	pieces := slices.DeleteFunc(slices.Clone(entry.Value), func(piece env.Piece) bool { return piece.Text == "" })
	isOld := func(piece env.Piece) bool {
		return piece.By != setting.Assignment && strings.Contains(setting.Old.Value.String(), piece.Text)
	}
	for i := 1; i < len(pieces); i++ {
		left, right := pieces[i-1], pieces[i]
		switch {
		case !strings.HasPrefix(right.Text, "/"):
		case isOld(left) && right.By == setting.Assignment:
			return right.Site, right.Site.Before().Replace(":")
		case left.By == setting.Assignment && isOld(right):
			return left.Site, left.Site.After().Replace(":")
		}
	}
	return source.Span{}, nil
}
