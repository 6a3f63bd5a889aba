package fix

// Ownership is how far a file is the user's to change.
type Ownership uint8

// The degrees of ownership.
const (
	NotOwn    Ownership = iota
	Alongside           // a binary in the folder of a named file, which loads it: it is changed only after asking
	Own
)

// Only returns the ownership under which just one real path is the user's own.
func Only(own string) func(path string) Ownership {
	return func(path string) Ownership {
		if path == own {
			return Own
		}
		return NotOwn
	}
}
