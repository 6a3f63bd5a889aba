// Package packages names the package that has a library, from the records that are already on a machine.
//
// Invariant: it starts no process and asks no server, and reads nothing until it is asked about a library.
package packages

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/terminal"
)

// A Query is a library that is absent.
type Query struct {
	Library string
	User    string        // the real path of the file that needs it, or ""
	Arch    platform.Arch // of that file; "" for the machine's
	Env     env.Env
	// Quick leaves out apt's lists, which take a tenth of a second to read.
	Quick bool
}

// An Answer says how to get a library. It is zero if nothing is known.
type Answer struct {
	// Clause names the package, as in "the package libz1 has it". It is "" if only a search can tell.
	Clause string
	// Command installs the package or, with no Clause, searches for it. It is ready to paste.
	Command string
}

// sources are asked in order. What the user of a library was installed with comes before the system.
var sources = []func(*machine.View, Query) (Answer, bool){fromWheel, fromConda, fromDpkg, fromApt}

// For returns what a machine knows of where a library comes from.
func For(view *machine.View, query Query) Answer {
	query.Arch = cmp.Or(query.Arch, view.Arch)
	query.Library = path.Base(query.Library)
	for _, source := range sources {
		if answer, found := source(view, query); found {
			return answer
		}
	}
	return Answer{Command: searchCommand(view, query)}
}

// searches give each family of distributions its search, in which % stands for the library.
var searches = []struct{ ids, command string }{
	{"debian ubuntu", "apt-file search /%"},
	{"fedora rhel centos amzn", "dnf provides */%"},
	{"suse opensuse sles", "zypper search --provides %"},
	{"arch", "pacman -F %"},
	{"alpine", "apk search so:%"},
	{"void", "xlocate /%"},
	{"nixos", "nix-locate lib/%"},
}

func searchCommand(view *machine.View, query Query) string {
	ids := distribution(view)
	for _, search := range searches {
		if !slices.ContainsFunc(strings.Fields(search.ids), func(id string) bool { return slices.Contains(ids, id) }) {
			continue
		}
		words := strings.Fields(search.command)
		words[len(words)-1] = strings.Replace(words[len(words)-1], "%", strings.TrimLeft(query.Library, "-"), 1)
		return terminal.Command(words...)
	}
	return ""
}

// distribution returns the names of the machine's distribution, and of those that it is like.
func distribution(view *machine.View) (ids []string) {
	for _, name := range []string{"/etc/os-release", "/usr/lib/os-release"} {
		for line := range strings.Lines(view.Contents(name)) {
			if key, value, _ := strings.Cut(line, "="); key == "ID" || key == "ID_LIKE" {
				ids = append(ids, strings.Fields(strings.Trim(value, "\"'\r\n"))...)
			}
		}
	}
	return ids
}

// isPackageName reports whether a name from a record can be given to an installer, which must not take it for an option.
func isPackageName(name string) bool { return name != "" && !strings.HasPrefix(name, "-") }
