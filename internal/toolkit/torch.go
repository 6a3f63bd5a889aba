package toolkit

import (
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

// A Torch is what a PyTorch was built for. All of it is zero if that is not known.
type Torch struct {
	CUDA      platform.Version
	ROCm, CPU bool
}

// TorchVersion reads the version.py in PyTorch's folder, whose lines are like "cuda: Optional[str] = '12.4'".
func TorchVersion(view *machine.View, folder string) (torch Torch) {
	for line := range strings.Lines(textOf(view, folder+"/version.py")) {
		target, value, _ := strings.Cut(line, "=")
		name, _, _ := strings.Cut(target, ":")
		isNone := strings.TrimSpace(value) == "None"
		switch strings.TrimSpace(name) {
		case "cuda":
			torch.CUDA, torch.CPU = VersionAfter(strings.Trim(value, ` '"`), ""), isNone
		case "hip":
			torch.ROCm = !isNone
		}
	}
	return torch
}
