// Package grad differentiates a graph in reverse mode. The gradients are further nodes of the same
// graph, so they are folded, fused and run like any others.
//
// The nodes are visited last to first. Each op's rule turns the gradient of its output into those
// of its inputs; these are summed over the axes that the op broadcast, and then over each value's
// readers. Ops that package static lowers to others (Gemm, Split, Flatten, If, ...) need no rule.
package grad

import (
	"cmp"
	"slices"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
)

type (
	value  = static.Value
	node   = static.Node
	values = []*value
)

// rule gives the gradients of n's inputs, from the gradient g of its first output. It may leave
// out, or give nil for, inputs that are not differentiable.
type rule func(n *node, g *value) values

// Of gives the gradient by each value of wrt, where seeds[i] is the gradient by outputs[i]. It is
// nil for a value that no output depends on differentiably.
func Of(outputs, seeds, wrt []*static.Value) []*static.Value {
	order := static.Order(outputs)
	varies := map[*value]bool{}
	for _, v := range wrt {
		varies[v] = v.DType.IsFloat()
	}
	for _, n := range order {
		if slices.ContainsFunc(n.In, func(v *value) bool { return varies[v] }) {
			for i, out := range n.Out {
				// Running statistics are kept beside the computation, and are no part of it.
				varies[out] = out.DType.IsFloat() && (i == 0 || n.Op != "FusedBatchNormalization")
			}
		}
	}

	parts := map[*value]values{}
	for i, out := range outputs {
		if varies[out] {
			parts[out] = append(parts[out], seeds[i])
		}
	}
	for _, n := range slices.Backward(order) {
		if slices.ContainsFunc(n.Out[1:], func(v *value) bool { return parts[v] != nil }) {
			static.Failf("%s: only its first output has a gradient", n.Label())
		}
		g := sum(parts[n.Out[0]])
		if g == nil {
			continue
		}
		gradients := apply(n, g)
		for i, in := range n.In {
			if !varies[in] {
				continue
			}
			if i >= len(gradients) || gradients[i] == nil {
				static.Failf("%s: its input %d has no gradient, so what comes before it cannot be trained", n.Label(), i)
			}
			parts[in] = append(parts[in], unbroadcast(gradients[i], in.Shape))
		}
	}

	gradients := make(values, len(wrt))
	for i, v := range wrt {
		gradients[i] = sum(parts[v])
	}
	return gradients
}

func apply(n *node, g *value) values {
	for _, rules := range []map[string]rule{elementwiseRules, layoutRules, layerRules} {
		if r, ok := rules[n.Op]; ok {
			return r(n, g)
		}
	}
	return nil
}

// unbroadcast sums g over the axes along which a value of that shape was broadcast.
func unbroadcast(g *value, shape []int) *value {
	var axes []int
	for axis, size := range g.Shape {
		if own := axis - g.Rank() + len(shape); size != 1 && (own < 0 || shape[own] == 1) {
			axes = append(axes, axis)
		}
	}
	return g.Reduce("ReduceSum", axes...).Reshape(shape...)
}

func sum(parts values) *value {
	if len(parts) == 0 {
		return nil
	}
	if whole := concatenate(parts); whole != nil {
		return whole
	}
	total := parts[0]
	for _, part := range parts[1:] {
		total = total.Add(part)
	}
	return total
}

// concatenate sums the gradients of slices that tile one axis without padding each with zeros. It
// gives nil for any other parts.
func concatenate(parts values) *value {
	if len(parts) < 2 || slices.ContainsFunc(parts, func(v *value) bool { return v.From("Pad") == nil || len(v.Node.In) != 2 }) {
		return nil
	}
	whole := parts[0].Shape
	axis := slices.IndexFunc(static.Axes(0, len(whole)), func(a int) bool { return parts[0].Node.In[0].Shape[a] != whole[a] })
	if axis < 0 {
		return nil
	}
	pads := func(v *value) []int { return v.Node.Ints(1, "pads") }
	var pieces values
	end := 0
	for _, part := range slices.SortedFunc(slices.Values(parts), func(a, b *value) int { return cmp.Compare(pads(a)[axis], pads(b)[axis]) }) {
		piece := part.Node.In[0]
		if !slices.Equal(pads(part), padding(whole, axis, end, piece.Shape[axis])) {
			return nil
		}
		pieces, end = append(pieces, piece), end+piece.Shape[axis]
	}
	if end != whole[axis] {
		return nil
	}
	return pieces[0].Op("Concat", ir.Attrs{"axis": int64(axis)}, pieces[1:]...)
}

// padding is the pads that put a slice of that size back at its place in a tensor of shape whole.
func padding(whole []int, axis, from, size int) []int {
	pads := make([]int, 2*len(whole))
	pads[axis], pads[len(whole)+axis] = from, whole[axis]-from-size
	return pads
}
