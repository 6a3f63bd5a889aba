package patch

import (
	"io"
	"maps"
	"os"
	"slices"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/terminal"
)

// A Refusal is a change that ldlens leaves to a person.
type Refusal struct {
	File     string   // the host path
	Reason   string   // a clause, as in "it belongs to the system"
	Commands []string // make the change by hand; none if that would harm the file
}

func (r *Refusal) Error() string { return "will not change " + r.File + ": " + r.Advice() }

// Advice returns the reason with what to do instead. It leads into Commands, if there are any.
func (r *Refusal) Advice() string {
	if len(r.Commands) == 0 {
		return r.Reason + ". Link it again with the right paths, or start it with a search path."
	}
	return r.Reason + ". To make the change yourself:"
}

// An obstacle is the reason for a Refusal.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// A hazard is the reason for a Refusal of a change that would do harm by hand too.
type hazard string

func (h hazard) Error() string { return string(h) }

// Commands returns the shell commands that make patches by hand. They are
// quoted for bash and zsh, and hold no character that a terminal would act on.
// There are none for a file that the tools could ruin.
func Commands(v *machine.View, patches ...object.Patch) (commands []string) {
	changes, _ := combine(v, patches) // there are no commands for a file that cannot be read
	for _, c := range changes {
		file := v.HostPath(c.Info.Path)
		if c.fragile(file) {
			continue
		}
		tool, steps := c.Format.System().RpathTool, installNameToolSteps
		if c.Format == object.ELF {
			steps = patchelfSteps
		}
		for _, arguments := range steps(c.Slices[0], c.after[0]) {
			commands = append(commands, terminal.Command(slices.Concat([]string{tool}, arguments, []string{file})...))
		}
		if c.Format == object.MachO {
			identity := "-"
			if c.signedByIdentity(v) {
				identity = "YOUR_IDENTITY"
			}
			const keep = "--preserve-metadata=identifier,entitlements,flags"
			commands = append(commands, terminal.Command("codesign", "--force", "--sign", identity, keep, file))
		}
	}
	return commands
}

// fragile looks only at ELF files. Apple's tools refuse what they would ruin.
func (c *change) fragile(host string) bool {
	if c.Format != object.ELF {
		return false
	}
	file, err := os.Open(host)
	if err != nil {
		return true
	}
	defer file.Close()
	return !safeByHand(io.NewSectionReader(file, 0, c.Info.Size))
}

func installNameToolSteps(old, patched *object.File) (steps [][]string) {
	before, after := old.Rpaths, patched.Rpaths
	// The tool only appends, so everything after the common start is deleted and added again.
	kept := 0
	for kept < min(len(before), len(after)) && before[kept] == after[kept] {
		kept++
	}
	for _, entry := range before[kept:] {
		steps = append(steps, []string{"-delete_rpath", entry})
	}
	for _, entry := range after[kept:] {
		steps = append(steps, []string{"-add_rpath", entry})
	}
	return append(steps, renamingSteps(old, patched, "-change", "-id")...)
}

func renamingSteps(before, after *object.File, changeNeed, changeID string) (steps [][]string) {
	names := renamed(before, after)
	for _, old := range slices.Sorted(maps.Keys(names)) {
		steps = append(steps, []string{changeNeed, old, names[old]})
	}
	if after.ID != before.ID {
		steps = append(steps, []string{changeID, after.ID})
	}
	return steps
}
