package grad

import (
	"slices"
	"strconv"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// PaddingKey is the metadata of a Gather that names an index whose row gets no gradient.
const PaddingKey = ir.Prefix + "padding_index"

// layoutRules are those of the ops that move, pick and reduce elements.
var layoutRules = map[string]rule{
	"Reshape":   unary(func(_ *node, g, x, _ *value) *value { return g.Reshape(x.Shape...) }),
	"Transpose": unary(func(n *node, g, _, _ *value) *value { return g.Transpose(static.Inverse(n.Perm())...) }),
	"Expand":    unary(func(_ *node, g, _, _ *value) *value { return g }),
	"Tile":      unary(copied),
	"Gather":    unary(gather),
	"Concat": func(n *node, g *value) values {
		parts, axis, from := make(values, len(n.In)), n.Axis(0), 0
		for i, x := range n.In {
			parts[i] = g.Slice(axis, from, from+x.Shape[axis])
			from += x.Shape[axis]
		}
		return parts
	},
	"Slice": unary(func(n *node, g, x, y *value) *value {
		if axis, from, ok := n.Span(); ok {
			return g.Op("Pad", nil, g.List(padding(x.Shape, axis, from, y.Shape[axis])...))
		}
		return copied(n, g, x, y)
	}),
	"Pad": unary(func(n *node, g, x, y *value) *value {
		if mode := ir.Attr(&n.Node, "mode", "constant"); mode != "constant" {
			return copied(n, g, x, y)
		}
		return g.Op("Pad", nil, g.List(n.Ints(1, "pads")...).Times(-1), nil, n.Input(3))
	}),
	"GatherElements": unary(func(n *node, g, x, _ *value) *value { return scatter(x.Shape, n.Axis(0), n.In[1], g) }),
	"TopK":           unary(func(n *node, g, x, _ *value) *value { return scatter(x.Shape, n.Axis(-1), n.Out[1], g) }),
	"ScatterElements": func(n *node, g *value) values {
		axis := ir.Attrs{"axis": int64(n.Axis(0))}
		updates := g.Op("GatherElements", axis, n.In[1])
		switch ir.Attr(&n.Node, "reduction", "none") {
		case "none":
			return values{g.Op("ScatterElements", axis, n.In[1], g.Scalar(0).Expand(updates.Shape...)), nil, updates}
		case "add":
			return values{g, nil, updates}
		}
		return nil
	},

	"ReduceSum": reduction(func(g, x, _ *value, _ []int) *value { return g.Expand(x.Shape...) }),
	"ReduceMean": reduction(func(g, x, _ *value, _ []int) *value {
		return g.Times(float64(g.Len()) / float64(x.Len())).Expand(x.Shape...)
	}),
	"ReduceL2":  reduction(func(g, x, y *value, _ []int) *value { return x.Mul(only(y.Above(0), g.Div(y))) }),
	"ReduceMax": reduction(reducedExtremum),
	"ReduceMin": reduction(reducedExtremum),
}

// reduction makes the rule of a reduction. The g and y that f gets have kept the reduced axes.
func reduction(f func(g, x, y *value, axes []int) *value) rule {
	return unary(func(n *node, g, x, y *value) *value {
		axes, kept := n.Ints(1, "axes"), slices.Clone(x.Shape)
		if axes == nil && n.Int("noop_with_empty_axes", 0) == 0 {
			axes = static.Axes(0, x.Rank())
		}
		for _, axis := range axes {
			kept[x.Axis(axis)] = 1
		}
		return f(g.Reshape(kept...), x, y.Reshape(kept...), axes)
	})
}

func reducedExtremum(g, x, y *value, axes []int) *value {
	wins := x.Equal(y).Cast(g.DType)
	return wins.Mul(g.Div(wins.Reduce("ReduceSum", axes...)))
}

// scatter adds the elements of g into zeros of that shape, at the indices along an axis.
func scatter(shape []int, axis int, indices, g *value) *value {
	attrs := ir.Attrs{"axis": int64(axis), "reduction": "add"}
	return g.Scalar(0).Expand(shape...).Op("ScatterElements", attrs, indices, g)
}

// copied is the rule of any op whose output copies elements of x: applied to the positions in x,
// the op says where each element of g belongs.
func copied(n *node, g, x, _ *value) *value {
	number := func(i int) *value { return x.List(i).Reshape() }
	positions := number(0).Op("Range", nil, number(x.Len()), number(1)).Reshape(x.Shape...)
	more := slices.Clone(n.In[1:])
	if n.Op == "Pad" && len(more) > 1 {
		more[1] = nil // the constant, which these modes do not read, has x's element type
	}
	sources := positions.Op(n.Op, n.Attrs, more...)
	return scatter([]int{x.Len()}, 0, sources.Reshape(g.Len()), g.Reshape(g.Len())).Reshape(x.Shape...)
}

func gather(n *node, g, x, _ *value) *value {
	axis := n.Axis(0)
	indices := n.In[1].Reshape(1, n.In[1].Len(), 1)
	outer, inner := tensor.Count(x.Shape[:axis]), tensor.Count(x.Shape[axis+1:])
	g = g.Reshape(outer, indices.Len(), inner)
	if index, err := strconv.Atoi(n.Meta[PaddingKey]); err == nil {
		g = indices.Equal(indices.Scalar(float64(index))).Where(g.Scalar(0), g)
	}
	return scatter([]int{outer, x.Shape[axis], inner}, 1, indices.Expand(g.Shape...), g).Reshape(x.Shape...)
}
