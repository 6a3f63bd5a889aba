package server

import (
	"net/url"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"
)

// untitledScheme starts the URI of a document that has never been saved.
const untitledScheme = "untitled:"

// filePath returns the path that a URI names, if it is a file of this computer.
func filePath(u uri.URI) (string, bool) {
	if !u.IsFile() || !filepath.IsAbs(u.FsPath()) {
		return "", false
	}
	return filepath.Clean(u.FsPath()), true
}

// pathOf is like filePath, but also gives an untitled document a path, whose last name is its URI.
func (s *server) pathOf(u uri.URI) (string, bool) {
	if strings.HasPrefix(string(u), untitledScheme) {
		return filepath.Join(s.untitled, url.PathEscape(string(u))), true
	}
	return filePath(u)
}

// uriOf is the reverse of pathOf.
func (s *server) uriOf(path string) uri.URI {
	name, err := url.PathUnescape(filepath.Base(path))
	if err == nil && strings.HasPrefix(name, untitledScheme) && filepath.Dir(path) == s.untitled {
		return uri.URI(name)
	}
	return uri.File(path)
}
