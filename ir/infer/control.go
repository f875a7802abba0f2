package infer

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// addControl adds the relation between an If or a Loop and the ports of its graphs.
func (at *site) addControl(graphs map[*ir.Graph]*scope) error {
	graph := func(attr string) *scope { return graphs[ir.Attr[*ir.Graph](at.node, attr, nil)] }
	switch {
	case at.node.Is("", "If"):
		return at.addIf(graph("then_branch"), graph("else_branch"))
	case at.node.Is("", "Loop"):
		return at.addLoop(graph("body"))
	}
	return nil
}

func (at *site) addIf(then, otherwise *scope) error {
	for _, branch := range []*scope{then, otherwise} {
		if g := branch.graph; len(g.Inputs) > 0 || len(g.Outputs) != len(at.out) {
			return fmt.Errorf("a branch has %d inputs and %d outputs, but must have 0 and %d", len(g.Inputs), len(g.Outputs), len(at.out))
		}
	}
	yes, no := then.findAll(then.graph.Outputs), otherwise.findAll(otherwise.graph.Outputs)
	at.watch(slices.Concat(yes, no))
	at.add(nil, func(*site, *catalog.Relation) (outcome, error) {
		// Exporters guard with a test of a shape what would be wrong for other shapes.
		if condition := at.Terms(0); len(condition) == 1 {
			then.dead, otherwise.dead = condition[0] == shape.Number(0), condition[0] == shape.Number(1)
		}
		for i, out := range at.out {
			if err := at.solver.agree(yes[i], no[i], out); err != nil {
				return deferred, fmt.Errorf("the branches disagree on output %d: %w", i, err)
			}
			result := join(typeOf(yes[i]), typeOf(no[i]))
			if otherwise.dead {
				result = typeOf(yes[i])
			} else if then.dead {
				result = typeOf(no[i])
			}
			if err := at.RefineOut(i, result); err != nil {
				return deferred, err
			}
		}
		return deferred, nil
	})
	return nil
}

// agree gives the values one type, but for their shapes.
func (s *solver) agree(values ...*value) error {
	var shared ir.Type
	for _, v := range values {
		var err error
		if shared, err = ir.Meet(shared, shapeless(typeOf(v))); err != nil {
			return err
		}
	}
	for _, v := range values {
		if err := s.refine(v, shared); err != nil {
			return err
		}
	}
	return nil
}

// carried is a value that a Loop hands from turn to turn.
type carried struct {
	place                   carriedPlace
	body                    *scope
	initial, in, out, final *value
}

type carriedPlace struct {
	loop  *ir.Node
	index int
}

func (at *site) addLoop(body *scope) error {
	in, out := body.findAll(body.graph.Inputs), body.findAll(body.graph.Outputs)
	count := max(len(at.in)-2, 0)
	if len(in) != 2+count || len(out) < 1+count || len(out) != 1+len(at.out) {
		return fmt.Errorf("it carries %d values and has %d outputs, so its body must have %d inputs and %d outputs, not %d and %d",
			count, len(at.out), 2+count, 1+max(count, len(at.out)), len(in), len(out))
	}
	values := make([]carried, count)
	for i := range values {
		values[i] = carried{carriedPlace{at.node, i}, body, at.in[2+i], in[2+i], out[1+i], at.out[i]}
	}
	at.solver.carried = append(at.solver.carried, values...)
	at.watch(slices.Concat(in, out))
	at.add(nil, func(*site, *catalog.Relation) (outcome, error) {
		if err := at.solver.typeTurn(in[0], in[1], out[0]); err != nil {
			return deferred, fmt.Errorf("the body must take an i64 and a bool first, and give a bool first: %w", err)
		}
		for i, c := range values {
			if err := at.solver.carry(c); err != nil {
				return deferred, fmt.Errorf("carried value %d: %w", i, err)
			}
		}
		for i := count; i < len(at.out); i++ {
			if err := at.scan(out[1+i], i); err != nil {
				return deferred, err
			}
		}
		return deferred, nil
	})
	return nil
}

// typeTurn makes the turn's number and condition scalars, unless the body declares other shapes.
func (s *solver) typeTurn(turn, condition, next *value) error {
	for i, v := range []*value{turn, condition} {
		t := ir.ScalarType([]tensor.DType{tensor.I64, tensor.Bool}[i])
		if len(typeOf(v).Shape) > 0 {
			t = elemOf(t)
		}
		if err := s.refine(v, t); err != nil {
			return err
		}
	}
	return s.refine(next, ir.TensorType(tensor.Bool, nil))
}

func (s *solver) carry(c carried) error {
	if err := s.agree(c.initial, c.in, c.out, c.final); err != nil {
		return err
	}
	if err := s.refine(c.in, s.loopShapes.assume(c)); err != nil {
		return err
	}
	return s.refine(c.final, join(typeOf(c.initial), typeOf(c.out)))
}

func (at *site) scan(each *value, output int) error {
	if err := at.solver.refine(each, ir.TensorType(at.Out(output).Elem, nil)); err != nil {
		return fmt.Errorf("only tensors can be stacked into output %d: %w", output, err)
	}
	stacked := elemOf(typeOf(each))
	if dims := typeOf(each).Shape; dims != nil {
		stacked.Shape = append(ir.Dims(shape.Unknown), dims...)
	}
	return at.RefineOut(output, stacked)
}

// loopShapes is what earlier attempts have shown of the shapes that loops change. A carried value is
// first assumed to keep its shape. Where the body does not bear that out, the graph is solved again
// without the sizes that may change, since a solver that only refines cannot take them back.
type loopShapes struct {
	kept      map[carriedPlace]ir.Type
	forgetAll bool
}

// assume is the type that c has at the start of every turn.
func (l *loopShapes) assume(c carried) ir.Type {
	initial := typeOf(c.initial)
	if l.forgetAll {
		return shapeless(initial)
	}
	if kept, ok := l.kept[c.place]; ok {
		return join(initial, kept)
	}
	return initial
}

// loosen drops the assumptions that did not hold, and reports whether there were any. A body with
// an error is wrong on its first turn already, and another attempt would only hide that.
func (l *loopShapes) loosen(values []carried) bool {
	loosened := false
	for _, c := range values {
		if c.body.failed || c.body.owner.failed {
			continue
		}
		assumed := l.assume(c)
		if held := join(assumed, typeOf(c.out)); !held.Equal(assumed) {
			if l.kept == nil {
				l.kept = map[carriedPlace]ir.Type{}
			}
			l.kept[c.place], loosened = held, true
		}
	}
	return loosened
}
