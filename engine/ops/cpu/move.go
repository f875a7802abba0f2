package cpu

import (
	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// strided makes the i-th output, of the given shape, from the elements of x that lie these strides
// apart from an offset on. Where they form one run, it is a view.
func strided(c *eval.Call, i int, x *tensor.Tensor, offset int, strides dims, shape []int) {
	if _, err := tensor.ByteSize(x.DType(), shape); err != nil {
		c.Alloc(i, x.DType(), shape...) // refuses the shape
	}
	var w walk
	w.over(shape, stridesOf(shape, len(shape)), strides)
	if !w.empty && (w.depth == 0 || w.depth == 1 && w.loops[0].stride[1] == 1) {
		c.ViewAt(i, x, offset, shape...)
		return
	}
	w.at[1] = offset
	move(&w, c.Alloc(i, x.DType(), shape...), x)
}

// move copies elements along a walk whose first array is dst and whose second is src.
func move(w *walk, dst, src *tensor.Tensor) {
	if w.empty {
		return
	}
	switch row := w.inner(); dst.DType().Size() {
	case 1:
		moveRows(w, row, dst.Bytes(), src.Bytes())
	case 2:
		moveRows(w, row, bitsOf[uint16](dst), bitsOf[uint16](src))
	case 4:
		moveWords(w, row, bitsOf[float32](dst), bitsOf[float32](src))
	default:
		moveRows(w, row, bitsOf[uint64](dst), bitsOf[uint64](src))
	}
}

// moveWords hands matrices to the vector kernels where it can: the two innermost loops if rows are
// runs, or, in a transposition, the loops along which dst and src are dense.
func moveWords(w *walk, row loop, dst, src []float32) {
	for level := w.depth - 1; level >= 0 && row.stride[1] > 0; level-- {
		if stride := w.loops[level].stride[1]; stride == 1 || stride >= 0 && row.stride[1] == 1 {
			rows := w.take(level)
			for more := true; more; more = w.next() {
				kernel.Copy(
					kernel.Matrix{Data: dst[w.at[0]:], RowStride: rows.stride[0], ColStride: row.stride[0]},
					kernel.Matrix{Data: src[w.at[1]:], RowStride: rows.stride[1], ColStride: row.stride[1]},
					rows.count, row.count)
			}
			return
		}
	}
	moveRows(w, row, dst, src)
}

func moveRows[T any](w *walk, row loop, dst, src []T) {
	for more := true; more; more = w.next() {
		to, from := w.at[0], w.at[1]
		switch {
		case row.stride[0] == 1 && row.stride[1] == 1:
			copy(dst[to:][:row.count], src[from:])
		case row.stride[0] == 1 && row.stride[1] == 0:
			fill(dst[to:][:row.count], src[from])
		default:
			for range row.count {
				dst[to] = src[from]
				to, from = to+row.stride[0], from+row.stride[1]
			}
		}
	}
}
