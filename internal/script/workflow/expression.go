package workflow

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

// expanded returns a scalar with a value in place of each ${{ }}.
func (j *job) expanded(node yamltext.Node) script.Word {
	word := node.Word()
	text, known := word.Value.Known()
	if !known || !strings.Contains(text, "${{") {
		return word
	}
	var value env.Value
	rest := word.Value
	for range maxExpressions {
		before, after, opens := strings.Cut(text, "${{")
		code, later, closes := strings.Cut(after, "}}")
		if !opens || !closes {
			return script.Word{Value: append(value, rest...), Span: word.Span}
		}
		end := len(text) - len(later)
		at := rest.Slice(len(before), end).Span()
		value = env.Concat(value, rest.Slice(0, len(before)), j.evaluate(code, at).Expanded("", at))
		rest, text = rest.Slice(end, len(text)), later
	}
	return script.Word{Value: env.Concat(value, env.Opaque(word.Span)), Span: word.Span}
}

// maxExpressions bounds those of one scalar. What follows them is unknown.
const maxExpressions = 500

// holds says whether a step's condition is met.
func (j *job) holds(condition yamltext.Node) env.Truth {
	if !condition.Exists() {
		return env.Yes
	}
	code := strings.TrimSpace(condition.Text())
	return truthOf(j.evaluate(strings.TrimSuffix(strings.TrimPrefix(code, "${{"), "}}"), source.Span{}))
}

// An expression is the state of reading one. Truths are the texts "true" and "false".
type expression struct {
	*job
	rest  string
	at    source.Span
	depth int
}

// evaluate returns the value of an expression that is written at a span.
func (j *job) evaluate(code string, at source.Span) env.Value {
	x := &expression{job: j, rest: code, at: at}
	if value := x.binary(); strings.TrimSpace(x.rest) == "" {
		return value
	}
	return env.Opaque(at)
}

func truthOf(value env.Value) env.Truth {
	if text, known := value.Known(); known {
		return env.Is(text != "" && text != "false" && text != "0")
	}
	return env.Maybe
}

func (x *expression) accept(token string) (found bool) {
	x.rest, found = strings.CutPrefix(strings.TrimSpace(x.rest), token)
	return found
}

// operators are the binary ones, the loosest first.
var operators = [][]string{{"||"}, {"&&"}, {"==", "!="}}

func (x *expression) binary() env.Value { return scan.Infix(operators, x.accept, x.operand, x.apply) }

func (x *expression) apply(operator string, left, right env.Value) env.Value {
	switch {
	case operator == "||":
		return scan.If(truthOf(left), left, right, x.at)
	case operator != "&&":
		return x.compare(comparisons[operator], left, right)
	case truthOf(left) == env.Yes, truthOf(left) == env.Maybe && scan.Is(right, "false"):
		return right
	}
	return left
}

// comparisons are the operators and functions that test two texts.
var comparisons = map[string]func(a, b string) bool{
	"==": func(a, b string) bool { return a == b }, "!=": func(a, b string) bool { return a != b },
	"startswith": strings.HasPrefix, "endswith": strings.HasSuffix, "contains": strings.Contains,
}

// compare applies a test to two texts. Like GitHub, it ignores their case.
func (x *expression) compare(test func(a, b string) bool, a, b env.Value) env.Value {
	left, isLeftKnown := a.Known()
	right, isRightKnown := b.Known()
	if !isLeftKnown || !isRightKnown {
		return env.Opaque(x.at)
	}
	return scan.Boolean(env.Is(test(strings.ToLower(left), strings.ToLower(right))), x.at)
}

func (x *expression) operand() env.Value {
	x.depth++
	defer func() { x.depth-- }()
	switch {
	case x.depth > scan.MaxDepth:
		return env.Opaque(x.at)
	case x.accept("!"):
		return scan.Boolean(truthOf(x.operand()).Not(), x.at)
	case x.accept("("):
		defer x.accept(")")
		return x.binary()
	case x.accept("'"):
		var text string
		text, x.rest, _ = strings.Cut(x.rest, "'")
		return env.Text(text)
	}
	end := strings.IndexAny(x.rest+" ", " \t\r\n()[]=!&|,<>")
	name := x.rest[:end]
	x.rest = x.rest[end:]
	if x.accept("(") {
		return x.call(strings.ToLower(name))
	}
	return x.lookup(name)
}

func (x *expression) call(function string) env.Value {
	arguments := []env.Value{x.binary()}
	for x.accept(",") {
		arguments = append(arguments, x.binary())
	}
	x.accept(")")
	switch {
	case function == "always" || function == "success":
		return env.Text("true")
	case comparisons[function] != nil && len(arguments) == 2:
		return x.compare(comparisons[function], arguments[0], arguments[1])
	}
	return env.Opaque(x.at)
}

func (x *expression) lookup(name string) env.Value {
	context, key, _ := strings.Cut(name, ".")
	switch {
	case name == "true" || name == "false":
		return env.Text(name)
	case name == "github.workspace" && x.outerWorkspace != "":
		return env.Text(x.outerWorkspace)
	case name == "runner.os" && x.system != "":
		return env.Text(x.system)
	case name == "runner.arch" && x.processor != "":
		return env.Text(x.processor)
	case context == "env":
		return x.variable(key)
	case context == "matrix":
		if text, known := x.inMatrix(strings.Split(key, ".")); known {
			return env.Text(text)
		}
	}
	return env.Opaque(x.at)
}

func (x *expression) variable(name string) env.Value {
	if variable, isDeclared := x.declared.Lookup(name); isDeclared {
		return variable.Value
	}
	if (name == "PATH" || name == "HOME") && !x.declared.Open() && x.at.Valid() {
		x.Mistake(script.Mistake{
			Rule: "undefined-variable", Weight: script.Likely, Span: x.at,
			Message: "env." + name + " is empty: the env context holds only what the workflow has set, and not the runner's variables",
		})
	}
	return env.Opaque(x.at)
}
