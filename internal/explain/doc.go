// Package explain reads a pasted error, and finds its cause.
//
// A log only says which launch failed and how. Its wordings are the rows of a table of forms. For a
// failed load, blame.go asks check and diagnose for its cause, and only then does load.go reason from the text.
//
// Invariant: what a message says of this machine was read from its files. Where they cannot settle the cause, it says so.
//
// # Rule log-missing-library
//
// A log says that a library was not found. The finding says where it is installed
// and how to have it searched, or which package it comes from.
//
// # Rule log-missing-symbol
//
// A log says that a symbol or a symbol version is missing. The finding names the
// copies of the library that have it and those that do not.
//
// # Rule log-unusable-library
//
// A log says that a library was found and refused: for its architecture, its
// signature, its install name or its contents.
//
// # Rule log-missing-module
//
// A log says that Python found no such module. The finding names the environments
// that have it, or the other Python that it was built for.
//
// # Rule log-failed-start
//
// A log says that a script's command was not found, or that a container could not start its
// program. For a container, the finding looks at the file that the image was built from:
// its line endings, its #! line, its loader and its processor.
//
// # Rule log-runtime-error
//
// Qt could not start its platform plugin, Node.js could not load an addon, or two copies
// of the OpenMP runtime met in one process.
//
// # Rule log-cuda-error
//
// A log holds an error from the CUDA runtime or driver. The finding compares the
// driver, the toolkits and the environment of this machine.
//
// # Rule log-build-error
//
// A build stopped for want of a library or a symbol to link, nvcc, an MPI compiler, a suitable host compiler or a
// GPU architecture that the toolkit knows.
//
// # Rule log-device-query
//
// The output of deviceQuery shows no real GPU, or values that none has. The test
// can pass all the same, since it checks only that the calls return.
package explain
