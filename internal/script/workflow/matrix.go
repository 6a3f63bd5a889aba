package workflow

import (
	"maps"
	"slices"
	"strings"

	"ldlens/internal/script/yamltext"
)

// A row is the values of a matrix that are known in one run of a job.
type row map[string]yamltext.Node

// maxRows bounds the combinations of a matrix that are looked at. GitHub allows no more.
const maxRows = 256

// rows returns the combinations of a matrix. Each item of include counts as one more, with only its own values.
func rows(matrix yamltext.Node) (all []row) {
	for _, pair := range matrix.Pairs() {
		if key := pair.Key.Text(); key != "include" && key != "exclude" && pair.Value.IsList() {
			all = multiplied(all, key, pair.Value.Items())
		}
	}
	for _, item := range matrix.Get("exclude").Items() {
		all = slices.DeleteFunc(all, func(r row) bool { return r.matches(item) })
	}
	for _, item := range matrix.Get("include").Items() {
		added := row{}
		for _, pair := range item.Pairs() {
			added[pair.Key.Text()] = pair.Value
		}
		all = append(all, added)
		if len(all) > 2*maxRows {
			break
		}
	}
	return all
}

// matches reports whether a row has all the values of an item of exclude. One that is no scalar is taken to match.
func (r row) matches(item yamltext.Node) bool {
	return !slices.ContainsFunc(item.Pairs(), func(pair yamltext.Pair) bool { return r[pair.Key.Text()].Text() != pair.Value.Text() })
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

// variants returns a row for each system that the job runs on. It holds the values on which all runs there agree.
func (j *job) variants() (variants []row) {
	var systems []string
	for _, j.matrix = range rows(j.node.Get("strategy", "matrix")) {
		system := strings.Join(j.labels(), " ") + " " + j.image().Value.String()
		if i := slices.Index(systems, system); i >= 0 {
			maps.DeleteFunc(variants[i], func(key string, value yamltext.Node) bool {
				other := j.matrix[key]
				return other != value && (!value.IsScalar() || other.Text() != value.Text())
			})
		} else if len(systems) < maxSystems && systemOf(j.labels()) != "Windows" {
			systems, variants = append(systems, system), append(variants, j.matrix)
		}
	}
	if j.matrix == nil {
		return []row{nil}
	}
	return variants
}
