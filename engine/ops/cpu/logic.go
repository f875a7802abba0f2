package cpu

import (
	"errors"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

func init() {
	less := comparison(kernel.Less, isLess[float64], isLess[int64], isLess[uint64])
	atMost := comparison(kernel.AtMost, isAtMost[float64], isAtMost[int64], isAtMost[uint64])
	register("", ops{
		"Equal":          plain(lifted(everyInput, comparison(kernel.Equal, isEqual[float64], isEqual[int64], isEqual[uint64]))),
		"Less":           plain(lifted(everyInput, less)),
		"LessOrEqual":    plain(lifted(everyInput, atMost)),
		"Greater":        plain(lifted(everyInput, swapped(less))),
		"GreaterOrEqual": plain(lifted(everyInput, swapped(atMost))),
		"And":            plain(broadcasting(each(func(a, b bool) bool { return a && b }))),
		"Or":             plain(broadcasting(each(func(a, b bool) bool { return a || b }))),
		"Not":            plain(not),
		"IsNaN":          plain(widened(asF32, 0, isNaN)),
		"Where":          plain(where),
	})
}

func comparison(f32 pairwise[float32, bool], f64 pairwise[float64, bool], i64 pairwise[int64, bool], u64 pairwise[uint64, bool]) eval.Kernel {
	return typed{broadcasting(f32), broadcasting(f64), broadcasting(i64), broadcasting(u64)}.kernel(0)
}

// swapped exchanges the inputs of a comparison, which never overwrites one.
func swapped(k eval.Kernel) eval.Kernel {
	return func(c *eval.Call) error {
		c.In[0], c.In[1] = c.In[1], c.In[0]
		return k(c)
	}
}

func isEqual[T wide](dst []bool, x, y []T) {
	for i := range dst {
		dst[i] = x[i] == y[i]
	}
}

func isLess[T wide](dst []bool, x, y []T) {
	for i := range dst {
		dst[i] = x[i] < y[i]
	}
}

func isAtMost[T wide](dst []bool, x, y []T) {
	for i := range dst {
		dst[i] = x[i] <= y[i]
	}
}

func not(c *eval.Call) error {
	if err := requireElem(c, 0, tensor.Bool); err != nil {
		return err
	}
	dst := tensor.Data[bool](c.Overwrite(0, 0))
	for i, v := range tensor.Data[bool](c.Tensor(0)) {
		dst[i] = !v
	}
	return nil
}

func isNaN(c *eval.Call) error {
	x := c.Tensor(0)
	dst := tensor.Data[bool](c.Alloc(0, tensor.Bool, x.Shape()...))
	for i, v := range floatsOf(x) {
		dst[i] = v != v
	}
	return nil
}

func where(c *eval.Call) error {
	condition, x, y := c.Tensor(0), c.Tensor(1), c.Tensor(2)
	var room dims
	size, err := broadcastShape(room[:0], c)
	if err := errors.Join(err, requireElem(c, 0, tensor.Bool), requireElem(c, 2, x.DType())); err != nil {
		return err
	}
	out := c.Alloc(0, x.DType(), size...)
	rank := len(size)
	var w walk
	w.over(size, denseStrides(out), stridesOf(condition.Shape(), rank), stridesOf(x.Shape(), rank), stridesOf(y.Shape(), rank))
	switch row := w.inner(); x.DType().Size() {
	case 1:
		choose[uint8](&w, row, out, condition, x, y)
	case 2:
		choose[uint16](&w, row, out, condition, x, y)
	case 4:
		if row.stride[1] == 1 && row.count >= shortRow {
			chooseRows(c, &w, row, out, condition, x, y)
		} else {
			choose[uint32](&w, row, out, condition, x, y)
		}
	default:
		choose[uint64](&w, row, out, condition, x, y)
	}
	return nil
}

// shortRow is the length below which a row is not worth a call to a vector kernel.
const shortRow = 16

// chooseRows is choose for words, where each element of a row has its own condition.
func chooseRows(c *eval.Call, w *walk, row loop, out, condition, ifTrue, ifFalse *tensor.Tensor) {
	dst, holds, piece := bitsOf[float32](out), tensor.Data[bool](condition), min(row.count, spreadLength)
	x, y := newSpreader(c, bitsOf[float32](ifTrue), row.stride[2], piece), newSpreader(c, bitsOf[float32](ifFalse), row.stride[3], piece)
	for more := !w.empty; more; more = w.next() {
		for from := 0; from < row.count; from += piece {
			n := min(piece, row.count-from)
			kernel.Choose(dst[w.at[0]+from:][:n], holds[w.at[1]+from:], x.run(w.at[2], from, n), y.run(w.at[3], from, n))
		}
	}
}

// choose selects by a mask, as conditions such as Dropout's defeat the branch predictor.
func choose[T uint8 | uint16 | uint32 | uint64](w *walk, row loop, out, condition, ifTrue, ifFalse *tensor.Tensor) {
	all, holds, x, y := bitsOf[T](out), condition.Bytes(), bitsOf[T](ifTrue), bitsOf[T](ifFalse)
	for more := !w.empty; more; more = w.next() {
		dst := all[w.at[0]:][:row.count]
		h, i, j := w.at[1], w.at[2], w.at[3]
		for k := range dst {
			mask := T(-int64(holds[h]) >> 63)
			dst[k] = x[i]&mask | y[j]&^mask
			h, i, j = h+row.stride[1], i+row.stride[2], j+row.stride[3]
		}
	}
}
