package guest

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

func (m *Machine) managePackages(c call) *Machine {
	verb := slices.IndexFunc(c.operands, func(word string) bool { return word == "install" || word == "add" || word == "in" })
	isLocal := func(name string) bool { return strings.Contains(name, "/") || path.Ext(name) == ".apk" }
	switch {
	case verb < 0 && !c.has("groupinstall", "localinstall", "build-dep", "satisfy") && c.isKnown:
		return m
	case verb < 0 || !c.isKnown || slices.ContainsFunc(c.operands, isLocal):
		return m.disturb().refreshCache()
	}
	for _, name := range c.operands[verb+1:] {
		name, _, _ = strings.Cut(name, "=")
		m = m.Install(name)
	}
	// A library's package runs ldconfig, and most packages bring one.
	return m.refreshCache()
}

// Install returns the machine with a package added. It may bring files anywhere, and changes none that were copied.
func (m *Machine) Install(name string) *Machine {
	m = m.clone()
	m.installs++
	if !m.HasPackage(name) {
		m.packages = with(m.packages, name)
	}
	return m
}

// HasPackage reports whether a package of some name was installed.
func (m *Machine) HasPackage(name string) bool { return slices.Contains(m.packages, name) }

// languagePackages stands for whatever pip, npm and their like install.
const languagePackages = "(packages of a language)"

// installsForLanguage reports whether a command is that of a language's package manager, and runs no build of the project's.
func (c call) installsForLanguage() bool {
	if len(c.arguments) == 0 {
		return c.name == "yarn"
	}
	switch c.name {
	case "python", "python3":
		return len(c.arguments) > 1 && c.arguments[0] == "-m" && (c.arguments[1] == "pip" || c.arguments[1] == "venv")
	case "pip", "pip3":
		return true
	case "npm", "pnpm", "yarn", "gem", "bundle", "composer", "poetry", "pipenv":
		return slices.Contains([]string{"install", "ci", "i", "add"}, c.arguments[0])
	case "go":
		return c.arguments[0] == "mod"
	}
	return false
}

// plainPackages bring no shell, no C library, and no library that a program of the user's is likely to need.
var plainPackages = []string{"ca-certificates", "tzdata", "tini", "dumb-init", "su-exec", "gosu", "netbase", "locales"}

func (m *Machine) hasUnknownPackages() bool {
	return slices.ContainsFunc(m.packages, func(name string) bool { return !slices.Contains(plainPackages, name) })
}

// suppliers gives, for some programs and for glibc's loader, the words of which one is in the name of any package that brings them.
var suppliers = []struct{ programs, words []string }{
	{[]string{"nvcc"}, []string{"cuda", "nvidia", "nvhpc"}},
	{[]string{"go", "gofmt"}, []string{"go", "golang", "gccgo"}},
	{[]string{"cargo", "rustc", "rustup"}, []string{"cargo", "rust", "rustc", "rustup"}},
	{[]string{"apt", "apt-get", "apk"}, []string{"apt", "apk"}},
	{[]string{"glibc"}, []string{"gcompat", "compat", "glibc"}},
}

// withoutBash are common packages of Alpine's that do not depend on bash.
var withoutBash = []string{
	"curl", "wget", "jq", "git", "openssl", "libstdc++", "libgcc", "gcompat", "libc6-compat", "python3", "make", "musl-dev", "gcc", "g++", "build-base",
	languagePackages,
}

// PackagesMayBring reports whether a package that was installed may have brought a program.
func (m *Machine) PackagesMayBring(program string) bool {
	return slices.ContainsFunc(m.packages, func(name string) bool { return mayBring(name, program) })
}

func mayBring(name, program string) bool {
	for _, supplier := range suppliers {
		if slices.Contains(supplier.programs, program) {
			words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
			return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(supplier.words, word) })
		}
	}
	return !slices.Contains(plainPackages, name) && (program != "bash" || !slices.Contains(withoutBash, name))
}

// shellChoice stands for a reconfigured dash, after which /bin/sh may be bash.
const shellChoice = "(choice of sh)"
