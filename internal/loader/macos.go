package loader

import (
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A macSystem says which libraries macOS has, although they are not on disk or the disk is not a whole Mac's.
type macSystem struct {
	version platform.Version
	// onDisk means a whole system from before the shared cache held the only copies.
	onDisk bool
	// listed holds the versions of each library in the shared cache by its stem, where that can be read.
	listed map[string][]string
}

var macSystems = machine.NewMemo(func(v *machine.View, arch platform.Arch) *macSystem {
	if v.OS != platform.MacOS {
		return &macSystem{version: platform.NewestMacOS}
	}
	if !v.Version.AtLeast(11, 0) {
		return &macSystem{version: v.Version, onDisk: v.Stat("/usr/lib/dyld").IsFile()}
	}
	return &macSystem{version: v.Version, listed: readSharedCache(v, arch)}
})

func inSystemFolder(path string) bool {
	return strings.HasPrefix(path, "/usr/lib/") || strings.HasPrefix(path, "/System/Library/") || strings.HasPrefix(path, "/System/iOSSupport/")
}

// has reports whether macOS has a library. A name that a load command gives is
// believed. One made from a search folder and a leaf must be known.
func (m *macSystem) has(path string, named bool) bool {
	switch {
	case m.onDisk || !inSystemFolder(path) || m.withdrawn(path) != "":
		return false
	case wellKnown(path):
		return true
	case m.listed != nil:
		version := versionIn(path)
		return slices.ContainsFunc(m.listed[stemOf(path)], func(listed string) bool { return mayBeAlias(version, listed) })
	}
	return named || strings.HasPrefix(path, "/usr/lib/swift/libswift")
}

// versionIn returns what a library's name has between its stem and "dylib", or the number of a framework's version.
func versionIn(path string) string {
	_, rest, _ := strings.Cut(path, ".")
	inside, framework := strings.CutPrefix(rest, "framework/")
	if !framework {
		return strings.TrimSuffix(strings.TrimSuffix(rest, "dylib"), ".")
	}
	version, _, _ := strings.Cut(strings.TrimPrefix(inside, "Versions/"), "/")
	if strings.Trim(version, "0123456789.") != "" { // A and Current may be links to any
		return ""
	}
	return version
}

// mayBeAlias reports whether a name could be a link to a listed library, as libz.dylib and
// libz.1.2.12.dylib are to libz.1.dylib. The cache's list need not hold such names.
func mayBeAlias(version, listed string) bool {
	return version == "" || strings.HasPrefix(version+".", listed+".") || strings.HasPrefix(listed, version+".")
}

// stemOf cuts a path at the first dot of the library or framework, which leaves what its aliases share.
func stemOf(path string) string {
	stem, _, _ := strings.Cut(path, ".")
	return stem
}

// systemLibraries are the names in /usr/lib that other people's code looks for, without ".dylib".
const systemLibraries = " libSystem libSystem.B libc libm libdl libpthread libinfo libdbm libpoll libproc librpcsvc libutil libobjc libobjc.A" +
	" libc++ libc++.1 libc++abi libstdc++ libstdc++.6 libgcc_s.1 libz libz.1 libbz2 libbz2.1.0 liblzma liblzma.5 libcompression libarchive libarchive.2" +
	" libiconv libiconv.2 libcharset libcharset.1 libicucore libicucore.A libxml2 libxml2.2 libxslt libxslt.1 libexslt libexslt.0 libexpat libexpat.1" +
	" libsqlite3 libsqlite3.0 libcurl libcurl.3 libcurl.4 libedit libedit.2 libedit.3 libreadline libcurses libtermcap libncurses libncurses.5" +
	" libncurses.5.4 libform libform.5.4 libmenu libmenu.5.4 libpanel libpanel.5.4 libffi libresolv libresolv.9 libpam libpam.2 libpcap libpcap.A" +
	" libsasl2 libsasl2.2 libcups libcups.2 libcupsimage libcupsimage.2 libbsm libbsm.0 libsandbox libsandbox.1 libtidy libtidy.A libxar libxar.1" +
	" libapr-1.0 libaprutil-1.0 libblas libcblas liblapack libclapack libkrb5 libgssapi_krb5 libcom_err libldap liblber libnetwork libpcre.0 "

// systemFrameworks are the public frameworks that other people's code looks for.
const systemFrameworks = " AVFoundation Accelerate AppKit ApplicationServices AudioToolbox AudioUnit CFNetwork Carbon Cocoa Combine CoreAudio" +
	" CoreData CoreFoundation CoreGraphics CoreImage CoreMIDI CoreML CoreMedia CoreServices CoreText CoreVideo CryptoKit DiskArbitration Foundation" +
	" GLUT GSS GameController IOKit IOSurface ImageIO JavaScriptCore Kerberos LDAP Metal MetalKit MetalPerformanceShaders Network OpenAL OpenCL" +
	" OpenGL PCSC Quartz QuartzCore Security SwiftUI SystemConfiguration VideoToolbox WebKit "

func wellKnown(path string) bool {
	if rest, ok := strings.CutPrefix(path, "/usr/lib/"); ok {
		name, ok := strings.CutSuffix(rest, ".dylib")
		return ok && hasWord(systemLibraries, name)
	}
	rest, ok := strings.CutPrefix(stemOf(path), "/System/Library/Frameworks/")
	return ok && hasWord(systemFrameworks, rest)
}

func hasWord(words, word string) bool {
	return !strings.Contains(word, " ") && strings.Contains(words, " "+word+" ")
}

// limitedLibraries are the system paths, by how they start, that only some releases have. A zero from is "never".
var limitedLibraries = []struct {
	start       string
	from, until platform.Version
}{
	{start: "/usr/lib/libssl.1."},
	{start: "/usr/lib/libcrypto.1."},
	{start: "/usr/lib/libssl.3."},
	{start: "/usr/lib/libcrypto.3."},
	{start: "/usr/lib/libpython3"},
	{"/usr/lib/libpython", platform.Version{10}, platform.Version{12, 3}},
	{"/System/Library/Frameworks/Python.framework/", platform.Version{10}, platform.Version{12, 3}},
	{"/System/Library/Frameworks/QuickTime.framework/", platform.Version{10}, platform.Version{10, 15}},
	{start: "/usr/lib/swift/libswift_Concurrency.", from: platform.Version{12}},
	{start: "/usr/lib/swift/", from: platform.Version{10, 14, 4}},
}

// withdrawn says why this release lacks a system path, or returns "" if nothing is known against it.
func (m *macSystem) withdrawn(path string) string {
	for _, library := range limitedLibraries {
		switch {
		case !strings.HasPrefix(path, library.start):
		case library.from.IsZero():
			return "has never been part of macOS"
		case m.version.Compare(library.from) < 0:
			return "came with macOS " + library.from.String()
		case !library.until.IsZero() && m.version.Compare(library.until) >= 0:
			return "was removed in macOS " + library.until.String()
		}
	}
	return ""
}

// abortingStubs are there only to stop whoever loads them, from macOS 10.15.
var abortingStubs = []string{"/usr/lib/libssl.dylib", "/usr/lib/libcrypto.dylib"}

func (d *dyld) checkCached(b *builder, image *Image) {
	if d.version.AtLeast(10, 15) && slices.Contains(abortingStubs, image.Path) {
		b.fault(Fault{Kind: RefusedImage, Image: image, Need: image.LoadedBy,
			Detail: "is a stub that aborts any program that loads it without a version in its name"})
	}
}
