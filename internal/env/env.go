package env

import (
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"ldlens/internal/source"
)

// A Variable is what is known about one name.
type Variable struct {
	Value    Value   // for an array, what $NAME gives
	Items    []Value // an array's elements; nil for a scalar, and if their number is unknown
	More     bool    // any number of unknown elements may follow Items
	Array    bool
	Set      Truth
	Exported Truth
	// Frozen means that assignments do not simply store their text, as under
	// readonly or declare -i.
	Frozen bool
	By     *Assignment // the latest assignment; nil if there was none, or it is in doubt
}

// An Env is an immutable set of variables. The zero Env is an empty starting environment.
//
// A front end may keep other state that forks and merges with branches, such as
// its options, under keys that are not names. All, Inherited and Doubted pass over those.
type Env struct {
	named, other *node
	// open means that something opaque ran, so that even a loader variable
	// which was never seen may be set.
	open bool
	// ranHere means that it ran in this very process.
	ranHere bool
}

// FromList returns the environment that NAME=VALUE strings describe. Later ones win.
// Strings that come from outside go through shown.Environment instead.
func FromList(pairs []string) Env {
	var e Env
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok {
			e = e.With(name, Variable{Value: Text(value), Set: Yes, Exported: Yes})
		}
	}
	return e
}

// Lookup returns a variable only if the starting environment or the script gave it.
func (e Env) Lookup(name string) (Variable, bool) {
	if variable := e.find(name); variable != nil {
		return *variable, true
	}
	return Variable{}, false
}

// Gives reports whether the starting environment or an assignment may give a launched program a variable.
// Unlike Passed, it does not count that a caller which is not known might set it.
func (e Env) Gives(name string) bool {
	variable, seen := e.Lookup(name)
	return seen && (variable.By != nil || variable.Set == Yes) && variable.Set.And(variable.Exported) != No
}

// find looks in both trees, which is quicker than to test whether the key is a name.
func (e Env) find(name string) *Variable {
	hash := maphash.String(seed, name)
	if variable := e.named.find(name, hash); variable != nil {
		return variable
	}
	return e.other.find(name, hash)
}

func (n *node) find(name string, hash uint64) *Variable {
	for ; n != nil; n, hash = n.children[hash&3], hash>>2 {
		if n.name == name {
			return n.variable
		}
	}
	return nil
}

var (
	unsetVariable  = &Variable{Set: No, Exported: No}
	unseenVariable = &Variable{Value: Value{{Kind: Unknown}}}
)

// Get returns a variable. One that was never seen is unknown, as a caller may
// set it, unless the starting environment is the authority on it.
func (e Env) Get(name string) Variable {
	variable, _ := e.Shared(name)
	return *variable
}

// Shared is Get without a copy, and also says whether the variable was ever seen. It must not be modified.
func (e Env) Shared(name string) (variable *Variable, seen bool) {
	if variable := e.find(name); variable != nil {
		return variable, true
	}
	if facts := knownByName[name]; !e.open && facts != nil && facts.Closed {
		return unsetVariable, false
	}
	return unseenVariable, false
}

// Likely returns the text that a variable most likely holds, or "" if there is no
// whole guess. It is for deciding where to look, and never supports a diagnostic.
func (e Env) Likely(name string) string {
	text, _ := e.Get(name).Value.Likely().Known()
	return text
}

// Passed returns the value that a launched program gets, and whether it gets one.
func (e Env) Passed(name string) (Value, Truth) {
	variable, _ := e.Shared(name)
	return variable.passed()
}

func (v Variable) passed() (Value, Truth) {
	passed := v.Set.And(v.Exported)
	switch {
	case passed == No || v.Array:
		return nil, No
	case v.Exported == Maybe:
		return v.Value.Doubted(source.Span{}), Maybe
	}
	return v.Value, passed
}

// With returns the environment with one variable replaced.
func (e Env) With(name string, variable Variable) Env {
	tree := &e.other
	if IsName(name) {
		tree = &e.named
	}
	*tree = (*tree).with(name, &variable, maphash.String(seed, name))
	return e
}

// Export returns the environment with one variable set and exported.
func (e Env) Export(name string, value Value) Env {
	return e.With(name, Variable{Value: value, Set: Yes, Exported: Yes})
}

// Without returns the environment with one variable known to be unset.
func (e Env) Without(name string) Env { return e.With(name, Variable{Set: No, Exported: No}) }

// Changed returns, in order, the names whose variables may differ between two environments.
func (e Env) Changed(other Env) []string {
	var names []string
	collect := func(n *node) { names = append(names, n.name) }
	e.differences(other, collect)
	other.differences(e, collect)
	slices.Sort(names)
	return slices.Compact(names)
}

// differences calls visit for each variable that is not shared with another environment.
func (e Env) differences(from Env, visit func(*node)) {
	e.named.differences(from.named, visit)
	e.other.differences(from.other, visit)
}

// All yields the variables that were seen, in order of name.
func (e Env) All() iter.Seq2[string, Variable] {
	return func(yield func(string, Variable) bool) {
		for _, name := range (Env{named: e.named}).Changed(Env{}) {
			if !yield(name, e.Get(name)) {
				return
			}
		}
	}
}

// Inherited returns the environment that a child process starts with.
func (e Env) Inherited() Env { return Env{named: e.named.inherited(), open: e.open} }

// Doubted returns the environment after code that cannot be read may have changed anything.
func (e Env) Doubted(at source.Span) Env { return e.DoubtedSince(Env{}, at) }

// DoubtedSince is Doubted, at the cost of only what differs from an earlier result of either.
func (e Env) DoubtedSince(earlier Env, at source.Span) Env {
	return Env{named: e.named.doubted(earlier.named, at), other: e.other, open: true, ranHere: true}
}

// Forgotten reports whether there is nothing left to doubt about the variable.
func (v Variable) Forgotten() bool {
	return v.Set == Maybe && v.Exported != No && v.Items == nil && v.Value.Blank()
}

// Doubted returns the variable after code that cannot be read may have changed it.
func (v Variable) Doubted(at source.Span) Variable {
	return Variable{Value: v.Value.Doubted(at), Array: v.Array, Exported: v.Exported.Or(Maybe), Frozen: v.Frozen}
}

// Merge returns what is known when either environment may hold. The span is the undecided branch.
func Merge(a, b Env, at source.Span) Env {
	merged := a
	merged.open, merged.ranHere = a.open || b.open, a.ranHere || b.ranHere
	a.differences(b, func(n *node) {
		x := n.variable
		y, _ := b.Shared(n.name)
		// A guess is worth keeping only for a variable that people will ask about.
		if x != y && (x.By != y.By && x.By != nil || !x.Covers(*y) || knownByName[n.name] != nil) {
			merged = merged.With(n.name, mergeVariables(*x, *y, at))
		}
	})
	// What only the second has is kept however little is known of it, since to be unseen says more: that nothing set it.
	b.differences(a, func(n *node) {
		if unseen, seen := a.Shared(n.name); !seen {
			merged = merged.With(n.name, mergeVariables(*unseen, *n.variable, at))
		}
	})
	return merged
}

func mergeVariables(a, b Variable, at source.Span) Variable {
	merged := Variable{
		Value:    Either(a.Value, b.Value, at),
		More:     a.More || b.More,
		Array:    a.Array || b.Array,
		Set:      a.Set.Either(b.Set),
		Exported: a.Exported.Either(b.Exported),
		Frozen:   a.Frozen || b.Frozen,
	}
	if a.By == b.By {
		merged.By = a.By
	}
	if a.Items != nil && b.Items != nil && len(a.Items) == len(b.Items) {
		merged.Items = make([]Value, len(a.Items))
		for i := range a.Items {
			merged.Items[i] = Either(a.Items[i], b.Items[i], at)
		}
	}
	return merged
}

// Open reports whether code that cannot be read has run.
func (e Env) Open() bool { return e.open }

// MayHaveFunctions reports whether such code has run in this very process, where it may have defined functions and aliases.
func (e Env) MayHaveFunctions() bool { return e.ranHere }

// Covers reports whether all that is claimed of v is also true of other.
func (v Variable) Covers(other Variable) bool {
	same := func(a, b Value) bool { return slices.EqualFunc(a, b, samePiece) }
	if v.Exported != Maybe && v.Exported != other.Exported || other.Array && !v.Array || other.Frozen && !v.Frozen {
		return false
	}
	return v.Set == Maybe && v.Items == nil && v.Value.Blank() ||
		v.Set == other.Set && v.More == other.More && (v.Items == nil) == (other.Items == nil) &&
			same(v.Value, other.Value) && slices.EqualFunc(v.Items, other.Items, same)
}

// Opened returns the environment after code that cannot be read may have added variables, but has changed none.
func (e Env) Opened() Env {
	e.open = true
	return e
}
