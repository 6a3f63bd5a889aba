package guest

import (
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

// maxGoFiles bounds the files that are read for one build.
const maxGoFiles = 200

// goImports returns what the Go package in a folder imports, by itself and through the packages of its own module.
// Files that are built only under some constraint are left out.
func goImports(view *machine.View, folder string) (imports []string) {
	top, module := goModule(view, folder)
	read := 0
	for folders := []string{folder}; len(folders) > 0; folders = folders[1:] {
		for _, name := range view.Glob(machine.EscapeGlob(folders[0]) + "/*.go") {
			if read++; read > maxGoFiles {
				return imports
			}
			file, err := view.Text(name)
			if err != nil || isForOtherBuild(name) {
				continue
			}
			for _, imported := range importsOf(file.Text) {
				below, isOwn := strings.CutPrefix(imported+"/", module+"/")
				if isOwn && !slices.Contains(imports, imported) {
					folders = append(folders, path.Join(top, below))
				}
				imports = append(imports, imported)
			}
		}
	}
	return imports
}

func isForOtherBuild(name string) bool {
	suffix := strings.TrimSuffix(name[strings.LastIndexByte(name, '_')+1:], ".go")
	return slices.Contains([]string{"test", "windows", "darwin", "freebsd", "js"}, suffix)
}

// goModule returns the folder and the name of the module that a folder is in.
func goModule(view *machine.View, folder string) (top, name string) {
	for top = folder; path.IsAbs(top) && top != "/"; top = path.Dir(top) {
		if file, err := view.Text(top + "/go.mod"); err == nil {
			words := strings.Fields(file.Text)
			if i := slices.Index(words, "module"); i >= 0 && i+1 < len(words) {
				return top, words[i+1]
			}
		}
	}
	return "", ""
}

func importsOf(text string) (imports []string) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, scanner.ScanComments)
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.COMMENT:
			if strings.HasPrefix(literal, "//go:build") {
				return nil
			}
		case token.STRING:
			imports = append(imports, strings.Trim(literal, "\"`"))
		case token.EOF, token.FUNC, token.VAR, token.CONST, token.TYPE:
			return imports
		}
	}
}
