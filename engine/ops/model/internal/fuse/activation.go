package fuse

import (
	"math"
	"slices"

	"bbnode/ir"
)

// tolerance is how closely a float32 constant matches the number that it stands for.
const tolerance = 1e-6

var withRelu = ir.Attrs{"relu": int64(1)}

// gelu recognises x * (erf(x / √2) + 1) * 0.5, however the two products are grouped.
func (graph) gelu(n *node) {
	if n.Op != "Mul" {
		return
	}
	for _, outer := range operands(n) {
		inner := outer[0].From("Mul")
		if inner == nil {
			continue
		}
		factors := []*value{outer[1], inner.In[0], inner.In[1]}
		for _, factor := range factors {
			x := erfArgument(factor)
			if x != nil && slices.Contains(factors, x) && slices.Equal(x.Shape, n.Out[0].Shape) &&
				slices.ContainsFunc(factors, func(v *value) bool { return is(v, 0.5) }) {
				n.Node, n.In = ir.Node{Op: "Gelu", Name: n.Name}, []*value{x}
				return
			}
		}
	}
}

// erfArgument is x where v is erf(x / √2) + 1, or nil.
func erfArgument(v *value) *value {
	if v.From("Add") == nil {
		return nil
	}
	for _, pair := range operands(v.Node) {
		if erf := pair[0].From("Erf"); erf != nil && is(pair[1], 1) {
			if x, k, ok := scaled(erf.In[0].Node); ok && math.Abs(k-1/math.Sqrt2) < tolerance {
				return x
			}
		}
	}
	return nil
}

func is(v *value, want float64) bool {
	x, known := v.Number()
	return known && x == want
}

// relu folds a Relu into the layer before it, and with it a residual that is added to a
// normalization.
func (g graph) relu(n *node) {
	if n.Op != "Relu" {
		return
	}
	normalization := func(v *value) *node { return g.private(v, "BatchNormalization", "FusedBatchNormalization") }
	x := n.In[0]
	if p := g.private(x, "FusedMatMul"); p != nil {
		absorb(n, p, p.Op, withRelu)
	} else if p := g.private(x, "Conv"); p != nil {
		absorb(n, p, "FusedConv", withRelu)
	} else if p := normalization(x); p != nil {
		absorb(n, p, "FusedBatchNormalization", withRelu)
	} else if add := g.private(x, "Add"); add != nil && slices.Equal(add.In[0].Shape, add.In[1].Shape) {
		for _, pair := range operands(add) {
			// The residual must not wait for the statistics that this node gives.
			if p := normalization(pair[0]); p != nil && !slices.ContainsFunc(p.Out[1:], g.readByNode) {
				absorb(n, p, "FusedBatchNormalization", withRelu)
				n.In = append(n.In, pair[1])
				return
			}
		}
	}
}

func (g graph) readByNode(v *value) bool {
	return slices.ContainsFunc(g[v], func(reader *node) bool { return reader != nil })
}

// poolGradient folds the gradient of a Relu into that of the MaxPool that read it.
func (g graph) poolGradient(n *node) {
	if n.Op != "ReluGrad" {
		return
	}
	if p := g.private(n.In[0], "MaxPoolGrad"); p != nil && p.In[1] == n.In[1] {
		absorb(n, p, p.Op, withRelu)
	}
}

// normalizationGradient folds the gradient of a Relu into that of the normalization before it,
// which then gives the Relu's gradient to its other readers as a fourth output.
func (graph) normalizationGradient(n *node) {
	if n.Op != "BatchNormalizationGrad" {
		return
	}
	masked := n.In[0]
	if relu := masked.From("ReluGrad"); relu != nil {
		n.In = slices.Concat(relu.In[:1], n.In[1:], relu.In[1:])
		n.Out, masked.Node = append(n.Out, masked), n
	}
}
