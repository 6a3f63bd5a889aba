// Package layout holds what is known of folder names: which are made by builds,
// which hold an installation's programs and libraries, which belong to a package
// manager, and which name a processor.
//
// Names are matched whole, never by a part: "pharma" names no processor, and
// "builders" is no build folder. Paths are the target's, clean and absolute.
package layout

import (
	"iter"
	"path"
	"slices"
	"strings"

	"ldlens/internal/platform"
)

// Names is a set of folder names. An entry may start or end with a * for any text.
type Names []string

// The sets of names.
var (
	// Build folders are where build tools work.
	Build = Names{
		"build", "_build", "builddir", ".build", ".libs", "target", "DerivedData",
		"build-*", "build_*", "build.*", "_build_*", "cmake-build", "cmake-build-*", "bazel-out", "bazel-bin",
	}
	// Output folders hold what a build has made, ready to run or to ship.
	Output = Names{"out", "dist", "install", "result", "output", "out-*", "out_*", "dist-*", "install-*", "install_*", "result-*"}
	// Made folders are of either kind.
	Made = slices.Concat(Build, Output)
	// Wheels folders are where Python's build tools leave the wheels that they make.
	Wheels = Names{"dist", "wheelhouse"}

	// Programs and Libraries are the folders of an installation's prefix, the likeliest first.
	Programs  = Names{"bin", "sbin"}
	Libraries = Names{"lib64", "lib", "lib32"}
	// Conventional names differ from each other by a letter or two, without being misspellings.
	Conventional = Names{"bin", "sbin", "lib", "libs", "lib64", "lib32", "libexec", "usr", "opt", "etc", "var", "src", "tmp", "share", "local", "include"}
	// Vendored folders hold other people's code that a project keeps with its own.
	Vendored = Names{
		"vendor", "vendored", "_vendor", "extern", "external", "externals", "External", "Externals", "deps", "subprojects", "tpl", "tpls", "TPL",
		"third_party", "third-party", "thirdparty", "thirdParty", "ThirdParty", "Third_Party", "3rdparty", "3rdParty", "3rd_party", "3rd-party", "3rd",
	}
	// Fixtures folders hold the input of tests.
	Fixtures = Names{"testdata", "test_data", "test-data", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures"}
	// Packages folders are filled by a package manager, wherever they are.
	Packages = Names{"node_modules", "site-packages", "dist-packages", "bower_components", "vcpkg_installed", "__pypackages__"}
	// Inner folders hold the parts of a program that only its own driver starts.
	Inner = Names{"libexec", "*env.d", ".pyenv", ".rbenv", ".nodenv", ".goenv"}
	// Plugins are the folders in which programs keep their plugins.
	Plugins = Names{"plugins", "Plugins", "PlugIns", "addons", "extensions", "modules"}
	// Bundles are applications that carry their own libraries.
	Bundles = Names{"*.app", "*.AppDir"}
	// VersionControl folders mark the top of a repository.
	VersionControl = Names{".git", ".hg", ".svn", ".jj", ".bzr"}
	// Bookkeeping folders hold a tool's own records, and nothing that is launched or loaded.
	Bookkeeping = Names{
		".git", ".hg", ".svn", ".jj", ".bzr", "CVS", "CMakeFiles", "meson-private", ".deps", "__pycache__", ".mypy_cache",
		".pytest_cache", ".ruff_cache", ".ccache", ".idea", ".debug", ".build-id", ".fingerprint", ".Trash", "*.dSYM",
	}
	// Tests folders hold a project's tests and their inputs.
	Tests = Names{"test", "tests", "testdata", "testsuite", "fixtures", "__tests__"}
	// Sysroots are copies of another system's files.
	Sysroots = Names{"sysroot", "rootfs", "*-sysroot", "*-rootfs", "sysroot-*", "rootfs-*"}
)

// Has reports whether a name is in the set.
func (n Names) Has(name string) bool {
	return slices.ContainsFunc(n, func(entry string) bool {
		switch {
		case entry[0] == '*':
			return strings.HasSuffix(name, entry[1:])
		case entry[len(entry)-1] == '*':
			return strings.HasPrefix(name, entry[:len(entry)-1])
		}
		return name == entry
	})
}

// Root returns the start of a path, up to its first name that is in the set, or "".
func (n Names) Root(name string) string {
	for folder := range downTo(name) {
		if n.Has(path.Base(folder)) {
			return folder
		}
	}
	return ""
}

// In reports whether some name of a path, which may be relative, is in the set.
func (n Names) In(name string) bool { return n.Root(name) != "" }

// downTo yields each folder on the way to a path, outermost first, and then the path.
func downTo(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := 1; end <= len(name); end++ {
			if (end == len(name) || name[end] == '/') && !yield(name[:end]) {
				return
			}
		}
	}
}

// processors gives the words that stand for each processor in the name of a folder.
var processors = []struct {
	arch  platform.Arch
	words Names
}{
	{platform.AMD64, Names{"amd64", "x64", "intel64", "linux64", "win64"}},
	{platform.ARM64, Names{"arm64", "arm64e", "aarch64", "armv8", "sbsa"}},
	{platform.I386, Names{"x86", "386", "i386", "i486", "i586", "i686", "ia32", "linux32", "win32"}},
	{"arm", Names{"arm", "arm32", "armhf", "armel", "armeabi", "armv5*", "armv6*", "armv7*"}},
	{"ppc", Names{"ppc", "ppc64", "ppc64le", "ppc64el", "powerpc", "powerpc64", "powerpc64le"}},
	{"riscv", Names{"riscv", "riscv32*", "riscv64*"}},
	{"s390", Names{"s390", "s390x"}},
	{"mips", Names{"mips", "mipsel", "mips64", "mips64el"}},
	{"loongarch", Names{"loong64", "loongarch64"}},
}

var systemWords = Names{"linux", "manylinux*", "musllinux", "darwin", "mac", "macos", "macosx", "osx", "ios", "iphoneos", "android", "windows", "freebsd"}

// words splits a path into its runs of letters and digits, in lower case.
func words(name string) []string {
	name = strings.ToLower(name)
	name = strings.ReplaceAll(strings.ReplaceAll(name, "x86_64", "amd64"), "x86-64", "amd64")
	return strings.FieldsFunc(name, func(r rune) bool { return r < 0x80 && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
}

// Processor returns the last processor that a whole word of a path names, as in "bin/linux-arm64", or "".
func Processor(name string) platform.Arch {
	for _, word := range slices.Backward(words(name)) {
		for _, processor := range processors {
			if processor.words.Has(word) {
				return processor.arch
			}
		}
	}
	return ""
}

// NamesPlatform reports whether a path names a processor, a system or a sysroot, as one of several builds does.
func NamesPlatform(name string) bool {
	return Processor(name) != "" || slices.ContainsFunc(words(name), systemWords.Has) || Sysroots.In(name)
}
