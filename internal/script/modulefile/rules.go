package modulefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// rules are what .modulerc and .version files say about modules.
type rules struct {
	names  map[string]string // other names, such as geo/default, to what they stand for
	sticky []string
	// unread means that a file says more, which may name, hide or choose a version.
	unread bool
}

// read adds the rules in a folder, which holds the versions of a module or, if that is "", a whole tree.
func (r *rules) read(view *machine.View, t tool, folder, module string) {
	for _, name := range []string{".version", ".modulerc", ".modulerc.lua"} {
		file, err := view.Text(path.Join(folder, name))
		if err != nil || name == ".modulerc.lua" && t != lmod {
			continue
		}
		for _, words := range ruleCommands(file) {
			r.unread = !r.apply(words, module) || r.unread
		}
	}
	if link := view.Lstat(folder + "/default"); link.Kind == machine.Link && module != "" && t == lmod {
		r.names[module+"/default"] = module + "/" + strings.TrimSuffix(path.Base(link.Link), ".lua")
	}
}

// ruleCommands returns a file's commands in their Tcl spelling.
func ruleCommands(file *source.File) (commands [][]string) {
	if isLua(file) {
		for _, call := range parseLua(file).args {
			words := []string{strings.ReplaceAll(call.name, "_", "-")}
			for _, arg := range call.args {
				words = append(words, arg.text.Text())
			}
			commands = append(commands, words)
		}
		return commands
	}
	for _, s := range parseTcl(scan.Body(file)) {
		var words []string
		for _, span := range s.All() {
			words = append(words, unwrap(span).Text())
		}
		commands = append(commands, words)
	}
	return commands
}

// apply reports whether it understood a command.
func (r *rules) apply(words []string, module string) bool {
	isComputed := func(word string) bool { return word == "" || strings.ContainsAny(word, `$[\`) }
	if len(words) < 3 || slices.ContainsFunc(words, isComputed) {
		return false
	}
	inFull := func(name string) string {
		if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "./") || !strings.Contains(name, "/") && name != module {
			return path.Join(module, name)
		}
		return name
	}
	switch verb := words[0]; {
	case verb == "set" && words[1] == "ModulesVersion":
		r.names[module+"/default"] = path.Join(module, words[2])
	case verb == "module-version":
		target := inFull(words[1])
		for _, symbol := range words[2:] {
			r.names[path.Join(path.Dir(target), symbol)] = target
		}
	case verb == "module-alias":
		r.names[words[1]] = words[2]
	case verb == "module-tag" && (words[1] == "sticky" || words[1] == "super-sticky"):
		r.sticky = append(r.sticky, words[2:]...)
	default:
		return false
	}
	return true
}
