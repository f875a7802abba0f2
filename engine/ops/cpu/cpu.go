// Package cpu is the backend that computes tensor ops on the processor: the standard ONNX ops, and
// those of [ir.DomainKernel] that differentiation and fusion make.
//
// Each file holds a family of ops and enters them in one table, which [Bind] reads. A kernel is
// written for the element types that matter; [widened] gives it the others.
package cpu

import (
	"fmt"

	"bbnode/engine/eval"
	"bbnode/ir"
)

// ops maps the names of ops to their binders.
type ops map[string]eval.Binder

// table has the ops of each domain.
var table = map[string]ops{"": {}, ir.DomainKernel: {}}

// register is called while the package is initialised, and never later.
func register(domain string, family ops) {
	for name, bind := range family {
		if table[domain][name] != nil {
			panic("cpu: the op " + name + " is registered twice")
		}
		table[domain][name] = bind
	}
}

// Bind gives the kernel of a node. It is an [eval.Binder].
func Bind(n *ir.Node) (eval.Kernel, error) {
	bind := table[n.Domain][n.Op]
	if bind == nil {
		return nil, fmt.Errorf("the CPU backend has no op %q in the domain %q", n.Op, n.Domain)
	}
	return bind(n)
}

// plain is the binder of an op without attributes.
func plain(k eval.Kernel) eval.Binder {
	return func(*ir.Node) (eval.Kernel, error) { return k, nil }
}

// intAttr is an integer attribute of a node.
func intAttr(n *ir.Node, name string, fallback int) int {
	return int(ir.Attr(n, name, int64(fallback)))
}
