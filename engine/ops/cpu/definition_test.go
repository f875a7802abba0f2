package cpu_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// forRandomTensors calls check on tensors of many ranks, sizes and element types, empty ones too.
func forRandomTensors(check func(r *rand.Rand, x *tensor.Tensor)) {
	dtypes := []tensor.DType{tensor.F32, tensor.F32, tensor.F32, tensor.F64, tensor.F16, tensor.U8, tensor.I32, tensor.I64, tensor.U64}
	r := rand.New(rand.NewPCG(3, 4))
	for range 600 {
		shape := make([]int, r.IntN(5))
		for axis := range shape {
			shape[axis] = []int{0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 9, 17}[r.IntN(12)]
		}
		check(r, digits(r, dtypes[r.IntN(len(dtypes))], shape...))
	}
}

// shrunk is a shape that broadcasts to the given one.
func shrunk(r *rand.Rand, shape []int) []int {
	smaller := slices.Clone(shape[r.IntN(len(shape)+1):])
	for axis := range smaller {
		if r.IntN(2) == 0 {
			smaller[axis] = 1
		}
	}
	return smaller
}

func TestBroadcastingMatchesItsDefinition(t *testing.T) {
	check := func(r *rand.Rand, x *tensor.Tensor) {
		y, holds := digits(r, x.DType(), shrunk(r, x.Shape())...), digits(r, tensor.U8, shrunk(r, x.Shape())...).Cast(tensor.Bool)
		a, b, c := reader(x), reader(y), reader(holds)
		of := func(f func([]int) float64) *tensor.Tensor { return tabulated(x.DType(), x.Shape(), f) }
		useOf("Mul", nil, x, y).expect(t, of(func(i []int) float64 { return a(i) * b(i) }))
		useOf("Sum", nil, y, y, x).expect(t, of(func(i []int) float64 { return a(i) + 2*b(i) }))
		useOf("Where", nil, holds, y, x).expect(t, of(func(i []int) float64 { return c(i)*b(i) + (1-c(i))*a(i) }))
		useOf("Greater", nil, y, x).expect(t, of(func(i []int) float64 { return max(b(i)-a(i), 0) }).Cast(tensor.Bool))
		target := make([]int64, x.Rank())
		for axis, size := range x.Shape() {
			target[axis] = int64(size)
		}
		useOf("Expand", nil, y, list(target...)).expect(t, of(b))
	}
	forRandomTensors(check)
	r := rand.New(rand.NewPCG(5, 6))
	for range 6 {
		check(r, digits(r, tensor.F32, 40, 2500))
	}
}

func TestReductionsMatchTheirDefinition(t *testing.T) {
	forRandomTensors(func(r *rand.Rand, x *tensor.Tensor) {
		x = x.Cast([]tensor.DType{tensor.F32, tensor.I32}[r.IntN(2)])
		var axes []int64
		kept, within := slices.Clone(x.Shape()), slices.Repeat([]int{1}, x.Rank())
		for axis := range kept {
			if r.IntN(2) == 0 {
				axes, kept[axis], within[axis] = append(axes, int64(axis)), 1, kept[axis]
			}
		}
		at := reader(x)
		useOf("ReduceSum", ir.Attrs{"noop_with_empty_axes": int64(1)}, x, list(axes...)).expect(t, tabulated(x.DType(), kept, func(i []int) (sum float64) {
			tabulated(tensor.F64, within, func(j []int) float64 {
				index := slices.Clone(i)
				for axis := range index {
					index[axis] += j[axis]
				}
				sum += at(index)
				return 0
			})
			return sum
		}))
	})
}

func TestTransposeMatchesItsDefinition(t *testing.T) {
	forRandomTensors(func(r *rand.Rand, x *tensor.Tensor) {
		var perm []int64
		var shape []int
		for _, axis := range r.Perm(x.Rank()) {
			perm, shape = append(perm, int64(axis)), append(shape, x.Shape()[axis])
		}
		at, from := reader(x), make([]int, x.Rank())
		useOf("Transpose", ir.Attrs{"perm": perm}, x).expect(t, tabulated(x.DType(), shape, func(index []int) float64 {
			for i, axis := range perm {
				from[axis] = index[i]
			}
			return at(from)
		}))
	})
}

// picked is x with, on each axis, the listed indices.
func picked(x *tensor.Tensor, picks [][]int) *tensor.Tensor {
	at, shape, from := reader(x), make([]int, len(picks)), make([]int, len(picks))
	for axis := range picks {
		shape[axis] = len(picks[axis])
	}
	return tabulated(x.DType(), shape, func(index []int) float64 {
		for axis, i := range index {
			from[axis] = picks[axis][i]
		}
		return at(from)
	})
}

func TestSliceTileAndPadMatchTheirDefinitions(t *testing.T) {
	forRandomTensors(func(r *rand.Rand, x *tensor.Tensor) {
		if x.Len() == 0 {
			return
		}
		var starts, ends, steps, repeats, before, after []int64
		sliced, tiled, padded := make([][]int, x.Rank()), make([][]int, x.Rank()), make([][]int, x.Rank())
		for axis, n := range x.Shape() {
			start, step, times, left, right := r.IntN(n), []int{1, 1, 2, -1, -3}[r.IntN(5)], 1+r.IntN(2), r.IntN(3), r.IntN(4)-min(n-1, 1)
			for i := start; i >= 0 && i < n; i += step {
				sliced[axis] = append(sliced[axis], i)
			}
			for i := range n * times {
				tiled[axis] = append(tiled[axis], i%n)
			}
			for i := -left; i < n+right; i++ {
				padded[axis] = append(padded[axis], min(max(i, 0), n-1))
			}
			starts, ends, steps = append(starts, int64(start)), append(ends, int64(step)<<40), append(steps, int64(step))
			repeats, before, after = append(repeats, int64(times)), append(before, int64(left)), append(after, int64(right))
		}
		useOf("Slice", nil, x, list(starts...), list(ends...), nil, list(steps...)).expect(t, picked(x, sliced))
		useOf("Tile", nil, x, list(repeats...)).expect(t, picked(x, tiled))
		useOf("Pad", ir.Attrs{"mode": "edge"}, x, list(append(before, after...)...)).expect(t, picked(x, padded))
	})
}

func TestTopKMatchesASort(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for _, k := range []int{0, 1, 7, 300} {
		values := make([]float32, 300)
		for i := range values {
			values[i] = float32(r.IntN(100))
		}
		want := slices.Sorted(slices.Values(values))[:k]
		useOf("TopK", ir.Attrs{"largest": int64(0)}, tensor.Vector(values...), list(int64(k))).expect(t, tensor.Vector(want...))
	}
}
