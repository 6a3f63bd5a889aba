package sh

import "testing"

func TestMaySetVariables(t *testing.T) {
	for line, want := range map[string]bool{
		"export A=1": true, `A="x y"`: true, "cd etc && . ./env.sh": true, "module load gcc": true, "if true; then unset A; fi": true,
		"A=1 ./plot": false, "(export A=1; make)": false, "echo 'x; export A=1'": false, "make CC=gcc": false, "": false,
	} {
		if got := MaySetVariables(line); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}
