package fix

import "ldlens/internal/machine"

// In returns a prover that reads through a view, for an entry point that only the view has, such as a typed command.
func In(view *machine.View) *Prover {
	return &Prover{view: func() *machine.View { return view }}
}
