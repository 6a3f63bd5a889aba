package toolkit

import (
	"slices"
	"testing"
)

func TestCapabilityOf(t *testing.T) {
	for model, want := range map[string]int{
		"NVIDIA H100 80GB HBM3": 90, "NVIDIA A100-SXM4-40GB": 80, "NVIDIA A10G": 86, "Tesla T4": 75, "NVIDIA L40S": 89,
		"NVIDIA GeForce RTX 5090": 120, "NVIDIA GeForce RTX 4070 Ti": 89, "NVIDIA RTX A4000": 86, "Quadro RTX 4000": 75,
		"NVIDIA RTX 5000 Ada Generation": 89, "Quadro RTX 5000": 75, "NVIDIA RTX A5000": 86, "NVIDIA RTX PRO 5000 Blackwell": 120, "NVIDIA RTX PRO 4000": 120,
		"GeForce RTX 3090": 86, "Quadro RTX 3000": 75, "NVIDIA GeForce RTX 2050": 86, "GeForce GTX TITAN X": 52, "TITAN X (Pascal)": 61,
		"NVIDIA RTX 4000 Ada Generation": 89, "Tesla V100-PCIE-32GB": 70, "NVIDIA Graphics Device": 0, "": 0,
	} {
		if got := CapabilityOf(model); got != want {
			t.Errorf("%q: got %d, want %d", model, got, want)
		}
	}
}

func TestModels(t *testing.T) {
	if got := (&Driver{GPUs: []string{"L4", "T4", "L4"}}).Models(); !slices.Equal(got, []string{"2 x L4", "1 x T4"}) {
		t.Errorf("got %q", got)
	}
}
