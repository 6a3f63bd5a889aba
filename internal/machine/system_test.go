package machine_test

import (
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

func TestAMacRootShowsItsArchitecture(t *testing.T) {
	for description, want := range map[string]platform.Arch{
		"macos 14.5 x86_64": platform.AMD64,
		"macos 14.5 arm64":  platform.ARM64,
		"macos 14.5 x86_64\nexe /bin/sh arch=universal":  platform.ARM64,
		"macos 14.5 x86_64\ndir /usr/local/Homebrew":     platform.AMD64,
		"macos 10.15 x86_64\nexe /bin/sh arch=universal": platform.AMD64,
	} {
		root, _ := fixture.Build(t, "-- machine --\n"+description)
		if m, err := machine.New(machine.Options{Root: root}); err != nil || m.Arch != want {
			t.Errorf("%q: %+v (%v), want %s", description, m.Options, err, want)
		}
	}
}

func TestAMacThatCallsItself1016IsNewer(t *testing.T) {
	plist := func(name, version string) string {
		return "-- System/Library/CoreServices/" + name + ".plist --\n<key>ProductVersion</key><string>" + version + "</string>\n"
	}
	for archive, want := range map[string]platform.Version{
		plist("SystemVersion", "10.15.7"):                                         {10, 15, 7},
		plist("SystemVersion", "10.16"):                                           {26},
		plist("SystemVersion", "10.16") + plist(".SystemVersionPlatform", "13.2"): {13, 2},
	} {
		root, _ := fixture.Build(t, archive)
		if m, err := machine.New(machine.Options{Root: root}); err != nil || m.OS != platform.MacOS || m.Version != want {
			t.Errorf("%q: %+v (%v), want %s", archive, m.Options, err, want)
		}
	}
}
