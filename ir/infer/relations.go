package infer

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// runBounds is the relation between a node's values and the bounds of their ports.
func runBounds(at *site, _ *catalog.Relation) (outcome, error) {
	result := satisfied
	for i, v := range at.in {
		port := catalog.PortAt(at.op.Inputs, i)
		if v == nil || port.Type.Kind == ir.KindTrigger {
			continue
		}
		if err := at.RefineIn(i, port.Type); err != nil {
			return deferred, err
		}
		if elem := v.typ.Elem; elem == tensor.Undefined && port.Elems != catalog.AllElems {
			result = deferred
		} else if elem.Size() > 0 && !port.Elems.Has(elem) {
			return deferred, portError("input", at.op.Inputs, i, fmt.Errorf("it takes %v, not %v", port.Elems, elem))
		}
	}
	for i := range at.out {
		if err := at.RefineOut(i, catalog.PortAt(at.op.Outputs, i).Type); err != nil {
			return deferred, err
		}
	}
	return result, nil
}

// runDeclared runs one of the catalog's six relations.
func runDeclared(at *site, r *catalog.Relation) (outcome, error) {
	var inRoom, outRoom [4]int
	in, out := expand(inRoom[:0], r.In, at.op.Inputs, at.in), expand(outRoom[:0], r.Out, at.op.Outputs, at.out)
	var err error
	switch r.Kind {
	case catalog.SameType:
		_, err = at.share(in, out, func(t ir.Type) ir.Type { return t })
	case catalog.SameElementType:
		var shared ir.Type
		if shared, err = at.share(in, out, elemOf); shared.Elem != tensor.Undefined {
			return satisfied, err
		}
	case catalog.Elementwise:
		_, err = at.share(in[:min(1, len(in))], out, shapeOf)
	case catalog.BroadcastShape:
		err = at.broadcast(in, out)
	case catalog.ReduceOver:
		err = at.reduce(in, out)
	case catalog.Custom:
		// A rule may be waiting for a constant, or have just completed a value that it has yet to check.
		return deferred, r.Rule(at)
	}
	incomplete := func(v *value) bool { return !v.complete() }
	return outcome(!slices.ContainsFunc(at.out, incomplete) && !slices.ContainsFunc(at.in, incomplete)), err
}

// expand appends the indices of the values that the node has on these ports.
func expand(indices, ports []int, declared []catalog.Port, values []*value) []int {
	for _, port := range ports {
		end := port + 1
		if declared[port].Variadic {
			end = len(values)
		}
		for i := port; i < end; i++ {
			if valueAt(values, i) != nil {
				indices = append(indices, i)
			}
		}
	}
	return indices
}

func elemOf(t ir.Type) ir.Type { return ir.TensorType(t.Elem, nil) }

func shapeOf(t ir.Type) ir.Type {
	if t.Kind == ir.KindScalar {
		return ir.ScalarType(tensor.Undefined)
	}
	return ir.TensorType(tensor.Undefined, t.Shape)
}

// share gives all these inputs and outputs the aspect of their types that any of them has. Inputs
// go first, so that a contradiction is blamed on the later port.
func (at *site) share(in, out []int, aspect func(ir.Type) ir.Type) (ir.Type, error) {
	var shared ir.Type
	var err error
	for _, i := range in {
		if shared, err = meetAspect(at.In(i), shared, aspect); err != nil {
			return shared, portError("input", at.op.Inputs, i, err)
		}
	}
	for _, i := range out {
		if shared, err = meetAspect(at.Out(i), shared, aspect); err != nil {
			return shared, portError("output", at.op.Outputs, i, err)
		}
	}
	for _, i := range in {
		if err := at.RefineIn(i, shared); err != nil {
			return shared, err
		}
	}
	return shared, at.refineOuts(out, shared)
}

func meetAspect(t, shared ir.Type, aspect func(ir.Type) ir.Type) (ir.Type, error) {
	met, err := ir.Meet(aspect(t), shared)
	if err != nil && t.IsTensor() && shared.IsTensor() && t.Elem != shared.Elem && min(t.Elem, shared.Elem) != 0 {
		err = fmt.Errorf("its elements are %s, but must be %s like the others", ir.ElemName(t.Elem), ir.ElemName(shared.Elem))
	}
	return met, err
}

func (at *site) refineOuts(out []int, t ir.Type) error {
	for _, i := range out {
		if err := at.RefineOut(i, t); err != nil {
			return err
		}
	}
	return nil
}

// broadcast gives a scalar if an input is one and the others have rank 0 too.
func (at *site) broadcast(in, out []int) error {
	var table shape.Table
	var sizes []int
	kind := ir.KindTensor
	for _, i := range in {
		t := at.In(i)
		if t.Shape == nil {
			return nil
		}
		var err error
		if sizes, err = shape.Broadcast(nil, sizes, table.Sizes(t.Shape)); err != nil {
			return err
		}
		kind = max(kind, t.Kind)
	}
	if len(sizes) > 0 {
		kind = ir.KindTensor
	}
	return at.refineOuts(out, ir.Type{Kind: kind, Shape: table.Dims(sizes)})
}

// reduce takes the axes from the attribute of that name, or from the input after the data.
func (at *site) reduce(in, out []int) error {
	if len(in) == 0 {
		return nil
	}
	var table shape.Table
	sizes := table.Sizes(at.In(in[0]).Shape)
	axes, known := catalog.IntList(at, "axes", in[0]+1)
	keep, noop := ir.Attr(at.node, "keepdims", int64(1)) != 0, at.node.IsSet("noop_with_empty_axes")
	switch {
	case known && len(axes) == 0 && !keep && !noop: // nothing is left, whatever the rank
		sizes = nil
	case sizes == nil || !known && !keep:
		return nil
	case !known:
		sizes = slices.Repeat([]int{shape.Unknown}, len(sizes))
	default:
		set, err := shape.ReduceAxes(axes, len(sizes), noop)
		if err != nil {
			return err
		}
		sizes = shape.Reduce(nil, sizes, set, keep)
	}
	return at.refineOuts(out, ir.TensorType(tensor.Undefined, table.Dims(sizes)))
}
