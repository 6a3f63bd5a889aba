package object

import (
	"bytes"
	"crypto/sha1" // old signatures hash their pages with it
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"slices"
	"strings"

	"ldlens/internal/machine"
)

// A SignatureKind says who signed a Mach-O.
type SignatureKind uint8

// The kinds of signature.
const (
	Unsigned SignatureKind = iota
	AdHoc                  // anyone can make it again
	Identity               // made with someone's certificate
)

// A Signature is what a Mach-O's code signature says.
type Signature struct {
	Kind         SignatureKind
	Identifier   string
	Team         string
	Entitlements []string // those that are true

	LinkerSigned      bool
	Restrict          bool // CS_RESTRICT
	Hardened          bool // the hardened runtime
	LibraryValidation bool
	Platform          bool // part of macOS
}

// Entitled reports whether the signature grants an entitlement.
func (s Signature) Entitled(name string) bool { return slices.Contains(s.Entitlements, name) }

// ErrStaleSignature means that a file was changed after it was signed.
var ErrStaleSignature = errors.New("changed after it was signed")

const (
	superBlobMagic, directoryMagic                          = 0xfade0cc0, 0xfade0c02
	directorySlot, entitlementsSlot, firstAlternateSlot     = 0, 5, 0x1000
	maxBlobs, alternateSlots                                = 64, 5
	csAdHoc, csRestrict, csRequireLV, csRuntime, csByLinker = 0x2, 0x800, 0x2000, 0x10000, 0x20000
)

var signatures = machine.NewMemo(func(v *machine.View, slice *layout) result[Signature] {
	return read(v, slice, slice.macho.parseSignature)
})

var verdicts = machine.NewMemo(func(v *machine.View, slice *layout) error {
	return read(v, slice, slice.macho.verifyPages).err
})

// Signed reports whether a Mach-O has a signature, valid or not.
func (f *File) Signed() bool {
	return f.Format == MachO && (f.patched || f.layout.macho.signature.size > 0)
}

// Signature reads a file's signature, but does not check it.
func (f *File) Signature(v *machine.View) (Signature, error) {
	var signature result[Signature]
	if f.Format == MachO && f.layout.macho.signature.size > 0 {
		signature = signatures.Get(v, f.layout)
	}
	if f.Format == MachO && f.patched { // signing again keeps the flags and entitlements
		signature.value.Kind, signature.value.Team, signature.err = AdHoc, "", nil
	}
	return signature.value, signature.err
}

// Verify hashes every signed page. It returns ErrStaleSignature if one differs, and nil for a file with no signature.
func (f *File) Verify(v *machine.View) error {
	if !f.Signed() || f.patched {
		return nil
	}
	return verdicts.Get(v.Holder(f.Path), f.layout)
}

// blobs returns the places of the code directory that the kernel prefers, and of the entitlements.
func (l *machoLayout) blobs(r *reader) (directory, entitlements extent) {
	index := r.upTo(l.signature.offset, min(l.signature.size, 1024))
	count := bigEndian.u32(index, 8)
	if allZero(index[min(len(index), 12):]) {
		r.fail(ErrUnwritten, "the signature is blank")
	} else if bigEndian.u32(index, 0) != superBlobMagic || count > maxBlobs {
		r.fail(ErrMalformed, "the signature cannot be read")
	}
	for i := uint64(0); i < count && r.err == nil; i++ {
		slot, at := bigEndian.u32(index, 12+8*i), bigEndian.u32(index, 16+8*i)
		header := r.upTo(l.signature.offset+at, 8)
		blob := extent{l.signature.offset + at, bigEndian.u32(header, 4)}
		switch {
		case at == 0 || len(header) > 0 && blob.size == 0:
			r.fail(ErrUnwritten, "the signature is blank")
		case at+blob.size > l.signature.size:
			r.fail(ErrMalformed, "the signature cannot be read")
		case slot == entitlementsSlot:
			entitlements = blob
		case (slot == directorySlot || slot-firstAlternateSlot < alternateSlots) && bigEndian.u32(header, 0) == directoryMagic:
			directory = blob
		}
	}
	if directory.size < 44 {
		r.fail(ErrMalformed, "the signature has no code directory")
	}
	return directory, entitlements
}

func (l *machoLayout) parseSignature(r *reader) Signature {
	const headerAndNames, teamsVersion = 1024, 0x20200
	place, entitlements := l.blobs(r)
	directory := r.bytes(extent{place.offset, min(place.size, headerAndNames)}, "the signature")
	if directory == nil {
		return Signature{}
	}
	flags := bigEndian.u32(directory, 12)
	signature := Signature{
		Kind: Identity, Identifier: string(cstring(directory, bigEndian.u32(directory, 20))),
		Entitlements: trueKeys(string(r.bytes(entitlements, "the entitlements"))),
		LinkerSigned: flags&csByLinker != 0, Restrict: flags&csRestrict != 0, Hardened: flags&csRuntime != 0,
		LibraryValidation: flags&csRequireLV != 0, Platform: directory[38] != 0,
	}
	if flags&csAdHoc != 0 {
		signature.Kind = AdHoc
	}
	if at := bigEndian.u32(directory, 48); at != 0 && bigEndian.u32(directory, 8) >= teamsVersion {
		signature.Team = string(cstring(directory, at))
	}
	return signature
}

// trueKeys returns the keys whose value is true in an XML property list.
func trueKeys(plist string) []string {
	var keys []string
	for entry := range strings.SplitSeq(plist, "<key>") {
		if key, value, ok := strings.Cut(entry, "</key>"); ok && strings.HasPrefix(strings.TrimSpace(value), "<true") {
			keys = append(keys, strings.Clone(key))
		}
	}
	return keys
}

// pageMatches hashes a page in the way that a code directory's hash type says.
func pageMatches(hashType byte, page, want []byte) bool {
	switch hashType {
	case 1:
		sum := sha1.Sum(page) // the file's choice
		return bytes.HasPrefix(sum[:], want)
	case 4:
		sum := sha512.Sum384(page)
		return bytes.HasPrefix(sum[:], want)
	}
	sum := sha256.Sum256(page)
	return bytes.HasPrefix(sum[:], want)
}

// mismatch tells a hash that is wrong from one that has not all been written.
func mismatch(hashType byte, page, want []byte) error {
	if pageMatches(hashType, page, bytes.TrimRight(want, "\x00")) {
		return ErrUnwritten
	}
	return ErrStaleSignature
}

func (l *machoLayout) verifyPages(r *reader) (none struct{}) {
	place, _ := l.blobs(r)
	directory := r.bytes(place, "the signature")
	if directory == nil {
		return none
	}
	hashesAt, pages, limit := bigEndian.u32(directory, 16), bigEndian.u32(directory, 28), bigEndian.u32(directory, 32)
	hashSize, hashType, pageBits := uint64(directory[36]), directory[37], directory[39]
	if allZero(directory[min(hashesAt, place.size):]) && pages > 0 || hashSize == 0 {
		r.fail(ErrUnwritten, "the signature is blank")
	} else if hashSize < sha1.Size || hashType > 4 || pageBits < 9 || pageBits > 16 || hashesAt+pages*hashSize > place.size {
		r.fail(ErrMalformed, "the signature cannot be read")
	}
	if r.err != nil {
		return none
	}
	hashes, pageSize := directory[hashesAt:][:pages*hashSize], uint64(1)<<pageBits
	if limit > l.signature.offset || (limit+pageSize-1)/pageSize != pages {
		r.refuse(ErrStaleSignature)
	}
	buffer := r.allocate(scanSize)
	for at := uint64(0); at < limit && r.err == nil; at += scanSize {
		chunk := buffer[:min(scanSize, limit-at)]
		r.fill(chunk, at)
		for page := range slices.Chunk(chunk, int(pageSize)) {
			if !pageMatches(hashType, page, hashes[:hashSize]) {
				r.refuse(mismatch(hashType, page, hashes[:hashSize]))
			}
			hashes = hashes[hashSize:]
		}
	}
	return none
}
