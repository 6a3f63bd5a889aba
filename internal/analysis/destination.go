package analysis

// A Machine is the machine that a file is for, as far as is known.
type Machine uint8

// The machines.
const (
	ThisMachine    Machine = iota // the one that is being read
	NamedMachine                  // one that the file itself describes, as a Dockerfile does; it is evaluated with nothing of this one
	OtherMachine                  // evidently another: a cluster, an image, another system
	UnknownMachine                // nothing tells, as for most scripts of a fresh clone
)

// A Destination is where an entry point runs.
type Destination struct {
	Machine Machine
	// Why is a clause that says why it is not taken to be this machine, as in "it is a Slurm job, and Slurm is not here".
	Why string
	// Excused, if it is not "", says that the file is not its repository's own work, or not meant to run as it stands. Nothing in it is then judged.
	Excused string
}
