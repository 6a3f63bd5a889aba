package toolkit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// gpuModels lists the names of GPUs under their compute capability, as in 86 for sm_86. A model has all the
// words of a name, in which # stands for any digit. A number alone does not tell the generation: there is an RTX 5000 in three.
var gpuModels = []struct {
	capability int
	names      string
}{
	{120, "RTX PRO, GeForce RTX 50#0, GeForce RTX 50#0D"},
	{121, "GB10"},
	{103, "B300, GB300"},
	{100, "B100, B200, GB200"},
	{90, "H100, H200, H800, H20, GH200"},
	{89, "RTX Ada, GeForce RTX 40#0, GeForce RTX 40#0D, L2, L4, L20, L40, L40S"},
	{75, "Quadro RTX, TITAN RTX, RTX 2060, RTX 2070, RTX 2080, GTX 16#0, T4, T4G, T400, T600, T1000, T1200, T2000, MX450, MX550"},
	{86, "GeForce RTX 30#0, RTX 2050, RTX A#000, RTX A#500, RTX A500, RTX A400, A2, A10, A10G, A16, A40"},
	{80, "A100, A800, A30"},
	{70, "V100, V100S, GV100, TITAN V"},
	{61, "GTX 10#0, GT 1030, TITAN Xp, TITAN X Pascal, P4, P40, P400, P600, P620, P#000, P#200, MX150, MX250"},
	{60, "P100, GP100"},
	{52, "GTX 950, GTX 960, GTX 970, GTX 980, GTX TITAN X, M40, M60"},
	{50, "GTX 750, GTX 950M, GTX 960M, 940MX, M10"},
	{37, "K80"},
	{35, "K20m, K20c, K40m, K40c"},
}

// CapabilityOf returns the compute capability of a GPU by the name that its driver gives it, or 0 if that is not known.
func CapabilityOf(model string) int {
	words := strings.FieldsFunc(model, func(r rune) bool { return strings.ContainsRune(" -()", r) })
	lacks := func(pattern string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return fitsPattern(word, pattern) })
	}
	for _, row := range gpuModels {
		for name := range strings.SplitSeq(row.names, ",") {
			if !slices.ContainsFunc(strings.Fields(name), lacks) {
				return row.capability
			}
		}
	}
	return 0
}

func fitsPattern(word, pattern string) bool {
	return slices.EqualFunc([]byte(word), []byte(pattern), func(c, wanted byte) bool { return c == wanted || wanted == '#' && c >= '0' && c <= '9' })
}

// Capabilities returns those of the machine's GPUs, or nil if any of them is not known.
func (d *Driver) Capabilities() (capabilities []int) {
	for _, model := range d.GPUs {
		capabilities = append(capabilities, CapabilityOf(model))
	}
	if slices.Contains(capabilities, 0) {
		return nil
	}
	slices.Sort(capabilities)
	return slices.Compact(capabilities)
}

// Models lists each model of the machine's GPUs once, as in "2 x NVIDIA L4".
func (d *Driver) Models() (models []string) {
	counts := map[string]int{}
	for _, model := range d.GPUs {
		counts[model]++
	}
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		models = append(models, fmt.Sprintf("%d x %s", counts[model], model))
	}
	return models
}
