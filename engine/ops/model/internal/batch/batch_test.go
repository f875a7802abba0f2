package batch_test

import (
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/model/internal/batch"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// step is an op on the value before it, with a list as its second input unless that is nil.
type step struct {
	op    string
	list  []int64
	attrs ir.Attrs
}

func chain(steps ...step) *ir.Graph {
	name := "x"
	g := &ir.Graph{Inputs: []ir.ValueInfo{{Name: name, Type: ir.TensorType(tensor.F32, nil)}}}
	for _, s := range steps {
		n := &ir.Node{Op: s.op, Attrs: s.attrs, Inputs: []string{name}, Outputs: []string{name + "'"}}
		if s.list != nil {
			n.Inputs = append(n.Inputs, name+" list")
			g.Initializers = append(g.Initializers, ir.Initializer{Name: n.Inputs[1], Tensor: tensor.Vector(s.list...)})
		}
		g.Nodes, name = append(g.Nodes, n), n.Outputs[0]
	}
	g.Outputs = []ir.ValueInfo{{Name: name}}
	return g
}

func reshape(shape ...int64) step  { return step{op: "Reshape", list: shape} }
func transpose(perm ...int64) step { return step{op: "Transpose", attrs: ir.Attrs{"perm": perm}} }

func apply(g *ir.Graph, data []float32, shape ...int) []float32 {
	s := static.NewScope(g)
	s.Set("x", s.Constant(tensor.Of(data, shape...)))
	return tensor.Data[float32](s.Graph(g)[0].Const)
}

func TestFreedNetworkTreatsEachExampleAlone(t *testing.T) {
	// The first Reshape could have the batch in either axis, but only one leaves the Softmax alone.
	g := chain(transpose(1, 0, 2), reshape(2, 3), step{op: "Softmax"}, reshape(2, 1, 3), transpose(1, 0, 2))
	free, err := batch.Free(g, []int{1, 2, 3})
	if err != nil {
		t.Fatal(err)
	}
	first, second := []float32{1, 2, 3, 5, 7, 11}, []float32{0, -1, 4, 2, 2, 1}
	want := slices.Concat(apply(g, first, 1, 2, 3), apply(g, second, 1, 2, 3))
	if got := apply(free, slices.Concat(first, second), 2, 2, 3); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRefusesToMixExamples(t *testing.T) {
	for _, g := range []*ir.Graph{
		chain(step{op: "ReduceMean", list: []int64{0}}),
		chain(step{op: "Softmax", attrs: ir.Attrs{"axis": int64(0)}}),
		chain(transpose(1, 0, 2), reshape(2, 6)),
	} {
		if _, err := batch.Free(g, []int{2, 2, 3}); err == nil || !strings.Contains(err.Error(), "batch") {
			t.Errorf("got %v for\n%v", err, g)
		}
	}
}
