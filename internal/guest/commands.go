package guest

import (
	"cmp"
	"path"
	"slices"
	"strings"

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
	c := newCall(command)
	switch c.name {
	case "apt", "apt-get", "apk", "yum", "dnf", "microdnf", "zypper":
		return m.managePackages(c), true
	case "ldconfig":
		if len(c.operands) > 0 {
			m = m.Unknown(cacheFile)
		}
		return m.refreshCache(), true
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
	if len(c.arguments) == 1 && c.arguments[0] == "--version" {
		return m, true
	}
	if c.installsForLanguage() {
		return m.Install(languagePackages), true
	}
	if product, compiles := m.productOf(c); compiles {
		return m.disturb().Unknown(product.Path).adding(product), true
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

// refreshCache does what ldconfig does for the libraries that have been copied.
func (m *Machine) refreshCache() *Machine {
	if len(m.copies) == 0 {
		return m
	}
	if m.hasUnknownFolders() {
		return m.Unknown(cacheFile)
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
	return m.lay(fileLayer(m.home, cacheFile, loader.CacheOf(m.view.Arch, libraries)))
}
