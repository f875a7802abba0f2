package cpu_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// layer is a node, in whichever domain has its op, that tests call directly.
type layer struct {
	op      string
	attrs   ir.Attrs
	version int
}

func (l layer) try(outputs int, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	n := &ir.Node{Op: l.op, Attrs: l.attrs, Version: l.version, Outputs: make([]string, outputs)}
	if catalog.Lookup(ir.DomainKernel, l.op) != nil {
		n.Domain = ir.DomainKernel
	}
	run, err := cpu.Bind(n)
	if err != nil {
		return nil, err
	}
	c := &eval.Call{Threads: 2, Out: make([]ir.Value, outputs)}
	for _, t := range inputs {
		c.In = append(c.In, t)
	}
	err = run(c)
	results := make([]*tensor.Tensor, outputs)
	for i, v := range c.Out {
		results[i], _ = v.(*tensor.Tensor)
	}
	return results, err
}

func (l layer) run(t *testing.T, outputs int, inputs ...*tensor.Tensor) []*tensor.Tensor {
	t.Helper()
	results, err := l.try(outputs, inputs...)
	if err != nil {
		t.Fatalf("%v of %v: %v", l, inputs, err)
	}
	return results
}

// scattered has distinct values from -2 to 2, so that a small change makes no other the greatest.
func scattered(r *rand.Rand, shape ...int) *tensor.Tensor {
	order := r.Perm(tensor.Count(shape))
	values := make([]float32, len(order))
	for i, place := range order {
		values[i] = 4*(float32(place)+0.3)/float32(len(order)) - 2
	}
	return tensor.Of(values, shape...)
}

func wantValues(t *testing.T, what any, got *tensor.Tensor, shape []int, want []float64, tolerance float64) {
	t.Helper()
	nearby := func(a, b float64) bool { return math.Abs(a-b) <= tolerance*(1+math.Abs(b)) }
	if values := tensor.As[float64](got); !slices.Equal(got.Shape(), shape) || !slices.EqualFunc(values, want, nearby) {
		t.Fatalf("%v: got %v %v, want %v %v", what, got, values, shape, want)
	}
}

// slopesOf is the gradient of the sum of y·dy by an input, from central differences.
func slopesOf(t *testing.T, l layer, inputs []*tensor.Tensor, input int, dy *tensor.Tensor) []float64 {
	const step = 2e-3
	values := tensor.Data[float32](inputs[input])
	slopes := make([]float64, len(values))
	for i, value := range values {
		for _, sign := range []float64{1, -1} {
			values[i] = value + float32(sign*step)
			for j, y := range tensor.As[float64](l.run(t, 1, inputs...)[0]) {
				slopes[i] += sign * y * float64(tensor.Data[float32](dy)[j]) / (2 * step)
			}
		}
		values[i] = value
	}
	return slopes
}

func TestLayerGradientsMatchFiniteDifferences(t *testing.T) {
	// In reads, the forward op's result counts as the input after its last.
	type gradient struct {
		op           string
		reads, gives []int
	}
	image, channels := []int{2, 2, 4, 5}, []int{2}
	ofX := func(op string) []gradient { return []gradient{{op + "Grad", []int{0}, []int{0}}} }
	ofY := func(op string) []gradient { return []gradient{{op + "Grad", []int{1}, []int{0}}} }
	fused := []gradient{{"BatchNormalizationGrad", []int{0, 1, 3, 4, 6}, []int{0, 1, 2, 5}}}
	window := ir.Attrs{"kernel_shape": []int64{2, 3}, "strides": []int64{2, 2}, "pads": []int64{1, 1, 0, 0}, "ceil_mode": int64(1)}
	counting := maps.Clone(window)
	counting["count_include_pad"] = int64(1)
	for _, test := range []struct {
		layer
		shapes    [][]int
		gradients []gradient
	}{
		{layer{op: "Relu"}, [][]int{image}, ofY("Relu")},
		{layer{op: "Gelu"}, [][]int{image}, ofX("Gelu")},
		{layer{op: "Gelu", attrs: ir.Attrs{"approximate": "tanh"}}, [][]int{image}, ofX("Gelu")},
		{layer{op: "Softmax"}, [][]int{image}, ofY("Softmax")},
		{layer{op: "Softmax", version: 11}, [][]int{image}, ofY("Softmax")},
		{layer{op: "LogSoftmax", attrs: ir.Attrs{"axis": int64(1)}}, [][]int{image}, ofY("LogSoftmax")},
		{layer{op: "MaxPool", attrs: window}, [][]int{image}, ofX("MaxPool")},
		{layer{op: "AveragePool", attrs: window}, [][]int{image}, ofX("AveragePool")},
		{layer{op: "AveragePool", attrs: counting}, [][]int{image}, ofX("AveragePool")},
		{layer{op: "GlobalAveragePool"}, [][]int{image}, ofX("GlobalAveragePool")},
		{layer{op: "GlobalMaxPool"}, [][]int{image}, ofX("GlobalMaxPool")},
		{
			layer{op: "Conv", attrs: ir.Attrs{"group": int64(2), "auto_pad": "SAME_LOWER", "strides": []int64{2, 1}}},
			[][]int{image, {4, 1, 3, 2}, {4}},
			[]gradient{{"ConvGradInput", []int{0, 1}, []int{0}}, {"ConvGradWeight", []int{0, 1}, []int{1, 2}}},
		},
		{
			layer{op: "LayerNormalization", attrs: ir.Attrs{"axis": int64(2)}}, [][]int{image, {4, 5}, {4, 5}},
			[]gradient{{"LayerNormalizationGrad", []int{0, 1}, []int{0, 1, 2}}},
		},
		{
			layer{op: "LayerNormalization", attrs: ir.Attrs{"axis": int64(1)}}, [][]int{image, {4, 1}, {4, 1}},
			[]gradient{{"LayerNormalizationGrad", []int{0, 1}, []int{0, 1, 2}}},
		},
		{
			layer{op: "BatchNormalization", attrs: ir.Attrs{"epsilon": float32(3)}}, [][]int{image, channels, channels, channels, channels},
			[]gradient{{"BatchNormalizationGrad", []int{0, 1, 3, 4}, []int{0, 1, 2}}},
		},
		{
			layer{op: "FusedBatchNormalization", attrs: ir.Attrs{"training_mode": int64(1), "relu": int64(1)}},
			[][]int{image, channels, channels, channels, channels, image}, fused,
		},
		{
			layer{op: "FusedBatchNormalization", attrs: ir.Attrs{"training_mode": int64(1), "relu": int64(1)}},
			[][]int{{9, 2}, channels, channels, channels, channels, {9, 2}}, fused,
		},
	} {
		t.Run(test.op, func(t *testing.T) {
			r := rand.New(rand.NewPCG(3, 4))
			var inputs []*tensor.Tensor
			for _, shape := range test.shapes {
				inputs = append(inputs, scattered(r, shape...))
			}
			y := test.run(t, 1, inputs...)[0]
			dy, values := scattered(r, y.Shape()...), append(slices.Clone(inputs), y)
			for _, g := range test.gradients {
				operands := []*tensor.Tensor{dy}
				for _, i := range g.reads {
					operands = append(operands, values[i])
				}
				for i, got := range (layer{g.op, test.attrs, test.version}).run(t, len(g.gives), operands...) {
					input := g.gives[i]
					wantValues(t, input, got, test.shapes[input], slopesOf(t, test.layer, inputs, input, dy), 3e-3)
				}
			}
		})
	}
}

func TestBatchNormalizationFollowsTheBatch(t *testing.T) {
	x := tensor.Of([]float32{1, 17, 3, 15, 5, 13, 7, 11}, 4, 2)
	one, zero := tensor.Vector[float32](1, 1), tensor.Vector[float32](0, 0)
	for unbiased, variance := range []float64{5, 20.0 / 3} {
		attrs := ir.Attrs{"training_mode": int64(1), "momentum": float32(0.75), "epsilon": float32(4), "unbiased": int64(unbiased)}
		got := layer{op: "FusedBatchNormalization", attrs: attrs}.run(t, 3, x, one, zero, one, one)
		wantValues(t, "Y", got[0], x.Shape(), []float64{-1, 1, -1.0 / 3, 1.0 / 3, 1.0 / 3, -1.0 / 3, 1, -1}, 1e-6)
		wantValues(t, "mean", got[1], one.Shape(), []float64{0.75 + 0.25*4, 0.75 + 0.25*14}, 1e-6)
		wantValues(t, "variance", got[2], one.Shape(), []float64{0.75 + 0.25*variance, 0.75 + 0.25*variance}, 1e-6)
	}
}

func TestLayersTakeAnEmptyBatch(t *testing.T) {
	x, channels := tensor.New(tensor.F32, 0, 2, 4, 4), tensor.New(tensor.F32, 2)
	for op, rest := range map[string][]*tensor.Tensor{
		"Conv": {tensor.New(tensor.F32, 2, 2, 2, 2)}, "MatMul": {tensor.New(tensor.F32, 4, 3)},
		"BatchNormalization": {channels, channels, channels, channels}, "LayerNormalization": {tensor.New(tensor.F32, 4)},
		"MaxPool": nil, "AveragePool": nil, "GlobalMaxPool": nil, "Softmax": nil, "Gelu": nil,
	} {
		y := layer{op: op, attrs: ir.Attrs{"kernel_shape": []int64{2, 2}}}.run(t, 1, append([]*tensor.Tensor{x}, rest...)...)[0]
		if y.Rank() != 4 || y.Shape()[0] != 0 {
			t.Errorf("%s gave %v", op, y)
		}
	}
}

func TestLayersRefuseShapesThatDoNotFit(t *testing.T) {
	image, pool := []int{1, 2, 4, 4}, ir.Attrs{"kernel_shape": []int64{2, 2}}
	for _, test := range []struct {
		layer
		shapes [][]int
		want   string
	}{
		{layer{op: "MatMul"}, [][]int{{2, 3}, {4, 5}}, "3 columns"},
		{layer{op: "MatMul"}, [][]int{{}, {4}}, "cannot be taken as a matrix"},
		{layer{op: "Gemm"}, [][]int{{1, 2, 3}, {3, 5}}, "must be matrices"},
		{layer{op: "Gemm"}, [][]int{{2, 3}, {3, 5}, {4}}, "cannot be added"},
		{layer{op: "FusedMatMul", attrs: ir.Attrs{"permY": []int64{0, 0}}}, [][]int{{2, 3}, {3, 5}}, "no order of the axes"},
		{layer{op: "Conv"}, [][]int{image, {1, 3, 2, 2}}, "2 channels"},
		{layer{op: "Conv"}, [][]int{image, {1, 2, 5, 5}}, "does not fit the padded size"},
		{layer{op: "Conv"}, [][]int{image, {1, 2, 2}}, "2 spatial axes"},
		{layer{op: "Conv"}, [][]int{image, {1, 2, 2, 2}, {3}}, "the bias has the shape [3]"},
		{layer{op: "Conv", attrs: ir.Attrs{"group": int64(0)}}, nil, "at least 1"},
		{layer{op: "Conv", attrs: ir.Attrs{"pads": []int64{1 << 28, 0, 0, 0}}}, [][]int{image, {1, 2, 2, 2}}, "too large"},
		{layer{op: "ConvGradInput"}, [][]int{image, image, {1, 2, 2, 2}}, "must have [1 1 3 3]"},
		{layer{op: "MaxPool", attrs: pool}, [][]int{{4, 4}}, "at least 3 axes"},
		{layer{op: "MaxPoolGrad", attrs: pool}, [][]int{image, image}, "must have [1 2 3 3]"},
		{layer{op: "BatchNormalization"}, [][]int{image, {2}, {2}, {2}, {3}}, "the variance has the shape [3]"},
		{layer{op: "LayerNormalization"}, [][]int{image, {3}}, "does not fit the normalized shape [4]"},
		{layer{op: "Softmax", attrs: ir.Attrs{"axis": int64(4)}}, [][]int{image}, "no axis 4"},
		{layer{op: "ReluGrad"}, [][]int{{3}, {2}}, "must have [2]"},
		{layer{op: "Gelu", attrs: ir.Attrs{"approximate": "fast"}}, nil, "none or tanh"},
	} {
		var inputs []*tensor.Tensor
		for _, shape := range test.shapes {
			inputs = append(inputs, tensor.New(tensor.F32, shape...))
		}
		if _, err := test.try(1, inputs...); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s of %v: got the error %v, want one with %q", test.op, test.shapes, err, test.want)
		}
	}
}

func TestF64KeepsItsPrecision(t *testing.T) {
	x := tensor.Of([]float64{0, 1, math.Log(3), 1 + math.Log(9)}, 1, 2, 2)
	down := ir.Attrs{"axis": int64(1)}
	wantValues(t, "Softmax", layer{"Softmax", down, 13}.run(t, 1, x)[0], x.Shape(), []float64{0.25, 0.1, 0.75, 0.9}, 1e-14)
	logs := []float64{math.Log(0.25), math.Log(0.1), math.Log(0.75), math.Log(0.9)}
	wantValues(t, "LogSoftmax", layer{"LogSoftmax", down, 13}.run(t, 1, x)[0], x.Shape(), logs, 1e-14)
	one := tensor.Vector(1.0)
	wantValues(t, "Gelu", layer{op: "Gelu"}.run(t, 1, one)[0], one.Shape(), []float64{0.8413447460685429}, 1e-14)
	tanh := layer{op: "Gelu", attrs: ir.Attrs{"approximate": "tanh"}}
	wantValues(t, tanh, tanh.run(t, 1, one)[0], one.Shape(), []float64{0.8411919906082768}, 1e-14)
}
