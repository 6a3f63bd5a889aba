// Package programs finds commands that do not start what they name.
//
// # Rule missing-program
//
// A program is not on PATH, or not at the path given, or cannot be executed. If
// it is installed elsewhere the message says where, and a suggestion uses that copy.
//
// Nothing is reported when the script tests for the program, throws its errors
// away, or may have built or installed it by then. One that is nowhere to be
// found is only information if a test that cannot be decided leads to it. So is
// any in a script below libexec, node_modules or the like, whose driver sets PATH.
// One that is merely absent is judged only in a file that is for this machine.
//
// # Rule missing-file
//
// A folder that the script enters, or a file that it sources, does not exist. What
// follows from that is not reported as well.
//
// A script is taken to start in its own folder. A relative path that exists from
// one of the folders above is taken to be meant from there.
package programs
