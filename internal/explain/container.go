package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/object"
	"ldlens/internal/script"
	"ldlens/internal/script/docker"
	"ldlens/internal/source"
)

// containerForms are the errors of a container that could not start its program. Older runtimes do not name it.
func containerForms() []form {
	const exec = "(?:\\bexec (/[^:]+|\\.[^:]+): |exec user process caused:? \"?|exec container process (?:\\([^)]*\\) )?`([^']+)['`]: )"
	return []form{
		{"such file or directory", exec + `(?i:no such file or directory)`, startRule, (*explainer).noInterpreterInImage},
		{"xec format error", exec + `(?i:exec format error)`, startRule, (*explainer).wrongFormatInImage},
		// The arguments are left out of the match, so that they are not shown.
		{"exec: ", `exec: \\*"\w+=`, startRule, says("the image's command starts with a setting, which only a shell understands; put env before it")},
		{"OCI runtime", `exec: \\*"[^"\\ ]+ `, startRule, says("the image's command is one word with spaces in it; give each argument a string of its own")},
		{"exec: ", `exec: \\*"([^"\\ ]+)\\*": (?:stat [^:]+: no such file or directory|executable file not found)`, startRule, (*explainer).notInImage},
		{"exec: ", `exec: \\*"([^"\\ ]+)\\*": permission denied`, startRule, func(e *explainer, p []string) string {
			for _, file := range e.inImage(p[0]) {
				if !e.view.Stat(file).Executable() {
					e.run("chmod", "+x", file)
					return file + " is not executable, and COPY keeps its mode; change that, and build the image again"
				}
			}
			return p[0] + " is not executable in the image; copy it with COPY --chmod=755"
		}},
	}
}

// inImage returns the project's files that a program in an image may have been copied from, the likeliest first.
func (e *explainer) inImage(program string) (files []string) {
	e.otherMachine = fromContainer
	if named := e.named(path.Base(program)); len(named) > 0 {
		return named
	}
	scripts, _ := e.entries()
	for _, entry := range scripts {
		text, err := e.view.Text(entry.Path)
		if entry.Format != docker.Format || err != nil {
			continue
		}
		copied, run := docker.Uses(text)
		if program == "" {
			for _, word := range slices.Backward(run) { // the entry point is most often last
				files = append(files, e.named(path.Base(word))...)
			}
		} else if !slices.ContainsFunc(run, func(word string) bool { return path.Base(word) == path.Base(program) }) {
			continue
		}
		for _, name := range copied { // it may have another name in the image
			files = append(files, path.Join(path.Dir(entry.Path), name))
		}
	}
	return files
}

func (e *explainer) noInterpreterInImage(p []string) string {
	name, likely := cmp.Or(p...), ""
	for _, file := range e.inImage(name) {
		line, _, _ := strings.Cut(e.view.Head(file), "\n")
		shebang, isScript := script.ParseShebang(line)
		if isScript && strings.HasSuffix(line, "\r") {
			e.noteFirstLine(file)
			return file + " " + windowsEndings + ", and build the image again"
		}
		// env would have started, and complained itself.
		if isScript && !strings.Contains(line, "/env ") && shebang.Program() != "sh" {
			likely = cmp.Or(likely, fmt.Sprintf("the #! line of %s names the interpreter %s, which the image lacks, as Alpine lacks bash; install it there, or name another", file, shebang.Program()))
		}
		if binary := e.binary(file); binary != nil && binary.Interpreter != "" {
			likely = cmp.Or(likely, fmt.Sprintf("%s is linked dynamically, and the image lacks its loader %s: Alpine has musl's, Debian glibc's, and scratch none; "+
				"link it statically (for Go, with CGO_ENABLED=0), or use a base image with the same C library", file, binary.Interpreter))
		}
	}
	return cmp.Or(likely, "the image has "+cmp.Or(name, "the program")+", but not its interpreter or loader; "+unsettled+
		"a script may have CRLF line endings or name an absent shell, and a binary may be linked dynamically for another C library, as glibc is not Alpine's musl")
}

func (e *explainer) wrongFormatInImage(p []string) string {
	name := cmp.Or(p...)
	for _, file := range e.inImage(name) {
		head, binary := e.view.Head(file), e.binary(file)
		isTheProgram := path.Base(file) == path.Base(name) || path.Ext(file) == ".sh"
		switch {
		case binary != nil && binary.Format != object.ELF:
			return fmt.Sprintf("%s is built for %s, and a container runs Linux programs; build it for Linux", file, binary.Format.System().Name)
		case binary != nil && binary.Arch != e.view.Arch:
			return fmt.Sprintf("%s is built for the %s architecture, not %s; build it for the processor that runs the container", file, binary.Arch, e.view.Arch)
		case strings.HasPrefix(head, source.BOM+"#!"):
			e.noteFirstLine(file)
			return file + " starts with a byte-order mark (BOM), which hides its #! line; save it without one"
		case binary == nil && isTheProgram && e.view.Stat(file).IsFile() && !strings.HasPrefix(head, "#!"):
			e.noteFirstLine(file)
			return file + " does not start with a #! line (a shebang), and a container starts it without a shell; put one such as #!/bin/sh first"
		}
	}
	return cmp.Or(name, "the program") + " is most likely for another processor architecture than the one that runs the container, or is a script without a #! line; " +
		"build or pull the image with --platform, such as linux/amd64 or linux/arm64"
}

func (e *explainer) notInImage(p []string) string {
	e.otherMachine = fromContainer
	if named := e.named(path.Base(p[0])); len(named) > 0 {
		e.note("the project has %s", named[0])
	}
	return p[0] + " is not in the image, or not on its PATH; copy or install it there, and see that no volume hides it"
}

func (e *explainer) noteFirstLine(name string) {
	if file, err := e.view.Text(name); err == nil {
		e.noteAt(file.Span(0, 0), "the cause is here")
	}
}
