package python

import "strings"

// This file takes dotted names apart.

// splitName returns the package above a module, or "", and the module's own name.
func splitName(dotted string) (parent, leaf string) {
	dot := strings.LastIndexByte(dotted, '.')
	return dotted[:max(dot, 0)], dotted[dot+1:]
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func topOf(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// absolute resolves the dots of a relative import. It returns "" if they climb too far.
func absolute(name, parent string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	for range len(name) - len(rest) - 1 {
		parent, _ = splitName(parent)
	}
	if parent == "" || rest == "" {
		return parent
	}
	return parent + "." + rest
}
