package object

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
)

func inMemory[T any](data []byte, slice *layout, parser func(*reader) T) (T, error) {
	r := newReader(bytes.NewReader(data), slice)
	defer r.release()
	value := parser(r)
	return value, r.err
}

// readEverything runs every parser, and checks that what was accepted holds together.
func readEverything(t *testing.T, data []byte) {
	info := &machine.Info{Path: "/a", Size: int64(len(data))}
	parsed, err := inMemory(data, &layout{size: uint64(len(data))}, func(r *reader) *Binary { return parse(r, info) })
	if err != nil {
		return
	}
	for _, file := range parsed.Slices {
		if tables := file.layout; file.Format == ELF {
			_, _ = inMemory(data, tables, tables.elf.parseBindings)
			_, _ = inMemory(data, tables, func(r *reader) extent { return elfSection(r, ".text") })
		} else {
			_, _ = inMemory(data, tables, tables.macho.parseSignature)
			_, _ = inMemory(data, tables, tables.macho.verifyPages)
			_, _ = inMemory(data, tables, func(r *reader) extent { return machoSection(r, "__TEXT,__text") })
		}
		if symbols, err := inMemory(data, file.layout, file.layout.parseSymbols); err == nil {
			checkImports(t, symbols, len(file.Needs))
		}
	}
}

func checkImports(t *testing.T, symbols *Symbols, needs int) {
	for _, symbol := range symbols.Imports() {
		if symbols.Find(&symbol); symbol.Name == "" || symbol.Need >= needs || symbol.Need < AmongTheWeak {
			t.Errorf("with %d needs: %+v", needs, symbol)
		}
	}
}

func seeds(t testing.TB, lines ...string) (files [][]byte) {
	for _, line := range lines {
		files = append(files, fixture.Bytes(t, machine.Options{}, line+" defines=f@V,fg needs=/b:g@W,h undefined=i rpath=/r"))
	}
	return files
}

var (
	elfSeeds   = []string{"lib /a", "exe /a arch=i386"}
	machoSeeds = []string{"lib /a format=macho arch=arm64", "exe /a format=macho arch=i386,x86_64 flags=lazy,restrict sign=identity"}
)

func FuzzELF(f *testing.F) {
	for _, seed := range seeds(f, elfSeeds...) {
		f.Add(seed)
		f.Add(bytes.Replace(seed, []byte("\x04\x00\x00\x00\x00\x00\x00\x00"), []byte("\xf5\xfe\xff\x6f\x00\x00\x00\x00"), 100)) // DT_GNU_HASH
	}
	f.Fuzz(readEverything)
}

// FuzzMachO writes over the parts that are read, since most of a Mach-O is padding.
func FuzzMachO(f *testing.F) {
	files := seeds(f, machoSeeds...)
	f.Add(uint8(0), uint16(4), []byte{0xff}, uint16(9), []byte{0})
	f.Add(uint8(1), uint16(40), []byte{0}, uint16(300), []byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, which uint8, fromStart uint16, head []byte, fromEnd uint16, tail []byte) {
		data := bytes.Clone(files[int(which)%len(files)])
		copy(data[fromStart%1024:], head)
		copy(data[len(data)-int(fromEnd%1024):], tail)
		readEverything(t, data)
	})
}

func FuzzLinkedit(f *testing.F) {
	f.Add([]byte("\x11\x40_f\x00\x51\x72\x00\x90\x3e\x41_g\x00\x60\x7f\xc0\x02\x08\x00"), "_f")
	f.Add([]byte("\x00\x01_f\x00\x06\x05\x08\x01_g\x00\x00"), "_f")
	f.Add(append(words(binary.LittleEndian, 0, 0, 28, 32, 1, 1, 0, 0x101), "_f\x00"...), "")
	f.Add(append(words(binary.LittleEndian, 12, 0x100_0001, 0), "_f\x00"...), "_f")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		all := extent{0, uint64(len(data))}
		for _, tables := range []machoLayout{{bind: all}, {lazyBind: all}, {chained: all}, {trie: all}, {symbols: extent{0, all.size / 12 * 12}, strings: all}} {
			tables.needs, tables.twoLevel = 2, true
			slice := &layout{size: all.size, macho: &tables}
			if symbols, err := inMemory(data, slice, slice.parseSymbols); err == nil {
				checkImports(t, symbols, tables.needs)
				symbols.Find(&Import{Name: name})
			}
		}
	})
}

// Every byte of the tables is spoilt in turn, which a short run of a fuzzer does not get round to.
func TestDamagedFiles(t *testing.T) {
	for _, data := range seeds(t, slices.Concat(elfSeeds, machoSeeds)...) {
		for at, old := range data {
			if allZero(data[max(at-8, 0) : at+1]) {
				continue
			}
			for _, data[at] = range []byte{0, 0xff, old + 1, old ^ 0x80} {
				readEverything(t, data)
			}
			data[at] = old
		}
	}
}

func words(order binary.AppendByteOrder, numbers ...uint32) (data []byte) {
	for _, number := range numbers {
		data = order.AppendUint32(data, number)
	}
	return data
}

func TestTrieForwardsAndDamage(t *testing.T) {
	for trie, want := range map[string]Export{
		"\x00\x01_f\x00\x06\x05\x08\x02_g\x00\x00": {Found: true, Forward: "_g", Need: 1},
		"\x00\x01_f\x00\x06\x03\x08\x01\x00\x00":   {Found: true, Forward: "_f"},
		"\x00\x01_f\x00\x06\x00\x00\x00":           {Damaged: true},
		"\x00\x01_f\x00\x00\x00":                   {Damaged: true},
		"\x00\x00":                                 {},
	} {
		if got := findInTrie([]byte(trie), "_f"); got != want {
			t.Errorf("%q gives %+v", trie, got)
		}
	}
}

func TestTrieWithAnEmptyEdge(t *testing.T) {
	const root, leaf = "\x00\x01_f\x00\x06", "\x02\x00\x01\x00"
	trie := []byte(root + "\x00\x02_set\x00\x10\x00\x14" + leaf + leaf)
	for name, found := range map[string]bool{"_f": true, "_f_set": true, "_f_get": false, "_f_": false, "_": false} {
		if got := findInTrie(trie, name); got != (Export{Found: found}) {
			t.Errorf("%s gives %+v", name, got)
		}
	}
	if got := findInTrie([]byte(root+"\x00\x01\x00\x06"), "_f"); !got.Damaged {
		t.Errorf("a loop of empty edges gives %+v", got)
	}
}

func TestEntitlementsAndTeam(t *testing.T) {
	const plist = "<dict><key>yes</key>\n\t<true/><key>no</key><false/><key>text</key><string>true</string></dict>"
	directory := append(words(binary.BigEndian, directoryMagic, 61, 0x20200, csRuntime|csRestrict, 0, 52, 0, 0, 0, 0, 0, 0, 56), "app\x00TEAM\x00"...)
	data := slices.Concat(words(binary.BigEndian, superBlobMagic, 0, 2, directorySlot, 28, entitlementsSlot, 28+61), directory,
		words(binary.BigEndian, 0xfade7171, uint32(8+len(plist))), []byte(plist))
	tables := &machoLayout{signature: extent{0, uint64(len(data))}}
	got, err := inMemory(data, &layout{size: uint64(len(data))}, tables.parseSignature)
	if err != nil || got.Kind != Identity || got.Identifier != "app" || got.Team != "TEAM" || !got.Hardened || !got.Restrict || !slices.Equal(got.Entitlements, []string{"yes"}) {
		t.Errorf("%+v, %v", got, err)
	}
}
