package scan

import (
	"slices"

	"ldlens/internal/source"
)

// PerFile returns a function that gives what another makes of a file, and works that out once for each file.
func PerFile[T any](read func(*source.File) T) func(*source.File) T {
	return func(file *source.File) T { return source.Derive(file, &read, func() T { return read(file) }) }
}

// Infix reads operands and the binary operators between them, which are given by level, the loosest first.
// Accept reads an operator if it comes next. A T is what an expression gives: its value, or its tree.
func Infix[T any](levels [][]string, accept func(string) bool, operand func() T, apply func(operator string, left, right T) T) T {
	if len(levels) == 0 {
		return operand()
	}
	left := Infix(levels[1:], accept, operand, apply)
	for i := slices.IndexFunc(levels[0], accept); i >= 0; i = slices.IndexFunc(levels[0], accept) {
		left = apply(levels[0][i], left, Infix(levels[1:], accept, operand, apply))
	}
	return left
}
