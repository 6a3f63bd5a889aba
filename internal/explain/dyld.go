package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/lazy"
	"ldlens/internal/platform"
)

func dyldForms() []form {
	return []form{
		{"Library not loaded: ", `Library not loaded: '?([^'\\]+?)'?(?:\s+Referenced from|\\n|$)`, libraryRule, (*explainer).notLoaded},
		{"ymbol not found: ", `Symbol not found: \(?([^\s),\\]+)`, symbolRule, (*explainer).symbolNotFound},
		{"in flat namespace", `dlopen\(([^,]+),.*in flat namespace ['(]?([^\s')]+)`, symbolRule, func(e *explainer, p []string) string {
			e.printedOn(platform.MacOS, p[0])
			return e.lacking(failure{requester: p[0], symbol: p[1]})
		}},
		{"inserted ", `inserted (?:library|dylib) '([^']+)'`, libraryRule, func(e *explainer, p []string) string {
			return "DYLD_INSERT_LIBRARIES stopped the launch: " + e.dyldFailure(p[0], "", e.message())
		}},
		{"dlopen(", `dlopen\(([^,]+), (?:0x)?\d+\): `, libraryRule, func(e *explainer, p []string) string { return e.dyldFailure(p[0], "", e.message()) }},
		{"”", `“([^”]+)” (?:cannot|can[’']t) be opened because (?:the developer|Apple|it is from)|Apple could not verify “([^”]+)”`, unusableRule,
			func(e *explainer, p []string) string { return e.quarantined(cmp.Or(p...)) }},
		{"symbol called", `missing (?:lazy )?symbol called`, symbolRule,
			says("a function that no library defines was called; " + unsettled + "dyld names neither it nor the caller. Run ldlens check on the program")},
	}
}

// continuing matches the lines that carry on one of dyld's messages.
var continuing = lazy.Regexp(`(Referenced from|Reason|Expected in):|^/[^:]+: |^$`)

// message returns the present line with those that continue it. Python's repr writes them on one.
func (e *explainer) message() string {
	text := e.text
	for n := 1; n <= maxFollowed && continuing().MatchString(e.lineAt(e.line+n)); n++ {
		text += "\n" + e.lineAt(e.line+n)
	}
	return strings.ReplaceAll(text, `\n`, "\n")
}

// field returns the path after a label in dyld's message, without the UUID, quotes and remarks that releases add.
func field(message, label string) string {
	_, text, _ := strings.Cut(message, label+":")
	for _, end := range []string{"\n", " Reason:", " Expected in:", " (which was built", " (built for", " in /"} {
		text, _, _ = strings.Cut(text, end)
	}
	if _, after, found := strings.Cut(text, "> "); found {
		text = after
	}
	return strings.Trim(text, " '\")")
}

func (e *explainer) notLoaded(p []string) string {
	message := e.message()
	return e.dyldFailure(p[0], field(message, "Referenced from"), message)
}

func (e *explainer) symbolNotFound(p []string) string {
	message := e.message()
	l := failure{symbol: p[0], requester: field(message, "Referenced from"), library: field(message, "Expected in")}
	e.printedOn(platform.MacOS, l.requester)
	if strings.Contains(message, "(which was built for") || strings.Contains(message, "newer than running OS") {
		return fmt.Sprintf("%s was built for a newer macOS, whose libraries have %s; get a build for this one, or set MACOSX_DEPLOYMENT_TARGET and build it again", l.requester, l.symbol)
	}
	if !path.IsAbs(l.library) {
		l.library = ""
	}
	if strings.HasPrefix(l.requester, "/System/") && l.library != "" && !strings.HasPrefix(l.library, "/System/") && !strings.HasPrefix(l.library, "/usr/lib/") {
		return fmt.Sprintf("%s replaced the system's own library of that name, and lacks %s; take %s off DYLD_LIBRARY_PATH", l.library, l.symbol, path.Dir(l.library))
	}
	return e.lacking(l)
}

// refusals are the reasons that dyld gives for a file that it found. FILE stands for the library.
var refusals = []struct {
	markers []string
	advice  string
}{
	{[]string{"Library Validation", "not valid for use in process"},
		"FILE is not signed by the program's team, and the program validates libraries; sign both alike, or grant com.apple.security.cs.disable-library-validation"},
	{[]string{"code signature invalid", "missing code signature"}, "FILE was changed after it was signed; sign it again with codesign -f -s -"},
	{[]string{"duplicate LC_RPATH"}, "FILE holds one run path twice, which macOS refuses from 15.4; delete one with install_name_tool -delete_rpath, or install a newer build"},
	{[]string{"duplicate linked dylib", "missing LC_UUID"}, "FILE has load commands that this macOS refuses; link it again"},
	{[]string{"incompatible platform", "not built for platform"}, "FILE was built for another of Apple's platforms; use a build for this one"},
	{[]string{"newer than running OS", "(which was built for", "load command 0x8"}, "FILE was built for a newer macOS; use a build for this one"},
	{[]string{"does not allow @ path", "unsafe use of @"}, "FILE is named by an @ path, which a restricted program may not use; give it an absolute install name with install_name_tool -change"},
}

var (
	// refusedFile finds the file that dyld refused, in its old and its new wording.
	refusedFile = lazy.Regexp(`(/[^'\n:]+)(?:' \(|: )((?:mach-o|fat file|no matching arch|unknown file type|file too short|not a mach-o|slice is not)[^)\n]*\)?)`)
	signedFile  = lazy.Regexp(`code signature in (?:<[^>]*> '|\()(/[^')]+)`)
	tooOld      = lazy.Regexp(`requires version (\S+) or later, but .* provides version (\S+)`)
)

func (e *explainer) dyldFailure(name, requester, message string) string {
	f := failure{library: name, requester: requester}
	e.printedOn(platform.MacOS, requester)
	holds := func(marker string) bool { return strings.Contains(message, marker) }
	if holds("unsafe use of relative rpath") || holds("relative path not allowed") {
		full := cmp.Or(cmp.Or(e.copies(f)...), "its full path")
		if path.IsAbs(full) && requester != "" {
			e.run("install_name_tool", "-change", name, full, requester)
		}
		return fmt.Sprintf("%s is a relative install name, which a protected program such as the system's python refuses; change it to %s", name, full)
	}
	if holds("disallowed by system policy") {
		return e.quarantined(cmp.Or(firstGroup(signedFile(), message), name))
	}
	for _, refusal := range refusals {
		if slices.ContainsFunc(refusal.markers, holds) {
			return strings.Replace(refusal.advice, "FILE", name, 1)
		}
	}
	if versions := tooOld().FindStringSubmatch(message); versions != nil {
		f.version = versions[1]
		return cmp.Or(e.cause(f), fmt.Sprintf("the %s that was found has compatibility version %s, below the %s that is asked for; "+
			"update it, or take the older copy's folder off DYLD_LIBRARY_PATH", path.Base(name), versions[2], versions[1]))
	}
	if tried := refusedFile().FindStringSubmatch(message); tried != nil {
		return e.unusable(failure{library: tried[1], requester: requester}, tried[2])
	}
	return e.missing(f)
}

func (e *explainer) quarantined(name string) string {
	e.run("xattr", "-d", "com.apple.quarantine", cmp.Or(e.file(name), name))
	return name + " is a download that macOS keeps in quarantine, and Gatekeeper refuses it since it is not notarised; if you trust its source, take it out of quarantine"
}
