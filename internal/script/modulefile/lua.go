package modulefile

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A lua evaluates the part of Lua that modulefiles use. A result is a variable that is Set unless it is nil or false.
type lua struct{ *module }

func (l lua) block(statements *node) {
	for _, n := range statements.args {
		if l.Dead || !l.Spend(n.span) {
			return
		}
		switch n.kind {
		case assignNode:
			l.Env = l.Env.With(l.local(n.name), l.result(n.args[0]))
		case ifNode:
			l.Branch(l.result(n.args[0]).Set, n.span, func() { l.block(n.args[1]) }, func() { l.block(n.args[2]) })
		case returnNode:
			l.Leave(block.Return, n.span)
		case unreadable:
			l.Skip(n.span, "only calls, assignments and conditionals are followed in Lua, so the rest is not checked")
			l.Opaque(n.span)
		default:
			l.call(n)
		}
	}
}

func (l lua) call(n *node) {
	verb, args := strings.ReplaceAll(n.name, "_", "-"), l.arguments(n)
	switch {
	case changes[verb] != 0 && len(args) == 3 && env.IsName(args[0].Value.String()):
		// The third argument is another separator, or a priority.
		l.Forget(args[0].Value.String(), n.span)
	case changes[verb] != 0 && len(args) != 2, !l.act(verb, args, n.span):
		l.Opaque(n.span)
	}
}

func (l lua) arguments(n *node) []script.Word {
	words := make([]script.Word, len(n.args))
	for i, arg := range n.args {
		words[i] = script.Word{Value: l.result(arg).Value, Span: arg.span}
	}
	return words
}

func (l lua) result(n *node) env.Variable {
	unknown := env.Variable{Value: env.Opaque(n.span)}
	switch {
	case n.kind == stringNode && !strings.Contains(n.text.Text(), `\`):
		return env.Variable{Value: env.Literal(n.text), Set: env.Yes}
	case n.kind == nameNode && slices.Contains([]string{"nil", "false", "true"}, n.name):
		unknown.Set = env.Is(n.name == "true")
	case n.kind == nameNode:
		local := l.Env.Get(l.local(n.name))
		local.Value = local.Value.Expanded(n.name, n.span)
		return local
	case n.kind == operatorNode:
		return l.operation(n)
	case n.kind == callNode:
		return l.function(n)
	}
	return unknown
}

func (l lua) operation(n *node) env.Variable {
	result := l.result(n.args[0])
	if n.name == "not" {
		return env.Variable{Value: env.Opaque(n.span), Set: result.Set.Not()}
	}
	for _, arg := range n.args[1:] {
		next := l.result(arg)
		switch decides := env.Is(n.name == "or"); {
		case n.name == "..":
			result = env.Variable{Value: l.Bounded(env.Concat(result.Value, next.Value), n.span), Set: env.Yes}
		case n.name == "==":
			result = env.Variable{Value: env.Opaque(n.span), Set: scan.Equal(result.Value, next.Value)}
		case n.name == "~=":
			result = env.Variable{Value: env.Opaque(n.span), Set: scan.Equal(result.Value, next.Value).Not()}
		case result.Set == decides.Not():
			result = next
		case result.Set == env.Maybe:
			result = env.Variable{Value: env.Opaque(n.span), Set: next.Set.Either(decides)}
		}
	}
	return result
}

func (l lua) function(n *node) env.Variable {
	args := scan.Values(l.arguments(n))
	result := env.Variable{Value: env.Opaque(n.span)}
	text := func(value env.Value) env.Variable { return env.Variable{Value: value, Set: env.Yes} }
	switch one := len(args) == 1; {
	case n.name == "pathJoin":
		return text(joinPath(args, n.span))
	case n.name == "os.getenv" && one && env.IsName(args[0].String()):
		variable := l.Lookup(args[0].String(), n.span, true)
		result.Set = variable.Set
		if variable.Set == env.Yes {
			result.Value = variable.Value.Expanded(args[0].String(), n.span)
		}
	case n.name == "isDir" && one:
		result.Set = l.TestFile('d', args[0])
	case n.name == "isFile" && one:
		result.Set = l.TestFile('f', args[0])
	case n.name == "isloaded" && one:
		result.Set = l.isLoaded(args[0])
	case n.name == "myFileName":
		return text(env.Computed(l.file.Path, n.span))
	case n.name == "mode":
		return text(env.Computed(l.mode(), n.span))
	case n.name == "myModuleFullName":
		return text(l.fullName(n.span, path.Clean))
	case n.name == "myModuleName" && strings.Count(l.name, "/") == 1:
		return text(l.fullName(n.span, path.Dir))
	case n.name == "myModuleVersion" && strings.Count(l.name, "/") == 1:
		return text(l.fullName(n.span, path.Base))
	}
	return result
}

var luaSyntax = &env.Syntax{
	Reader: "Lmod", Separator: ":", KeepOld: keepOld("prepend_path"),
	Quote: func(a *env.Assignment, at source.Span, text string) (string, bool) {
		return text, scan.QuoteAt(a.ValueSpan, at) != 0 && !strings.ContainsAny(text, "\"'\\\r\n")
	},
	Expand: func(a *env.Assignment, at source.Span, name string) []source.Edit {
		quote, call := scan.QuoteAt(a.ValueSpan, at), `os.getenv("`+name+`")`
		if quote == 0 {
			return nil
		}
		if !isAlwaysSet(name) {
			call = "(" + call + ` or "")` // joining nil would stop the module
		}
		before, after := string(quote)+" .. ", " .. "+string(quote)
		if at.File.Text[at.Start-1] == quote {
			at.Start, before = at.Start-1, ""
		}
		if strings.HasPrefix(at.File.Text[at.End:], string(quote)) {
			at.End, after = at.End+1, ""
		}
		return at.Replace(before + call + after)
	},
}

func isAlwaysSet(name string) bool { return name == "PATH" || env.About(name).Stable }
