package cpu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// use is an op with its attributes and inputs. A nil input is left out.
type use struct {
	op    string
	attrs ir.Attrs
	in    []ir.Value
}

func useOf(op string, attrs ir.Attrs, in ...ir.Value) use { return use{op, attrs, in} }

func (u use) String() string { return fmt.Sprint(u.op, u.attrs, u.in) }

func (u use) compile() (*eval.Plan, error) {
	n := &ir.Node{Op: u.op, Attrs: u.attrs, Inputs: make([]string, len(u.in)), Outputs: []string{"y"}}
	if u.op == "TopK" || u.op == "Dropout" || u.op == "Split" {
		n.Outputs = append(n.Outputs, "z")
	}
	g := &ir.Graph{Nodes: []*ir.Node{n}}
	for i, v := range u.in {
		g.Inputs = append(g.Inputs, ir.ValueInfo{Name: fmt.Sprint("x", i)})
		if v != nil {
			n.Inputs[i] = g.Inputs[i].Name
		}
	}
	for _, name := range n.Outputs {
		g.Outputs = append(g.Outputs, ir.ValueInfo{Name: name})
	}
	return eval.Compile(g, cpu.Bind)
}

func (u use) outputs(t *testing.T, o eval.Options) ([]ir.Value, error) {
	plan, err := u.compile()
	if err != nil {
		return nil, err
	}
	return plan.Run(t.Context(), o, u.in)
}

// expect checks the first output, which must be exact.
func (u use) expect(t *testing.T, want *tensor.Tensor) {
	t.Helper()
	outputs, err := u.outputs(t, eval.Options{Threads: 2})
	if err != nil {
		t.Fatalf("%v: %v", u, err)
	}
	got := outputs[0].(*tensor.Tensor)
	if got.String() != want.String() || !slices.Equal(tensor.As[float64](got), tensor.As[float64](want)) {
		t.Fatalf("%v gives %v %v, want %v %v", u, got, tensor.As[float64](got), want, tensor.As[float64](want))
	}
}

// tabulated is the tensor whose element at each index is f of it.
func tabulated(dtype tensor.DType, shape []int, f func(index []int) float64) *tensor.Tensor {
	data, index := make([]float64, tensor.Count(shape)), make([]int, len(shape))
	for i := range data {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		data[i] = f(index)
	}
	return tensor.Of(data, shape...).Cast(dtype)
}

// reader gives the elements of t by an index of any shape that t broadcasts to.
func reader(t *tensor.Tensor) func(index []int) float64 {
	data := tensor.As[float64](t)
	return func(index []int) float64 {
		at := 0
		for axis, size := range t.Shape() {
			at = at*size + index[len(index)-t.Rank()+axis]%size
		}
		return data[at]
	}
}

// digits has small whole numbers, which every element type holds exactly.
func digits(r *rand.Rand, dtype tensor.DType, shape ...int) *tensor.Tensor {
	return tabulated(dtype, shape, func([]int) float64 { return float64(r.IntN(10)) })
}

func list(values ...int64) *tensor.Tensor { return tensor.Vector(values...) }
