package machine

import (
	"testing"

	"ldlens/internal/platform"
)

func TestAnIntelBuildUnderRosettaIsOnAppleSilicon(t *testing.T) {
	if translated, native := hostArch("amd64", true), hostArch("amd64", false); translated != platform.ARM64 || native != platform.AMD64 {
		t.Errorf("under Rosetta %s, and without %s", translated, native)
	}
}
