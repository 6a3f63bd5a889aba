package cgo

import (
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A header is what a Go file says up to the end of its imports.
type header struct {
	imports    []string
	constraint constraint.Expr // nil if it has no //go:build line
	directives []directive
}

// A directive is a #cgo LDFLAGS line.
type directive struct {
	span, flags source.Span
	constraint  constraint.Expr // nil if it is for every system
}

var headerOf = scan.PerFile(func(file *source.File) *header {
	h := &header{}
	// A file that is half typed gives what could be read.
	tree, _ := parser.ParseFile(token.NewFileSet(), "", file.Text, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	for _, group := range tree.Comments {
		for _, comment := range group.List {
			if comment.Pos() < tree.Package && constraint.IsGoBuild(comment.Text) {
				h.constraint, _ = constraint.Parse(comment.Text)
			}
		}
	}
	for _, declaration := range tree.Decls {
		if imports, ok := declaration.(*ast.GenDecl); ok && imports.Tok == token.IMPORT {
			h.takeImports(file, imports)
		}
	}
	return h
})

func (h *header) takeImports(file *source.File, imports *ast.GenDecl) {
	for _, spec := range imports.Specs {
		imported := spec.(*ast.ImportSpec)
		name, _ := strconv.Unquote(imported.Path.Value)
		h.imports = append(h.imports, name)
		preamble := imported.Doc
		if preamble == nil && len(imports.Specs) == 1 {
			preamble = imports.Doc
		}
		if name != "C" || preamble == nil {
			continue
		}
		for _, comment := range preamble.List {
			// The parser drops carriage returns from a comment's text, so its end is sought in the file.
			c := scan.Over(file.Span(int(comment.Pos())-1, len(file.Text)))
			end := "\n"
			if c.Take(2).Text() == "/*" {
				end = "*/"
			}
			h.takeDirectives(c.Through(end))
		}
	}
}

func (h *header) takeDirectives(comment source.Span) {
	for c := scan.Over(comment); !c.Done(); {
		line := scan.Trim(c.Through("\n"))
		head, flags, _ := scan.Cut(line, ":")
		words := strings.Fields(head.Text())
		if len(words) < 2 || words[0] != "#cgo" || words[len(words)-1] != "LDFLAGS" {
			continue
		}
		d := directive{span: line, flags: flags}
		if conditions := words[1 : len(words)-1]; len(conditions) > 0 {
			d.constraint, _ = constraint.Parse("// +build " + strings.Join(conditions, " "))
		}
		h.directives = append(h.directives, d)
	}
}

// words splits a directive's flags as the go command does. No shell reads them.
func (d directive) words() (words []env.Value) {
	var word env.Value
	quote := ""
	for c := scan.Over(d.flags); !c.Done(); {
		start := c.Start
		switch {
		case c.Accept("${SRCDIR}"):
			word = append(word, env.Computed(path.Dir(c.Path()), c.Since(start))...)
		case c.Accept(`\`):
			word = append(word, env.Computed(c.Take(1).Text(), c.Since(start))...)
		case quote != "" && c.Accept(quote):
			quote = ""
		case quote == "" && c.At(`"'`):
			quote = c.Take(1).Text()
		case quote == "" && c.While(scan.Blanks).Len() > 0:
			words, word = append(words, word), nil
		default:
			word = scan.Append(word, c.Take(1))
		}
	}
	return slices.DeleteFunc(append(words, word), func(word env.Value) bool { return word == nil })
}

var (
	goSystems    = strings.Fields("aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos")
	goProcessors = strings.Fields("386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm")
)

// tags are the build tags that are set.
type tags []string

func tagsFor(view *machine.View) tags {
	processor := string(view.Arch)
	if view.Arch == platform.AMD64 {
		processor = "amd64"
	}
	return tags{strings.ToLower(view.System().Kernel), processor, "unix", "cgo", "gc"}
}

func (t tags) satisfy(condition constraint.Expr) bool {
	return condition == nil || condition.Eval(func(tag string) bool { return slices.Contains(t, tag) || strings.HasPrefix(tag, "go1.") })
}

// admit reports whether a file's name lets it into the build, as that of io_windows.go may not.
func (t tags) admit(name string) bool {
	stem, isGo := strings.CutSuffix(name, ".go")
	if !isGo || strings.HasSuffix(stem, "_test") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
		return false
	}
	for _, names := range [][]string{goProcessors, goSystems} {
		at := strings.LastIndexByte(stem, '_')
		if suffix := stem[at+1:]; at >= 0 && slices.Contains(names, suffix) {
			if !slices.Contains(t, suffix) {
				return false
			}
			stem = stem[:at]
		}
	}
	return true
}
