package python

import (
	"slices"
	"strings"
)

// An importing is one module named by an import statement.
type importing struct {
	module     string   // with the leading dots of a relative import
	names      []string // after "from module import"; any may be a submodule
	optional   bool     // it may not run, or its failure is caught
	start, end int
}

// maxNesting is Python's own limit on indentation.
const maxNesting = 100

// importsOf returns, in order, the imports that run with a file's top level.
func importsOf(text string, main bool) []importing {
	p := parser{rest: statements(text, main), main: main, functions: map[string]*function{}}
	return p.block(-1, 0).imports
}

type parser struct {
	rest []statement
	main bool // the file is the program
	// functions are the program's own, until each is first called.
	functions map[string]*function
}

// A function is the statements of a def, and how deep its header is.
type function struct {
	body   []statement
	indent int
}

// call returns what a statement imports by calling one of the program's functions, as main() and sys.exit(main()) do.
func (p *parser) call(text string, depth int) []importing {
	if target, value, assigns := strings.Cut(text, " = "); assigns && firstWord(target) == target {
		text = value
	}
	for _, wrapper := range []string{"return ", "sys.exit(", "exit(", "raise SystemExit("} {
		text = strings.TrimPrefix(text, wrapper)
	}
	name := firstWord(text)
	f := p.functions[name]
	if f == nil || !strings.HasPrefix(text[len(name):], "(") {
		return nil
	}
	delete(p.functions, name)
	inner := parser{rest: f.body, main: p.main, functions: p.functions}
	return inner.block(f.indent, depth+1).imports
}

// define sets a function's body aside. A decorator or a yield may keep a call from running it.
func (p *parser) define(decorated bool) {
	header, size := p.rest[0], 1
	for size < len(p.rest) && p.rest[size].indent > header.indent {
		decorated = decorated || strings.Contains(p.rest[size].text, "yield")
		size++
	}
	if name := firstWord(strings.TrimSpace(header.text[len("def"):])); !decorated {
		p.functions[name] = &function{p.rest[1:size], header.indent}
	}
	p.rest = p.rest[size:]
}

// A block is what some statements import, and whether they end the program.
type block struct {
	imports []importing
	fails   bool
}

func (b *block) add(other block, optional bool) {
	for _, i := range other.imports {
		i.optional = i.optional || optional
		b.imports = append(b.imports, i)
	}
}

// An arm is one clause of a compound statement.
type arm struct {
	statement
	block
}

// block reads the statements that are indented more than a header.
func (p *parser) block(header, depth int) (b block) {
	returns := false // an earlier statement may have left the function
	for decorated := false; len(p.rest) > 0 && p.rest[0].indent > header; {
		s := p.rest[0]
		if s.keyword == "def" {
			p.define(decorated)
		}
		decorated = strings.HasPrefix(s.text, "@")
		if s.keyword == "def" {
			continue
		}
		if s.keyword == "" || depth > maxNesting {
			p.rest = p.rest[1:]
			if !b.fails && depth <= maxNesting {
				b.add(block{imports: append(parseImport(s), p.call(s.text, depth)...)}, returns)
				b.fails = leaves(s.text)
			}
			returns = returns || firstWord(s.text) == "return"
			continue
		}
		before := p.rest
		if inner := p.compound(p.arms(depth)); !b.fails {
			b.add(inner, returns)
			b.fails = inner.fails
		}
		returns = returns || slices.ContainsFunc(before[:len(before)-len(p.rest)], func(s statement) bool { return firstWord(s.text) == "return" })
	}
	return b
}

func leaves(text string) bool {
	return firstWord(text) == "raise" || strings.HasPrefix(text, "sys.exit(") || strings.HasPrefix(text, "exit(")
}

var continuations = []string{"elif", "else", "except", "finally"}

func (p *parser) arms(depth int) (arms []arm) {
	for len(arms) == 0 || len(p.rest) > 0 && p.rest[0].indent == arms[0].indent && slices.Contains(continuations, p.rest[0].keyword) {
		s := p.rest[0]
		p.rest = p.rest[1:]
		arms = append(arms, arm{s, p.block(s.indent, depth+1)})
	}
	return arms
}

func (p *parser) compound(arms []arm) (b block) {
	switch arms[0].keyword {
	case "if":
		return p.choice(arms)
	case "try":
		return attempt(arms)
	}
	for _, a := range arms {
		b.add(a.block, a.keyword != "with" || !strings.HasSuffix(a.text, "catch_warnings()")) // any other context may swallow the failure
	}
	return b
}

// attempt makes the body's imports optional if a handler catches their failure and carries on.
// Many packages catch it only to raise a longer message.
func attempt(arms []arm) (b block) {
	caught := slices.ContainsFunc(arms, func(a arm) bool {
		catches := a.text == "except" || strings.Contains(a.text, "ImportError") || strings.Contains(a.text, "Exception")
		return a.keyword == "except" && catches && !a.fails
	})
	for _, a := range arms {
		b.add(a.block, a.keyword == "except" || caught && a.keyword != "finally")
	}
	return b
}

// choice makes an import optional unless every arm that may run, and carries on, has it.
func (p *parser) choice(arms []arm) (b block) {
	var open []block
	exhaustive, undecided := false, false
	for _, a := range arms {
		truth, known := true, true
		if a.keyword != "else" {
			truth, known = p.test(a.text[len(a.keyword):])
		}
		undecided = undecided || !known
		if truth && !undecided {
			return a.block // the one that runs, even if it ends the program
		}
		if (truth || !known) && !a.fails {
			open = append(open, a.block)
		}
		exhaustive = truth && known
		if exhaustive {
			break
		}
	}
	if !exhaustive {
		open = append(open, block{})
	}
	arming := map[string]int{} // in how many arms, from the first on, each import is sure
	for n, one := range open {
		for _, i := range one.imports {
			if !i.optional && arming[i.key()] == n {
				arming[i.key()]++
			}
		}
	}
	for _, one := range open {
		for _, i := range one.imports {
			i.optional = i.optional || arming[i.key()] < len(open)
			b.imports = append(b.imports, i)
		}
	}
	b.fails = len(open) == 0
	return b
}

func (i importing) key() string { return i.module + " " + strings.Join(i.names, " ") }

// neverTrue are tests that fail in any ordinary run on Linux or macOS, with blanks removed and one kind of quote.
var neverTrue = []string{
	"False", "0", "TYPE_CHECKING", "typing.TYPE_CHECKING", "t.TYPE_CHECKING", "__NUMPY_SETUP__", "__SCIPY_SETUP__", "__SKLEARN_SETUP__",
	"sys.platform=='win32'", "sys.platform.startswith('win')", "os.name=='nt'", "platform.system()=='Windows'",
}

func (p *parser) test(text string) (truth, known bool) {
	text, negated := strings.CutPrefix(strings.TrimSpace(text), "not ")
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	if strings.Contains(text, "!=") {
		text, negated = strings.Replace(text, "!=", "==", 1), !negated
	}
	switch text {
	case "__name__=='__main__'", "'__main__'==__name__":
		return p.main != negated, true
	case "True":
		return !negated, true
	}
	return negated, slices.Contains(neverTrue, text)
}

// parseImport reads an import statement. Any other gives nothing.
func parseImport(s statement) (imports []importing) {
	if before, rest, found := strings.Cut(s.text, "importlib.import_module("); found && (before == "" || before == firstWord(before)+" = ") {
		if name := strings.Trim(rest, `"')`); len(name) == len(rest)-len(`"")`) && !strings.ContainsAny(name, `"'{ `) && firstWord(name) != "" {
			return []importing{{module: strings.Clone(name), start: s.start, end: s.start + len(s.text)}}
		}
	}
	keyword := firstWord(s.text)
	if keyword != "import" && keyword != "from" {
		return nil
	}
	// The words are copied, so that what is kept does not hold the whole file.
	var plain strings.Builder
	for line := range strings.Lines(s.text[len(keyword):]) {
		line, _, _ = strings.Cut(line, "#")
		plain.WriteString(line + " ")
	}
	list := plain.String()
	found := importing{start: s.start, end: s.start + len(s.text)}
	if keyword == "from" {
		found.module, list = cutImport(list)
	}
	for item := range strings.SplitSeq(list, ",") {
		switch words := strings.FieldsFunc(item, isFiller); {
		case len(words) == 0:
		case keyword == "from":
			found.names = append(found.names, words[0])
		default:
			found.module = words[0]
			imports = append(imports, found)
		}
	}
	if keyword == "from" && found.module != "" && found.names != nil {
		return []importing{found}
	}
	return imports
}

func isFiller(r rune) bool { return r <= ' ' || r == '(' || r == ')' || r == '\\' }

// cutImport splits what follows "from" at the word import.
func cutImport(text string) (module, list string) {
	for at := 0; at < len(text); {
		word := firstWord(text[at:])
		if word == "import" {
			return strings.Join(strings.FieldsFunc(text[:at], isFiller), ""), text[at+len(word):]
		}
		at += max(len(word), 1)
	}
	return "", ""
}
