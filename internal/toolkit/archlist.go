package toolkit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/lazy"
)

// An ArchList is one tool's way to write a list of GPU architectures.
type ArchList struct {
	reader, example string
	separator       string   // beside the semicolon
	dot             string   // between the major and the minor number
	suffixes        []string // what may follow the number and its letter
	words           []string // items that are no number
	emptyItems      bool     // they are passed over
}

// The lists that variables and options hold.
var (
	TorchList = &ArchList{
		reader: "PyTorch", example: "8.0;9.0+PTX", separator: " ", dot: ".", suffixes: []string{"", "+PTX"},
		words: []string{
			"native", "All", "Auto", "Common", "Fermi", "Kepler", "Kepler+Tesla", "Kepler+Tegra", "Maxwell", "Maxwell+Tegra", "Pascal",
			"Volta", "Volta+Tegra", "Turing", "Ampere", "Ampere+Tegra", "Ada", "Hopper", "Blackwell", "Blackwell+Tegra",
		},
	}
	CMakeList = &ArchList{
		reader: "CMake", example: "80-real;90", separator: ";", suffixes: []string{"", "-real", "-virtual"},
		words: []string{"native", "all", "all-major", "OFF", "off", "NATIVE", "ALL", "RAPIDS"}, emptyItems: true,
	}
)

// anySpelling matches an architecture as any tool writes it.
var anySpelling = lazy.Regexp(`^(?i:sm_?|compute_)?(\d{1,2}?)\.?(\d)([af]?)((?i:\+ptx|-real|-virtual)?)$`)

// respell returns an item as the list's reader wants it, and its architecture, which is 0 for a word.
func (l *ArchList) respell(item string) (spelt string, sm int) {
	for _, word := range l.words {
		if item == word || item == word+"+PTX" {
			return item, 0
		}
	}
	if i := slices.IndexFunc(l.words, func(word string) bool { return strings.EqualFold(word, item) }); i >= 0 {
		return l.words[i], 0
	}
	parts := anySpelling().FindStringSubmatch(item)
	if parts == nil {
		return "", 0
	}
	i := slices.IndexFunc(l.suffixes, func(suffix string) bool { return strings.EqualFold(suffix, parts[4]) })
	if i < 0 {
		return "", 0
	}
	sm, _ = strconv.Atoi(parts[1] + parts[2])
	return parts[1] + l.dot + parts[2] + parts[3] + l.suffixes[i], sm
}

// Read returns the architectures in a list, or what is wrong with it.
func (l *ArchList) Read(value string) (sms []int, flaw Flaw, flawed bool) {
	if value == "" || strings.ContainsAny(value, "($") {
		return nil, flaw, false // the default, or a form that a build expands first
	}
	for item := range strings.SplitSeq(strings.ReplaceAll(value, l.separator, ";"), ";") {
		switch spelt, sm := l.respell(item); {
		case item == "" && l.emptyItems:
		case item == "" || spelt != item:
			effect := fmt.Sprintf("stops the build: %s does not know the architecture %q; it reads lists such as %s", l.reader, item, l.example)
			return nil, Flaw{Effect: effect, Meant: l.meant(value), Total: item != ""}, true
		case sm != 0:
			sms = append(sms, sm)
		}
	}
	return sms, flaw, false
}

func (l *ArchList) meant(value string) string {
	items := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(",; \t'\"[]", r) })
	for i, item := range items {
		items[i], _ = l.respell(item)
		if items[i] == "" {
			return ""
		}
	}
	return strings.Join(items, ";")
}
