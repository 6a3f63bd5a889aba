package python

import (
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/testenv"
)

func BenchmarkFirstImportOfSciPy(b *testing.B) {
	program := Program{Interpreter: Interpreter{Program: testenv.Tree(b, "py") + "/bin/python"}, Code: "import scipy.stats"}
	b.ReportAllocs()
	for b.Loop() {
		m, err := machine.New(machine.Options{})
		if err != nil || len(Follow(m.View(), program, env.Env{}).Loads) == 0 {
			b.Fatal("nothing was loaded: ", err)
		}
	}
}
