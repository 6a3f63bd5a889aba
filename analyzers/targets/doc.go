// Package targets judges what is shipped on the systems that --target, or the setting targets, names.
//
// # Rule too-new-for-target
//
// A binary needs a later glibc, libstdc++ or libgcc than the target has, or was
// built for a later macOS. A linker takes the newest version of each symbol that
// it finds, so this comes from where the binary was built, and not from its source.
//
// Build it on the oldest system that it must run on; the finding names an image.
// A program may instead be linked statically, and libstdc++ may be shipped with it.
// For macOS, set the deployment target. That finding is a warning, as macOS
// loads such a file until it meets a function that it lacks.
//
// # Rule missing-on-target
//
// A library or a program is neither shipped nor part of a clean system, or it is
// shipped and the loader does not reach it. Often it loads here only because a run
// path still names the build's prefix, or because Homebrew or a package supplies it.
//
// Ship the library and reach it by way of $ORIGIN or @loader_path, link it
// statically, or have its package installed on the target.
//
// # Rule refused-on-target
//
// The target cannot run the file at all. It is built for glibc and the target has
// musl, or the reverse; it is for another processor or system; it lacks a slice
// that its program has; or it asks for a loader that only the builder's machine has.
//
// # Rule not-relocatable
//
// A shipped binary finds a shipped library only by a full path on the builder's
// machine, so it stops loading once the folder is unpacked anywhere else. Paths in
// /opt, /usr and /Applications are taken to be where it will be installed.
//
// The fix names the folder by way of $ORIGIN or @loader_path.
package targets
