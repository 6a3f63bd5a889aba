package machine

import "testing"

func TestAnIntelBuildUnderRosettaIsOnAppleSilicon(t *testing.T) {
	if translated, native := hostArch("amd64", true), hostArch("amd64", false); translated != ARM64 || native != X86_64 {
		t.Errorf("under Rosetta %s, and without %s", translated, native)
	}
}
