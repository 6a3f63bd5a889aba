package loader

import (
	"fmt"

	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// commandSince gives the first macOS that understands each load command which must be understood.
var commandSince = [...]platform.Version{
	0x18: {10, 2}, 0x1c: {10, 5}, 0x1f: {10, 5}, 0x22: {10, 6}, 0x23: {10, 7}, 0x28: {10, 7},
	0x33: {10, 15}, 0x34: {10, 15}, 0x35: {11},
}

// sdk26 is the least number of macOS 26's SDK, which tools from before its new name call 16.
var sdk26 = platform.Version{16}

// never is later than any SDK.
var never = platform.Version{1 << 17}

// headerChecks are dyld's checks of load commands, which began with macOS 15.4. Each spares the files that
// were built before some SDK: one for a library on 15.4, and from macOS 26 one for a library and one for a program.
var headerChecks = []struct {
	flaw                    object.Flaws
	clause                  string
	early, library, program platform.Version
}{
	{object.NoUUID, "has no LC_UUID load command", platform.Version{12}, platform.Version{12}, sdk26},
	{object.NoLibraries, "links with no library, not even libSystem", platform.Version{15, 4}, platform.Version{15, 4}, platform.Version{15, 4}},
	{flaw: object.SeveralUUIDs, clause: "has more than one LC_UUID load command"},
	{flaw: object.WrongInstallNames, clause: "has the wrong number of LC_ID_DYLIB load commands for its kind of file"},
	{flaw: object.OversizedSegment, clause: "has a segment whose filesize exceeds its vmsize"},
	{flaw: object.OverlappingSegments, clause: "has segments that overlap"},
	{object.SegmentsOutOfOrder, "has its segments out of order", platform.Version{10, 15}, platform.Version{10, 15}, sdk26},
	{object.RepeatedSegmentName, "has a duplicate segment name", never, sdk26, sdk26},
	{object.TextPermissions, "has a __TEXT segment whose permissions are not r-x", platform.Version{10, 15}, platform.Version{10, 15}, platform.Version{10, 15}},
	{object.LinkeditPermissions, "has a __LINKEDIT segment whose permissions are not r--", platform.Version{10, 11}, platform.Version{10, 11}, sdk26},
	{object.DataPermissions, "has a __DATA or __DATA_CONST segment whose permissions are not rw-", sdk26, sdk26, sdk26},
	{object.ConstDataNotReadOnly, "has a __DATA_CONST segment without the SG_READ_ONLY flag", sdk26, sdk26, sdk26},
}

// defect returns why this release of dyld refuses a file's load commands, or "".
func (d *dyld) defect(file *object.File) string {
	for _, command := range file.Required {
		number := int(command &^ (1 << 31))
		known := number < len(commandSince) && !commandSince[number].IsZero()
		if (!known || d.version.Compare(commandSince[number]) < 0) && (d.tooNew(file) || !known && number > 0xff) {
			return fmt.Sprintf("has load command %#x, which macOS %s does not know (it was built for %s)", command, d.version, file.MinOS)
		}
	}
	if !d.version.AtLeast(15, 4) || file.Static {
		return ""
	}
	if clause := d.headerDefect(file); clause != "" {
		return fmt.Sprintf("%s, which macOS %s refuses", clause, d.version)
	}
	return ""
}

func (d *dyld) headerDefect(file *object.File) string {
	entry, twice := repeated(file.Rpaths, func(entry string) string { return entry })
	if twice && d.enforces(file, platform.Version{15, 4}, sdk26, sdk26) {
		return "has a duplicate LC_RPATH " + entry
	}
	name, twice := repeated(file.Needs, func(need object.Dependency) string { return need.Name })
	if twice && d.enforces(file, platform.Version{15}, sdk26, sdk26) {
		return "has a duplicate linked dylib " + name
	}
	for _, check := range headerChecks {
		if file.Flaws&check.flaw != 0 && d.enforces(file, check.early, check.library, check.program) {
			return check.clause
		}
	}
	return ""
}

// enforces takes the three SDKs of a row of headerChecks.
func (d *dyld) enforces(file *object.File, early, library, program platform.Version) bool {
	sdk := file.SDK
	if sdk.IsZero() && !file.MinOS.IsZero() { // "n/a" wraps round to the newest
		sdk = platform.Version{1 << 16}
	}
	switch {
	case !d.version.AtLeast(26, 0):
		return file.Kind != object.Program && sdk.Compare(early) >= 0
	case file.Kind == object.Program:
		return sdk.Compare(program) >= 0
	}
	return sdk.Compare(library) >= 0
}

func repeated[T any](items []T, name func(T) string) (string, bool) {
	seen := map[string]bool{}
	for _, item := range items {
		if seen[name(item)] {
			return name(item), true
		}
		seen[name(item)] = true
	}
	return "", false
}
