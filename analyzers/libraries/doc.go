// Package libraries reports each cause that package diagnose finds as one
// finding, on the search-path entry or preload responsible if there is one, or
// else on the launch, or else on the binary.
//
// A library that is checked on its own is judged by what its host would supply:
// the programs that load it or lie near it, and the libraries that are known to
// come with a host, such as libjvm and libpython.
//
// # Rule missing-library
//
// No place that the loader searches holds a library that the program needs. The
// message says where the library does exist, and why that place is not searched:
// a search-path entry that just misses it, a broken rpath, a DT_RUNPATH that is
// not inherited, an install name left at a build path.
//
// Libraries that are missing for one reason are one finding. Respelling a mangled
// rpath is a safe fix. Changing or adding a folder is a suggestion, and none leads
// to another project's build, or from a fresh build to a copy that it installed earlier.
//
// Cargo's tests and the programs behind libtool's wrappers get their search path
// from those tools, so they are reported only where a script of yours starts them.
//
// # Rule unusable-library
//
// The file that has a library's name cannot be loaded. It is built for another
// architecture, or is not a library at all: a Git LFS pointer, a symlink that
// dangles or was flattened into text, a download that was cut short.
//
// # Rule shadowed-library
//
// The loader stops at the first usable file with the right name, and that file
// lacks something that a later copy has.
//
//	export LD_LIBRARY_PATH=/opt/old/lib:/opt/new/lib
//
// The fix moves the later folder forward. On macOS, DYLD_LIBRARY_PATH also
// replaces libraries that are named by their full path, the system's included and
// whatever their letter case; there the fix is DYLD_FALLBACK_LIBRARY_PATH.
//
// # Rule missing-symbol
//
// A binary imports a symbol, or asks for a version, that no loaded library has.
// Usually a library was rebuilt or replaced, and its users were not. It is a
// warning if only a library calls the function, and binds it at the first call.
//
// C++ and Rust names are demangled. The message names a copy that has the symbol,
// or a file that defines it without exporting it, or else the nearest match: the
// other string ABI or C++ library, or another signature, linkage, version or
// inline namespace.
//
// # Rule stale-cache
//
// A library is in a folder that ld.so.conf lists, but ld.so.cache was not rebuilt
// after it arrived. Run ldconfig as root.
//
// # Rule dropped-variable
//
// A variable would have found the library, but does not reach the loader. System
// Integrity Protection removes DYLD_ variables at /bin/sh, /usr/bin/env and Apple's
// other programs; sudo resets them; setuid programs and those with the hardened
// runtime ignore them. Set the variable after the protected step, or add an rpath.
// It also covers an interpreter, such as python or java, that never gets a variable set for it.
//
// # Rule foreign-variable
//
// A script sets the other system's loader variable. ld.so reads no DYLD_ variable,
// and dyld has not read LD_LIBRARY_PATH since macOS 12. Setting both is fine.
//
// # Rule refused-binary
//
// The system will not start or load a file as it is. Its architecture or its
// interpreter is not there, its signature is stale, or it fails one of the
// loader's checks, such as the one for a repeated LC_RPATH. A binary for another
// machine that nothing launches and that is not installed gets only a remark.
//
// # Rule newer-system
//
// A binary was built for a later macOS than the target. dyld loads it, and fails
// at the first symbol that the older system lacks.
package libraries
