package aggregate

import (
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// blockSize elements of a few tensors, as float64, stay in a core's cache.
const blockSize = 2048

// span is a run of a tensor's elements.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// of views the span of t.
func (s span) of(t *tensor.Tensor) *tensor.Tensor {
	size := t.DType().Size()
	view, _ := tensor.FromBytes(t.DType(), []int{s.len()}, t.Bytes()[s.lo*size:s.hi*size]) // the sizes agree
	return view
}

// inBlocks covers n elements with spans of at most blockSize, which do not depend on the threads.
// Each worker gets a body of its own, for its scratch space.
func inBlocks(threads, n int, worker func() func(span)) {
	const grain = 16
	kernel.For(threads, (n+blockSize-1)/blockSize, grain, func(lo, hi int) {
		body := worker()
		for block := lo; block < hi; block++ {
			body(span{block * blockSize, min(n, (block+1)*blockSize)})
		}
	})
}

func finite(t *tensor.Tensor) bool {
	switch {
	case t.DType() == tensor.F64:
		return !slices.ContainsFunc(tensor.Data[float64](t), func(v float64) bool { return !(math.Abs(v) <= maxMagnitude) })
	case t.DType().IsFloat():
		return kernel.AllFinite(tensor.As[float32](t))
	}
	return true
}

// accumulate adds a span of t, weighted, to sum.
func accumulate(sum []float64, t *tensor.Tensor, s span, weight float64) {
	if t.DType() == tensor.F32 {
		kernel.Accumulate(sum, tensor.Data[float32](t)[s.lo:s.hi], weight)
		return
	}
	for i, v := range tensor.As[float64](s.of(t)) {
		sum[i] += weight * v
	}
}

// divideInto sets a span of out to sum/divisor. It may change sum.
func divideInto(out *tensor.Tensor, s span, sum []float64, divisor float64) {
	if out.DType() == tensor.F32 {
		kernel.Narrow(tensor.Data[float32](out)[s.lo:s.hi], sum, 1/divisor)
		return
	}
	for i := range sum {
		if sum[i] /= divisor; !out.DType().IsFloat() {
			sum[i] = math.Round(sum[i])
		}
	}
	tensor.CastInto(s.of(out), tensor.Vector(sum...))
}
