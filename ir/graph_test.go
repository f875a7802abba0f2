package ir_test

import (
	"fmt"
	"slices"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// branching is a graph with nested sub-graphs that capture x, w and c.
func branching() *ir.Graph {
	branch := func(name string, n *ir.Node) *ir.Graph {
		return &ir.Graph{Name: name, Nodes: []*ir.Node{n}, Outputs: []ir.ValueInfo{{Name: n.Outputs[0]}}}
	}
	choose := func(output string, then, otherwise *ir.Node) *ir.Node {
		attrs := ir.Attrs{"then_branch": branch("then", then), "else_branch": branch("else", otherwise)}
		return &ir.Node{Op: "If", Inputs: []string{"c"}, Outputs: []string{output}, Attrs: attrs}
	}
	inner := choose("b",
		&ir.Node{Op: "Neg", Inputs: []string{"w"}, Outputs: []string{"t"}},
		&ir.Node{Op: "Abs", Inputs: []string{"w"}, Outputs: []string{"t"}})
	return &ir.Graph{
		Name:         "main",
		Inputs:       []ir.ValueInfo{{Name: "x", Type: f32(2)}, {Name: "c", Type: ir.ScalarType(tensor.Bool)}},
		Outputs:      []ir.ValueInfo{{Name: "y", Type: f32(2)}},
		Initializers: []ir.Initializer{{Name: "w", Tensor: tensor.Vector[float32](1, 2.5)}},
		Nodes: []*ir.Node{
			choose("y", inner, &ir.Node{Op: "Softmax", Inputs: []string{"x"}, After: []string{"w"}, Outputs: []string{"a"}, Attrs: ir.Attrs{"axis": int64(0)}}),
		},
	}
}

func TestCaptures(t *testing.T) {
	if got, want := branching().Nodes[0].Captures(), []string{"x", "w", "c"}; !slices.Equal(got, want) {
		t.Errorf("the captures are %v, want %v", got, want)
	}
}

func TestCloneSharesNoNodes(t *testing.T) {
	g := branching()
	for n := range g.Clone().AllNodes() {
		n.Inputs[0], n.Outputs[0] = "changed", "changed"
		delete(n.Attrs, "axis")
	}
	if g.String() != branching().String() {
		t.Errorf("changing the clone changed the graph:\n%v", g)
	}
}

func ExampleGraph_String() {
	fmt.Print(branching())
	// Output:
	// graph main(x: f32[2], c: bool) -> (y: f32[2]) {
	//   const w = f32[2]{1 2.5}
	//   y: f32[2] = If(c) else_branch=graph else() -> (a) {
	//     a = Softmax(x) after(w) axis=0
	//   } then_branch=graph then() -> (b) {
	//     b = If(c) else_branch=graph else() -> (t) {
	//       t = Abs(w)
	//     } then_branch=graph then() -> (t) {
	//       t = Neg(w)
	//     }
	//   }
	// }
}
