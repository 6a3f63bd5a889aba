package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"ldlens/internal/shown"
	"ldlens/internal/source"
	"ldlens/internal/terminal"
)

// Diff returns a change as a unified diff that "patch -p0" applies, with as much context as may be shown.
// If a changed line may not be shown, the diff is masked and made a comment, since applying it would lose text.
func Diff(file, before, after string) (string, error) {
	label := file
	if terminal.Safe(file) != file || strings.ContainsAny(file, ` "`) {
		label = strconv.Quote(file)
	}
	edits := udiff.Lines(before, after)
	old, changed := source.NewFile(file, before), source.NewFile(file, after)
	for context := udiff.DefaultContextLines; ; context-- {
		diff, err := udiff.ToUnifiedDiff(label, label, before, edits, context)
		if err != nil {
			return "", err
		}
		masked, whole := maskHunks(diff.Hunks, old, changed)
		if whole {
			return diff.String(), nil
		}
		if context == 0 {
			return fmt.Sprintf("# The change to %s is only described, since its lines may hold secrets.\n%s", label, masked), nil
		}
	}
}

// maskHunks returns the lines of a diff as comments, as they may be shown, and whether that is all of them.
func maskHunks(hunks []*udiff.Hunk, old, changed *source.File) (masked string, whole bool) {
	var out strings.Builder
	whole = true
	put := func(sign string, file *source.File, number int) {
		text, all := shown.Line(file, number)
		whole = whole && all
		out.WriteString("# " + sign + text + "\n")
	}
	added := 0 // the lines added so far, less those deleted
	for _, hunk := range hunks {
		number := hunk.FromLine
		fmt.Fprintf(&out, "# line %d:\n", number)
		for _, line := range hunk.Lines {
			switch line.Kind {
			case udiff.Insert:
				put("+", changed, number+added)
				added++
			case udiff.Delete:
				put("-", old, number)
				number, added = number+1, added-1
			default:
				put(" ", old, number)
				number++
			}
		}
	}
	return out.String(), whole
}

// PutDiff adds a diff for a person to read.
func PutDiff(out *terminal.Buffer, diff string) {
	colours := map[byte]terminal.Colour{'-': terminal.Red, '+': terminal.Green, '@': terminal.Cyan}
	for line := range strings.Lines(diff) {
		sign := strings.TrimPrefix(line, "# ")[0] // a masked diff is coloured too
		out.Line(colours[sign], strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}
