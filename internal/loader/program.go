package loader

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// runnable returns the architectures that the target runs, best first.
func runnable(m *machine.Machine) []platform.Arch {
	switch {
	case m.OS == platform.MacOS && m.Arch == platform.ARM64:
		return []platform.Arch{platform.ARM64, platform.AMD64} // through Rosetta
	case m.OS == platform.MacOS && !m.Version.AtLeast(10, 7):
		return []platform.Arch{platform.AMD64, platform.I386, "ppc"}
	case m.OS == platform.MacOS && m.Version.AtLeast(10, 15):
		return []platform.Arch{platform.AMD64}
	case m.Arch == platform.ARM64:
		return []platform.Arch{platform.ARM64, "arm"}
	case m.Arch == platform.AMD64:
		return []platform.Arch{platform.AMD64, platform.I386}
	}
	return []platform.Arch{m.Arch}
}

// chooseSlice returns the slice that would run, or any slice and why none does.
func chooseSlice(v *machine.View, binary *object.Binary, wanted platform.Arch) (file *object.File, unfit string) {
	if binary.Format != v.System().Format {
		return cmp.Or(binary.Slice(v.Arch), binary.Slices[0]), fmt.Sprintf("is built for %s, not %s", binary.Format.System().Name, v.Describe())
	}
	for _, arch := range runnable(v.Machine) {
		if file := binary.Slice(arch); file != nil && (wanted == "" || wanted == arch) {
			if !slices.Contains([]string{"", object.PlatformMacOS, object.PlatformCatalyst}, file.Platform) {
				unfit = fmt.Sprintf("is built for %s, not macOS", file.Platform)
			}
			return file, unfit
		}
	}
	if wanted != "" && binary.Slice(wanted) == nil {
		return binary.Slices[0], fmt.Sprintf("is built for %s, not %s", archsOf(binary), wanted)
	}
	return binary.Slices[0], fmt.Sprintf("is built for %s, which %s does not run", cmp.Or(string(wanted), archsOf(binary)), v.Describe())
}

func (b *builder) refuseProgram(file *object.File, why string) {
	// When only --os says what the target is, this computer's /bin/sh stands in for the target's.
	borrowed := file.Format != b.v.System().Format && machine.BelongsToSystem(file.Path)
	if !borrowed {
		b.fault(Fault{Kind: WrongProgram, Image: b.Images[0], Detail: why})
	} else if protected(b.v.Machine, file.Path) && !b.hostUnknown() {
		b.Restricted = SIP
	}
	b.refused = true
}

// changesUser reports whether running a file gives the process another user or group.
func changesUser(v *machine.View, info *machine.Info) bool {
	const setgidProgram = unix.S_ISGID | unix.S_IXGRP
	if info.Mode&setgidProgram == setgidProgram {
		return true
	}
	return info.Mode&unix.S_ISUID != 0 && (v.Root != "" || int(info.UID) != os.Getuid())
}

// protected reports whether SIP covers a program.
func protected(m *machine.Machine, path string) bool {
	return m.OS == platform.MacOS && m.Version.AtLeast(10, 11) && machine.BelongsToSystem(path) && !machine.Within(path, "/System/Volumes/Data")
}

// Ignores reports whether the program's loader disregards a variable because of its restriction.
func (p *Process) Ignores(name string) bool {
	switch {
	case p.Restricted == Unrestricted:
		return false
	case p.Model == Dyld || p.Restricted == SIP:
		mac, ok := p.rules.(*dyld)
		return strings.HasPrefix(name, "DYLD_") || name == "LD_LIBRARY_PATH" && ok && mac.old
	}
	return slices.Contains(unsafeVariables, name)
}

// unsafeVariables are those of ld.so's that glibc deletes in a privileged process.
var unsafeVariables = []string{"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT", "LD_DEBUG", "LD_DEBUG_OUTPUT", "LD_ORIGIN_PATH", "LD_PROFILE"}

// Strips reports whether the loader deletes a variable, so that the program's children lose it too.
func (p *Process) Strips(name string) bool {
	return p.Ignores(name) && (p.Model != Musl || p.Restricted == SIP)
}
