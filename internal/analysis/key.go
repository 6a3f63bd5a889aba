package analysis

// A Key names one thing that is wrong. Findings that share a key have one cause.
type Key struct {
	Kind KeyKind
	File string // a real path, if the kind is about one file
	Name string
}

// A KeyKind is the sort of thing that a Key names.
type KeyKind uint8

// The kinds of key.
const (
	KeyLoad     KeyKind = iota + 1 // the binary File cannot get the library or symbol Name
	KeyPath                        // the folder or file Name is absent, or wrong for its search path
	KeyProgram                     // the program Name is not found
	KeyRpath                       // Name is a bad entry in the run path of the binary File
	KeyOverride                    // another file stands in for the system's library File
	KeySetting                     // the setting that Name describes is wrong, in the text file File
	KeySystem                      // files are built for the system that Name describes, which this is not
)

// LoadKey names the fault that a binary, given by its real path, cannot get a library or symbol.
func LoadKey(binary, name string) Key { return Key{KeyLoad, binary, name} }

// PathKey names the fault that a folder or file on a search path is absent or wrong.
func PathKey(path string) Key { return Key{Kind: KeyPath, Name: path} }

// ProgramKey names the fault that a program is not found.
func ProgramKey(name string) Key { return Key{Kind: KeyProgram, Name: name} }

// RpathKey names the fault that an entry of a binary's run path is wrong.
func RpathKey(binary, entry string) Key { return Key{KeyRpath, binary, entry} }

// OverrideKey names the fault that another file stands in for one of the system's libraries.
func OverrideKey(library string) Key { return Key{Kind: KeyOverride, File: library} }

// SettingKey names a fault in a setting of a text file.
func SettingKey(file, fault string) Key { return Key{KeySetting, file, fault} }

// SystemKey names the fault that files are built for another system, which some words describe.
func SystemKey(description string) Key { return Key{Kind: KeySystem, Name: description} }
