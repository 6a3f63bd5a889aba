package patch

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"

	"github.com/blacktop/go-macho/pkg/codesign"
	signing "github.com/blacktop/go-macho/pkg/codesign/types"
	"github.com/blacktop/go-macho/types"

	"ldlens/internal/object"
)

const (
	blobHeaderSize     = 8
	signatureAlignment = 16
)

// sign returns the image with its new header and an ad hoc signature.
func (m *image) sign(file string) ([]byte, error) {
	const page = 0x4000
	config := codesign.Config{ID: path.Base(file), Flags: signing.ADHOC, IsMain: m.header.Type == types.MH_EXECUTE}
	config.InitSlotHashes()
	command, err := m.removeSignature(&config)
	if err != nil {
		return nil, err
	}
	text, hasText := m.segment("__TEXT")
	linkedit, hasLinkedit := m.segment("__LINKEDIT")
	m.data = padded(m.data, signatureAlignment)
	if !hasText || !hasLinkedit || linkedit.get(fileOffset) > uint64(len(m.data)) {
		return nil, object.ErrMalformed
	}
	config.TextOffset, config.TextSize, config.CodeSize = text.get(fileOffset), text.get(fileSize), uint64(len(m.data))

	// The header holds the signature's size and is itself signed, so the first round only measures.
	var signature []byte
	for range 2 {
		size := config.CodeSize + uint64(len(signature)) - linkedit.get(fileOffset)
		linkedit.set(fileSize, size)
		linkedit.set(memorySize, (size+page-1)/page*page)
		little.PutUint32(command[8:], uint32(len(m.data)))
		little.PutUint32(command[12:], uint32(len(signature)))
		if err := m.writeHeader(); err != nil {
			return nil, err
		}
		if signature, err = signAdHoc(m.data, config); err != nil {
			return nil, err
		}
	}
	return append(m.data, signature...), nil
}

// signAdHoc sets the flags afterwards. Given any but ADHOC, go-macho would add a
// requirement that every program with the same identifier meets.
func signAdHoc(code []byte, config codesign.Config) ([]byte, error) {
	const firstBlobOffsetAt, flagsAt = 16, 12
	flags := config.Flags
	config.Flags = signing.ADHOC
	signature, err := codesign.Sign(bytes.NewReader(code), &config)
	if err != nil {
		return nil, obstacle(fmt.Sprintf("its signature cannot be made again (%v)", err))
	}
	big.PutUint32(signature[big.Uint32(signature[firstBlobOffsetAt:])+flagsAt:], uint32(flags))
	return padded(signature, signatureAlignment), nil
}

// removeSignature cuts the old signature off, keeps its settings, and returns the command for the new one.
func (m *image) removeSignature(config *codesign.Config) (command []byte, err error) {
	if command = m.find(types.LC_CODE_SIGNATURE); command == nil {
		command, _ = binary.Append(nil, little, types.CodeSignatureCmd{LoadCmd: types.LC_CODE_SIGNATURE, Len: 16})
		m.commands = append(m.commands, command)
		return command, nil
	}
	if len(command) < 16 {
		return nil, object.ErrMalformed
	}
	offset, size := uint64(little.Uint32(command[8:])), uint64(little.Uint32(command[12:]))
	old, ok := within(m.data, offset, size)
	if !ok || offset < uint64(m.headerSize())+uint64(m.header.SizeCommands) {
		return nil, object.ErrMalformed
	}
	m.data = m.data[:offset]
	return command, inherit(config, bytes.Clone(old))
}

// inherit copies what an ad hoc signature says about the program into the next one.
func inherit(config *codesign.Config, signature []byte) error {
	const indexStart, indexSize = 12, 8
	if len(signature) < indexStart {
		return object.ErrMalformed
	}
	for i := range uint64(big.Uint32(signature[8:])) {
		index, ok := within(signature, indexStart+i*indexSize, indexSize)
		var blob []byte
		if ok {
			blob, ok = within(signature, uint64(big.Uint32(index[4:])), blobHeaderSize)
		}
		if ok {
			blob, ok = within(signature, uint64(big.Uint32(index[4:])), uint64(big.Uint32(blob[4:])))
		}
		if !ok || len(blob) < blobHeaderSize {
			return object.ErrMalformed
		}
		switch signing.Magic(big.Uint32(blob)) {
		case signing.MAGIC_EMBEDDED_ENTITLEMENTS:
			config.Entitlements = blob[blobHeaderSize:]
		case signing.MAGIC_EMBEDDED_ENTITLEMENTS_DER:
			config.EntitlementsDER = blob[blobHeaderSize:]
		case signing.MAGIC_CODEDIRECTORY:
			if err := inheritDirectory(config, blob); err != nil {
				return err
			}
		default:
		}
	}
	return nil
}

func inheritDirectory(config *codesign.Config, blob []byte) error {
	const runtimeVersionAt = 88
	var directory signing.CdEarliest
	if _, err := binary.Decode(blob[blobHeaderSize:], big, &directory); err != nil || int(directory.IdentOffset) > len(blob) {
		return object.ErrMalformed
	}
	id, _, _ := bytes.Cut(blob[directory.IdentOffset:], []byte{0})
	config.ID, config.Flags = string(id), directory.Flags&^signing.LINKER_SIGNED|signing.ADHOC
	if directory.Version >= signing.SUPPORTS_RUNTIME && len(blob) >= runtimeVersionAt+4 {
		config.RuntimeVersion = types.Version(big.Uint32(blob[runtimeVersionAt:]))
	}
	if directory.HashType != signing.HASHTYPE_SHA256 {
		return nil
	}
	// The special slots seal a bundle's Info.plist and resources. They lie before the pages' hashes, last first.
	config.SpecialSlots = nil
	for slot := uint64(directory.NSpecialSlots); slot > 0; slot-- {
		hash, ok := within(blob, uint64(directory.HashOffset)-slot*sha256.Size, sha256.Size)
		if !ok {
			return object.ErrMalformed
		}
		config.SpecialSlots = append(config.SpecialSlots, signing.SpecialSlot{Index: uint32(slot), Hash: hash})
		config.SlotHashes.InfoPlist = hash
	}
	return nil
}
