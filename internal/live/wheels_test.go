package live

import (
	"os"
	"testing"

	"ldlens/internal/fixture"
)

func TestBuiltWheelsAreWatched(t *testing.T) {
	const wheel = "/p/dist/tide-1-cp312-abi3-manylinux_2_28_x86_64.whl"
	s := show(t, healthy, nil)
	s.await()
	s.build("plugin /stage/tide/_core.so needs=libebb.so.1:ebb rpath=$ORIGIN")
	fixture.Zip(t, s.root+"/stage", s.root+wheel)
	s.await(wheel + "!/tide/_core.so:0 missing-on-target")
	s.build("lib /stage/tide/libebb.so.1 defines=ebb")
	fixture.Zip(t, s.root+"/stage", s.root+wheel)
	s.await()
	must(t, os.Remove(s.root+"/stage/tide/libebb.so.1"))
	fixture.Zip(t, s.root+"/stage", s.root+wheel)
	s.await(wheel + "!/tide/_core.so:0 missing-on-target")
	must(t, os.RemoveAll(s.root+"/p/dist"))
	s.await()
}
