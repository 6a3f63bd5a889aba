package linkage

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// FlagRule is the mistake of a linker flag that stops the build.
const FlagRule = "bad-linker-flag"

// Note records what a build file's command, given with its program, shows beside its output:
// the mistakes in its linker flags, and whether it rewrites binaries.
func Note(e *script.Evaluator, command []script.Word) {
	if len(command) == 0 {
		return
	}
	program := path.Base(command[0].Value.String())
	if slices.Contains(Rewriters, program) {
		e.Trace.Facts = append(e.Trace.Facts, Rewrite{})
	}
	for _, mistake := range Mistakes(program, command[1:], e.Env) {
		e.Mistake(mistake)
	}
}

// textTools take flags for text, and pass them to no linker.
var textTools = []string{"echo", "printf", "grep", "sed", "test", "["}

// Mistakes returns the mistakes in the linker flags among a program's arguments.
func Mistakes(program string, args []script.Word, environment env.Env) (mistakes []script.Mistake) {
	if slices.Contains(textTools, program) {
		return nil
	}
	for i, word := range args {
		if len(word.Value) == 0 {
			continue
		}
		mistake, found := misspelt(word)
		if !found && program == "nvcc" {
			mistake, found = refusedByNvcc(args, i, environment)
		}
		if found && mistake.Span.InText() {
			mistakes = append(mistakes, mistake)
		}
	}
	return mistakes
}

// written returns where a part of a word stands in the source, and whether it stands there byte for byte.
func written(word script.Word, part env.Value) (source.Span, bool) {
	part = slices.DeleteFunc(slices.Clone(part), func(piece env.Piece) bool { return piece.Text == "" })
	if len(part) == 0 {
		return word.Span, false
	}
	return cmp.Or(part[0].Origin, word.Span), len(part) == 1 && part[0].Verbatim()
}

// respelt returns the mistake whose repair puts other text in place of a part of a word.
func respelt(word script.Word, part env.Value, text, message string) script.Mistake {
	at, verbatim := written(word, part)
	mistake := scan.Rename(FlagRule, at, text, message)
	if !verbatim {
		mistake.Edits = nil
	}
	return mistake
}

// wrongPrefixes are what people write for -Wl, before -rpath.
var wrongPrefixes = []string{"-W1,", "-WL,", "-WI,", "-wl,", "-Wl.", "Wl,", "-Wl"}

func misspelt(word script.Word) (script.Mistake, bool) {
	text := word.Value.String()
	for _, prefix := range wrongPrefixes {
		if strings.HasPrefix(text, prefix+"-rpath") {
			return respelt(word, word.Value.Slice(0, len(prefix)), "-Wl,", "the compiler will refuse "+prefix+"-rpath: a flag for the linker starts with -Wl,"), true
		}
	}
	list, isList := scan.CutPrefix(word.Value, "-Wl,")
	if !isList {
		list, isList = scan.CutPrefix(word.Value, "LINKER:")
	}
	if !isList {
		return script.Mistake{}, false
	}
	items := list.Split(",")
	for i, item := range items {
		text, last := item.String(), i+1 == len(items)
		option, _, attached := strings.Cut(text, "=")
		switch {
		case slices.Contains([]string{"rpath", "rpath-link", "soname", "install_name"}, option) && (attached || i == 0 || !last):
			return respelt(word, item.Slice(0, len(option)), "-"+option, "the link will fail: without its dash, the linker takes "+option+" for a file"), true
		case strings.HasPrefix(text, "-rpath/"), strings.HasPrefix(text, "-rpath$"), strings.HasPrefix(text, "-rpath@"):
			return respelt(word, item.Slice(0, len("-rpath")), "-rpath,", "the link will fail: -rpath needs a comma before its folder"), true
		case strings.HasPrefix(text, "-rpath:"):
			return respelt(word, item.Slice(0, len("-rpath:")), "-rpath,", "the link will fail: -rpath needs a comma before its folder, not a colon"), true
		case option != "-rpath" && option != "--rpath":
		case text == option+"=", text == option && !last && items[i+1].Empty() == env.Yes:
			at, _ := written(word, item.Value)
			return script.Mistake{
				Rule: "empty-rpath", Weight: script.Likely, Span: at,
				Message: option + " is given no folder, so the binary gets an empty run path",
			}, !precedesMakeExpansion(at)
		}
	}
	return script.Mistake{}, false
}

// precedesMakeExpansion reports whether $( follows an option. What that gives, such as a wildcard, may be empty only on this machine.
func precedesMakeExpansion(option source.Span) bool {
	return option.InText() && strings.HasPrefix(strings.TrimLeft(option.File.Text[option.End:], `,"'`), "$(")
}

var (
	toHostCompiler = []string{"-Xcompiler", "--compiler-options"}
	toLinker       = []string{"-Xlinker", "--linker-options"}
)

// refusedByNvcc judges one of nvcc's arguments. It knows no -Wl, and splits what it passes on at commas.
func refusedByNvcc(args []script.Word, i int, environment env.Env) (script.Mistake, bool) {
	word, before := args[i], ""
	if !strings.HasPrefix(word.Value.String(), "-Wl,") {
		return script.Mistake{}, false
	}
	if i > 0 {
		before = args[i-1].Value.String()
	}
	prefix := word.Value.Slice(0, len("-Wl,"))
	switch {
	case slices.Contains(toHostCompiler, before):
		at, _ := written(word, prefix)
		return script.Mistake{Rule: FlagRule, Span: at, Message: "the link will fail: nvcc splits this at its commas, and the host compiler refuses a lone -Wl; pass the flags with -Xlinker"}, true
	case slices.Contains(toLinker, before):
		mistake := respelt(word, prefix, "", "the link will fail: after "+before+" the flags go straight to the linker, which refuses -Wl")
		mistake.Title = "Remove -Wl,"
		return mistake, true
	}
	// Nvcc hands its flags to a shell, which would take a $ for its own.
	mistake := respelt(word, prefix, "-Xlinker=", "nvcc will stop: it does not know -Wl, and takes flags for the linker with -Xlinker")
	if strings.Contains(word.Value.String(), "$") {
		mistake.Edits = nil
	}
	return mistake, !mayForward(args, environment)
}

// mayForward reports whether nvcc may have been told to pass on the options that it does not know.
func mayForward(args []script.Word, environment env.Env) bool {
	flags := strings.Fields(environment.Likely("NVCC_PREPEND_FLAGS") + " " + environment.Likely("NVCC_APPEND_FLAGS"))
	for _, word := range args {
		if word.Many && len(word.Value) > 0 && word.Value[0].Kind != env.Known {
			return true
		}
		flags = append(flags, word.Value.String())
	}
	return slices.ContainsFunc(flags, func(flag string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
		return strings.HasPrefix(name, "forward-unknown-") || name == "optf" || name == "options-file"
	})
}
