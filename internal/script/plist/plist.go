// Package plist is the front end for the XML property lists that set an environment on macOS:
// environment.plist, launchd jobs, and LSEnvironment in an application's Info.plist.
// It also reads their plain-text kin, launchd.conf and path_helper's lists.
package plist

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// Format is a property list. One of any other kind does nothing.
var Format = &script.Format{Name: "property list", Patterns: []string{"*.plist"}, AnyLineEnd: true, Run: run}

// launchdPath returns the PATH of whatever launchd starts, Finder's applications included.
func launchdPath() string { return platform.MacOS.System().ServicePath }

func run(e *script.Evaluator, file *source.File) {
	flat.Fresh(e, platform.MacOS, launchdPath(), "HOME", "USER")
	switch {
	case strings.HasPrefix(file.Text, "bplist"):
		e.Skip(file.Span(0, 0), "the property list is in binary form; plutil -convert xml1 makes it readable")
		return
	case path.Base(file.Path) == "environment.plist" || path.Base(e.Name.String()) == "environment.plist":
		login(e, parse(file))
	// The text is searched only to spare most lists a parse.
	case strings.Contains(file.Text, "<key>LSEnvironment<"):
		application(e, file)
	case strings.Contains(file.Text, "<key>Program"):
		job(e, file)
	default:
		return
	}
	if unread := read(file).unread; unread.Valid() {
		e.Skip(unread, "the XML cannot be read from here on")
	}
}

func newSyntax(reader string) *env.Syntax {
	return &env.Syntax{Reader: reader, Separator: ":", Quote: func(_ *env.Assignment, at source.Span, text string) (string, bool) {
		return escapeXML(at, text)
	}}
}

func escapeXML(_ source.Span, text string) (string, bool) {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text), !strings.ContainsAny(text, "\r\n")
}

func export(e *script.Evaluator, syntax *env.Syntax, variables *element) {
	for key, value := range variables.pairs {
		e.Trace.Lasting = true
		if value.name == "string" {
			flat.Set(e, syntax, key, value.word())
		}
	}
}

func login(e *script.Evaluator, top *element) {
	if e.View.OS != platform.MacOS || !e.View.Version.AtLeast(10, 8) {
		export(e, newSyntax("the login window"), top)
	} else if key := top.first("key"); key != nil {
		e.Mistake(script.Mistake{
			Rule: "unread-file", Span: key.content,
			Message: "none of these variables is set: macOS has not read environment.plist since 10.8; use a shell's start-up file or launchctl setenv",
		})
	}
}

func application(e *script.Evaluator, file *source.File) {
	top, syntax := parse(file), newSyntax("Launch Services")
	if top.get("LSEnvironment") == nil {
		return
	}
	contents := path.Dir(file.Path)
	built := strings.HasSuffix(contents, ".app/Contents")
	for key, value := range top.get("LSEnvironment").pairs {
		word := value.word()
		// In a project's sources, Xcode has yet to fill in its build settings.
		if text := word.Value.String(); !built && (strings.Contains(text, "$(") || strings.Contains(text, "${")) {
			word.Value = env.Opaque(word.Span)
		}
		e.Trace.Lasting = true
		flat.Set(e, syntax, key, word)
	}
	if program := top.get("CFBundleExecutable"); program != nil && built {
		word := script.Word{Value: env.Concat(env.Text(contents+"/MacOS/"), program.value), Span: program.content}
		syntax.Prepend = adder(e.Env, top, "LSEnvironment")
		flat.Launch(e, script.Command{Words: []script.Word{word}, Statement: word.Span, Syntax: syntax, Guarded: true})
	}
}

func job(e *script.Evaluator, file *source.File) {
	top, syntax := parse(file), newSyntax("launchd")
	if top.get("RootDirectory") != nil {
		e.Raise(script.OtherMachine)
	}
	if folder := top.get("WorkingDirectory"); folder != nil {
		flat.Chdir(e, folder.value)
	}
	if strings.Contains(file.Path, "/LaunchDaemons/") {
		e.Forget("HOME", source.Span{})
	}
	for key, value := range top.pairs {
		if slices.Contains([]string{"Environment", "EnvironmentVariable", "EnviromentVariables", "environmentVariables"}, key.Text()) {
			e.Mistake(scan.Rename("ignored-setting", key, "EnvironmentVariables", "launchd ignores "+key.Text()+": the key is EnvironmentVariables"))
			export(e, syntax, value)
		}
	}
	export(e, syntax, top.get("EnvironmentVariables"))
	words := commandOf(top)
	if len(words) == 0 || isTrue(top.get("EnableGlobbing")) || top.get("BundleProgram") != nil || reportUnsplit(e, words[0]) {
		return
	}
	words[0] = flat.In(e, "launchd", launchdPath(), words[0])
	syntax.Prepend = adder(e.Env, top, "EnvironmentVariables")
	guarded := machine.BelongsToSystem(file.Path) || isTrue(top.get("Disabled"))
	flat.Launch(e, script.Command{Words: words, Statement: words[0].Span, Syntax: syntax, Escape: escapeXML, Guarded: guarded})
}

func isTrue(value *element) bool { return value != nil && value.name == "true" }

func commandOf(top *element) (words []script.Word) {
	for _, argument := range top.get("ProgramArguments").items() {
		words = append(words, argument.word())
	}
	if program := top.get("Program"); program != nil {
		words = append([]script.Word{program.word()}, words[min(1, len(words)):]...)
	}
	return words
}

// reportUnsplit reports a program and its arguments written as one string.
func reportUnsplit(e *script.Evaluator, word script.Word) bool {
	program, _, found := strings.Cut(word.Value.String(), " ")
	if !found || !e.View.Stat(program).Executable() || e.View.Stat(word.Value.String()).Exists() {
		return false
	}
	e.Mistake(script.Mistake{
		Rule: "unsplit-command", Span: word.Span,
		Message: path.Base(program) + " will not start: launchd takes the whole string for the program's name; give each argument its own <string>",
	})
	return true
}

// adder returns a Prepend that adds a variable to the dictionary under a key, and the dictionary if there is none.
func adder(environment env.Env, top *element, key string) func(source.Span, string, string) []source.Edit {
	return func(_ source.Span, name, folder string) []source.Edit {
		list, ok := flat.Prepended(environment, name, folder)
		variables := top.get(key)
		lines, sibling := []string{"<key>" + name + "</key>", "<string>" + list + "</string>"}, variables.first("key")
		switch old := variables.get(name); {
		case !ok:
			return nil
		case old != nil:
			return old.content.Replace(list)
		case variables == nil:
			sibling = top.first("key")
			step := sibling.content.Indent()
			lines = []string{"<key>" + key + "</key>", "<dict>", step + lines[0], step + lines[1], "</dict>"}
		case sibling == nil:
			return nil
		}
		at := sibling.content.Slice(-len("<key>"), -len("<key>"))
		between := at.File.Newline() + at.Indent()
		return at.Replace(strings.Join(lines, between) + between)
	}
}

// SetsEnvironment reports whether an Info.plist gives its application variables.
func SetsEnvironment(file *source.File) bool {
	return strings.Contains(file.Text, "<key>LSEnvironment<") && parse(file).get("LSEnvironment") != nil
}
