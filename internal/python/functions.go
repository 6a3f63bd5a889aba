package python

// This file holds variables, and the calls of a file's own functions.

import (
	"slices"
	"strconv"
	"strings"
)

// A function is a def, or a class, which stands for its __init__.
type function struct {
	header  statement
	body    []statement
	within  *frame // nil at the top of the file
	running bool
	// generates means that it has yield statements. A call then stands for the list of what they give.
	generates bool
}

// A frame is one call of a function, or the body of a class.
type frame struct {
	prefix   string
	outer    *frame
	shared   []token // its global and nonlocal names
	result   value
	returned bool
}

func (f *frame) give(result value) {
	if f.returned && !result.same(f.result) {
		result = value{}
	}
	f.result, f.returned = result, true
}

func (e *evaluator) enter(outer *frame) *frame {
	e.work++
	e.frame = &frame{prefix: strconv.Itoa(e.work) + " ", outer: outer}
	return e.frame
}

// keyOf returns where a name is kept, as seen from a frame.
func (e *evaluator) keyOf(name string, from *frame) string {
	for ; from != nil; from = from.outer {
		if _, bound := e.names.values[from.prefix+name]; bound {
			return from.prefix + name
		}
	}
	return name
}

func (e *evaluator) bind(name string, to value) {
	switch {
	case e.names.values == nil:
	case e.frame == nil:
		e.names.set(name, to)
	case has(e.frame.shared, name):
		e.names.set(e.keyOf(name, e.frame.outer), to)
	default:
		e.names.set(e.frame.prefix+name, to)
	}
}

// swigHelper is the function with which a wrapper from SWIG 3 or older imports its extension, which has its name after an underscore.
const swigHelper = "swig_import_helper"

// define binds a function or a class. A decorator may keep a call from running it.
func (e *evaluator) define(header statement, body []statement, decorated bool) {
	if e.world == nil {
		return
	}
	name, defined := firstWord(strings.TrimSpace(header.text[len(header.keyword):])), value{}
	yields := func(s statement) bool { return firstWord(s.text) == "yield" }
	yieldsInExpression := func(s statement) bool { return !yields(s) && uses(s.text, "yield") }
	switch {
	case name == swigHelper:
		defined = referenceTo(swigHelper)
	case header.keyword == "class":
		defined = e.class(body)
	case !slices.ContainsFunc(body, yieldsInExpression):
		defined = value{kind: callable, function: &function{header: header, body: body, within: e.frame, generates: slices.ContainsFunc(body, yields)}}
	}
	if decorated {
		defined = value{}
	}
	e.bind(name, defined)
}

// keepsCall reports whether a decorator leaves a function so that its first call runs it.
func keepsCall(decorator string) bool {
	name, _, _ := strings.Cut(decorator[len("@"):], "(")
	return slices.Contains([]string{"cache", "lru_cache", "staticmethod"}, lastName(name))
}

// class runs the body of a class, whose names are then its attributes.
func (e *evaluator) class(body []statement) value {
	caller := e.frame
	own := e.enter(caller)
	e.block(body)
	e.frame = caller
	for _, s := range body {
		if method := e.names.values[own.prefix+firstWord(strings.TrimSpace(s.text[len(s.keyword):]))]; s.keyword == "def" && method.kind == callable {
			method.function.within = caller // a method does not see the names of its class
		}
	}
	return value{kind: class, text: own.prefix}
}

// construct makes an object. Its attributes are kept under a prefix of its own.
func (e *evaluator) construct(of value, args arguments) value {
	e.work++
	self := value{kind: instance, text: strconv.Itoa(e.work) + ".", items: []value{of}}
	if constructor := e.attribute(self, "__init__"); constructor.kind == callable {
		e.callOwn(constructor, args)
	}
	return self
}

// callOwn runs one of the file's functions. The items of a method hold its object.
func (e *evaluator) callOwn(callee value, args arguments) value {
	f := callee.function
	header := e.tokens(f.header)
	if f.running || len(header) < 3 {
		return value{}
	}
	caller, given := e.frame, args.positional
	if len(header[2].inner) > 0 && header[2].inner[0].text == "self" {
		given = slices.Concat(callee.items, given)
	}
	own := e.enter(f.within)
	for i, parameter := range split(header[2].inner, ",") {
		if len(parameter) == 0 || parameter[0].kind != word {
			var rest value
			if len(parameter) == 2 && !args.spread { // *rest
				rest = listOf(given[min(i, len(given)):])
			}
			given = nil
			e.assign(parameter[min(1, len(parameter)):], rest)
			continue
		}
		name := parameter[0].text
		_, fallback, _ := cut(parameter, "=")
		argument, isNamed := args.named[name]
		if i < len(given) {
			argument = given[i]
		} else if !isNamed && !args.spread {
			argument = e.expression(fallback)
		}
		e.bind(name, argument)
	}
	f.running = true
	defer func() { f.running, e.frame = false, caller }()
	if f.generates {
		return e.generate(f.body)
	}
	ways := e.block(f.body)
	if ways&goesOn != 0 {
		own.give(value{kind: none})
	}
	e.interrupt(ways&(quits|raises) | goesOn.when(ways&(goesOn|returns) != 0))
	return own.result
}

// yielded is the variable in which a generator gathers its items. No real one can have its name.
const yielded = "yield"

// generate returns the items of a generator. Its body runs only as far as they are asked for.
func (e *evaluator) generate(body []statement) value {
	before, from := e.names.now(), len(e.steps)
	e.bind(yielded, listOf(nil))
	e.block(body)
	guardAll(e.steps[from:], unsure)
	e.doubt(before)
	return e.names.values[e.frame.prefix+yielded]
}

func (e *evaluator) yield(tokens []token) {
	_, source, delegates := cut(tokens, "from")
	var items value
	if delegates {
		items = e.expression(source)
	} else {
		items = listOf([]value{e.expression(tokens)})
	}
	e.bind(yielded, sum(e.names.values[e.keyOf(yielded, e.frame)], items))
}

// interrupt notes how a call may end the statement that it is in.
func (e *evaluator) interrupt(ways flow) {
	e.interrupted = e.interrupted&^goesOn | ways&^goesOn | e.interrupted&ways&goesOn
}
