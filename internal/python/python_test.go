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

func BenchmarkEvaluateNumPy(b *testing.B) {
	m, err := machine.New(machine.Options{})
	if err != nil {
		b.Fatal(err)
	}
	view := m.View()
	file, err := view.Text(view.Glob(testenv.Tree(b, "py") + "/lib/python3*/site-packages/numpy/__init__.py")[0])
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		(&world{view: view, variables: map[string]value{}}).evaluate(file, file.Path, identity{"numpy", "numpy"})
	}
}
