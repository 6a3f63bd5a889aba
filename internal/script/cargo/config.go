package cargo

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/config"
	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// configsFor returns the settings that cargo reads in a folder, the nearest first.
func configsFor(view *machine.View, folder string) (files []*source.File) {
	for ; folder != "/"; folder = path.Dir(folder) {
		for _, name := range []string{"/.cargo/config", "/.cargo/config.toml"} {
			if file, err := view.Text(folder + name); err == nil {
				files = append(files, file)
				break
			}
		}
	}
	return files
}

// lookUp returns the values of a key in a TOML file, from every table that has it.
func lookUp(file *source.File, key ...string) (values []string) {
	for _, field := range config.Fields(file) {
		for i := 0; i < len(field.Values) && slices.Equal(field.Key, key); i++ {
			values = append(values, field.Values[i].Text)
		}
	}
	return values
}

// rustflags returns the settings of that name which cargo would use. One for the target leaves out that for every build.
func rustflags(view *machine.View, files []*source.File) (used []config.Field) {
	var general []config.Field
	for _, file := range files {
		for _, field := range config.Fields(file) {
			switch key := field.Key; {
			case key[len(key)-1] != "rustflags" || len(field.Values) == 0:
			case len(key) == 2 && key[0] == "build":
				general = append(general, field)
			case len(key) == 3 && key[0] == "target" && isFor(view, key[1]) != env.No:
				used = append(used, field)
			}
		}
	}
	if slices.ContainsFunc(used, func(field config.Field) bool { return isFor(view, field.Key[1]) == env.Yes }) {
		return used
	}
	return append(used, general...)
}

// isFor says whether a table of [target], named by a triple or by cfg(…), is for this machine.
func isFor(view *machine.View, target string) env.Truth {
	condition, isCondition := strings.CutPrefix(strings.ReplaceAll(target, " ", ""), "cfg(")
	name, namesSystem := strings.CutPrefix(condition, "target_os=")
	switch {
	case !isCondition:
		parts := strings.Split(target, "-")
		isNative := slices.Contains([]string{"gnu", "darwin"}, parts[len(parts)-1])
		return env.Is(isNative && slices.Contains(parts, strings.ToLower(view.System().Kernel)) && layout.Processor(parts[0]) == view.Arch)
	case namesSystem:
		return env.Is(name == `"`+string(view.OS)+`")`)
	case condition == "unix)", condition == "all())":
		return env.Yes
	case condition == "windows)":
		return env.No
	}
	return env.Maybe
}

// takeRustflags gives an output the flags of some settings, and a way to add to them.
func takeRustflags(e *script.Evaluator, output *linkage.Output, folder string, fields []config.Field) {
	defer func() { e.Conditional = false }()
	for _, field := range slices.Backward(fields) {
		e.Conditional = field.Key[0] == "target" && isFor(e.View, field.Key[1]) == env.Maybe
		var words []env.Value
		for _, text := range field.Values {
			words = append(words, stringValue(text))
		}
		if !field.IsList {
			words = scan.Fields(words[0], scan.Space)
		}
		last := field.Values[len(field.Values)-1].Span
		output.Span = last
		output.Take(e, folder, linkerFlags(words))
		if !e.Conditional {
			output.Add = func(entry string) []source.Edit { return addToFlags(last, field.IsList, entry) }
		}
	}
}

func addToFlags(last source.Span, isList bool, entry string) []source.Edit {
	switch flag := "link-arg=-Wl,-rpath," + entry; {
	case !linkage.IsPlain(entry):
		return nil
	case isList:
		return linkage.AddItem(last, `"-C", "`+flag+`"`)
	default:
		return last.Slice(len(strings.TrimRight(last.Text(), `"'`)), last.Len()).Before().Replace(" -C " + flag)
	}
}

// stringValue returns a TOML string with the origin of each part.
func stringValue(text config.Text) env.Value {
	if text.Span.Len() >= len(`""`) {
		inside := text.Span.Slice(1, text.Span.Len()-1)
		for _, value := range []env.Value{env.Literal(inside), scan.Unescape(inside)} {
			if scan.Is(value, text.Text) {
				return value
			}
		}
	}
	return env.Opaque(text.Span)
}

// linkerFlags returns what rustc passes to the linker for its own arguments.
func linkerFlags(words []env.Value) (flags []env.Value) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		if (scan.Is(word, "-C") || scan.Is(word, "-L")) && i+1 < len(words) {
			i++
			word = env.Concat(word, words[i])
		}
		if flag, found := scan.CutPrefix(word, "-Clink-arg="); found {
			flags = append(flags, flag)
		} else if several, found := scan.CutPrefix(word, "-Clink-args="); found {
			flags = append(flags, scan.Fields(several, scan.Space)...)
		} else if folder, found := scan.CutPrefix(word, "-L"); found {
			flags = append(flags, searchFlag(folder))
		}
	}
	return flags
}

// searchFlag returns the linker's flag for a folder that rustc is given, as in native=/opt/geo/lib.
func searchFlag(folder env.Value) env.Value {
	for _, kind := range []string{"native=", "all=", "dependency="} {
		folder, _ = scan.CutPrefix(folder, kind)
	}
	return env.Concat(env.Text("-L"), folder)
}
