package dsl_test

import (
	"strconv"
	"testing"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/infer"
	"bbnode/ir/tensor"
)

// expressions records every Backend method, and keeps the type that each result should have.
type expressions struct{ want *[]string }

func (expressions) Name() string { return "Expressions" }

func (e expressions) Body(g *dsl.Graph) {
	var b dsl.Backend
	var none dsl.Value
	expect := func(want string, values ...dsl.Value) {
		for _, v := range values {
			*e.want = append(*e.want, want)
			g.Output(strconv.Itoa(len(*e.want)), v)
		}
	}
	x, row, w := b.Ones(g, tensor.F32, 2, 3), b.Zeros(g, tensor.F32, 3), b.Ones(g, tensor.F32, 3, 5)
	image, indices := b.Ones(g, tensor.F32, 1, 3, 8, 8), b.Constant(g, tensor.Of([]int64{0, 2}, 2, 1))
	mask := b.Less(g, x, row)
	best, where := b.TopK(g, x, g.Int(2), -1, true)
	window := dsl.Window{Kernel: []int64{2, 2}, Strides: []int64{2, 2}}

	expect("f32[2,3]", b.Add(g, x, row), b.Sub(g, x, row), b.Mul(g, x, row), b.Div(g, x, row), b.Pow(g, x, g.Int(2)),
		b.Min(g, x, row, x), b.Max(g, x, row), b.Neg(g, x), b.Abs(g, x), b.Sqrt(g, x), b.Exp(g, x), b.Log(g, x),
		b.Relu(g, x), b.LeakyRelu(g, x, 0.1), b.Sigmoid(g, x), b.Tanh(g, x), b.Gelu(g, x), b.Softmax(g, x, 1),
		b.Identity(g, x), b.Where(g, mask, x, row), b.Expand(g, row, b.Shape(g, x)),
		b.Scatter(g, x, indices, b.GatherElements(g, x, indices, 1), 1),
		b.BatchNormalization(g, x, row, row, row, row, 1e-5), b.LayerNormalization(g, x, row, none, -1, 1e-5),
		b.Squeeze(g, b.Unsqueeze(g, x, 0, -1)))
	expect("bool[2,3]", b.Equal(g, x, x), b.Greater(g, x, x), b.Not(g, mask), b.And(g, mask, mask), b.Or(g, mask, mask))
	expect("f32[2]", b.Dot(g, x, row), b.ReduceSum(g, x, 1), b.ReduceMin(g, x, -1), b.Gather(g, x, g.Int(0), 1))
	expect("f32[]", b.ReduceMean(g, x), b.ReduceMax(g, x, 0, 1))
	expect("f32[2,5]", b.MatMul(g, x, w), b.Gemm(g, x, b.Transpose(g, w), none, dsl.GemmOptions{TransB: true}))
	expect("f32[3,2]", b.Reshape(g, x, -1, 2), b.Transpose(g, x, 1, 0), b.Slice(g, w, dsl.Range{Axis: 1, Start: 1, End: 5, Step: 2}))
	expect("f32[2,2]", best, b.Split(g, x, 1, 1, 2)[1])
	expect("i64[2,2]", where, b.Cast(g, best, tensor.I64), b.Concat(g, 1, indices, indices))
	expect("i64[2]", b.ArgMax(g, x, 1))
	expect("f32[1,3,4,4]", b.MaxPool(g, image, window), b.AveragePool(g, image, window),
		b.Conv(g, image, b.Ones(g, tensor.F32, 3, 1, 2, 2), row, 3, window))
	expect("f32[1,3,1,1]", b.GlobalAveragePool(g, image))
}

func TestBackendRecordsStandardOps(t *testing.T) {
	var want []string
	program, err := dsl.Build(expressions{&want})
	if err != nil {
		t.Fatal(err)
	}
	body := program.Functions[0]
	types, err := infer.Solve(body, infer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, typ := range want {
		if got := types[body.Outputs[i].Name].String(); got != typ {
			t.Errorf("result %d is %s, want %s", i, got, typ)
		}
	}
	if _, err := ir.Encode(program); err != nil {
		t.Error(err)
	}
}
