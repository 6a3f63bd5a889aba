package loader

import (
	"encoding/binary"
	"iter"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A variable is one that a loader reads.
type variable uint8

const (
	ldLibraryPath variable = iota
	ldPreload
	ldBindNow
	glibcTunables
	libraryPath
	frameworkPath
	fallbackLibraryPath
	fallbackFrameworkPath
	versionedLibraryPath
	versionedFrameworkPath
	insertLibraries
	imageSuffix
	bindAtLaunch
	forceFlatNamespace
	home
	variableCount
)

var variables = [variableCount]struct {
	name   string
	reader object.Format // 0 for both
	// rare means that code which cannot be read is trusted not to set it.
	rare bool
}{
	ldLibraryPath:          {"LD_LIBRARY_PATH", 0, false},
	ldPreload:              {"LD_PRELOAD", object.ELF, true},
	ldBindNow:              {"LD_BIND_NOW", object.ELF, true},
	glibcTunables:          {"GLIBC_TUNABLES", object.ELF, true},
	libraryPath:            {"DYLD_LIBRARY_PATH", object.MachO, false},
	frameworkPath:          {"DYLD_FRAMEWORK_PATH", object.MachO, false},
	fallbackLibraryPath:    {"DYLD_FALLBACK_LIBRARY_PATH", object.MachO, false},
	fallbackFrameworkPath:  {"DYLD_FALLBACK_FRAMEWORK_PATH", object.MachO, false},
	versionedLibraryPath:   {"DYLD_VERSIONED_LIBRARY_PATH", object.MachO, true},
	versionedFrameworkPath: {"DYLD_VERSIONED_FRAMEWORK_PATH", object.MachO, true},
	insertLibraries:        {"DYLD_INSERT_LIBRARIES", object.MachO, true},
	imageSuffix:            {"DYLD_IMAGE_SUFFIX", object.MachO, true},
	bindAtLaunch:           {"DYLD_BIND_AT_LAUNCH", object.MachO, true},
	forceFlatNamespace:     {"DYLD_FORCE_FLAT_NAMESPACE", object.MachO, true},
	home:                   {"HOME", object.MachO, true},
}

// unknown stands for an entry that is not known. No real value can hold it.
const unknown = "\x00"

// A setting is a variable's text, without the origins that change on every keystroke.
type setting struct {
	text string
	set  bool
}

// A launch is all of a Request that matters, in a form that can be a key.
type launch struct {
	program, dir           string
	interpreter            string
	arch                   platform.Arch
	plugins                string // for each, a byte of flags, then the name and the caller, each with a NUL
	settings               string // for each variable that is set, a byte for it, four for its length, and its text
	bind, standIn, noCache bool
}

const (
	globalPlugin = 1 << iota
	lazyPlugin
	anyPlugin
)

func newLaunch(request *Request, format object.Format, bind bool) launch {
	key := launch{program: request.Program, interpreter: request.Interpreter, arch: request.Arch, bind: bind, standIn: request.StandIn, noCache: request.NoCache}
	settings := make([]byte, 0, 64)
	for i := range variables {
		about := &variables[i]
		if about.reader != 0 && about.reader != format {
			continue
		}
		if about.rare {
			if _, seen := request.Env.Lookup(about.name); !seen {
				continue
			}
		}
		if setting := settingOf(request.Env.Passed(about.name)); setting.set {
			settings = append(binary.LittleEndian.AppendUint32(append(settings, byte(i)), uint32(len(setting.text))), setting.text...)
		}
	}
	var plugins []byte
	for _, plugin := range request.Plugins {
		flags := byte(anyPlugin)
		if plugin.Global {
			flags |= globalPlugin
		}
		if plugin.Lazy {
			flags |= lazyPlugin
		}
		name, _, _ := strings.Cut(plugin.Name, "\x00")
		plugins = append(append(plugins, flags), name+"\x00"+plugin.Caller+"\x00"...)
	}
	key.settings, key.plugins = string(settings), string(plugins)
	return key
}

func settingOf(value env.Value, passed env.Truth) setting {
	if passed == env.No {
		return setting{}
	}
	text, known := value.Known()
	switch {
	case known && passed == env.Maybe:
		return setting{unknown, true}
	case known:
		return setting{text, true}
	}
	var entries []string
	for _, entry := range value.Entries() {
		if text, known = entry.Known(); !known {
			text = unknown
		}
		entries = append(entries, text)
	}
	return setting{strings.Join(entries, ":"), true}
}

func (l *launch) pluginList() []Plugin {
	var plugins []Plugin
	for rest := l.plugins; rest != ""; {
		flags := rest[0]
		plugin := Plugin{Global: flags&globalPlugin != 0, Lazy: flags&lazyPlugin != 0}
		plugin.Name, rest, _ = strings.Cut(rest[1:], "\x00")
		plugin.Caller, rest, _ = strings.Cut(rest, "\x00")
		plugins = append(plugins, plugin)
	}
	return plugins
}

// given returns a variable as the program is started with it.
func (l *launch) given(which variable) setting {
	const header = 5
	for rest := l.settings; rest != ""; {
		end := header + table(rest).u32(1)
		if variable(rest[0]) == which {
			return setting{rest[header:end], true}
		}
		rest = rest[end:]
	}
	return setting{}
}

// setting returns a variable as the loader gets it.
func (p *Process) setting(which variable) setting {
	if p.Restricted != Unrestricted {
		return setting{}
	}
	return p.launch.given(which)
}

// entries yields each entry of a search path, with a step that names it.
func (p *Process) entries(which variable) iter.Seq2[Step, string] {
	return func(yield func(Step, string) bool) {
		list := p.setting(which).text
		for step, more := (Step{Source: Variable, Variable: variables[which].name}), list != ""; more; step.Index++ {
			var entry string
			if entry, list, more = strings.Cut(list, ":"); !yield(step, entry) {
				return
			}
		}
	}
}

func (p *Process) bindsNow() bool {
	now, atLaunch := p.setting(ldBindNow).text, p.setting(bindAtLaunch)
	if mac, ok := p.rules.(*dyld); ok {
		return mac.old && atLaunch.set && atLaunch.text != unknown
	}
	return p.Model == Musl || now != "" && now != unknown
}
