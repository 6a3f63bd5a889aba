package python

// This file works out expressions. It splits each at its weakest operator.

import (
	"slices"
	"strconv"
	"strings"
)

func (e *evaluator) expression(tokens []token) value {
	e.work += len(tokens) / 8
	if len(tokens) == 0 || e.depth > maxNesting || e.work > maxWork {
		return value{}
	}
	e.depth++
	result := e.operation(tokens)
	e.depth--
	if result.end == 0 {
		result.start, result.end = tokens[0].start, tokens[len(tokens)-1].end
	}
	return result
}

func (e *evaluator) operation(tokens []token) value {
	if len(tokens) == 1 {
		return e.atom(tokens[0])
	}
	if target, rest, binds := cut(tokens, ":="); binds {
		result := e.expression(rest)
		e.assign(target, result)
		return result
	}
	switch {
	case has(tokens, "for") || has(tokens, "lambda"):
		return value{}
	case has(tokens, ","):
		return e.list(tokens)
	case has(tokens, "if"):
		return e.conditional(tokens)
	case has(tokens, "or"):
		return e.shortCircuit(tokens, "or", true)
	case has(tokens, "and"):
		return e.shortCircuit(tokens, "and", false)
	case tokens[0].text == "not":
		truth, known := e.expression(tokens[1:]).truth()
		return boolean(!truth, known)
	}
	weakest := 0
	for i, t := range tokens {
		if strengthOf(t) <= strengthOf(tokens[weakest]) {
			weakest = i
		}
	}
	if strengthOf(tokens[weakest]) == notAnOperator {
		return e.chain(tokens)
	}
	compares := func(t token) bool { return strengthOf(t) == comparison }
	if slices.ContainsFunc(tokens[:weakest], compares) {
		return value{} // a chain such as 1 < x < 3
	}
	return e.binary(tokens[:weakest], tokens[weakest].text, tokens[weakest+1:])
}

const comparison, notAnOperator = 1, 5

func strengthOf(t token) int {
	switch t.text {
	case "==", "!=", "is", "in", "<", ">", "<=", ">=":
		return comparison
	case "|":
		return 2
	case "+", "-":
		return 3
	case "/", "%", "*", "&", "@", "^", "~":
		return 4
	}
	return notAnOperator
}

func (e *evaluator) list(tokens []token) value {
	if has(tokens, "for") {
		return e.comprehension(tokens)
	}
	var items []value
	spread := false
	for _, part := range split(tokens, ",") {
		if len(part) > 0 {
			items, spread = append(items, e.expression(part)), spread || part[0].text == "*"
		}
	}
	if spread {
		return value{}
	}
	return listOf(items)
}

// comprehension works out the items of a list that is built with for.
func (e *evaluator) comprehension(tokens []token) value {
	if e.world == nil {
		return value{}
	}
	item, clauses, _ := cut(tokens, "for")
	target, source, _ := cut(clauses, "in")
	var over value
	if !has(source, "for") && !has(source, "if") {
		over = e.expression(source)
	}
	caller := e.frame
	e.enter(caller)
	defer func() { e.frame = caller }()
	if over.kind != list || len(over.items) > maxTurns {
		e.assign(target, value{})
		e.maybe(item)
		return value{}
	}
	var items []value
	for _, each := range over.items {
		e.assign(target, each)
		items = append(items, e.expression(item))
	}
	return listOf(items)
}

func (e *evaluator) dict(tokens []token) value {
	var items []value
	for _, part := range split(tokens, ",") {
		key, item, isPair := cut(part, ":")
		if !isPair || has(part, "for") {
			return value{}
		}
		items = append(items, e.expression(key), e.expression(item))
	}
	if listOf(items).kind == unknown {
		return value{}
	}
	return value{kind: dict, items: items}
}

// maybe works out an operand that may not be reached.
func (e *evaluator) maybe(tokens []token) value {
	from, goesOnBefore := len(e.steps), e.interrupted&goesOn
	result := e.expression(tokens)
	guardAll(e.steps[from:], unsure)
	e.interrupted |= goesOnBefore
	return result
}

func (e *evaluator) conditional(tokens []token) value {
	first, rest, _ := cut(tokens, "if")
	test, second, _ := cut(rest, "else")
	truth, known := e.expression(test).truth()
	switch {
	case !known:
		e.maybe(first)
		e.maybe(second)
		return value{}
	case truth:
		return e.expression(first)
	}
	return e.expression(second)
}

// shortCircuit works out "or", which stops at a true operand, or "and", which stops at a false one.
func (e *evaluator) shortCircuit(tokens []token, keyword string, stopsAt bool) value {
	first, rest, _ := cut(tokens, keyword)
	left := e.expression(first)
	truth, known := left.truth()
	switch {
	case known && truth == stopsAt:
		return left
	case known:
		return e.expression(rest)
	}
	// Only a test is decided by its second half. As a value, the result could still be the first.
	right := e.maybe(rest)
	truth, known = right.truth()
	return boolean(truth, known && truth == stopsAt && right.kind == number && e.now.keyword != "")
}

func (e *evaluator) binary(before []token, operator string, after []token) value {
	negated := operator == "!="
	if operator == "in" && len(before) > 0 && before[len(before)-1].text == "not" {
		before, negated = before[:len(before)-1], true
	} else if operator == "is" && len(after) > 0 && after[0].text == "not" {
		after, negated = after[1:], true
	}
	a, b := e.expression(before), e.expression(after)
	order, isOrdered := a.compare(b)
	switch {
	case isOrdered && (operator == "<" || operator == ">="):
		return boolean((order < 0) == (operator == "<"), true)
	case isOrdered && (operator == ">" || operator == "<="):
		return boolean((order > 0) == (operator == ">"), true)
	case isOrdered && (operator == "==" || operator == "!="):
		return boolean((order == 0) != negated, true)
	case operator == "==" || operator == "!=" || operator == "is":
		truth, known := a.equals(b)
		return boolean(truth != negated, known)
	case operator == "in" && b.is("os.environ"):
		truth, known := e.getenv(a, value{kind: none}).equals(value{kind: none})
		return boolean(truth == negated, known)
	case operator == "in":
		truth, known := b.contains(a)
		return boolean(truth != negated, known)
	case operator == "+":
		return sum(a, b)
	case operator == "|" && a.kind == number && b.kind == number:
		return numberOf(a.number | b.number)
	case operator == "*" && a.kind == number && b.kind == number && max(a.number, b.number) < 1<<15:
		return numberOf(a.number * b.number)
	case operator == "/" && (a.kind == pathObject || b.kind == pathObject):
		return pathOf(joined(a, b).spelling()).from(a, b)
	case operator == "%" && a.kind == text && b.kind == list:
		return filled(a, b.items, "%s", "%d")
	case operator == "%" && a.kind == text:
		return filled(a, []value{b}, "%s", "%d")
	}
	return value{}
}

// filled puts values in the plain fields of a format. With any other field the result is not known.
func filled(format value, values []value, fields ...string) value {
	var whole strings.Builder
	rest := format.text
	for _, v := range values {
		at := strings.IndexByte(rest, fields[0][0])
		if at < 0 || !slices.Contains(fields, rest[at:min(at+2, len(rest))]) {
			return value{}
		}
		whole.WriteString(rest[:at] + v.spelling())
		rest = rest[at+2:]
	}
	if strings.IndexByte(rest, fields[0][0]) >= 0 {
		return value{}
	}
	return textOf(whole.String() + rest).from(values...)
}

// chain works out an atom with the attributes, calls and subscripts that follow it.
func (e *evaluator) chain(tokens []token) value {
	current, rest := e.atom(tokens[0]), tokens[1:]
	for len(rest) > 0 {
		next, size := rest[0], 1
		switch {
		case next.kind == quoted:
			current = sum(current, e.atom(next))
		case next.text == "[" && current.is("ctypes.cdll"):
			current = e.call(referenceTo("ctypes.CDLL"), e.arguments(next, tokens[0].start))
		case next.text == "[":
			current = e.subscript(current, next.inner)
		case next.text == "(":
			current = e.call(current, e.arguments(next, tokens[0].start))
		case next.text != "." || len(rest) == 1:
			return value{}
		case len(rest) > 2 && rest[2].text == "(" && current.kind >= text && current.kind <= dict:
			args := e.arguments(rest[2], tokens[0].start)
			current, size = e.method(tokens[:len(tokens)-len(rest)], current, rest[1].text, args).from(current), 3
		default:
			current, size = e.attribute(current, rest[1].text), 2
		}
		rest = rest[size:]
	}
	return current
}

func (e *evaluator) atom(t token) value {
	switch {
	case t.kind == quoted:
		return e.literal(t)
	case t.text == "(" && len(t.inner) > 0:
		return e.expression(t.inner)
	case t.text == "(" || t.text == "[":
		return e.list(t.inner)
	case t.text == "{":
		return e.dict(t.inner)
	case t.kind != word:
		return value{}
	}
	if n, err := strconv.ParseInt(t.text, 0, 32); t.text[0] <= '9' && err == nil {
		return numberOf(int(n))
	}
	if bound, found := e.names.values[e.keyOf(t.text, e.frame)]; found {
		return e.constant(bound)
	}
	return e.constant(referenceTo(t.text))
}

func (e *evaluator) literal(t token) value {
	opening := strings.IndexAny(t.text, `"'`)
	prefix, body := strings.ToLower(t.text[:opening]), t.text[opening:]
	quotes := 1
	if isDocString(body) {
		quotes = 3
	}
	if len(body) < 2*quotes {
		return value{}
	}
	body = body[quotes : len(body)-quotes]
	if !strings.Contains(prefix, "r") {
		body = strings.ReplaceAll(body, `\`, Unknown)
	}
	if !strings.Contains(prefix, "f") {
		return textOf(strings.Clone(body))
	}
	whole := textOf("")
	for body != "" {
		plain, field, hasField := strings.Cut(body, "{")
		field, body, _ = strings.Cut(field, "}")
		whole = sum(whole, textOf(plain))
		if hasField {
			tokens, _ := tokenize(field, 0, t.start, 0)
			whole = sum(whole, e.maybe(tokens))
		}
	}
	return whole
}

func (e *evaluator) subscript(of value, tokens []token) value {
	if start, end, isSlice := cut(tokens, ":"); isSlice {
		count := e.expression(end)
		switch {
		case len(start) > 0 && (len(start) > 1 || start[0].text != "0") || count.kind != number:
		case of.kind == list:
			return listOf(of.items[:min(count.number, len(of.items))])
		case of.kind == text && of.isConstant():
			return textOf(of.text[:min(count.number, len(of.text))])
		}
		return value{}
	}
	key := e.expression(tokens)
	isFirst := e.world != nil && key.kind == number && key.number == 0
	switch {
	case of.is("sys.argv") && isFirst:
		return e.script
	case of.is("sys.path") && isFirst:
		return e.firstFolder
	case of.is("os.environ"):
		return e.getenv(key, value{})
	case of.kind == list && key.kind == number && key.number < len(of.items):
		return of.items[key.number].from(of)
	case of.kind == dict:
		return of.lookUp(key, value{})
	}
	return value{}
}

// lookUp returns the item of a dict.
func (v value) lookUp(key, fallback value) value {
	for pair := range slices.Chunk(v.items, 2) {
		equal, known := pair[0].equals(key)
		switch {
		case !known:
			return value{}
		case equal:
			return pair[1]
		}
	}
	return fallback
}

// arguments are those of one call.
type arguments struct {
	positional []value
	named      map[string]value
	spread     bool // *args or **options hides some
	hasLambda  bool
	start, end int // of the whole call
	// places are those of the named values, and last is the last argument. They are noted only under watch.
	places map[string]extent
	last   extent
}

func (e *evaluator) arguments(brackets token, start int) arguments {
	args := arguments{start: start, end: brackets.end}
	if has(brackets.inner, "for") || has(brackets.inner, "lambda") {
		args.spread, args.hasLambda = true, has(brackets.inner, "lambda")
		return args
	}
	for _, part := range split(brackets.inner, ",") {
		if e.watch != nil && len(part) > 0 {
			args.locate(part)
		}
		switch {
		case len(part) == 0:
		case part[0].text == "*":
			items := e.expression(part[1:])
			args.spread = args.spread || items.kind != list
			if !args.spread {
				args.positional = append(args.positional, items.items...)
			}
		case len(part) > 2 && part[1].text == "=":
			if args.named == nil {
				args.named = map[string]value{}
			}
			args.named[part[0].text] = e.expression(part[2:])
		case !args.spread:
			args.positional = append(args.positional, e.expression(part))
		}
	}
	return args
}

// get returns an argument by its place or its name, or else the fallback.
func (a arguments) get(place int, name string, fallback value) value {
	if place < len(a.positional) {
		return a.positional[place]
	}
	if argument, given := a.named[name]; given || a.spread {
		return argument
	}
	return fallback
}

func (a arguments) first() value { return a.get(0, "", value{}) }
