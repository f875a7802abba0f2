package cpu

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// A pairwise function sets each element of dst from those of x and y at its index. They are at
// least as long as dst, and either may be dst.
type pairwise[T, R tensor.Element] func(dst []R, x, y []T)

// spreadLength is how many copies of a broadcast element are laid out at a time: few enough to
// stay in the first cache.
const spreadLength = 1024

// broadcasting is the kernel that applies f to two inputs, which it broadcasts.
func broadcasting[T, R tensor.Element](f pairwise[T, R]) eval.Kernel {
	return func(c *eval.Call) error {
		out, err := allocBroadcast[T](c, tensor.DTypeOf[R]())
		if err == nil {
			combine(c, f, out, c.Tensor(0), c.Tensor(1))
		}
		return err
	}
}

// folding is like broadcasting for any number of inputs.
func folding[T tensor.Element](f pairwise[T, T]) eval.Kernel {
	return func(c *eval.Call) error {
		if len(c.In) == 1 {
			c.Out[0] = c.In[0]
			return nil
		}
		out, err := allocBroadcast[T](c, tensor.DTypeOf[T]())
		if err != nil {
			return err
		}
		sofar := c.Tensor(0)
		for i := 1; i < len(c.In); i++ {
			combine(c, f, out, sofar, c.Tensor(i))
			sofar = out
		}
		return nil
	}
}

// broadcastShape appends to dst[:0] the shape that all the inputs broadcast to.
func broadcastShape(dst []int, c *eval.Call) ([]int, error) {
	var room dims
	dst = append(dst[:0], c.Tensor(0).Shape()...)
	for i := 1; i < len(c.In); i++ {
		if next := c.Tensor(i).Shape(); !slices.Equal(dst, next) {
			both, err := shape.Broadcast(room[:0], dst, next)
			if err != nil {
				return nil, err
			}
			dst = append(dst[:0], both...)
		}
	}
	return dst, nil
}

// allocBroadcast makes the output for inputs of type T, in the place of one of two if it can.
func allocBroadcast[T tensor.Element](c *eval.Call, dtype tensor.DType) (*tensor.Tensor, error) {
	for i := range c.In {
		if err := requireElem(c, i, tensor.DTypeOf[T]()); err != nil {
			return nil, err
		}
	}
	var room dims
	size, err := broadcastShape(room[:0], c)
	if err != nil {
		return nil, err
	}
	for i := range c.In {
		if t := c.Tensor(i); len(c.In) == 2 && t.DType() == dtype && slices.Equal(t.Shape(), size) {
			return c.Overwrite(0, i), nil
		}
	}
	return c.Alloc(0, dtype, size...), nil
}

// requireElem refuses an input of another element type. One that was left out passes.
func requireElem(c *eval.Call, i int, dtype tensor.DType) error {
	if t := c.Tensor(i); t != nil && t.DType() != dtype {
		return fmt.Errorf("input %d has %v elements, but must have %v", i, t.DType(), dtype)
	}
	return nil
}

// pairs is the work of a pairwise function on arrays of one length.
type pairs[T, R tensor.Element] struct {
	f    pairwise[T, R]
	dst  []R
	x, y []T
}

func (p pairs[T, R]) run(lo, hi int) { p.f(p.dst[lo:hi], p.x[lo:hi], p.y[lo:hi]) }

// combine applies f to a and b, which broadcast to the shape of out.
func combine[T, R tensor.Element](c *eval.Call, f pairwise[T, R], out, a, b *tensor.Tensor) {
	dst, x, y := tensor.Data[R](out), tensor.Data[T](a), tensor.Data[T](b)
	switch grain := kernel.ElementGrain(1); {
	case len(x) != len(dst) || len(y) != len(dst):
		var w walk
		w.over(out.Shape(), denseStrides(out), stridesOf(a.Shape(), out.Rank()), stridesOf(b.Shape(), out.Rank()))
		combineRows(c, &w, pairs[T, R]{f, dst, x, y})
	case c.Threads > 1 && len(dst) > grain:
		kernel.For(c.Threads, len(dst), grain, pairs[T, R]{f, dst, x, y}.run)
	default:
		f(dst, x, y)
	}
}

func combineRows[T, R tensor.Element](c *eval.Call, w *walk, p pairs[T, R]) {
	row := w.inner()
	piece := row.count
	if row.stride[1] == 0 || row.stride[2] == 0 {
		piece = min(piece, spreadLength)
	}
	x, y := newSpreader(c, p.x, row.stride[1], piece), newSpreader(c, p.y, row.stride[2], piece)
	for more := !w.empty; more; more = w.next() {
		for from := 0; from < row.count; from += piece {
			n := min(piece, row.count-from)
			p.f(p.dst[w.at[0]+from:][:n], x.run(w.at[1], from, n), y.run(w.at[2], from, n))
		}
	}
}

// spreader gives runs of an operand's rows. Where a row is one element broadcast, it gives copies.
type spreader[T any] struct {
	data, copies []T
	copied       int
}

// newSpreader is for rows whose elements lie stride apart, which is 0 or 1, and runs of up to piece.
func newSpreader[T tensor.Element](c *eval.Call, data []T, stride, piece int) spreader[T] {
	if stride == 0 {
		return spreader[T]{data, scratchOf[T](c, piece), -1}
	}
	return spreader[T]{data: data}
}

func (s *spreader[T]) run(row, from, n int) []T {
	if s.copies == nil {
		return s.data[row+from:][:n]
	}
	if s.copied != row {
		fill(s.copies, s.data[row])
		s.copied = row
	}
	return s.copies[:n]
}
