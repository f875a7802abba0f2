package compiler

import (
	"errors"

	"bbnode/ir"
)

// Inline gives the program as one graph, before anything is split.
func Inline(program *ir.Model) (*ir.Graph, error) {
	u := &unit{program: program}
	inline(u)
	return u.graph, errors.Join(u.errs...)
}
