package main

import "testing"

func TestAGivenSearchPathShowsNoSecret(t *testing.T) {
	enter(t, "-- machine --\nexe /app/plot needs=libgeo.so\n-- app/run.sh --\n./plot\n")
	expect(t, "check --root . --env LD_LIBRARY_PATH=https://me:hunter2@host/lib app/run.sh", problemsFound, "//host/lib/libgeo.so", "!hunter2")
}
