package main

import "testing"

func TestAGivenSearchPathShowsNoSecret(t *testing.T) {
	enter(t, "-- machine --\nexe /app/plot needs=libgeo.so\n")
	expect(t, "check --root . --env LD_LIBRARY_PATH=https://me:hunter2@host/lib app/plot", problemsFound, "//host/lib/libgeo.so", "!hunter2")
}
