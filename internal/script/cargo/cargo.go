// Package cargo is the front end for the two places where a Rust package gets its linker flags:
// what build.rs prints, and rustflags in .cargo/config.toml. It opens no other source file.
package cargo

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/linkage"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// The formats.
var (
	BuildScript = &script.Format{Name: "cargo build script", Patterns: []string{"build.rs"}, Comment: "//", Run: runBuildScript}
	Config      = &script.Format{Name: "cargo settings", Patterns: []string{".cargo/config.toml", ".cargo/config"}, Comment: "#", Run: runConfig}
)

func runBuildScript(e *script.Evaluator, file *source.File) { trace(e, path.Dir(file.Path)) }

func runConfig(e *script.Evaluator, file *source.File) {
	folder := path.Dir(path.Dir(file.Path))
	takeRustflags(e, &linkage.Output{}, folder, rustflags(e.View, []*source.File{file}))
	trace(e, folder)
	if manifest, err := e.View.Text(folder + "/Cargo.toml"); err == nil {
		for _, pattern := range lookUp(manifest, "workspace", "members") {
			for _, member := range e.View.Glob(path.Join(machine.EscapeGlob(path.Dir(manifest.Path)), pattern)) {
				trace(e, member)
			}
		}
	}
}

// A crate is a package, and what it is linked with.
type crate struct {
	*script.Evaluator
	folder, name string
	manifest     *source.File
	target       string // the folder that cargo builds in
	script       *source.File
	// common is what all its binaries get, from the settings and from the folders that the script names.
	common linkage.Output
}

// trace hands over the binaries that the package in a folder has a part in.
func trace(e *script.Evaluator, folder string) {
	manifest, err := e.View.Text(folder + "/Cargo.toml")
	if err != nil {
		return
	}
	configs := configsFor(e.View, folder)
	c := &crate{Evaluator: e, folder: folder, manifest: manifest, target: targetFolder(e, folder, configs)}
	c.name = strings.Join(lookUp(manifest, "package", "name"), "")
	c.script, _ = e.View.Text(folder + "/build.rs")
	if c.target == "" {
		c.link(&linkage.Output{}, "", "") // the script's text can still be judged
		return
	}
	c.Trace.Own(append(configs, c.script)...)
	takeRustflags(e, &c.common, folder, rustflags(e.View, configs))
	c.common.Open = c.common.Open || e.Env.Likely("RUSTFLAGS") != ""
	// Cargo run puts what the build has made on the search path.
	c.common.Supplied = func(folder string) bool { return machine.Within(folder, c.target) }
	c.takeRecords()
	c.link(&linkage.Output{}, "", "")
	c.traceOwn()
	c.traceDependents()
}

// targetFolder returns where cargo has built a package, or "".
func targetFolder(e *script.Evaluator, folder string, configs []*source.File) string {
	if chosen := e.Env.Likely("CARGO_TARGET_DIR"); path.IsAbs(chosen) {
		return chosen
	}
	for _, file := range configs {
		if chosen := lookUp(file, "build", "target-dir"); chosen != nil {
			return path.Clean(machine.Join(path.Dir(path.Dir(file.Path)), chosen[0]))
		}
	}
	target := layout.Nearest(e.View, folder, "target")
	if target == "" || !e.View.Stat(path.Join(target, "../Cargo.toml")).IsFile() {
		return ""
	}
	return target
}

// inProfiles returns the files that match a pattern in folders such as target/release and target/TRIPLE/debug.
func (c *crate) inProfiles(pattern string) []string {
	target := machine.EscapeGlob(c.target)
	return slices.Concat(c.View.Glob(target+"/*/"+pattern), c.View.Glob(target+"/*-*-*/*/"+pattern))
}

// takeRecords takes the folders that the script named when it last ran, which it may have worked out in any way.
func (c *crate) takeRecords() {
	for _, name := range c.inProfiles("build/" + machine.EscapeGlob(c.name) + "-" + strings.Repeat("?", hashLength) + "/output") {
		record, err := c.View.Text(name)
		if err != nil {
			continue
		}
		for line := range strings.Lines(record.Text) {
			instruction, folder, _ := strings.Cut(strings.TrimSpace(line), "=")
			if strings.HasSuffix(instruction, ":rustc-link-search") {
				c.common.Take(c.Evaluator, c.folder, []env.Value{searchFlag(env.Text(folder))})
			}
		}
	}
}

// hashLength is that of the hash which cargo puts after a package's name.
const hashLength = 16

// traceOwn hands over the package's own programs, examples and C library.
func (c *crate) traceOwn() {
	programs := append(lookUp(c.manifest, "bin", "name"), c.name)
	for _, name := range c.View.List(c.folder + "/src/bin") {
		programs = append(programs, strings.TrimSuffix(name.Name, ".rs"))
	}
	for _, name := range programs {
		if output := c.record("bins", name, c.inProfiles(machine.EscapeGlob(name))); c.isInstalled() && output.Span.Valid() {
			output.Record(c.Evaluator, true, c.home()+"/bin/"+name)
		}
	}
	for _, example := range c.View.List(c.folder + "/examples") {
		name := strings.TrimSuffix(example.Name, ".rs")
		c.record("examples", name, c.inProfiles("examples/"+machine.EscapeGlob(name)))
	}
	library := cmp.Or(strings.Join(lookUp(c.manifest, "lib", "name"), ""), strings.ReplaceAll(c.name, "-", "_"))
	c.record("cdylib", library, c.inProfiles(machine.EscapeGlob("lib"+library+c.View.System().LibrarySuffix)))
}

func (c *crate) home() string {
	return cmp.Or(c.Env.Likely("CARGO_HOME"), c.Env.Likely("HOME")+"/.cargo")
}

// isInstalled reports whether cargo install has been run on this very folder.
func (c *crate) isInstalled() bool {
	list, err := c.View.Text(c.home() + "/.crates.toml")
	return err == nil && slices.Contains(strings.FieldsFunc(list.Text, func(r rune) bool { return r == '(' || r == ')' }), "path+file://"+c.folder)
}

// record hands over the files of one target, if some line of the package has a part in linking them.
func (c *crate) record(kind, name string, files []string) *linkage.Output {
	output := c.common
	output.Rpaths, output.Folders = slices.Clone(output.Rpaths), slices.Clone(output.Folders)
	c.link(&output, kind, name)
	if output.Span.Valid() {
		output.Record(c.Evaluator, false, files...)
	}
	return &output
}

// link gives an output what the script prints for a target of some kind: bins, examples or cdylib. With no kind, it gives all.
func (c *crate) link(output *linkage.Output, kind, name string) {
	if c.script == nil {
		return
	}
	defer func() { c.Conditional = false }()
	var flags []env.Value
	var search, library source.Span
	for _, i := range instructionsOf(c.script) {
		scope, isFlag := strings.CutPrefix(strings.Replace(i.name, "cdylib-link-arg", "link-arg-cdylib", 1), "link-arg")
		flag, isForProgram := scan.CutPrefix(i.value, name+"=")
		if i.conditional != c.Conditional {
			output.Take(c.Evaluator, c.folder, flags)
			flags, c.Conditional = nil, i.conditional
		}
		switch {
		case i.name == "link-search":
			flags, search = append(flags, searchFlag(i.value)), cmp.Or(search, i.span)
		case i.name == "link-lib":
			library = cmp.Or(library, i.span)
		case isFlag && scope == "-bin" && isForProgram:
			flags = append(flags, flag)
		case isFlag && (scope == "" || scope == "-"+kind || kind == ""):
			flags = append(flags, i.value)
		}
	}
	output.Take(c.Evaluator, c.folder, flags)
	if at := cmp.Or(search, library); at.Valid() {
		output.Span = at
		output.Add = func(entry string) []source.Edit { return printAfter(at, entry) }
	}
}

// printAfter adds a statement that gives an rpath entry, after another that stands on a line of its own.
func printAfter(call source.Span, entry string) []source.Edit {
	isStatement := strings.HasPrefix(call.File.Text[call.End:], ";")
	if !linkage.IsPlain(entry) || !scan.StartsLine(call) || !isStatement {
		return nil
	}
	end := call.File.Span(call.End+1, call.End+1)
	return end.Replace(call.File.Newline() + call.Indent() + `println!("cargo:rustc-link-arg=-Wl,-rpath,` + entry + `");`)
}

// traceDependents hands over the programs of other packages whose only build script is this one, as cargo's lists of sources show.
func (c *crate) traceDependents() {
	output := c.common
	if c.script == nil {
		return
	}
	var scripted linkage.Output
	c.link(&scripted, "bins", "")
	output.Span, output.Folders = scripted.Span, slices.Concat(output.Folders, scripted.Folders)
	if len(scripted.Rpaths) > 0 {
		output.Span = scripted.Rpaths[0].Span
	}
	output.WhyNone = "what a build script gives the linker reaches only its own package, so the program needs the rpath in its own build.rs, or in .cargo/config.toml"
	for _, name := range c.inProfiles("*.d") {
		list, err := c.View.Text(name)
		if err != nil || !output.Span.Valid() {
			continue
		}
		scripts := slices.DeleteFunc(strings.Fields(list.Text), func(file string) bool { return path.Base(file) != "build.rs" })
		if slices.Equal(scripts, []string{c.script.Path}) {
			output.Record(c.Evaluator, false, strings.TrimSuffix(name, ".d"))
		}
	}
}
