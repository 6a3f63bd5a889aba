// Package conflicts finds programs that load, and then fail because two of their parts do not go together.
//
// # Rule mixed-mpi
//
// A program that is linked with Open MPI is started by MPICH's launcher, or the
// reverse. Each process then takes itself for the only one, or aborts in MPI_Init.
// Use the launcher that was installed with the program's library.
//
// # Rule two-openmp-runtimes
//
// Two copies of LLVM's or Intel's OpenMP runtime serve different libraries of one
// process, and the second to start aborts with "OMP: Error #15". Make both use one
// copy. Several names for one file are no conflict, nor is GCC's libgomp, nor are
// two copies of which the loader binds everything to the first.
//
// # Rule two-versions
//
// Two major versions of one library are in a process, and calls that were linked
// against one reach the other, which is loaded first. Build everything against one
// version. Versioned symbols keep the two apart, and so does dyld.
//
// # Rule late-sanitizer
//
// AddressSanitizer's runtime stops a program unless it is the first library to load.
// That happens when a plain program opens an instrumented library, or when something
// else is preloaded. Put the runtime first in LD_PRELOAD.
//
// # Rule replaced-openssl
//
// OpenSSH before 9.4 refuses to run with another series of OpenSSL than it was built
// for. A conda environment's lib folder on LD_LIBRARY_PATH is the usual cause, and it
// breaks git and rsync over ssh too. Set the path only for the programs that need it.
package conflicts
