// Package builds checks the rpaths that build files set, and traces
// a built or installed binary that will not load to the line that has to change.
// It also documents the mistakes that belong to one file format.
//
// # Rule missing-rpath
//
// A binary that this file builds or installs does not find a library, because no
// rpath entry leads to it.
//
// The finding is on the line that sets the binary's rpath, or on its target if
// there is none. A patched binary is lost at the next build, so the fix is made
// here. The binary is judged as the file would now link it: once the line is
// mended the finding goes, even before the next build.
//
// # Rule wrong-install-name
//
// A macOS library is given an install name by which it will not be found.
//
// Whatever links to a library copies its install name. A relative one is sought
// from the working folder, and an absolute one only where it says. The fix names
// the library through @rpath.
//
// # Rule late-rpath
//
// CMAKE_INSTALL_RPATH is set after the last target, and so reaches none.
//
// A target takes its rpath from the variable when it is made. The fix moves the
// line above the first target.
//
// # Rule bad-linker-flag
//
// A flag for the linker is misspelt, or is given to nvcc in gcc's way, so the build stops.
//
//	cc -Wl,rpath,/opt/geo/lib
//
// The linker's options start with a dash: -Wl,-rpath. Nvcc takes them after -Xlinker.
//
// # Rule one-letter-variable
//
// make reads $PATH as the variable P and then the text ATH.
//
// A name of more than one letter needs brackets: $(PATH).
//
// # Rule recursive-variable
//
// A search path is set with = or += in terms of itself, which stops make.
//
//	export PATH = /opt/geo/bin:$(PATH)
//
// The fix assigns with :=, which expands the old value at once.
//
// # Rule literal-quotes
//
// make has no quoting, so quotes round an exported search path become part of it.
//
// # Rule export-in-own-shell
//
// A variable is exported by a shell that then ends.
//
// Each line of a recipe, and each RUN instruction, has a shell of its own. Use
// make's export directive, or Docker's ENV.
//
// # Rule colon-as-modifier
//
// csh takes a colon after a variable for the start of a modifier, and abandons the file.
//
//	setenv PATH $PATH:/opt/geo/bin
//
// The fix writes ${PATH}.
//
// # Rule undefined-variable
//
// csh abandons a file that expands a variable which is not set. So does sh under set -u.
//
// LD_LIBRARY_PATH is unset in a fresh session, so a line that extends it fails
// there. A one-line if does not help, since csh expands the whole line first.
// The fix tests $?NAME in an if with then and endif.
//
// # Rule set-for-setenv
//
// csh's set makes a variable of the shell, so programs still get the old search path.
//
// Only set path, in lower case, changes the environment too.
//
// # Rule vanishing-word
//
// fish drops a whole word that holds an unset variable, so the search path ends up empty.
//
//	set -gx LD_LIBRARY_PATH /opt/geo/lib:$LD_LIBRARY_PATH
//
// The fix puts a space in place of the colon.
//
// # Rule missing-module
//
// module load names a version that is not on MODULEPATH, which has others.
//
// # Rule unread-file
//
// macOS has not read ~/.MacOSX/environment.plist since 10.8, or /etc/launchd.conf since 10.10.
//
// Set the variables in a shell's start-up file, with launchctl setenv, or under
// LSEnvironment in an application's Info.plist.
//
// # Rule ignored-setting
//
// A unit, a launchd job or a debug configuration sets its environment under a key that is not read.
//
// systemd reads Environment= only in [Service], and launchd reads EnvironmentVariables.
// In launch.json, cppdbg reads environment, and lldb and Python's debugger read env.
//
// # Rule assignment-as-program
//
// A command that no shell reads starts with NAME=VALUE, which is taken for the program.
//
// The fix puts env before it.
//
// # Rule unexpanded-program
//
// A program's path starts with ~ or a variable, and no shell is there to expand it.
//
// # Rule unsearched-path
//
// A unit or a launchd job names a program that is only on its own PATH, which is not searched for it.
//
// The fix writes the program's full path.
//
// # Rule relative-in-unit
//
// A unit's program, working folder or environment file is not an absolute path.
//
//	WorkingDirectory=~/maps
//
// Systemd refuses the unit or ignores the line. In a user's unit, %h is the home folder.
//
// # Rule unsplit-command
//
// A launchd job has its program and arguments in one string, which is taken for the program's name.
//
// # Rule set-in-same-instruction
//
// An ENV instruction uses a variable that it also sets, and gets the value from before it.
//
// The fix starts a new instruction. Only base images that are known not to set it are judged.
//
// # Rule swallowed-setting
//
// A path takes in the settings that follow it, because an ENV instruction has no = or one pair of quotes encloses them all.
//
//	ENV PATH /opt/geo/bin:$PATH LANG=C
//	Environment="PATH=/opt/geo/bin LANG=C"
//
// The fix for ENV puts = after the first name.
//
// # Rule unset-in-image
//
// An ENV instruction uses a variable that is empty there.
//
// $HOME is set only when a command runs, and an ARG before FROM has to be named
// again after it. Only base images that are known not to set it are judged.
package builds
