package object

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/types"

	"ldlens/internal/platform"
)

// namingCommands are those that go-macho parses. None of them makes it read outside the command.
var namingCommands = []types.LoadCmd{
	types.LC_LOAD_DYLIB, types.LC_RPATH, types.LC_ID_DYLIB, types.LC_LOAD_WEAK_DYLIB, types.LC_REEXPORT_DYLIB,
	types.LC_LOAD_UPWARD_DYLIB, types.LC_BUILD_VERSION, types.LC_DYLD_ENVIRONMENT,
	types.LC_VERSION_MIN_MACOSX, types.LC_VERSION_MIN_IPHONEOS, types.LC_VERSION_MIN_TVOS, types.LC_VERSION_MIN_WATCHOS,
	types.LC_SUB_FRAMEWORK, types.LC_SUB_UMBRELLA, types.LC_SUB_LIBRARY,
}

// The platforms whose code runs on a Mac.
const (
	PlatformMacOS    = "macOS"
	PlatformCatalyst = "Mac Catalyst"
)

var platforms = [...]string{1: PlatformMacOS, "iOS", "tvOS", "watchOS", "bridgeOS", PlatformCatalyst,
	"the iOS simulator", "the tvOS simulator", "the watchOS simulator", "DriverKit", "visionOS", "the visionOS simulator"}

// readNames reads the libraries, rpaths and versions from headers whose sizes have been checked.
func readNames(r *reader, file *File, headers []byte) {
	if r.err != nil {
		return
	}
	parsed, err := macho.NewFile(bytes.NewReader(headers), macho.FileConfig{LoadIncluding: namingCommands})
	if err != nil {
		r.fail(ErrMalformed, err.Error())
		return
	}
	parts := map[string]bool{}
	for _, load := range parsed.Loads {
		switch load := load.(type) {
		case *macho.LoadDylib:
			file.addNeed(&load.Dylib)
		case *macho.WeakDylib:
			file.addNeed(&load.Dylib)
		case *macho.ReExportDylib:
			file.addNeed(&load.Dylib)
		case *macho.UpwardDylib:
			file.addNeed(&load.Dylib)
		case *macho.IDDylib:
			file.ID, file.Current, file.Compatibility = load.Name, versionOf(load.CurrentVersion), versionOf(load.CompatVersion)
		case *macho.Rpath:
			file.Rpaths = append(file.Rpaths, load.Path)
		case *macho.DyldEnvironment:
			file.Environment = append(file.Environment, load.Name)
		case *macho.SubFramework:
			file.Umbrella = load.Framework
		case *macho.SubUmbrella:
			parts[load.Umbrella] = true
		case *macho.SubLibrary:
			parts[load.Library] = true
		default:
			file.readPlatform(load)
		}
	}
	if len(file.Needs) > maxNeeds {
		r.fail(ErrMalformed, "it needs more than the limit of 16,384 libraries")
	}
	for i, need := range file.Needs { // how a library was re-exported before 10.5
		stem, _, _ := strings.Cut(path.Base(need.Name), ".")
		file.Needs[i].Reexport = need.Reexport || parts[stem]
	}
}

func (f *File) addNeed(dylib *macho.Dylib) {
	const useWeak, useReexport = 1, 2
	weak := dylib.LoadCmd == types.LC_LOAD_WEAK_DYLIB || dylib.Flags&useWeak != 0
	reexport := dylib.LoadCmd == types.LC_REEXPORT_DYLIB || dylib.Flags&useReexport != 0
	f.Needs = append(f.Needs, Dependency{
		Name:          dylib.Name,
		Weak:          weak && !reexport, // dyld calls the pair illegal, and drops the weakness
		Reexport:      reexport,
		Compatibility: versionOf(dylib.CompatVersion),
	})
}

func (f *File) readPlatform(load macho.Load) {
	if f.Platform == PlatformMacOS { // a library for both macOS and Catalyst counts as for macOS
		return
	}
	switch load := load.(type) {
	case *macho.BuildVersion:
		f.Platform, f.MinOS, f.SDK = "another platform", versionOf(load.Minos), versionOf(load.Sdk)
		if int(load.Platform) < len(platforms) {
			f.Platform = platforms[load.Platform]
		}
	case *macho.VersionMinMacOSX:
		f.Platform, f.MinOS, f.SDK = PlatformMacOS, versionOf(load.Version), versionOf(cmp.Or(load.Sdk, load.Version))
	case *macho.VersionMiniPhoneOS:
		f.Platform = "iOS"
	case *macho.VersionMinTvOS:
		f.Platform = "tvOS"
	case *macho.VersionMinWatchOS:
		f.Platform = "watchOS"
	}
}

func versionOf(packed types.Version) platform.Version {
	return platform.Version{int(packed >> 16), int(packed >> 8 & 0xff), int(packed & 0xff)}
}
