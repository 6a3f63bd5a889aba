package python

import (
	"path"
	"slices"
	"strings"
)

// A Command is an interpreter's command line, read.
type Command struct {
	File, Module, Code string
	At                 int // the index of the argument that gives one of those
	// Flags are the one-letter options before it, such as I for isolated mode.
	Flags string
}

// Unknown stands for an argument that is not known. No real one can hold it.
const Unknown = "\x00"

// ParseCommand reads an interpreter's arguments. It returns false if they run no known program.
func ParseCommand(args []string) (c Command, ok bool) {
	for ; c.At < len(args); c.At++ {
		arg := args[c.At]
		if arg == Unknown || arg == "" || arg == "-" || strings.HasPrefix(arg, "--") {
			return c, false
		}
		if arg[0] != '-' {
			c.File = arg
			return c, true
		}
		valued := strings.IndexAny(arg, "cmWX")
		if valued < 0 {
			valued = len(arg)
		}
		c.Flags += arg[1:valued]
		if strings.ContainsAny(c.Flags, "Vh?") {
			return c, false
		}
		if valued == len(arg) {
			continue
		}
		value := arg[valued+1:]
		if value == "" && c.At+1 < len(args) {
			c.At++
			value = args[c.At]
		}
		switch arg[valued] {
		case 'c':
			c.Code = value
			return c, value != Unknown
		case 'm':
			c.Module = value
			return c, value != Unknown && value != ""
		}
	}
	return c, false
}

// runners are the programs and modules that run a Python program named among their arguments.
var runners = []string{
	"torchrun", "torch.distributed.run", "torch.distributed.launch", "accelerate", "accelerate-launch", "deepspeed", "horovodrun",
	"mpi4py", "pdb", "cProfile", "coverage", "streamlit", "ipython",
}

// Inner returns the program that the command's own program runs, as torchrun does.
// Options differ from runner to runner, so it is the first argument that ends in .py or follows -m.
func (c Command) Inner(args []string) (Command, bool) {
	if !slices.Contains(runners, c.Module) && !slices.Contains(runners, path.Base(c.File)) {
		return Command{}, false
	}
	for at := c.At + 1; at < len(args); at++ {
		arg := args[at]
		switch {
		case arg == "--no-python" || arg == "--no_python":
			return Command{}, false
		case (arg == "-m" || arg == "--module") && at+1 < len(args):
			return Command{Module: args[at+1], At: at + 1}, true
		case strings.HasSuffix(arg, ".py") && arg[0] != '-':
			return Command{File: arg, At: at}, true
		}
	}
	return Command{}, false
}
