package linkage

import (
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// Flags are what matters here in the arguments of a compiler or linker.
type Flags struct {
	Rpaths      []Argument
	InstallName *Argument
	Output      env.Value
	Folders     []env.Value
	// CompilesOnly means that nothing is linked.
	CompilesOnly bool
}

// An Argument is a linker option and its value.
type Argument struct{ Option, Value env.Value }

// Parse reads the arguments of a compiler or linker for a system.
func Parse(words []script.Word, system platform.OS) (flags Flags) {
	args := linkerArguments(words)
	for i := 0; i < len(args); i++ {
		option, value, attached := splitOption(args[i])
		if option == "-c" || option == "-E" || option == "-S" || option == "-static" {
			flags.CompilesOnly = true
		}
		if !slices.Contains([]string{"-rpath", "--rpath", "-install_name", "-dylib_install_name", "-o", "-L"}, option) || !attached && i+1 == len(args) {
			continue
		}
		argument := Argument{Option: args[i], Value: value}
		if !attached {
			i++
			argument.Value = args[i]
		}
		switch option {
		case "-o":
			flags.Output = argument.Value
		case "-L":
			flags.Folders = append(flags.Folders, argument.Value)
		case "-rpath", "--rpath":
			for _, entry := range Split(argument.Value, system) {
				flags.Rpaths = append(flags.Rpaths, Argument{argument.Option, entry})
			}
		default:
			flags.InstallName = &argument
		}
	}
	return flags
}

// Split returns the entries that a system's linker makes of one rpath.
func Split(rpath env.Value, system platform.OS) []env.Value {
	return scan.Fields(rpath, system.System().RpathSeparator)
}

// linkerArguments takes apart the words that a compiler passes on to the linker.
func linkerArguments(words []script.Word) (args []env.Value) {
	passed := false
	for _, word := range words {
		list := word.Value
		for _, prefix := range []string{"-Wl,", "-Xlinker=", "LINKER:"} {
			if rest, found := scan.CutPrefix(list, prefix); found {
				list, passed = rest, true
			}
		}
		switch {
		case scan.Is(list, "-Xlinker"):
			passed = true
			continue
		case passed:
			args = append(args, scan.Split(list, ",")...)
		default:
			args = append(args, list)
		}
		passed = false
	}
	return args
}

func splitOption(arg env.Value) (option string, value env.Value, attached bool) {
	for _, prefix := range []string{"-rpath=", "--rpath=", "-L"} {
		if value, found := scan.CutPrefix(arg, prefix); found && (prefix != "-L" || value.Empty() != env.Yes) {
			return strings.TrimSuffix(prefix, "="), value, true
		}
	}
	return arg.String(), nil, false
}
