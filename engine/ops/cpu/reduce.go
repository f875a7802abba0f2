package cpu

import (
	"math"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	f32, f64, i64, u64 := summing[float32](), summing[float64](), summing[int64](), summing[uint64]()
	f32.fold, f32.merge, f32.mergeAll = kernel.Sum, func(dst, x []float32) { kernel.Add(dst, dst, x) }, kernel.SumRows
	greatest := maximizing[float32]()
	greatest.fold, greatest.merge = kernel.Greatest, func(dst, x []float32) { kernel.Max(dst, dst, x) }
	register("", ops{
		"ReduceSum":  bindReduce(f32, f64, i64, u64),
		"ReduceMean": bindReduce(averaging(f32), averaging(f64), averaging(i64), averaging(u64)),
		"ReduceL2":   bindReduce(measuring[float32](), measuring[float64](), measuring[int64](), measuring[uint64]()),
		"ReduceMax":  bindReduce(greatest, maximizing[float64](), maximizing[int64](), maximizing[uint64]()),
		"ReduceMin":  bindReduce(minimizing[float32](), minimizing[float64](), minimizing[int64](), minimizing[uint64]()),
	})
}

// reducer is a reduction on elements of one type.
type reducer[T wide] struct {
	// start is the result for no elements of the input's own, unwidened type.
	start func(tensor.DType) T
	// fold reduces a run of elements, and join two such results.
	fold func(x []T) T
	join func(a, b T) T
	// merge takes each element of x into the result at its index.
	merge func(dst, x []T)
	// mergeAll, if set, reduces rows that are as long as dst.
	mergeAll func(dst, rows []T)
	// finish, if set, ends results that each took count elements.
	finish func(dst []T, count int)
}

// reducerOf makes a reducer from the step that takes one more element into a result.
func reducerOf[T wide](start func(tensor.DType) T, step, join func(a, b T) T) reducer[T] {
	first := start(tensor.DTypeOf[T]())
	return reducer[T]{
		start: start, join: join,
		fold: func(x []T) T {
			result := first
			for _, v := range x {
				result = step(result, v)
			}
			return result
		},
		merge: func(dst, x []T) { each(step)(dst, dst, x) },
	}
}

func zero[T wide](tensor.DType) T { return 0 }

func plus[T wide](a, b T) T { return a + b }

func summing[T wide]() reducer[T] { return reducerOf(zero[T], plus[T], plus[T]) }

func averaging[T wide](sum reducer[T]) reducer[T] {
	sum.finish = func(dst []T, count int) {
		if count == 0 && !tensor.DTypeOf[T]().IsFloat() {
			return
		}
		for i := range dst {
			dst[i] /= T(count)
		}
	}
	return sum
}

func measuring[T wide]() reducer[T] {
	r := reducerOf(zero[T], func(sum, v T) T { return sum + v*v }, plus[T])
	r.fold = func(x []T) T {
		var sum float64
		for _, v := range x {
			sum += float64(v) * float64(v)
		}
		return T(sum)
	}
	r.finish = func(dst []T, _ int) {
		for i, sum := range dst {
			dst[i] = T(math.Sqrt(float64(sum)))
		}
	}
	return r
}

func maximizing[T wide]() reducer[T] {
	larger := func(a, b T) T { return max(a, b) }
	return reducerOf(lowest[T], larger, larger)
}

func minimizing[T wide]() reducer[T] {
	smaller := func(a, b T) T { return min(a, b) }
	return reducerOf(highest[T], smaller, smaller)
}

// highest is the greatest value of an element type, as the T that it widens to.
func highest[T wide](d tensor.DType) T {
	ones := uint64(math.MaxUint64) >> (64 - 8*d.Size())
	switch d {
	case tensor.Bool:
		return 1
	case tensor.U8, tensor.U16, tensor.U32, tensor.U64:
		return T(ones)
	case tensor.I8, tensor.I16, tensor.I32, tensor.I64:
		return T(ones >> 1)
	}
	return T(math.Inf(1))
}

// lowest is the counterpart of highest.
func lowest[T wide](d tensor.DType) T {
	switch d {
	case tensor.Bool, tensor.U8, tensor.U16, tensor.U32, tensor.U64:
		return 0
	}
	return -highest[T](d) - 1
}

// reduction is the attributes of a reducing node.
type reduction struct {
	axes              []int64
	keep, noopIfEmpty bool
}

func bindReduce(f32 reducer[float32], f64 reducer[float64], i64 reducer[int64], u64 reducer[uint64]) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		op := reduction{ir.Attr[[]int64](n, "axes", nil), intAttr(n, "keepdims", 1) != 0, switchedOn(n, "noop_with_empty_axes")}
		of := func(elem tensor.DType) eval.Kernel {
			return typed{f32.kernel(op, elem), f64.kernel(op, elem), i64.kernel(op, elem), u64.kernel(op, elem)}.kernel(1)
		}
		usual := of(tensor.Undefined)
		return lifted(1, func(c *eval.Call) error {
			if x := c.Tensor(0); x.Len() == 0 {
				return of(x.DType())(c) // only here does the starting value show, so it must fit the type
			}
			return usual(c)
		}), nil
	}
}

// kernel starts from the value for elem, or for T if that is undefined.
func (r reducer[T]) kernel(op reduction, elem tensor.DType) eval.Kernel {
	if elem == tensor.Undefined {
		elem = tensor.DTypeOf[T]()
	}
	start := r.start(elem)
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		axes, err := shape.ReduceAxes(intsOf(c, 1, op.axes), x.Rank(), op.noopIfEmpty)
		if err != nil {
			return err
		}
		var room dims
		dst := tensor.Data[T](c.Alloc(0, x.DType(), shape.Reduce(room[:0], x.Shape(), axes, op.keep)...))
		fill(dst, start)
		var w walk
		w.over(x.Shape(), stridesOf(shape.Reduce(room[:0], x.Shape(), axes, true), x.Rank()), denseStrides(x))
		r.reduce(&w, dst, tensor.Data[T](x))
		if r.finish != nil && len(dst) > 0 {
			r.finish(dst, x.Len()/len(dst))
		}
		return nil
	}
}

func (r *reducer[T]) reduce(w *walk, dst, x []T) {
	row := w.inner()
	if r.mergeAll != nil && row.stride[0] != 0 && w.depth == 1 && !w.empty {
		r.mergeAll(dst, x)
		return
	}
	for more := !w.empty; more; more = w.next() {
		if at, run := w.at[0], x[w.at[1]:][:row.count]; row.stride[0] == 0 {
			dst[at] = r.join(dst[at], r.fold(run))
		} else {
			r.merge(dst[at:][:row.count], run)
		}
	}
}
