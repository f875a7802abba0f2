package static

import (
	"cmp"
	"slices"
	"strconv"

	"bbnode/ir"
)

// Order gives the nodes that the outputs depend on, each after those whose values it reads, and
// otherwise in the order of their making. It does not look behind the given values.
func Order(outputs []*Value, given ...*Value) []*Node {
	stop := map[*Value]bool{nil: true}
	for _, v := range given {
		stop[v] = true
	}
	var order []*Node
	seen := map[*Node]bool{nil: true}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, v := range n.In {
			if !stop[v] {
				visit(v.Node)
			}
		}
		order = append(order, n)
	}
	for _, v := range outputs {
		if !stop[v] {
			visit(v.Node)
		}
	}
	made := slices.SortedFunc(slices.Values(order), func(a, b *Node) int { return cmp.Compare(a.serial, b.serial) })
	order, seen = nil, map[*Node]bool{nil: true}
	for _, n := range made {
		visit(n)
	}
	return order
}

// Emit writes the graph that computes the outputs from the inputs.
func Emit(inputs, outputs []*Value) *ir.Graph {
	g := new(ir.Graph)
	names := map[*Value]string{nil: ""}
	name := func(values []*Value) []string {
		list := make([]string, len(values))
		for i, v := range values {
			if _, ok := names[v]; !ok {
				names[v] = "v" + strconv.Itoa(len(names))
				if v.Const != nil {
					g.Initializers = append(g.Initializers, ir.Initializer{Name: names[v], Tensor: v.Const})
				}
			}
			list[i] = names[v]
		}
		return list
	}
	declare := func(values []*Value) []ir.ValueInfo {
		infos := make([]ir.ValueInfo, len(values))
		for i, name := range name(values) {
			infos[i] = ir.ValueInfo{Name: name, Type: values[i].Type()}
		}
		return infos
	}
	g.Inputs = declare(inputs)
	for _, n := range Order(outputs, inputs...) {
		node := n.Node
		node.Inputs, node.Outputs = name(n.In), name(n.Out)
		g.Nodes = append(g.Nodes, &node)
	}
	g.Outputs = declare(outputs)
	return g
}
