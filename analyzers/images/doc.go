// Package images finds what will not start in a container image or on a CI runner.
//
// # Rule wrong-base
//
// A program is compiled in one stage of a Dockerfile and run in another, whose base
// cannot load it: it has no C library, has musl for glibc or the reverse, has a glibc
// before 2.34 where the builder has a later one, or lacks a library that was linked.
//
// It is reported only where the command shows that the program is linked
// dynamically. That is known of C and C++ compilers, nvcc, cargo and go.
package images
