package object

import (
	"slices"
	"strings"

	"github.com/blacktop/go-macho/types"
)

// Flaws are what a Mach-O's load commands get wrong, in ways that only a recent dyld checks.
type Flaws uint16

// The flaws.
const (
	NoUUID Flaws = 1 << iota
	SeveralUUIDs
	NoLibraries          // and it is not libSystem or a part of that
	WrongInstallNames    // a library has not exactly one LC_ID_DYLIB, or another kind of file has one
	OversizedSegment     // it is larger in the file than in memory
	OverlappingSegments  // two that follow one another
	SegmentsOutOfOrder   // in the file or in memory
	RepeatedSegmentName  // two have the same name
	TextPermissions      // __TEXT is not r-x
	LinkeditPermissions  // __LINKEDIT is not r--
	DataPermissions      // __DATA or __DATA_CONST is not rw-
	ConstDataNotReadOnly // __DATA_CONST lacks SG_READ_ONLY
)

// A machoSegment is what an LC_SEGMENT says of the segment as a whole.
type machoSegment struct {
	name              [16]byte
	memory, file      extent
	protection, flags uint64
}

func readSegment(r *reader, command []byte) machoSegment {
	s := machoSegment{
		memory:     extent{r.word(command, 24, 24), r.word(command, 28, 32)},
		file:       extent{r.word(command, 32, 40), r.word(command, 36, 48)},
		protection: r.u32(command, r.pick(44, 60)),
		flags:      r.u32(command, r.pick(52, 68)),
	}
	copy(s.name[:], command[8:])
	return s
}

func findFlaws(r *reader, file *File, headers []byte) (flaws Flaws) {
	const maxSegments = 32 // only the first ones are compared; linkers write five or six
	segments := make([]machoSegment, 0, maxSegments)
	uuids, names, forSharedCache := 0, 0, false
	for kind, command := range commands(r, headers) {
		switch kind {
		case types.LC_UUID:
			uuids++
		case types.LC_ID_DYLIB:
			names++
		case types.LC_SEGMENT_SPLIT_INFO:
			forSharedCache = file.Kind == Library && r.u32(command, 12) > 0
		case types.LC_SEGMENT, types.LC_SEGMENT_64:
			if len(segments) < maxSegments {
				segments = append(segments, readSegment(r, command))
			}
		default:
		}
	}
	flaws.note(NoLibraries, len(file.Needs) == 0 && !strings.HasPrefix(file.ID, "/usr/lib/system/") && file.ID != "/usr/lib/libSystem.B.dylib")
	flaws.note(NoUUID, uuids == 0)
	flaws.note(SeveralUUIDs, uuids > 1)
	flaws.note(WrongInstallNames, file.Kind == Library && names != 1 || file.Kind != Library && names > 0)
	fixedAddresses := file.Kind == Program && !types.HeaderFlag(r.u32(headers, 24)).PIE()
	for i, segment := range segments {
		flaws |= segment.flaws()
		flaws.note(RepeatedSegmentName, slices.ContainsFunc(segments[:i], func(s machoSegment) bool { return s.name == segment.name }))
		if i == 0 {
			continue
		}
		previous := segments[i-1]
		flaws.note(OverlappingSegments, previous.memory.overlaps(segment.memory) || previous.file.overlaps(segment.file))
		if i < len(segments)-1 { // dyld does not look at the last one's place
			flaws.note(SegmentsOutOfOrder, segment.file.size > 0 && segment.file.offset < previous.file.offset)
			flaws.note(SegmentsOutOfOrder, !fixedAddresses && segment.memory.offset < previous.memory.offset)
		}
	}
	if forSharedCache {
		flaws &^= ConstDataNotReadOnly
	}
	return flaws
}

func (s machoSegment) flaws() (flaws Flaws) {
	const read, write, execute, readOnlyFlag = 1, 2, 4, 0x10
	unmapped := s.memory.size == 0 && s.protection == 0 // as Go's __DWARF is
	flaws.note(OversizedSegment, s.file.size > s.memory.size && !unmapped)
	switch string(cstring(s.name[:], 0)) {
	case "__TEXT":
		flaws.note(TextPermissions, s.protection != read|execute)
	case "__LINKEDIT":
		flaws.note(LinkeditPermissions, s.protection != read)
	case "__DATA_CONST":
		flaws.note(ConstDataNotReadOnly, s.flags&readOnlyFlag == 0)
		fallthrough
	case "__DATA":
		flaws.note(DataPermissions, s.protection != read|write)
	}
	return flaws
}

func (f *Flaws) note(flaw Flaws, present bool) {
	if present {
		*f |= flaw
	}
}

func (e extent) overlaps(other extent) bool {
	return max(e.offset, other.offset) < min(e.offset+e.size, other.offset+other.size)
}
