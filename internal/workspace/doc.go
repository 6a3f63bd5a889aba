// Package workspace finds the entry points below some paths, and checks them on
// every core. Package live keeps the findings current as files change.
//
// Invariant: files are found through a machine, never through package os.
// Paths here are this computer's, unless they are called the target's.
//
// # Rule bad-setting
//
// A line of ldlens.toml is ignored, because it is not valid TOML or is not a
// setting that ldlens has. The rest of the file still applies.
//
//	os = "osx"      # use linux, macos or macos@VERSION
package workspace

import _ "embed" // for doc

//go:embed doc.go
var doc string
