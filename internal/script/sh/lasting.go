package sh

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// lastingCommands change the variables of the shell in which they are typed.
var lastingCommands = []string{"unset", "source", ".", "module", "ml", "conda", "mamba", "micromamba", "deactivate"}

// MaySetVariables reports whether a typed line may leave its shell's variables changed. Nothing is evaluated.
func MaySetVariables(line string) (sets bool) {
	for _, statement := range parse(line, false).statements {
		syntax.Walk(statement, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Subshell, *syntax.CmdSubst:
				return false
			case *syntax.DeclClause:
				sets = true
			case *syntax.CallExpr:
				sets = sets || len(node.Args) == 0 || slices.Contains(lastingCommands, node.Args[0].Lit())
			}
			return !sets
		})
	}
	return sets
}
