package machine_test

import (
	"slices"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

func TestOverlay(t *testing.T) {
	var files, system fixture.Memory
	files.Put("/work/dist/motd", 0o644, []byte("shipped"))
	files.Put("/work/secret", 0o644, nil)
	system.Put("/etc/motd", 0o644, []byte("clean"))
	system.Put("/etc/hosts", 0o644, nil)
	home, err := machine.New(machine.Options{Root: "/home!", Source: &files})
	if err != nil {
		t.Fatal(err)
	}
	base := machine.Options{Root: "/base!", Source: &system, OS: platform.Linux}
	first := &machine.Overlay{Base: base, Layers: []machine.Layer{{At: "/out/deep", From: "/work/dist"}}}
	second := &machine.Overlay{Base: base, Layers: []machine.Layer{{At: "/etc", From: "/out/deep", Of: first}}}

	view := home.View()
	there := view.On(second)
	if text, err := there.Text("/etc/motd"); err != nil || text.Text != "shipped" || text.Path != "/work/dist/motd" {
		t.Errorf("the file that two layers carried is %+v, %v", text, err)
	}
	if got, want := there.List("/etc"), []machine.Name{{"hosts", machine.File}, {"motd", machine.File}}; !slices.Equal(got, want) {
		t.Errorf("the merged folder has %v; want %v", got, want)
	}
	if there.Stat("/work/secret").Exists() || there.Stat("/etc/../secret").Exists() || there.Stat("/etc/new").Exists() {
		t.Error("a file that was not laid is there")
	}

	// A change at home reaches the overlay, also once its answers have been swept.
	home.Sweep([]*machine.View{view})
	files.Put("/work/dist/new", 0o644, nil)
	home.Refresh("/work/dist/new")
	if !view.Stale() || !home.View().On(second).Stat("/etc/new").Exists() {
		t.Error("a new file was not noticed")
	}
	home.Sweep(nil)
	files.Remove("/work/dist/new")
	home.Refresh("/work/dist/new")
	if home.Size() != 0 || home.View().On(second).Stat("/etc/new").Exists() {
		t.Error("an answer outlived the sweep")
	}
}
