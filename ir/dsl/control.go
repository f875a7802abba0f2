package dsl

import (
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// If runs one of two branches within an execution. They may hold role ops, but nothing that waits
// or sends, and must return values of the same types.
func (Backend) If(g *Graph, condition Value, then, otherwise func() []Value) []Value {
	var counts []int
	branch := func(name string, record func() []Value) *ir.Graph {
		return g.subgraph(name, nil, func([]Value) []Value {
			results := record()
			counts = append(counts, len(results))
			return g.atLeastOne(results)
		})
	}
	attrs := ir.Attrs{"then_branch": branch("then", then), "else_branch": branch("else", otherwise)}
	if counts[0] != counts[1] {
		g.fail("the branches of If return %d and %d values; return as many from each", counts[0], counts[1])
	}
	return g.Op("", "If", attrs, max(counts[0], 1), condition)[:counts[0]]
}

// Loop runs a body so many times within an execution, and gives what the last turn returned. The
// body may hold role ops, but nothing that waits or sends. It returns the values for the next turn.
func (b Backend) Loop(g *Graph, turns Value, initial []Value, body func(turn Value, carried []Value) []Value) []Value {
	return b.While(g, turns, initial, func(turn Value, carried []Value) (Value, []Value) {
		return Value{}, body(turn, carried)
	})
}

// While is a Loop whose body also says whether to go on. The limit on turns may be left out.
func (Backend) While(g *Graph, turns Value, initial []Value, body func(turn Value, carried []Value) (again Value, next []Value)) []Value {
	carried := g.atLeastOne(initial)
	types := append([]ir.Type{ir.TensorType(tensor.I64, ir.Dims()), ir.TensorType(tensor.Bool, ir.Dims())}, make([]ir.Type, len(carried))...)
	graph := g.subgraph("body", types, func(in []Value) []Value {
		again, next := body(in[0], in[2:2+len(initial)])
		if len(next) != len(initial) {
			g.fail("the body of Loop returns %d values, not %d; return one for each that it carries", len(next), len(initial))
		}
		if again == (Value{}) {
			again = in[1]
		}
		return append([]Value{again}, g.atLeastOne(next)...)
	})
	inputs := append([]Value{turns, g.Const(tensor.Scalar(true))}, carried...)
	return g.Op("", "Loop", ir.Attrs{"body": graph}, len(carried), inputs...)[:len(initial)]
}

// atLeastOne adds a placeholder to an empty list: ONNX has no If or Loop without outputs.
func (g *Graph) atLeastOne(values []Value) []Value {
	if len(values) == 0 {
		return []Value{g.Int(0)}
	}
	return values
}

func (g *Graph) subgraph(name string, inputs []ir.Type, record func([]Value) []Value) *ir.Graph {
	graph := &ir.Graph{Name: name}
	into, scopes := g.into, g.scopes
	g.into, g.scopes = graph, nil

	values := make([]Value, len(inputs))
	for i, t := range inputs {
		values[i] = g.fresh()
		graph.Inputs = append(graph.Inputs, ir.ValueInfo{Name: values[i].name, Type: t})
	}
	for _, v := range record(values) {
		// ONNX wants each output made by a node of the sub-graph itself.
		graph.Outputs = append(graph.Outputs, ir.ValueInfo{Name: g.Op("", "Identity", nil, 1, v)[0].name})
	}
	for name := range graph.Defined() {
		g.enclosed[name] = true
	}
	g.into, g.scopes = into, scopes
	return graph
}
