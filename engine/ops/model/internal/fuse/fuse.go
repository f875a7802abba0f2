// Package fuse merges neighbouring nodes into ops of ir.DomainKernel that do their work in one pass
// over memory. A rewrite changes the last node of a pattern in place, so the values that others
// read stay the same; the nodes that it absorbed are then unread, and are never emitted.
package fuse

import (
	"maps"
	"slices"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

type (
	value = static.Value
	node  = static.Node
)

// graph has, for each value, the nodes that read it. An output of the graph has the reader nil.
type graph map[*value][]*node

// Forward recognises ops that an exporter spelled out, so that they are differentiated whole.
func Forward(outputs []*static.Value) { sweep(outputs, graph.gelu) }

// All fuses the nodes behind the outputs. The result cannot be differentiated.
func All(outputs []*static.Value) {
	for _, rewrite := range []func(graph, *node){
		graph.product, graph.afterProduct, graph.relu, graph.poolGradient, graph.normalizationGradient,
	} {
		sweep(outputs, rewrite)
	}
}

func sweep(outputs []*value, rewrite func(graph, *node)) {
	order, g := static.Order(outputs), graph{}
	for _, v := range outputs {
		g[v] = append(g[v], nil)
	}
	for _, n := range order {
		for _, v := range n.In {
			g[v] = append(g[v], n)
		}
	}
	for _, n := range order {
		if n.Out[0].DType == tensor.F32 {
			rewrite(g, n)
		}
	}
}

// private is the node that gives v, if its op is one of those and v has only one reader.
func (g graph) private(v *value, ops ...string) *node {
	if len(g[v]) != 1 || v.Node == nil || v.Node.Out[0] != v || !slices.Contains(ops, v.Node.Op) {
		return nil
	}
	return v.Node
}

// absorb makes n the kernel op with the inputs, further outputs and attributes of from, and with
// more attributes.
func absorb(n, from *node, op string, more ir.Attrs) {
	attrs := ir.Attrs{}
	maps.Copy(attrs, from.Attrs)
	maps.Copy(attrs, more)
	n.Node = ir.Node{Domain: ir.DomainKernel, Op: op, Name: from.Name, Version: from.Version, Attrs: attrs}
	n.In, n.Out = slices.Clone(from.In), append(n.Out[:1:1], from.Out[1:]...)
	for _, out := range n.Out {
		out.Node = n
	}
}

// operands yields the two inputs of a commutative node in both orders.
func operands(n *node) [2][2]*value { return [2][2]*value{{n.In[0], n.In[1]}, {n.In[1], n.In[0]}} }

// scaled finds x and k where n gives x * k for a constant number k.
func scaled(n *node) (x *value, k float64, ok bool) {
	if n == nil || n.Op != "Mul" && n.Op != "Div" {
		return nil, 0, false
	}
	for i, pair := range operands(n) {
		k, known := pair[1].Number()
		switch {
		case !known || k == 0 || !slices.Equal(pair[0].Shape, n.Out[0].Shape):
		case n.Op == "Mul":
			return pair[0], k, true
		case i == 0:
			return pair[0], 1 / k, true
		}
	}
	return nil, 0, false
}
