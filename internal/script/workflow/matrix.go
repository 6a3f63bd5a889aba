package workflow

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/script/yamltext"
)

// A row is the values of a matrix in one run of a job, by their keys in lower case. The zero Node stands for a value that is not known.
type row map[string]yamltext.Node

// maxRows bounds the combinations of a matrix that are looked at. GitHub allows no more.
const maxRows = 256

func rowOf(mapping yamltext.Node) row {
	values := row{}
	for _, pair := range mapping.Pairs() {
		values[strings.ToLower(pair.Key.Text())] = pair.Value
	}
	return values
}

// rows returns the combinations of a matrix.
func rows(matrix yamltext.Node) (all []row) {
	axes := rowOf(matrix)
	delete(axes, "include")
	delete(axes, "exclude")
	for _, pair := range matrix.Pairs() {
		if key := strings.ToLower(pair.Key.Text()); axes[key].Exists() {
			all = multiplied(all, key, pair.Value.Items())
		}
	}
	for _, item := range matrix.Get("exclude").Items() {
		excluded := rowOf(item)
		all = slices.DeleteFunc(all, func(r row) bool { return r.agreesWith(excluded, axes) })
	}
	// An item of include adds to the combinations whose own values it leaves alone. If there is none, it is one more.
	original, included := len(all), matrix.Get("include").Items()
	for _, item := range included[:min(len(included), maxRows)] {
		added, fits := rowOf(item), false
		for _, r := range all[:original] {
			if r.agreesWith(added, axes) {
				maps.Copy(r, added)
				fits = true
			}
		}
		if !fits {
			all = append(all, added)
		}
	}
	return all
}

// agreesWith reports whether a row has the values that another gives to some axes. A value that is no scalar is taken to agree.
func (r row) agreesWith(other, axes row) bool {
	for key, value := range other {
		if axes[key].Exists() && r[key].Text() != value.Text() {
			return false
		}
	}
	return true
}

func multiplied(before []row, key string, values []yamltext.Node) (after []row) {
	if before == nil {
		before = []row{{}}
	}
	for _, old := range before {
		for _, value := range values[:min(len(values), maxRows-len(after))] {
			added := maps.Clone(old)
			added[key] = value
			after = append(after, added)
		}
	}
	return after
}

// isSpeltOut reports whether a matrix has only lists of scalars for its axes, so that a key which a row lacks is surely empty.
func isSpeltOut(matrix yamltext.Node) bool {
	isPlain := func(value yamltext.Node) bool { return value.IsScalar() && !strings.Contains(value.Text(), "${{") }
	for key, values := range rowOf(matrix) {
		isAxis := key != "include" && key != "exclude"
		if !values.IsList() || slices.ContainsFunc(values.Items(), func(value yamltext.Node) bool { return isPlain(value) != isAxis }) {
			return false
		}
	}
	return matrix.Pairs() != nil
}

// keepShared makes unknown the values in which a row differs from another.
func (r row) keepShared(other row) {
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(r)), maps.Keys(other)) {
		if value := r[key]; value != other[key] && (!value.IsScalar() || value.Text() != other[key].Text()) {
			r[key] = yamltext.Node{}
		}
	}
}

// variants returns a row for each system that the job runs on. It holds the values on which all runs there agree.
func (j *job) variants() (variants []row) {
	var systems []string
	matrix := j.node.Get("strategy", "matrix")
	j.isMatrixSpeltOut = isSpeltOut(matrix)
	for _, j.matrix = range rows(matrix) {
		system := strings.Join(j.labels(), " ") + " " + j.image().Value.String()
		switch i := slices.Index(systems, system); {
		case i >= 0:
			variants[i].keepShared(j.matrix)
		case systemOf(j.labels()) == "Windows":
			j.Skip(j.name, onWindows)
		case len(systems) == maxSystems:
			j.Skip(j.name, "the job is followed on only the first "+strconv.Itoa(maxSystems)+" systems of its matrix")
		default:
			systems, variants = append(systems, system), append(variants, j.matrix)
		}
	}
	if j.matrix == nil {
		return []row{nil}
	}
	return variants
}

// inMatrix returns the value at some keys of the job's matrix, and whether that is known.
func (j *job) inMatrix(keys []string) (string, bool) {
	first, isGiven := j.matrix[strings.ToLower(keys[0])]
	if !isGiven {
		return "", j.isMatrixSpeltOut
	}
	value := first.Get(keys[1:]...)
	return value.Text(), value.IsScalar() && !strings.Contains(value.Text(), "${{")
}
