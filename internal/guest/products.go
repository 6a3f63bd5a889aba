package guest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/source"
	"ldlens/internal/target"
)

// A Product is a binary that a command compiles, and that is known to be linked dynamically.
type Product struct {
	Path string
	// IsFolder means that Path is a folder, each of whose files is such a program.
	IsFolder  bool
	IsLibrary bool
	// IsCopied means that it has left the stage that compiled it.
	IsCopied bool
	// Needs are the compiler's libraries that it is known to ask for, and Own those that were built with it.
	Needs, Own []string
	// System is the oldest that it may have been built on, in the base that Builder names.
	System  *target.Target
	Builder string
	Span    source.Span // the compiler's name
	// Static says how to link it statically.
	Static string
}

func (p Product) movedTo(name string) Product {
	p.Path, p.IsFolder = name, false
	return p
}

func (m *Machine) adding(p Product) *Machine {
	m = m.clone()
	m.products = with(m.products[max(len(m.products)-maxPaths, 0):], p)
	return m
}

// HasProducts reports whether anything that was compiled is on the machine.
func (m *Machine) HasProducts() bool { return len(m.products) > 0 }

// ProductAt returns the product that is at a path.
func (m *Machine) ProductAt(name string) (Product, bool) {
	for _, p := range slices.Backward(m.products) {
		if !p.IsFolder && p.Path == name || p.IsFolder && p.Path == path.Dir(name) && path.Ext(name) == "" {
			return p, true
		}
	}
	return Product{}, false
}

// MayHaveMade reports whether a library that a product needs may have been brought along.
func (m *Machine) MayHaveMade(library string) bool {
	isLibrary := func(p Product) bool { return p.IsLibrary && strings.HasPrefix(path.Base(p.Path), library) }
	isOther := func(name string) bool {
		_, isProduct := m.ProductAt(name)
		return !isProduct
	}
	return m.disturbances > 0 || slices.ContainsFunc(m.products, isLibrary) || slices.ContainsFunc(m.changed, isOther)
}

// productOf returns what a command compiles, if its words show that.
func (m *Machine) productOf(c call) (p Product, compiles bool) {
	if len(m.Systems) == 0 || len(c.arguments) == 0 {
		return p, false
	}
	switch c.name {
	case "cc", "gcc", "clang", "c++", "g++", "clang++", "gfortran":
		p = m.linkedByCompiler(c)
	case "cargo":
		p = m.builtByCargo(c)
	case "go":
		p = m.builtByGo(c)
	}
	p.System, p.Builder, p.Span = m.Systems[0], m.Title, c.Words[0].Span
	return p, p.Path != ""
}

func (m *Machine) linkedByCompiler(c call) Product {
	_, isCross := c.option("--target")
	if !c.isKnown || isCross || c.has("-c", "-S", "-E", "-r", "-static", "--static", "-static-pie", "-nostdlib", "-nostartfiles", "-target", "-specs", "--version") {
		return Product{}
	}
	output, _ := c.option("-o")
	p := Product{Path: c.absolute(cmp.Or(output, "a.out")), IsLibrary: c.has("-shared"), Static: "link it with -static"}
	if strings.HasSuffix(c.name, "++") && !c.has("-static-libstdc++", "-stdlib=libc++") {
		p.Needs = append(p.Needs, "libstdc++.so.6")
	}
	if c.has("-fopenmp") && slices.Contains([]string{"gcc", "g++", "gfortran"}, c.name) {
		p.Needs = append(p.Needs, "libgomp.so.1")
	}
	for _, made := range m.products {
		library := path.Base(made.Path)
		flag := "-l" + strings.TrimSuffix(strings.TrimPrefix(library, "lib"), ".so")
		isNamed := func(operand string) bool { return path.Base(operand) == library }
		if made.IsLibrary && (c.has(flag) || slices.ContainsFunc(c.operands, isNamed)) {
			p.Own = append(p.Own, library)
		}
	}
	return p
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

func (m *Machine) builtByCargo(c call) Product {
	_, hasTarget := c.option("--target")
	isConfigured := c.isSet("RUSTFLAGS", "CARGO_BUILD_TARGET", "CARGO_ENCODED_RUSTFLAGS", "CARGO_TARGET_DIR") || c.has("--config", "--target-dir") ||
		m.view.Stat(c.absolute(".cargo")).Exists() || m.IsChanged(c.Dir+"/.cargo/config.toml")
	// For musl, rustc links statically unless it is told otherwise.
	if !c.isKnown || hasTarget || isConfigured || m.isMusl() {
		return Product{}
	}
	p := Product{IsFolder: true, Needs: []string{"libgcc_s.so.1"}, Static: "build it for a musl target"}
	root, hasRoot := c.option("--root")
	switch {
	case c.arguments[0] == "install" && hasRoot:
		p.Path = c.absolute(root + "/bin")
	case c.arguments[0] == "install":
		p.Path = m.FolderOf("cargo")
	case c.arguments[0] == "build" && c.has("--release", "-r"):
		p.Path = c.absolute("target/release")
	case c.arguments[0] == "build":
		p.Path = c.absolute("target/debug")
	}
	return p
}

func (m *Machine) builtByGo(c call) Product {
	output, _ := c.option("-o")
	_, hasTags := c.option("-tags")
	isStatic := slices.ContainsFunc(c.arguments, func(argument string) bool {
		return slices.Contains(strings.FieldsFunc(argument, func(r rune) bool { return strings.ContainsRune(` "'=`, r) }), "-static")
	})
	isOn := c.Env.Get("CGO_ENABLED").Value.Likely().String() == "1"
	// Go turns cgo on by itself only for this system, and where there is a C compiler.
	arch := c.Env.Get("GOARCH").Value.String()
	isOnByDefault := !c.isSet("CGO_ENABLED") && (!c.isSet("GOARCH") || arch == "amd64") && m.FolderOf("go") != "" && !m.isMusl()
	isConfigured := c.isSet("GOFLAGS", "CC", "CGO_LDFLAGS") || c.hasUnknownOption("-ldflags")
	if c.arguments[0] != "build" || isStatic || isConfigured || !isOn && !isOnByDefault {
		return Product{}
	}
	folder, last := c.Dir, c.arguments[len(c.arguments)-1]
	if len(c.arguments) > 1 && last != output && !strings.HasPrefix(last, "-") {
		folder = c.absolute(last)
	}
	name := strings.TrimSuffix(path.Base(folder), ".go")
	if path.Ext(folder) == ".go" {
		folder = path.Dir(folder)
	} else if top, module := goModule(m.view, folder); top == folder {
		name = path.Base(module)
	}
	imports := goImports(m.view, folder)
	usesResolver := slices.ContainsFunc(imports, func(name string) bool { return slices.Contains(cgoPackages, name) })
	if !slices.Contains(imports, "C") && !slices.Contains(imports, "github.com/mattn/go-sqlite3") && (hasTags || !usesResolver) {
		return Product{}
	}
	return Product{Path: c.absolute(cmp.Or(output, name)), IsFolder: strings.HasSuffix(output, "/"), Static: "build it with CGO_ENABLED=0"}
}

// cgoPackages are those of Go's standard library that link to the C library when cgo is on.
var cgoPackages = []string{"net", "net/http", "net/rpc", "net/smtp", "crypto/tls", "os/user", "plugin"}
