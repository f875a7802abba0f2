package infer

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// site is a node with its values. It implements [catalog.Site].
type site struct {
	solver *solver
	scope  *scope
	node   *ir.Node
	op     *catalog.Op
	// in and out have nil for a port that is left out.
	in, out   []*value
	relations []relation
	failed    bool
	// waited and plain are for an op that lifts: it was found undecided, and it applies to tensors.
	waited, plain bool
}

func (at *site) Node() *ir.Node    { return at.node }
func (at *site) In(i int) ir.Type  { return typeOf(valueAt(at.in, i)) }
func (at *site) Out(i int) ir.Type { return typeOf(valueAt(at.out, i)) }

func (at *site) RefineIn(i int, t ir.Type) error {
	if err := at.solver.refine(valueAt(at.in, i), t); err != nil {
		return portError("input", at.op.Inputs, i, err)
	}
	return nil
}

func (at *site) RefineOut(i int, t ir.Type) error {
	if err := at.solver.refine(valueAt(at.out, i), t); err != nil {
		return portError("output", at.op.Outputs, i, err)
	}
	return nil
}

func portError(side string, ports []catalog.Port, i int, err error) error {
	port := catalog.PortAt(ports, i)
	if port.Variadic {
		return fmt.Errorf("%s %d: %w", side, i, err)
	}
	return fmt.Errorf("%s %q: %w", side, port.Name, err)
}

func (at *site) Const(i int) *tensor.Tensor {
	v := valueAt(at.in, i)
	if v == nil {
		return nil
	}
	if v.constant == nil && v.terms != nil && allNumbers(v.terms) {
		numbers := make([]int64, len(v.terms))
		for j, t := range v.terms {
			numbers[j], _ = t.Number()
		}
		v.constant = tensor.Of(numbers, ir.Sizes(v.typ.Shape)...).Cast(v.typ.Elem)
	}
	return v.constant
}

func (at *site) Terms(i int) []shape.Term {
	v := valueAt(at.in, i)
	if v == nil || !v.followed() {
		return nil
	}
	return v.elements()
}

// followed reports whether v is a tensor whose elements the solver follows.
func (v *value) followed() bool {
	elem := v.typ.Elem
	return (catalog.Indices.Has(elem) || elem == tensor.Bool) && v.complete() && v.count() <= maxTerms
}

// elements is the terms of a followed value.
func (v *value) elements() []shape.Term {
	if v.terms != nil {
		return v.terms
	}
	v.terms = make([]shape.Term, v.count())
	if v.constant != nil && v.constant.Len() == len(v.terms) {
		for i, n := range tensor.As[int64](v.constant) {
			v.terms[i] = shape.Number(n)
		}
	}
	return v.terms
}

func isNumber(t shape.Term) bool {
	_, known := t.Number()
	return known
}

func allNumbers(terms []shape.Term) bool {
	return !slices.ContainsFunc(terms, func(t shape.Term) bool { return !isNumber(t) })
}

// runFold is the relation between the elements of a node's inputs and those of its output. Like a
// dimension, an element only goes from unknown to symbolic to a number.
func runFold(at *site, _ *catalog.Relation) (outcome, error) {
	out := valueAt(at.out, 0)
	if out == nil || out.typ.Elem.IsFloat() {
		return satisfied, nil
	}
	if !out.followed() {
		return outcome(out.complete()), nil
	}
	known, folded := out.elements(), at.op.Fold(at)
	if len(folded) != len(known) {
		return deferred, nil
	}
	refined := false
	for i, t := range folded {
		if n, _ := t.Number(); out.typ.Elem == tensor.I32 && n != int64(int32(n)) {
			continue // the running program would wrap it
		}
		if t.Known() && !known[i].Known() || isNumber(t) && !isNumber(known[i]) {
			known[i], refined = t, true
		}
	}
	if refined {
		at.solver.wake(out)
	}
	return outcome(allNumbers(known)), nil
}

func valueAt(values []*value, i int) *value {
	if i < 0 || i >= len(values) {
		return nil
	}
	return values[i]
}

func typeOf(v *value) ir.Type {
	if v == nil {
		return ir.Type{}
	}
	return v.typ
}
