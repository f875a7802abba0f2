package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"ArgMax": func(n *ir.Node) (eval.Kernel, error) {
			return typed{argMax[float32](n), argMax[float64](n), argMax[int64](n), argMax[uint64](n)}.kernel(0), nil
		},
		"TopK": func(n *ir.Node) (eval.Kernel, error) {
			return typed{topK[float32](n), topK[float64](n), topK[int64](n), topK[uint64](n)}.kernel(1), nil
		},
	})
}

// ascending orders numbers with NaN above all others, as NumPy and PyTorch do.
func ascending[T wide](a, b T) int {
	if a != a || b != b {
		return cmp.Compare(b, a) // which puts NaN first
	}
	return cmp.Compare(a, b)
}

func argMax[T wide](n *ir.Node) eval.Kernel {
	keep, margin := intAttr(n, "keepdims", 1) != 0, 1
	if switchedOn(n, "select_last_index") {
		margin = 0
	}
	return onAxis(n, 0, func(c *eval.Call, axis int) error {
		t := c.Tensor(0)
		_, size, inner := around(t.Shape(), axis)
		if size == 0 {
			return fmt.Errorf("axis %d of %v is empty, so it has no greatest element", axis, t)
		}
		var room dims
		dst := tensor.Data[int64](c.Alloc(0, tensor.I64, shape.Reduce(room[:0], t.Shape(), 1<<axis, keep)...))
		x := tensor.Data[T](t)
		for i := range dst {
			line, best := x[i/inner*size*inner+i%inner:], 0
			for j := 1; j < size; j++ {
				if ascending(line[j*inner], line[best*inner]) >= margin {
					best = j
				}
			}
			dst[i] = int64(best)
		}
		return nil
	})
}

func topK[T wide](n *ir.Node) eval.Kernel {
	direction := 1
	if intAttr(n, "largest", 1) != 0 {
		direction = -1
	}
	return onAxis(n, -1, func(c *eval.Call, axis int) error {
		t := c.Tensor(0)
		outer, length, inner := around(t.Shape(), axis)
		given, err := numberOf[int64](c, 1, 0)
		k := int(given)
		if err == nil && (k < 0 || k > length) {
			err = fmt.Errorf("it takes %d elements, but axis %d has %d", k, axis, length)
		}
		if err != nil {
			return err
		}
		var size dims
		copy(size[:], t.Shape())
		size[axis] = k
		x, values := tensor.Data[T](t), tensor.Data[T](c.Alloc(0, t.DType(), size[:t.Rank()]...))
		indices := tensor.Data[int64](c.Alloc(1, tensor.I64, size[:t.Rank()]...))
		room := scratchOf[int64](c, 2*k)
		for i := 0; k > 0 && i < outer*inner; i++ {
			line, to := x[i/inner*length*inner+i%inner:], i/inner*k*inner+i%inner
			order := func(a, b int64) int {
				return cmp.Or(direction*ascending(line[int(a)*inner], line[int(b)*inner]), cmp.Compare(a, b))
			}
			for j, index := range firstInOrder(room, length, order) {
				values[to+j*inner], indices[to+j*inner] = line[int(index)*inner], index
			}
		}
		return nil
	})
}

// firstInOrder gives the first k of the indices below n, in order, where room has twice k places.
// Candidates are sorted and halved whenever they fill it, which takes O(n log k) steps.
func firstInOrder(room []int64, n int, order func(a, b int64) int) []int64 {
	k, best, bounded := len(room)/2, room[:0], false
	for index := range int64(n) {
		if bounded && order(index, best[k-1]) > 0 {
			continue
		}
		if best = append(best, index); len(best) == len(room) {
			slices.SortFunc(best, order)
			best, bounded = best[:k], true
		}
	}
	slices.SortFunc(best, order)
	return best[:k]
}
