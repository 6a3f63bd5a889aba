package patch

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"ldlens/internal/object"
)

func editELF(ctx context.Context, d *draft, c *change) error {
	before, err := elf.NewFile(d.content())
	if err != nil {
		return hazard("its table of sections is damaged")
	}
	if len(before.Sections) == 0 {
		return hazard("it has no table of sections, which patchelf needs")
	}
	if err := refusePayload(d.content(), elfParts(d.source, before)); err != nil {
		return err
	}
	patchelf, err := exec.LookPath("patchelf")
	if err != nil {
		return obstacle("patchelf is not installed")
	}
	if _, err := io.Copy(d.copy, d.source); err != nil {
		return err
	}
	for _, arguments := range patchelfSteps(c.Slices[0], c.after[0]) {
		if slices.ContainsFunc(arguments, func(word string) bool { return strings.HasPrefix(word, "@") }) {
			return obstacle("patchelf would take a name that starts with @ for a file to read")
		}
		if output, err := exec.CommandContext(ctx, patchelf, append(arguments, d.copy.Name())...).CombinedOutput(); err != nil {
			return fmt.Errorf("patchelf: %w: %s", err, bytes.TrimSpace(output))
		}
	}
	if err := compareELF(d.source, before, d.copy); err != nil {
		return hazard(fmt.Sprintf("the installed patchelf would damage it (%v), though a newer one may not", err))
	}
	return nil
}

// safeByHand reports whether patchelf can be trusted with a file when nothing checks the result.
func safeByHand(content *io.SectionReader) bool {
	file, err := elf.NewFile(content)
	if err != nil || len(file.Sections) == 0 {
		return false
	}
	// Go's own linker puts the sections' table where patchelf lets the segments' table grow.
	_, segments, sections := elfTables(content, file)
	goLayout := sections.offset == segments.offset+segments.size
	return !goLayout && refusePayload(content, elfParts(content, file)) == nil
}

// patchelfSteps gives each change a run of its own, since some releases of patchelf damage a file when given several.
func patchelfSteps(before, after *object.File) [][]string {
	steps := renamingSteps(before, after, "--replace-needed", "--set-soname")
	if slices.Equal(after.Rpaths, before.Rpaths) {
		return steps
	}
	if len(before.Rpaths) > 0 {
		// Otherwise patchelf writes over the old text, whose end the linker may share with a library's or symbol's name.
		steps = append(steps, []string{"--remove-rpath"})
	}
	switch {
	case len(after.Rpaths) == 0:
		return steps
	case after.Runpath:
		return append(steps, []string{"--set-rpath", strings.Join(after.Rpaths, ":")})
	default:
		return append(steps, []string{"--force-rpath", "--set-rpath", strings.Join(after.Rpaths, ":")})
	}
}
