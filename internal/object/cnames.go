package object

// SymbolFor returns a C name as the file's table of symbols has it.
func (f *File) SymbolFor(name string) string {
	if f.Format == MachO {
		return "_" + name
	}
	return name
}
