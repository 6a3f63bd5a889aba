package systemd

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/script/flat"
	"ldlens/internal/source"
)

// A manager is the system's or a user's systemd. In its paths, ~ is the user's home.
type manager struct {
	user       bool
	folders    string // where it finds units, in order of priority
	settings   string // its own files of settings, each with a folder of drop-ins
	specifiers map[string]string
}

func managers() []*manager {
	return []*manager{
		{
			folders: `/etc/systemd/system.control /etc/systemd/system /run/systemd/system /usr/local/lib/systemd/system
				/lib/systemd/system /usr/lib/systemd/system`,
			settings: "/etc/systemd/system.conf",
			// %h is root's home, whatever User= says.
			specifiers: map[string]string{"h": "/root", "u": "root", "t": "/run", "S": "/var/lib", "C": "/var/cache", "L": "/var/log", "E": "/etc"},
		},
		{
			user: true,
			folders: `~/.config/systemd/user.control ~/.config/systemd/user /etc/xdg/systemd/user /etc/systemd/user /run/systemd/user
				~/.local/share/systemd/user /usr/local/share/systemd/user /usr/share/systemd/user /usr/local/lib/systemd/user /usr/lib/systemd/user`,
			settings:   "/etc/systemd/user.conf ~/.config/systemd/user.conf",
			specifiers: map[string]string{},
		},
	}
}

func (u *unit) isUsers() bool { return u.manager != nil && u.manager.user }

// inHome returns the paths of a list, with the user's home in place of ~.
func (u *unit) inHome(list string) (paths []string) {
	for name := range strings.FieldsSeq(list) {
		paths = append(paths, strings.Replace(name, "~", u.Env.Likely("HOME"), 1))
	}
	return paths
}

// locate finds the manager that reads a file, by its path below one of that manager's folders. It may be linked there.
func (u *unit) locate(file *source.File, below string) {
	for _, m := range managers() {
		reads := func(folder string) bool { return u.View.RealPath(folder+"/"+below) == file.Path }
		inOtherHome := m.user && strings.HasSuffix(file.Path, "/.config/systemd/user/"+below)
		if !inOtherHome && !slices.ContainsFunc(u.inHome(m.folders), reads) {
			continue
		}
		u.manager = m
		stem := strings.TrimSuffix(u.name, ".service")
		prefix, instance, _ := strings.Cut(stem, "@")
		// A template, or a drop-in for many units, does not show the name.
		if !strings.HasSuffix(stem, "@") && !strings.HasSuffix(stem, "-") {
			m.specifiers["n"], m.specifiers["N"], m.specifiers["p"], m.specifiers["i"] = u.name, stem, prefix, instance
		}
		return
	}
}

// parts returns the unit that a file belongs to and its drop-ins, in the order in which they apply.
func (u *unit) parts(file *source.File) (files []*source.File) {
	folder, below := path.Dir(file.Path), path.Base(file.Path)
	isDropIn := path.Ext(below) == ".conf"
	u.name = below
	if isDropIn {
		u.name = strings.TrimSuffix(path.Base(folder), ".d")
		folder, below = path.Dir(folder), path.Join(path.Base(folder), below)
	}
	u.locate(file, below)
	folders := []string{folder}
	if u.manager != nil {
		folders = append(u.inHome(u.manager.folders), folder)
	}
	names := namesFor(u.name)
	var dropIns, forAll []string
	for _, folder := range folders {
		for _, name := range names {
			dropIns = append(dropIns, folder+"/"+name+".d")
			if main, err := u.View.Text(folder + "/" + name); err == nil && isDropIn && files == nil {
				files = append(files, main)
			}
		}
		forAll = append(forAll, folder+"/service.d")
	}
	if !isDropIn {
		files = append(files, file)
	}
	files = append(files, flat.Layered(u.View, append(dropIns, forAll...))...)
	if !slices.Contains(files, file) {
		files = append(files, file)
	}
	return files
}

// namesFor returns the names whose drop-ins a unit gets: its own, its template's, and each start of it that ends in a dash.
func namesFor(unit string) []string {
	names := []string{unit}
	prefix, _, isInstance := strings.Cut(strings.TrimSuffix(unit, ".service"), "@")
	if isInstance {
		names = append(names, prefix+"@.service")
	}
	for dash := strings.LastIndexByte(prefix, '-'); dash > 0; dash = strings.LastIndexByte(prefix[:dash], '-') {
		names = append(names, prefix[:dash+1]+".service")
	}
	return names
}
