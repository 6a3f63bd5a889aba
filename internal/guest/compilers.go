package guest

// This file reads what a compiler's command makes.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/object"
	"ldlens/internal/platform"
	"ldlens/internal/script/cgo"
	"ldlens/internal/script/linkage"
)

// compile carries out a command whose words show that it links a binary dynamically, and reports whether it is one.
func (m *Machine) compile(c call) (*Machine, bool) {
	if len(m.Systems) == 0 || m.view.OS != platform.Linux || len(c.arguments) == 0 {
		return m, false
	}
	var p Product
	after := m
	switch c.name {
	case "cc", "gcc", "clang", "c++", "g++", "clang++", "gfortran", "nvcc":
		p = m.linkedByCompiler(c)
	case "cargo":
		p, after = m.builtByCargo(c), m.disturb() // it runs build scripts
	case "go":
		p, after = m.builtByGo(c), m.disturb()
	}
	// Another arm of the same test may have linked it statically.
	if p.Path == "" || c.Branched && slices.Contains(m.changed, p.Path) && !m.isProduct(p.Path) {
		return m, false
	}
	p.System, p.Builder, p.Span = m.Systems[0], m.Title, c.Words[0].Span
	return after.Unknown(p.Path).adding(p), true
}

// linksNoProgram are the options with which a compiler makes no binary for this system's loader.
var linksNoProgram = []string{
	"-c", "-S", "-E", "-r", "-static", "--static", "-static-pie", "-nostdlib", "-nostartfiles", "-target", "--target", "-specs", "--sysroot", "--version",
	"-dc", "-dlink", "-lib", "-ptx", "--ptx", "-cubin", "-fatbin", "--dynamic-linker", "-dynamic-linker",
}

func (m *Machine) linkedByCompiler(c call) Product {
	options := c.parts()
	if c.mayHideOption() || slices.ContainsFunc(options, func(option string) bool { return slices.Contains(linksNoProgram, option) }) {
		return Product{}
	}
	output, _ := c.option("-o")
	p := Product{Path: c.absolute(cmp.Or(output, "a.out")), isLibrary: c.has("-shared", "--shared"), Static: "link it with -static"}
	if strings.HasSuffix(c.name, "++") && !c.has("-static-libstdc++", "-stdlib=libc++") {
		p.Needs = append(p.Needs, "libstdc++.so.6")
	}
	if c.has("-fopenmp") && slices.Contains([]string{"gcc", "g++", "gfortran"}, c.name) {
		p.Needs = append(p.Needs, "libgomp.so.1")
	}
	if i := max(slices.Index(options, "-soname"), slices.Index(options, "-h")); i >= 0 && i+1 < len(options) {
		p.soname = options[i+1]
	}
	flags := linkage.Parse(c.Words[1:], platform.Linux)
	choosesArchives := slices.Contains(options, "-Bstatic") || slices.Contains(options, "-dn")
	hasUnreadRpath := flags.Rpaths == nil && (slices.ContainsFunc(options, layout.Names{"*-rpath", "-R*"}.Has) || c.isSet("LD_RUN_PATH"))
	if choosesArchives || hasUnreadRpath {
		return p
	}
	for _, rpath := range flags.Rpaths {
		p.Rpaths = append(p.Rpaths, rpath.Value.String())
	}
	folders := []string{"/usr/local/lib"}
	for _, folder := range flags.Folders {
		folders = append(folders, folder.String())
	}
	p.Own = m.linkedLibraries(c, folders)
	return p
}

// linkedLibraries returns the names by which a binary will ask for the compiled or copied libraries that its command links it to.
func (m *Machine) linkedLibraries(c call, folders []string) (names []string) {
	for _, argument := range c.arguments {
		written, places := argument, []string{argument}
		if stem, isSought := strings.CutPrefix(argument, "-l"); isSought {
			written, places = "lib"+stem+".so", nil
			for _, folder := range folders {
				places = append(places, path.Join(folder, written))
			}
		}
		for _, place := range places {
			if soname, isLibrary := m.sonameAt(c.absolute(place)); isLibrary {
				names = append(names, cmp.Or(soname, written))
				break
			}
		}
	}
	return names
}

// sonameAt returns the name that the library at a path gives itself, if any, and whether a library is known to be there.
func (m *Machine) sonameAt(name string) (string, bool) {
	if !platform.IsLibraryName(path.Base(name)) {
		return "", false
	}
	if product, isProduct := m.ProductAt(name); isProduct {
		return product.soname, product.isLibrary
	}
	binary, err := object.Open(m.view, name)
	if _, isCopy := m.CopyOf(name); err != nil || !isCopy {
		return "", false
	}
	return binary.Slices[0].ID, true
}

func (m *Machine) builtByCargo(c call) Product {
	triple, hasTarget := c.option("--target")
	// For musl, rustc links statically unless it is told otherwise.
	isForGlibc := !m.isMusl() && (!hasTarget || strings.HasSuffix(triple, "-linux-gnu"))
	if !c.isKnown || !isForGlibc || m.isCargoConfigured(c) {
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
		p.Path = c.absolute(path.Join("target", triple, "release"))
	case c.arguments[0] == "build":
		p.Path = c.absolute(path.Join("target", triple, "debug"))
	}
	return p
}

// isCargoConfigured reports whether a variable, an option or a file may change how cargo links, or where to.
func (m *Machine) isCargoConfigured(c call) bool {
	for name := range c.Env.All() {
		if cargoSettings.Has(name) && c.isSet(name) {
			return true
		}
	}
	hasSettings := func(folder string) bool {
		return slices.ContainsFunc([]string{"/config", "/config.toml"}, func(name string) bool { return m.view.Stat(folder+name).Exists() || m.IsChanged(folder+name) })
	}
	return c.has("--config", "--target-dir") || slices.ContainsFunc([]string{path.Join(c.Dir, ".cargo"), "/.cargo", "/root/.cargo", "/usr/local/cargo"}, hasSettings)
}

var cargoSettings = layout.Names{"*RUSTFLAGS", "CARGO_TARGET_*", "CARGO_BUILD_TARGET*"}

// goSettings stands for what go env -w has stored, which may turn cgo off.
const goSettings = "(settings of go)"

// linksDynamically reports whether a go command would do so, given a package that uses cgo.
func (m *Machine) linksDynamically(c call) bool {
	isOn := c.Env.Get("CGO_ENABLED").Value.Likely().String() == "1"
	// Go turns cgo on by itself only for this system, and where there is a C compiler.
	isNative := !c.isSet("GOARCH") || c.Env.Get("GOARCH").Value.String() == "amd64"
	isOnByDefault := !c.isSet("CGO_ENABLED") && isNative && m.FolderOf("go") != "" && !m.isMusl()
	isConfigured := c.isSet("GOFLAGS", "CC", "CGO_LDFLAGS") || c.hasUnknownOption("-ldflags") || c.hasUnknownOption("-tags") || m.HasPackage(goSettings)
	return (isOn || isOnByDefault) && !isConfigured && !slices.Contains(c.parts(), "-static")
}

func (m *Machine) builtByGo(c call) Product {
	verb, last := c.arguments[0], c.arguments[len(c.arguments)-1]
	isInstalled := verb == "install" && m.FolderOf("go") != "" && !c.isSet("GOBIN", "GOPATH")
	if verb != "build" && !isInstalled || !m.linksDynamically(c) {
		return Product{}
	}
	output, _ := c.option("-o")
	folder := c.Dir
	if len(c.arguments) > 1 && last != output && !strings.HasPrefix(last, "-") {
		folder = c.absolute(last)
	}
	name, sources := strings.TrimSuffix(path.Base(folder), ".go"), cgo.SourcesAt(m.view, folder)
	if path.Ext(folder) == ".go" {
		folder = path.Dir(folder)
	} else if sources.Folder == folder {
		name = path.Base(sources.Module)
	}
	// A tag such as netgo may keep the standard library from using cgo.
	tags, hasTags := c.option("-tags")
	usesCgo := func(imported string) bool {
		return imported == "C" || imported == "github.com/mattn/go-sqlite3" || !hasTags && slices.Contains(cgoPackages, imported)
	}
	if !slices.ContainsFunc(sources.Imports(folder, strings.Fields(strings.ReplaceAll(tags, ",", " "))), usesCgo) {
		return Product{}
	}
	if isInstalled {
		output = "/go/bin/" + name
	}
	return Product{Path: c.absolute(cmp.Or(output, name)), IsFolder: strings.HasSuffix(output, "/"), Static: "build it with CGO_ENABLED=0"}
}

// cgoPackages are those of Go's standard library that link to the C library when cgo is on.
var cgoPackages = []string{"net", "net/http", "net/rpc", "net/smtp", "crypto/tls", "os/user", "plugin"}
