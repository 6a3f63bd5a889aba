// Package rpaths checks the run paths and library names stored in a binary.
//
// An entry that stops a library from loading is reported as a missing-library,
// with the entry as its cause. These rules report the ones that do no harm yet.
// Those that are only remarks are made on a binary that you name or open, and not
// in a scan or on a package manager's files. CMake's and Meson's padding is left alone.
//
// # Rule mangled-origin
//
// A run path has lost its $ORIGIN on the way to the linker. make reads $O as a
// variable and leaves RIGIN; a shell expands the whole name and leaves /../lib;
// too much quoting leaves backslashes, quotes or a process number.
//
//	LDFLAGS = -Wl,-rpath,'$$ORIGIN/../lib'
//
// The fix rewrites the entry in the binary. Mend the build file as well, or the
// next link brings it back.
//
// # Rule foreign-rpath-token
//
// A run path uses the other system's word for "this file's folder". ld.so knows
// $ORIGIN, and dyld knows @loader_path and @executable_path. Each takes the
// other's word for the name of a folder.
//
// # Rule joined-rpaths
//
// Several folders were written as one entry. dyld does not split an LC_RPATH at
// colons, and neither loader splits one at the semicolons of a CMake list.
//
// # Rule empty-rpath
//
// A run path has an empty entry, which glibc takes for the working folder. Any
// library of the right name there is loaded. It is a warning in a setuid program.
// Colons at the end of a run path are taken for CMake's padding.
//
// # Rule relative-rpath
//
// A run path entry is relative, so it depends on the working folder and not on
// where the binary is. No loader expands ~ or a variable in one. It is a warning
// in a setuid program.
//
// # Rule duplicate-rpath
//
// A binary lists one run path entry twice. macOS 15.4 and later refuse such a
// file if it was linked with a recent SDK, which is reported as a refused-binary.
//
// # Rule dead-rpath
//
// A run path entry names a folder that does not exist. It costs a few failed
// look-ups at each start, and whoever can create the folder chooses the libraries.
//
// # Rule build-folder
//
// An installed or bundled binary still loads a library from the folder where it
// was built. It works until that folder is cleaned, and on no other machine.
//
// # Rule bare-install-name
//
// A library's install name has no folder. Whatever links to it records that
// name, which dyld seeks in the working folder and never in an rpath, and which
// protected programs refuse. The fix makes it @rpath/NAME.
package rpaths
