package conda

import (
	"slices"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/fixture"
	"ldlens/internal/machine"
)

const installations = `
-- machine --
dir /home/u/miniconda3/conda-meta
dir /home/u/miniconda3/envs/ml/conda-meta
dir /home/u/miniconda3/envs/broken
dir /home/u/.conda/envs/own/conda-meta
dir /home/u/scratch/big/conda-meta
dir /home/u2/big/conda-meta
dir /data/far/conda-meta
dir /cluster/conda/conda-meta
exe /cluster/conda/envs/ml/bin/python
exe /cluster/conda/bin/conda
link /cluster/bin/conda ../conda/bin/conda
-- home/u/.condarc --
channels:
  - /not/an/envs/dir
envs_dirs:
  - "~/scratch" # a larger disk
-- home/u/.conda/environments.txt --
/data/far
/data/gone
`

func TestPrefix(t *testing.T) {
	_, options := fixture.Build(t, installations)
	m, err := machine.New(options)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ variable, name, want string }{
		{"", "", "/home/u/miniconda3"},
		{"", "base", "/home/u/miniconda3"},
		{"", "ml", "/home/u/miniconda3/envs/ml"},
		{"", "own", "/home/u/.conda/envs/own"},
		{"", "big", "/home/u/scratch/big"},
		{"", "far", "/data/far"},
		{"", "/data/far/", "/data/far"},
		{"", "~/scratch/big", "/home/u/scratch/big"},
		{"", "~2/big", ""},
		{"", "gone", ""},
		{"", "broken", ""},
		{"", "./data/far", ""},
		{"PATH=/cluster/bin", "ml", "/cluster/conda/envs/ml"},
		{"CONDA_EXE=/cluster/conda/bin/conda", "base", "/cluster/conda"},
		{"CONDA_PREFIX=/cluster/conda/envs/ml", "base", "/cluster/conda"},
	} {
		got, found := Prefix(m.View(), env.FromList([]string{"HOME=/home/u", test.variable}), test.name)
		if got != test.want || found != (got != "") {
			t.Errorf("%s conda activate %s: got %q, %t; want %q", test.variable, test.name, got, found, test.want)
		}
	}
	want := []string{"/home/u/miniconda3", "/home/u/scratch/big", "/home/u/miniconda3/envs/ml", "/home/u/.conda/envs/own", "/data/far"}
	if got := All(m.View(), env.FromList([]string{"HOME=/home/u"})); !slices.Equal(got, want) {
		t.Errorf("All = %q, want %q", got, want)
	}
}
