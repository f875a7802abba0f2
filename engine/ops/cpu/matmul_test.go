package cpu_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// reorderedAxes is t with its axes in the order of perm.
func reorderedAxes(t *tensor.Tensor, perm []int) *tensor.Tensor {
	shape := make([]int, len(perm))
	for i, axis := range perm {
		shape[i] = t.Shape()[axis]
	}
	from, to := tensor.As[float64](t), make([]float64, t.Len())
	for i := range to {
		source := 0
		for j, axis := range perm {
			source += i / tensor.Count(shape[j+1:]) % shape[j] * tensor.Count(t.Shape()[axis+1:])
		}
		to[i] = from[source]
	}
	return tensor.Of(to, shape...).Cast(t.DType())
}

// disguised gives a tensor that a product sees as t, and adds the attributes that make it so.
func disguised(r *rand.Rand, t *tensor.Tensor, name string, attrs ir.Attrs) *tensor.Tensor {
	if r.IntN(2) == 0 {
		t, attrs["trans"+name] = reorderedAxes(t, []int{0, 1, 3, 2}), int64(1)
	}
	if r.IntN(2) == 0 {
		perm, inverse := r.Perm(4), make([]int64, 4)
		for i, axis := range perm {
			inverse[axis] = int64(i)
		}
		t, attrs["perm"+name] = reorderedAxes(t, perm), inverse
	}
	return t
}

func TestFusedMatMulMatchesItsDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		outer, inner, m, n, k := 1+r.IntN(3), 1+r.IntN(3), 1+r.IntN(4), 1+r.IntN(4), r.IntN(4)
		operand := func(rows, cols int) (*tensor.Tensor, func(item, i, j int) float64) {
			x := scattered(r, max(outer*r.IntN(2), 1), max(inner*r.IntN(2), 1), rows, cols)
			return x, func(item, i, j int) float64 {
				item = item/inner%x.Shape()[0]*x.Shape()[1] + item%inner%x.Shape()[1]
				return float64(tensor.Data[float32](x)[(item*rows+i)*cols+j])
			}
		}
		a, atA := operand(m, k)
		b, atB := operand(k, n)
		alpha, relu, bias := float32(1+r.IntN(2)), r.IntN(2), scattered(r, n)
		attrs := ir.Attrs{"alpha": alpha, "relu": int64(relu)}
		inputs := []*tensor.Tensor{disguised(r, a, "A", attrs), disguised(r, b, "B", attrs), bias}[:2+r.IntN(2)]

		want := tensor.New(tensor.F64, max(a.Shape()[0], b.Shape()[0]), max(a.Shape()[1], b.Shape()[1]), m, n)
		for at := range want.Len() {
			item, i, j, sum := at/(m*n), at/n%m, at%n, 0.0
			item = item/want.Shape()[1]*inner + item%want.Shape()[1]
			for term := range k {
				sum += float64(alpha) * atA(item, i, term) * atB(item, term, j)
			}
			if len(inputs) == 3 {
				sum += float64(tensor.Data[float32](bias)[j])
			}
			if relu == 0 || sum > 0 {
				tensor.Data[float64](want)[at] = sum
			}
		}
		if perm := r.Perm(4); r.IntN(2) == 0 {
			want, attrs["permY"] = reorderedAxes(want, perm), tensor.As[int64](tensor.Vector(int32(perm[0]), int32(perm[1]), int32(perm[2]), int32(perm[3])))
		}
		for _, dtype := range []tensor.DType{tensor.F32, tensor.F64} {
			for i := range inputs {
				inputs[i] = inputs[i].Cast(dtype)
			}
			got := layer{op: "FusedMatMul", attrs: attrs}.run(t, 1, inputs...)[0]
			wantValues(t, []any{attrs, inputs}, got, want.Shape(), tensor.Data[float64](want), 1e-5)
		}
	}
}

func TestProductsOfVectorsIntegersAndFlattenedTensors(t *testing.T) {
	vector, stack := tensor.Vector[int32](1, -1), tensor.Of([]int32{1, 2, 3, 5, 8, 13, 21, 34}, 2, 2, 2)
	square := tensor.Of([]int32{1, 2, 3, 4}, 2, 2)
	for _, test := range []struct {
		layer
		inputs []*tensor.Tensor
		shape  []int
		want   []float64
	}{
		{layer{op: "MatMul"}, []*tensor.Tensor{vector, vector}, nil, []float64{2}},
		{layer{op: "MatMul"}, []*tensor.Tensor{stack, vector}, []int{2, 2}, []float64{-1, -2, -5, -13}},
		{layer{op: "MatMul"}, []*tensor.Tensor{vector, stack}, []int{2, 2}, []float64{-2, -3, -13, -21}},
		{
			layer{op: "Gemm", attrs: ir.Attrs{"beta": float32(10)}}, []*tensor.Tensor{square, square, vector.Reshape(2, 1)},
			[]int{2, 2}, []float64{17, 20, 5, 12},
		},
		{
			layer{op: "FusedMatMul", attrs: ir.Attrs{"flatten": int64(1), "transA": int64(1)}}, []*tensor.Tensor{stack, stack},
			[]int{2, 2}, []float64{515, 835, 835, 1354},
		},
	} {
		for _, dtype := range []tensor.DType{tensor.I32, tensor.F16, tensor.F32} {
			inputs := slices.Clone(test.inputs)
			for i := range inputs {
				inputs[i] = inputs[i].Cast(dtype)
			}
			got := test.run(t, 1, inputs...)[0]
			if wantValues(t, inputs, got, test.shape, test.want, 0); got.DType() != dtype {
				t.Errorf("%s of %v gave %v", test.op, inputs, got)
			}
		}
	}

	const beyondFloats = 1<<60 + 1
	got := layer{op: "MatMul"}.run(t, 1, tensor.Vector[int64](beyondFloats), tensor.Vector[int64](1))[0]
	if v := tensor.Data[int64](got)[0]; v != beyondFloats {
		t.Errorf("a large integer became %d", v)
	}
}
