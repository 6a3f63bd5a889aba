package patch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/blacktop/go-macho/types"

	"ldlens/internal/object"
)

var little = binary.LittleEndian

func editMachO(d *draft, c *change) error {
	data, err := d.read()
	if err == nil {
		data, err = rewrite(data, c)
	}
	if err == nil {
		_, err = d.copy.Write(data)
	}
	return err
}

// An image is one slice of a Mach-O file, with its load commands taken apart.
// Commands that do not change keep their bytes, as does all that follows the header.
type image struct {
	data     []byte
	header   types.FileHeader
	word     int // bytes in a pointer
	commands [][]byte
}

func rewriteSlice(data []byte, before, after *object.File) ([]byte, error) {
	m, err := parseImage(slices.Clone(data))
	if err != nil {
		return nil, err
	}
	if err := refusePayload(inMemory(data), m.parts()); err != nil {
		return nil, err
	}
	m.rename(after.ID, renamed(before, after))
	m.setRpaths(after.Rpaths)
	if m.find(types.LC_CODE_SIGNATURE) == nil && m.header.CPU != types.CPUArm64 {
		return m.data, m.writeHeader()
	}
	return m.sign(before.Path)
}

func parseImage(data []byte) (*image, error) {
	m := &image{data: data, word: 8}
	if _, err := binary.Decode(data, little, &m.header); err != nil {
		return nil, object.ErrIncomplete
	}
	if m.header.Magic == types.Magic32 {
		m.word = 4
	} else if m.header.Magic != types.Magic64 {
		return nil, obstacle("it holds big-endian code")
	}
	rest, ok := within(data, uint64(m.headerSize()), uint64(m.header.SizeCommands))
	if !ok {
		return nil, object.ErrMalformed
	}
	const smallestCommand = 8
	for range m.header.NCommands {
		if len(rest) < smallestCommand {
			return nil, object.ErrMalformed
		}
		command, ok := within(rest, 0, uint64(little.Uint32(rest[4:])))
		if !ok || len(command) < smallestCommand {
			return nil, object.ErrMalformed
		}
		m.commands, rest = append(m.commands, slices.Clone(command)), rest[len(command):]
	}
	return m, nil
}

func within(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size], true
}

func (m *image) headerSize() int { return 24 + m.word }

func kind(command []byte) types.LoadCmd { return types.LoadCmd(little.Uint32(command)) }

func (m *image) find(wanted types.LoadCmd) []byte {
	for _, command := range m.commands {
		if kind(command) == wanted {
			return command
		}
	}
	return nil
}

// splitName cuts a dylib command into its fixed fields and its name.
func splitName(command []byte) (fields []byte, name string, ok bool) {
	const fixedSize = 24
	if len(command) < fixedSize {
		return nil, "", false
	}
	at := int(little.Uint32(command[8:]))
	if at < fixedSize || at > len(command) {
		return nil, "", false
	}
	text, _, _ := bytes.Cut(command[at:], []byte{0})
	return command[:at], string(text), true
}

func (m *image) withText(fields []byte, text string) []byte {
	command := slices.Concat(fields, []byte(text), make([]byte, m.word-(len(fields)+len(text))%m.word))
	little.PutUint32(command[4:], uint32(len(command)))
	return command
}

func (m *image) rename(id string, needs map[string]string) {
	for i, command := range m.commands {
		fields, name, ok := splitName(command)
		if !ok {
			continue
		}
		wanted := name
		switch kind(command) {
		case types.LC_ID_DYLIB:
			wanted = id
		case types.LC_LOAD_DYLIB, types.LC_LOAD_WEAK_DYLIB, types.LC_REEXPORT_DYLIB, types.LC_LOAD_UPWARD_DYLIB, types.LC_LAZY_LOAD_DYLIB:
			wanted = cmp.Or(needs[name], name)
		default:
		}
		if wanted != name {
			m.commands[i] = m.withText(fields, wanted)
		}
	}
}

// setRpaths puts the entries where the first LC_RPATH was, or else last.
func (m *image) setRpaths(entries []string) {
	isRpath := func(command []byte) bool { return kind(command) == types.LC_RPATH }
	at := slices.IndexFunc(m.commands, isRpath)
	if at < 0 {
		at = len(m.commands)
	}
	m.commands = slices.DeleteFunc(m.commands, isRpath)
	fields, _ := binary.Append(nil, little, types.RpathCmd{LoadCmd: types.LC_RPATH, PathOffset: 12})
	for i, entry := range entries {
		m.commands = slices.Insert(m.commands, at+i, m.withText(fields, entry))
	}
}

// writeHeader writes the commands back, if they fit in front of the first section.
func (m *image) writeHeader() error {
	commands := slices.Concat(m.commands...)
	end, oldEnd := m.headerSize()+len(commands), m.headerSize()+int(m.header.SizeCommands)
	if room := max(m.contentStart(), oldEnd); end > room {
		return obstacle(fmt.Sprintf("its header is %d bytes too small; link it again with -Wl,-headerpad_max_install_names", end-room))
	}
	clear(m.data[m.headerSize():oldEnd])
	copy(m.data[m.headerSize():], commands)
	m.header.NCommands, m.header.SizeCommands = uint32(len(m.commands)), uint32(len(commands))
	little.PutUint32(m.data[16:], m.header.NCommands)
	little.PutUint32(m.data[20:], m.header.SizeCommands)
	return nil
}
