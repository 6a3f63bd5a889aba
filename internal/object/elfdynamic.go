package object

import "strings"

const (
	dtNeeded, dtPLTRelSize, dtHash, dtStrtab, dtSymtab = 1, 2, 4, 5, 6
	dtRela, dtRelaSize, dtStrSize, dtSoname, dtRpath   = 7, 8, 10, 14, 15
	dtRel, dtRelSize, dtPLTRel, dtDebug, dtJmpRel      = 17, 18, 20, 21, 23
	dtBindNow, dtRunpath, dtFlags                      = 24, 29, 30

	dtGNUHash, dtVersym, dtRelaCount, dtRelCount = 0x6ffffef5, 0x6ffffff0, 0x6ffffff9, 0x6ffffffa
	dtFlags1, dtVerdef, dtVerneed                = 0x6ffffffb, 0x6ffffffc, 0x6ffffffe
	dtAuxiliary, dtFilter                        = 0x7ffffffd, 0x7fffffff

	dfBindNow                                  = 0x8
	df1Now, df1NoOpen, df1NoDefLib, df1PIEFlag = 0x1, 0x40, 0x800, 0x8000000
)

// Limits on what a header may hold, far above real use.
const (
	maxName  = 4096    // PATH_MAX
	maxRpath = 1 << 20 // Bazel and Nix write run paths of tens of KB
	maxNeeds = 16384
)

// An elfLayout holds the file offsets of the dynamic tables, or 0 for those that are absent.
type elfLayout struct {
	strings                 extent
	symbols, hash, gnuHash  uint64
	versym, verdef, verneed uint64
	eager, lazy             extent // relocations, without the relative ones that lead them
	relocationSize          uint64
	copyRelocation          uint64
	needs                   []Dependency // as in the file, whatever a patch calls them
	program                 bool
	tlsSize                 uint64
	hasStaticTLS            bool // DF_STATIC_TLS
}

// dynamicValues are the entries of which only the last counts.
type dynamicValues struct {
	standard [dtFlags + 1]uint64
	present  [dtFlags + 1]bool
	gnu      [16]uint64 // from dtVersym up
	gnuHash  uint64
}

func (d *dynamicValues) set(tag, value uint64) {
	switch {
	case tag <= dtFlags:
		d.standard[tag], d.present[tag] = value, true
	case tag == dtGNUHash:
		d.gnuHash = value
	case tag-dtVersym < uint64(len(d.gnu)):
		d.gnu[tag-dtVersym] = value
	}
}

func (d *dynamicValues) extension(tag uint64) uint64 { return d.gnu[tag-dtVersym] }

// readDynamic reads PT_DYNAMIC, and reports whether it has the DT_DEBUG that only programs have.
func (p *elfParser) readDynamic() bool {
	table := p.bytes(extent{p.dynamic.offset, min(p.dynamic.size, 2*16*maxNeeds)}, "the dynamic segment")
	if table == nil {
		return false
	}
	type need struct{ tag, name uint64 }
	var values dynamicValues
	needs := make([]need, 0, 32)
	for size := int(p.pick(8, 16)); len(table) >= size; table = table[size:] {
		tag, value := p.u32(table, 0), p.u32(table, 4)
		if p.wide { // word does this too, but is too large to be inlined
			tag, value = p.u64(table, 0), p.u64(table, 8)
		}
		if tag == 0 {
			break
		}
		if tag == dtNeeded || tag == dtFilter || tag == dtAuxiliary {
			needs = append(needs, need{tag, value})
		}
		values.set(tag, value)
	}
	if !values.present[dtStrtab] || values.standard[dtStrSize] == 0 || values.standard[dtSymtab] == 0 {
		p.fail(ErrUnwritten, "the dynamic segment is blank")
	} else if len(needs) > maxNeeds {
		p.fail(ErrMalformed, "it needs more than the limit of 16,384 libraries")
	}
	p.locateTables(&values)
	p.readFlags(&values)
	p.file.Needs = make([]Dependency, len(needs))
	for i, need := range needs {
		p.file.Needs[i] = Dependency{Name: p.name(need.name), Weak: need.tag == dtAuxiliary}
	}
	p.file.layout.elf.needs = p.file.Needs
	p.readNames(&values)
	return values.present[dtDebug]
}

func (p *elfParser) locateTables(values *dynamicValues) {
	tables, value := p.file.layout.elf, &values.standard
	tables.strings = extent{p.offsetOf(value[dtStrtab]), value[dtStrSize]}
	p.holds(tables.strings, "the string table")
	tables.symbols, tables.hash, tables.gnuHash = p.offsetOf(value[dtSymtab]), p.offsetOf(value[dtHash]), p.offsetOf(values.gnuHash)
	tables.versym = p.offsetOf(values.extension(dtVersym))
	tables.verdef, tables.verneed = p.offsetOf(values.extension(dtVerdef)), p.offsetOf(values.extension(dtVerneed))

	start, size, relative := value[dtRel], value[dtRelSize], values.extension(dtRelCount)
	tables.relocationSize = p.pick(8, 16)
	if values.present[dtRela] || value[dtPLTRel] == dtRela {
		start, size, relative = value[dtRela], value[dtRelaSize], values.extension(dtRelaCount)
		tables.relocationSize = p.pick(12, 24)
	}
	if value[dtJmpRel]-start < size { // some linkers count the PLT's relocations in with the rest
		size = value[dtJmpRel] - start
	}
	if skipped := min(relative, size/tables.relocationSize) * tables.relocationSize; size > skipped {
		tables.eager = extent{p.offsetOf(start) + skipped, size - skipped}
	}
	if value[dtPLTRelSize] > 0 {
		tables.lazy = extent{p.offsetOf(value[dtJmpRel]), value[dtPLTRelSize]}
	}
}

func (p *elfParser) readFlags(values *dynamicValues) {
	file, flags := p.file, values.extension(dtFlags1)
	file.BindNow = values.present[dtBindNow] || values.standard[dtFlags]&dfBindNow != 0 || flags&df1Now != 0
	file.NoDefaultPaths, file.NoDlopen = flags&df1NoDefLib != 0, flags&df1NoOpen != 0
	file.Executable = file.Executable || flags&df1PIEFlag != 0
	file.layout.elf.hasStaticTLS = values.standard[dtFlags]&dfStaticTLS != 0
	file.layout.elf.program = file.Executable || file.Interpreter != ""
}

func (p *elfParser) readNames(values *dynamicValues) {
	if values.present[dtSoname] {
		p.file.ID = p.text(values.standard[dtSoname], maxName)
	}
	tag := dtRpath
	if p.file.Runpath = values.present[dtRunpath]; p.file.Runpath {
		tag = dtRunpath
	}
	if values.present[tag] {
		if list := p.text(values.standard[tag], maxRpath); list != "" {
			p.file.Rpaths = strings.Split(list, ":")
		}
	}
}

func (p *elfParser) name(at uint64) string {
	name := p.text(at, maxName)
	if name == "" {
		p.fail(ErrUnwritten, "the name of a library is blank")
	}
	return name
}

// text reads one string without reading the table, which can be megabytes. The
// strings of the header lie close together, so one read usually serves them all.
func (p *elfParser) text(at, limit uint64) string {
	const usual, ahead = 128, 1024
	table := p.file.layout.elf.strings
	if at >= table.size {
		p.fail(ErrMalformed, "a name lies outside the string table")
	}
	for size := uint64(usual); p.err == nil; size *= 4 {
		size = min(size, limit, table.size-at)
		data := p.peek(table.offset+at, size, max(size, ahead))
		if text := cstring(data, 0); len(text) < len(data) {
			return string(text)
		}
		if size == limit || size == table.size-at {
			p.fail(ErrMalformed, "a name has no end")
		}
	}
	return ""
}
