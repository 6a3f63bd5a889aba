package guest

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// A call is a command, with its words sorted out.
type call struct {
	*script.Command
	name string
	// arguments are all the words after the first, and operands those that are no options.
	arguments, operands []string
	isKnown             bool // every word is
}

func newCall(command *script.Command) call {
	c := call{Command: command, name: path.Base(command.Words[0].Value.String()), isKnown: true}
	for _, word := range command.Words[1:] {
		_, known := word.Text()
		text := word.Value.String()
		c.arguments, c.isKnown = append(c.arguments, text), c.isKnown && known
		if !strings.HasPrefix(text, "-") {
			c.operands = append(c.operands, text)
		}
	}
	return c
}

func (c call) has(arguments ...string) bool {
	return slices.ContainsFunc(c.arguments, func(argument string) bool { return slices.Contains(arguments, argument) })
}

// option returns the value of an option, and whether it is given.
func (c call) option(name string) (string, bool) {
	for i, argument := range c.arguments {
		if value, isJoined := strings.CutPrefix(argument, name+"="); isJoined {
			return value, true
		}
		if argument == name && i+1 < len(c.arguments) {
			return c.arguments[i+1], true
		}
	}
	return "", false
}

// absolute returns the path that an operand names, or "" if that is not known.
func (c call) absolute(name string) string {
	if name == "" || strings.ContainsAny(name, "…*") || c.Dir == "" && !path.IsAbs(name) {
		return ""
	}
	return path.Clean(machine.Join(c.Dir, name))
}

// Ran implements script.Site.
func (m *Machine) Ran(command *script.Command) (script.Site, bool) {
	switch c := newCall(command); c.name {
	case "apt", "apt-get", "apk", "yum", "dnf", "microdnf", "zypper":
		return m.managePackages(c), true
	case "ldconfig":
		if len(c.operands) > 0 {
			m = m.Unknown("/etc/ld.so.cache")
		}
		return m.refreshCache(), true
	case "chmod":
		for _, operand := range c.operands[min(1, len(c.operands)):] {
			m = m.Chmod(cmp.Or(c.absolute(operand), "/"))
		}
		return m, true
	case "cp", "mv", "install", "ln":
		return m.duplicate(c)
	case "mkdir", "rm", "rmdir", "chown", "chgrp", "strip", "useradd", "groupadd", "adduser", "addgroup", "usermod", "update-ca-certificates", "locale-gen":
		return m, true // none of these supplies a program or a library
	default:
		if product, compiles := m.productOf(c); compiles {
			return m.Disturb().Unknown(product.Path).adding(product), true
		}
	}
	return m, false
}

// duplicate carries a product to where a command copies it. Anything else that such a command writes is unknown.
func (m *Machine) duplicate(c call) (script.Site, bool) {
	if len(c.operands) != 2 || !c.isKnown || c.has("-t") {
		return m, false
	}
	from, to := c.absolute(c.operands[0]), c.absolute(c.operands[1])
	product, isProduct := m.ProductAt(from)
	if !isProduct || to == "" || c.name == "ln" {
		return m, false
	}
	if strings.HasSuffix(c.operands[1], "/") || path.Base(to) == "bin" || m.view.Stat(to).IsFolder() {
		to = path.Join(to, path.Base(from))
	}
	return m.Unknown(to).adding(product.movedTo(to)), true
}

func (m *Machine) managePackages(c call) *Machine {
	verb := slices.IndexFunc(c.operands, func(word string) bool { return word == "install" || word == "add" || word == "in" })
	isLocal := func(name string) bool { return strings.Contains(name, "/") || path.Ext(name) == ".apk" }
	switch {
	case verb < 0 && !c.has("groupinstall", "localinstall", "build-dep", "satisfy") && c.isKnown:
		return m
	case verb < 0 || !c.isKnown || slices.ContainsFunc(c.operands, isLocal):
		return m.Disturb().refreshCache()
	}
	m = m.clone()
	for _, name := range c.operands[verb+1:] {
		name, _, _ = strings.Cut(name, "=")
		m.packages = with(m.packages, name)
	}
	// A library's package runs ldconfig, and most packages bring one.
	return m.refreshCache()
}

// plainPackages bring no shell, no C library, and no library that a program of the user's is likely to need.
var plainPackages = strings.Fields("ca-certificates tzdata tini dumb-init su-exec gosu netbase locales")

func (m *Machine) hasUnknownPackages() bool {
	return slices.ContainsFunc(m.packages, func(name string) bool { return !slices.Contains(plainPackages, name) })
}

// suppliers returns the words of which one is in the name of any package that brings a program, or glibc's loader.
func suppliers(program string) string {
	switch program {
	case "nvcc":
		return "cuda nvidia nvhpc"
	case "go", "gofmt":
		return "go golang gccgo"
	case "cargo", "rustc", "rustup":
		return "cargo rust rustc rustup"
	case "glibc":
		return "gcompat compat glibc"
	}
	return ""
}

// alpineWithoutBash are common packages of Alpine's that do not depend on bash.
var alpineWithoutBash = strings.Fields("curl wget jq git openssl libstdc++ libgcc gcompat libc6-compat python3 make musl-dev gcc g++ build-base")

// PackagesMayBring reports whether a package that was installed may have brought a program.
func (m *Machine) PackagesMayBring(program string) bool {
	return slices.ContainsFunc(m.packages, func(name string) bool {
		if wanted := strings.Fields(suppliers(program)); len(wanted) > 0 {
			words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
			return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
		}
		return !slices.Contains(plainPackages, name) && (program != "bash" || !slices.Contains(alpineWithoutBash, name))
	})
}

// refreshCache does what ldconfig does for the libraries that have been copied.
func (m *Machine) refreshCache() *Machine {
	if len(m.copies) == 0 {
		return m
	}
	libraries := map[string]string{}
	for _, folder := range append(loader.ConfiguredFolders(m.view), "/usr/lib", "/lib") {
		for _, entry := range m.view.List(folder) {
			name := path.Join(folder, entry.Name)
			if !platform.IsLibraryName(entry.Name) {
				continue
			}
			if binary, err := object.Open(m.view, name); err == nil {
				soname := cmp.Or(binary.Slices[0].ID, entry.Name)
				libraries[soname], libraries[entry.Name] = cmp.Or(libraries[soname], name), cmp.Or(libraries[entry.Name], name)
			}
		}
	}
	if len(libraries) == 0 {
		return m
	}
	return m.lay(fileLayer(m.home, "/etc/ld.so.cache", loader.CacheOf(m.view.Arch, libraries)))
}
