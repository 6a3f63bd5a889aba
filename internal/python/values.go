package python

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A value is what is known of an expression's result. The zero value is not known.
type value struct {
	kind   kind
	text   string // Unknown stands for any part of a string that is not known. A None from find_library has the name that was sought.
	number int
	// items are those of a list, or the keys and values of a dict in turn.
	items    []value
	function *function
	// fromDir means that a path was built from the working folder.
	fromDir bool
	// start and end are the offsets of the expression that made it.
	start, end int
}

type kind uint8

const (
	unknown kind = iota
	none
	number // or a bool
	text
	pathObject
	list
	dict
	reference // something of another module, by its dotted name
	callable
	class         // text is the prefix of its attributes
	instance      // likewise, and the one item is its class
	library       // opened by ctypes under the name in text
	absentLibrary // the handle that ctypes gives for find_library's None
)

// maxText bounds a string, and maxItems a list. Either could double with each statement.
const (
	maxText  = 16 << 10
	maxItems = 1024
)

func textOf(s string) value {
	if len(s) > maxText || s == Unknown {
		return value{}
	}
	return value{kind: text, text: s}
}

func listOf(items []value) value {
	nested := func(item value) bool {
		return slices.ContainsFunc(item.items, func(inner value) bool { return inner.kind == list || inner.kind == dict })
	}
	if len(items) > maxItems || slices.ContainsFunc(items, nested) {
		return value{}
	}
	return value{kind: list, items: items}
}

// pathOf returns a pathlib path, which drops "." but keeps "..".
func pathOf(s string) value {
	names := slices.DeleteFunc(strings.Split(s, "/"), func(name string) bool { return name == "" || name == "." })
	tidy := strings.Join(names, "/")
	switch {
	case len(s) > maxText:
		return value{}
	case path.IsAbs(s):
		tidy = "/" + tidy
	case tidy == "":
		tidy = "."
	}
	return value{kind: pathObject, text: tidy}
}

func numberOf(n int) value { return value{kind: number, number: n} }

func referenceTo(name string) value { return value{kind: reference, text: name} }

// True and False.
var yes, no = numberOf(1), numberOf(0)

func boolean(truth, known bool) value {
	switch {
	case !known:
		return value{}
	case truth:
		return yes
	}
	return no
}

// spelling returns the value as a string, with Unknown for what is not known.
func (v value) spelling() string {
	switch v.kind {
	case text, pathObject:
		return v.text
	case number:
		return strconv.Itoa(v.number)
	}
	return Unknown
}

// known returns a string or path of which every part is known.
func (v value) known() (string, bool) {
	return v.text, (v.kind == text || v.kind == pathObject) && !strings.Contains(v.text, Unknown)
}

func (v value) isConstant() bool {
	_, isKnown := v.known()
	return isKnown || v.kind == none || v.kind == number
}

func (v value) is(name string) bool { return v.kind == reference && v.text == name }

func (v value) same(other value) bool {
	return v.kind == other.kind && v.text == other.text && v.number == other.number && v.function == other.function &&
		slices.EqualFunc(v.items, other.items, value.same)
}

func (v value) truth() (truth, known bool) {
	switch v.kind {
	case unknown, reference:
		return false, false
	case instance:
		return v.number != 0, v.number != 0
	case none, number:
		return v.number != 0, true
	case text:
		return v.text != "", v.text == "" || strings.Trim(v.text, Unknown) != ""
	case list, dict:
		return len(v.items) > 0, true
	}
	return true, true
}

func (v value) equals(other value) (truth, known bool) {
	if v.kind == none || other.kind == none {
		isOpen := func(v value) bool { return v.kind == unknown || v.kind == reference }
		return v.kind == other.kind, !isOpen(v) && !isOpen(other)
	}
	return v.same(other), v.isConstant() && other.isConstant()
}

// compare orders two numbers, or two lists of them such as versions.
func (v value) compare(other value) (order int, known bool) {
	if v.kind != list || other.kind != list {
		return cmp.Compare(v.number, other.number), v.kind == number && other.kind == number
	}
	for i := range min(len(v.items), len(other.items)) {
		order, known = v.items[i].compare(other.items[i])
		if order != 0 || !known {
			return order, known
		}
	}
	return cmp.Compare(len(v.items), len(other.items)), true
}

func (v value) contains(item value) (truth, known bool) {
	if part, isKnown := item.known(); isKnown && v.kind == text && v.isConstant() {
		return strings.Contains(v.text, part), true
	}
	known = v.kind == list
	for _, element := range v.items {
		equal, isKnown := element.equals(item)
		if equal && isKnown && v.kind == list {
			return true, true
		}
		known = known && isKnown
	}
	return false, known
}

// from returns the value, marked as built from the working folder if any of its operands is.
func (v value) from(operands ...value) value {
	v.fromDir = v.fromDir || slices.ContainsFunc(operands, func(operand value) bool { return operand.fromDir })
	return v
}

// elements returns the items of a list. Any other value stands for all of its own, as sys.path does for its folders.
func (v value) elements() []value {
	if v.kind == list {
		return v.items
	}
	return []value{v}
}

func sum(a, b value) value {
	switch {
	case a.kind == text || b.kind == text:
		return textOf(a.spelling()+b.spelling()).from(a, b)
	case a.kind == list && b.kind == list, a.is("sys.path"), b.is("sys.path"):
		return listOf(slices.Concat(a.elements(), b.elements()))
	}
	return value{}
}

// joined is os.path.join.
func joined(parts ...value) value {
	whole := ""
	for _, part := range parts {
		name := part.spelling()
		if path.IsAbs(name) || whole == "" {
			whole = name
		} else {
			whole = strings.TrimSuffix(whole, "/") + "/" + name
		}
	}
	return textOf(whole).from(parts...)
}

// folderOf is os.path.dirname, which does not tidy a path.
func folderOf(name string) string {
	folder, _ := path.Split(name)
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" {
		return trimmed
	}
	return folder
}
