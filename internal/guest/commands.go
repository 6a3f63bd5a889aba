package guest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"ldlens/internal/loader"
	"ldlens/internal/machine"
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

// parts returns the arguments cut at commas, equals signs, quotes and blanks, which shows the options that are passed on to a linker.
func (c call) parts() []string {
	return strings.FieldsFunc(strings.Join(c.arguments, " "), func(r rune) bool { return strings.ContainsRune(` ,="'`, r) })
}

// mayHideOption reports whether an argument is unknown, and is no mere pattern of files.
func (c call) mayHideOption() bool {
	return slices.ContainsFunc(c.Words[1:], func(word script.Word) bool {
		text, known := word.Text()
		isPattern := strings.Contains(word.Span.Text(), "*") && !strings.ContainsAny(word.Span.Text(), "$`")
		return !known && !isPattern || strings.HasPrefix(text, "@")
	})
}

// hasUnknownOption reports whether an option's value starts with something unknown, or has a word that does.
func (c call) hasUnknownOption(name string) bool {
	value, _ := c.option(name)
	return slices.ContainsFunc(strings.Fields(value), func(word string) bool { return strings.HasPrefix(word, "…") })
}

// isSet reports whether the file has given any of some variables a value.
func (c call) isSet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		variable, seen := c.Env.Lookup(name)
		return seen && (variable.By != nil || variable.Value.Likely().Len() > 0)
	})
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
	c := newCall(command)
	if compiled, compiles := m.compile(c); compiles {
		return compiled, true
	}
	switch c.name {
	case "apt", "apt-get", "apk", "yum", "dnf", "microdnf", "zypper":
		return m.managePackages(c), true
	case "ldconfig":
		// With an option it may only make links, or use other files.
		isRelative := func(name string) bool { return !path.IsAbs(name) }
		if !c.isKnown || c.has("-n", "-f", "-r", "-l") || slices.ContainsFunc(c.operands, isRelative) {
			return m.Unknown(cacheFile), true
		}
		return m.refreshCache(c.operands...), true
	case "chmod":
		for _, operand := range c.operands[min(1, len(c.operands)):] {
			m = m.Chmod(cmp.Or(c.absolute(operand), "/"))
		}
		return m, true
	case "nvcc":
		if output, _ := c.option("-o"); c.absolute(output) != "" {
			return m.Unknown(c.absolute(output)), true
		}
	case "cp", "mv", "install", "ln":
		return m.duplicate(c)
	case "mkdir":
		for _, operand := range c.operands {
			m = m.MakeFolder(c.absolute(operand))
		}
		return m, true
	case "dpkg-reconfigure", "update-alternatives":
		if c.has("dash", "sh") {
			m = m.Install(shellChoice)
		}
	case "go":
		if c.has("env") && c.has("-w") {
			m = m.Install(goSettings)
		}
	case "rm":
		for _, operand := range c.operands {
			if !c.Branched {
				m = m.Remove(c.absolute(operand))
			}
		}
		return m, true
	case "rmdir", "chown", "chgrp", "strip", "useradd", "groupadd", "adduser", "addgroup", "usermod", "update-ca-certificates", "locale-gen":
		return m, true // none of these supplies a program or a library
	}
	// Like any binary of the user's, one that was just compiled is taken to install nothing.
	if written := c.Words[0].Value.String(); strings.Contains(written, "/") && m.isProduct(c.absolute(written)) {
		return m, true
	}
	if len(c.arguments) == 1 && c.arguments[0] == "--version" {
		return m, true
	}
	if c.installsForLanguage() {
		return m.Install(languagePackages), true
	}
	return m, false
}

// duplicate carries a product or a copied file to where a command puts it. Anything else that such a command writes is unknown.
func (m *Machine) duplicate(c call) (script.Site, bool) {
	operands := c.operands
	if mode, hasMode := c.option("-m"); hasMode && len(operands) > 0 && operands[0] == mode {
		operands = operands[1:]
	}
	if len(operands) != 2 || !c.isKnown || c.has("-t", "-n") || c.name == "ln" || c.Branched {
		return m, false
	}
	from, to := c.absolute(operands[0]), c.absolute(operands[1])
	product, isProduct := m.ProductAt(from)
	_, isCopy := m.CopyOf(from)
	if to == "" || !isProduct && (!isCopy || m.view.Lstat(from).Kind != machine.File) {
		return m, false
	}
	if strings.HasSuffix(operands[1], "/") || path.Base(to) == "bin" || m.IsFolder(to) {
		to = path.Join(to, path.Base(from))
	}
	if isProduct {
		return m.Unknown(to).adding(product.movedTo(to)), true
	}
	m = m.CopyFrom(m, from, to, false, c.Words[0].Span)
	if c.name == "install" {
		m = m.Chmod(to)
	}
	return m, true
}

const cacheFile = "/etc/ld.so.cache"

// refreshCache does what ldconfig does, given some more folders, for the libraries that have been copied or compiled.
func (m *Machine) refreshCache(more ...string) *Machine {
	if len(m.copies) == 0 && len(m.products) == 0 {
		return m
	}
	folders := slices.Concat(more, loader.ConfiguredFolders(m.view), m.configured, []string{"/usr/lib", "/lib"})
	if m.hasUnknownFolders() || m.holdUnknown(folders) {
		return m.Unknown(cacheFile)
	}
	libraries := map[string]string{}
	m = m.clone()
	m.cached = nil
	for _, folder := range folders {
		for _, entry := range m.view.List(folder) {
			name := path.Join(folder, entry.Name)
			if soname, isLibrary := m.sonameAt(name); isLibrary {
				soname = cmp.Or(soname, entry.Name)
				libraries[soname], libraries[entry.Name] = cmp.Or(libraries[soname], name), cmp.Or(libraries[entry.Name], name)
			}
		}
		for _, p := range m.products {
			if p.isLibrary && path.Dir(p.Path) == path.Clean(folder) {
				m.cached = with(m.cached, cmp.Or(p.soname, path.Base(p.Path)))
			}
		}
	}
	m.cached = slices.AppendSeq(m.cached, maps.Keys(libraries))
	if len(libraries) == 0 {
		return m
	}
	return m.lay(fileLayer(m.home, cacheFile, loader.CacheOf(m.view.Arch, libraries)))
}
