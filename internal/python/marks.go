package python

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// actions are the marks of a file that may do more than import. Those of ownActions count only if it is not installed.
var (
	actions    = slices.Concat(openers, []string{"sys.path", "addsitedir(", "setdlopenflags(", "CUDAExtension(", "os.execv", "os.execl", "load_ext(", swigHelper + "("})
	ownActions = []string{
		"environ[", "environ.setdefault(", "environ.update(", "load_dotenv(", "os.chdir(", "os import chdir", "sys import path", "sys.modules[",
	}
)

// heededVariables are those for which it matters whether an installed package sets them.
var heededVariables = []string{"KMP_DUPLICATE_LIB_OK", "QT_QPA_PLATFORM", "QT_PLUGIN_PATH"}

// mayAct reports whether a file is worth evaluating in full.
func mayAct(text string, isOwn bool) bool {
	found := slices.DeleteFunc(marksIn(text), func(mark string) bool { return !isOwn && slices.Contains(ownActions, mark) })
	return slices.ContainsFunc(found, func(mark string) bool { return slices.Contains(heededVariables, mark) }) || uses(text, found...)
}

// A markIndex finds many marks in one pass. SciPy imports 13 MB of text, and a search for each mark in turn takes twenty times as long.
// The text is read in words of four bytes. A mark of seven bytes or more covers a whole word wherever it stands.
type markIndex struct {
	slots  [1 << slotBits]uint8 // by the hash of a word, its place in groups
	groups [][]placedMark
	short  []string
}

const wordSize, slotBits = 4, 14

// A placedMark is a mark, and the offset of a word in it.
type placedMark struct {
	text   string
	offset int
}

func slotOf(word []byte) uint32 {
	const goldenRatio = 0x9E3779B1
	return binary.LittleEndian.Uint32(word) * goldenRatio >> (32 - slotBits)
}

var knownMarks = sync.OnceValue(func() *markIndex {
	index := &markIndex{groups: [][]placedMark{nil}}
	for _, mark := range slices.Concat(actions, ownActions, heededVariables) {
		if len(mark) < 2*wordSize-1 {
			index.short = append(index.short, mark)
			continue
		}
		for offset := range wordSize {
			slot := &index.slots[slotOf([]byte(mark[offset:]))]
			if *slot == 0 {
				*slot, index.groups = uint8(len(index.groups)), append(index.groups, nil)
			}
			index.groups[*slot] = append(index.groups[*slot], placedMark{mark, offset})
		}
	}
	return index
})

// marksIn returns the actions and heeded variables that stand anywhere in a text.
func marksIn(text string) []string {
	index, data := knownMarks(), unsafe.Slice(unsafe.StringData(text), len(text))
	found := slices.DeleteFunc(slices.Clone(index.short), func(mark string) bool { return !strings.Contains(text, mark) })
	for at := index.next(data, 0); at < len(data); at = index.next(data, at+wordSize) {
		for _, mark := range index.groups[index.slots[slotOf(data[at:])]] {
			if at >= mark.offset && strings.HasPrefix(text[at-mark.offset:], mark.text) && !slices.Contains(found, mark.text) {
				found = append(found, mark.text)
			}
		}
	}
	return found
}

// next returns the offset of the next word that may be part of a mark, or else the text's length.
func (m *markIndex) next(data []byte, at int) int {
	for ; at+wordSize <= len(data); at += wordSize {
		if m.slots[slotOf(data[at:at+wordSize])] != 0 {
			return at
		}
	}
	return len(data)
}
