// Package exports finds settings that do not do what they say.
//
// # Rule space-around-equals
//
// A space beside = keeps a variable from being set. The shell cuts the line
// into words first, so the value becomes another argument or a command.
//
//	export LD_LIBRARY_PATH = /opt/geo/lib
//
// # Rule carriage-return
//
// A line ends in a carriage return, as Windows editors save it. A shell keeps
// it as part of the last word, so a folder or a library gets a name that no
// file has. A file that has them throughout is reported once.
//
// # Rule byte-order-mark
//
// A script starts with a byte-order mark, which hides its #! line or joins its first command.
//
// # Rule curly-quote
//
// Typographic quotes, pasted from a web page or a document, quote nothing and become part of the value.
//
// # Rule unclosed-quote
//
// A quote or a ${ in a setting is never closed, so the shell takes the lines after it for more of the value.
//
// # Rule wrong-shell
//
// A line needs something that the shell running it lacks. dash, which is /bin/sh
// on Debian and Ubuntu, has no source, += or BASH_SOURCE. zsh has no BASH_SOURCE.
// A script has no conda activate until it sources conda.sh, and a Slurm job runs as a
// copy, away from its folder. A #! line may name a shell that is not there. In a file that starts
// no program this is only information, since another shell may source it.
//
// # Rule no-break-space
//
// A character that looks like a space is not one to the shell, and joins the words round it.
//
// # Rule dollar-on-name
//
// A $ before the name that is being set or exported expands it instead.
//
//	export $GEO_HOME=/opt/geo
//
// # Rule missing-dollar
//
// A variable's name stands in a search path without its $, so it is taken for a folder.
//
//	export PATH=PATH:/opt/geo/bin
//
// # Rule unquoted-space
//
// A value ends early at a space that is not in quotes.
//
//	export PATH=$PATH:/opt/Map Studio/bin
//
// # Rule wrong-separator
//
// Entries of a search path are joined by something other than a colon, or by
// nothing. Inside quotes a semicolon is accepted in LD_LIBRARY_PATH, where
// glibc splits at it.
//
//	export PATH=$PATH;/opt/geo/bin
//
// # Rule foreign-syntax
//
// A setting is written for another shell, for make or for Windows, and sets nothing here.
//
//	setenv LD_LIBRARY_PATH /opt/geo/lib
//
// # Rule unexpanded-text
//
// A ~ or a $NAME stays literal, because of quotes or because the format expands
// nothing. Loaders do not expand them either, apart from $ORIGIN, $LIB and
// $PLATFORM on Linux. bash expands ~ when it searches PATH itself, but the
// programs that it starts do not.
//
//	export LD_LIBRARY_PATH="~/geo/lib"
//
// # Rule zsh-tied-path
//
// In zsh, path is the array form of PATH, so a variable or a loop of that name replaces the search path.
//
// # Rule misspelt-variable
//
// A name is a letter or two from one that a loader or the script itself uses,
// and nothing reads it, or nothing sets it.
//
//	export LD_LIBARY_PATH=/opt/geo/lib
//
// # Rule unexported-variable
//
// A variable that programs read is set in the shell but never exported, so they
// do not get it. One that the starting environment has is exported already.
//
// # Rule late-setting
//
// A variable is set after the line that uses it, or after the launch that needs it.
// Or a start-up file builds on CUDA_HOME or its kin, which no start-up file sets.
// On macOS, path_helper also undoes the order that ~/.zshenv gives PATH.
//
// # Rule lost-setting
//
// A setting is made in a pipeline, in parentheses, or in a script that is run
// instead of sourced, and ends with that process. One that is local to a function,
// or stands before another command of the line, is reported if a launch fails without it.
//
// # Rule clobbered-path
//
// A search path is replaced where it should be extended, so the system's
// commands, or the folders that an earlier line added, are lost. The fix keeps
// the earlier entries after the new ones.
//
// # Rule empty-entry
//
// An empty entry in PATH, or on Linux in LD_LIBRARY_PATH, means the working
// folder, and a file there hides the program or library that was meant. It usually
// comes from appending a variable that is not set. Where it changes nothing that
// loads, it is not reported.
//
//	export LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH
//
// The fix adds the colon only when there is something to add:
// ${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}.
//
// # Rule missing-folder
//
// A folder on a search path, or the one that a variable such as CUDA_HOME names,
// does not exist. It is a warning if there is a near miss: lib for lib64, a
// misspelling, another version, a link that leads nowhere. Otherwise it is
// information, since the script may be meant for another machine.
//
// # Rule wrong-folder
//
// A search path or a variable such as CUDA_HOME names a file, the folder above
// or below the right one, or a folder of libraries for another processor.
// Or its path is miswritten, and the folder exists once that is undone: stray quotes
// or backslashes, no leading slash, another machine's home folder or Homebrew prefix.
//
// # Rule unread-line
//
// The shell stops at a line with a syntax error, such as an if with no fi or a quote
// that is never closed. A template, a <placeholder>, and a form that only ldlens
// cannot parse are not reported. What such a line might set counts as unknown.
//
// # Rule early-expansion
//
// A script writes a launcher with a here-document, echo or printf, and expands a
// variable that was meant for the launcher. The file then keeps the writer's PATH
// or arguments for good, or gets nothing for a variable that it sets itself.
// The fix puts a backslash before the $.
//
// # Rule analysis-limit
//
// A script is past one of the limits on size, nesting or steps. What lies beyond counts as unknown.
package exports
