package cpu

import (
	"errors"
	"fmt"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Gather":          func(n *ir.Node) (eval.Kernel, error) { return onAxis(n, 0, gather), nil },
		"GatherElements":  func(n *ir.Node) (eval.Kernel, error) { return onAxis(n, 0, gatherElements), nil },
		"ScatterElements": bindScatter,
	})
}

// indicesOf is the second input as indices from 0 into an axis of the first.
func indicesOf(c *eval.Call, axis int) ([]int64, error) {
	t, size := c.Tensor(1), int64(c.Tensor(0).Shape()[axis])
	if t.DType() != tensor.I64 && t.DType() != tensor.I32 {
		return nil, fmt.Errorf("the indices must be i32 or i64, but are %v", t)
	}
	indices := scratchOf[int64](c, t.Len())
	tensor.ConvertInto(indices, t)
	for i, index := range indices {
		if index < -size || index >= size {
			return nil, fmt.Errorf("the index %d is out of range: axis %d has the size %d", index, axis, size)
		}
		if index < 0 {
			indices[i] += size
		}
	}
	return indices, nil
}

func gather(c *eval.Call, axis int) error {
	x := c.Tensor(0)
	indices, err := indicesOf(c, axis)
	if err != nil {
		return err
	}
	var room dims
	size := append(append(append(room[:0], x.Shape()[:axis]...), c.Tensor(1).Shape()...), x.Shape()[axis+1:]...)
	outer, n, inner := around(x.Shape(), axis)
	if outer == 1 && len(indices) == 1 {
		c.ViewAt(0, x, int(indices[0])*inner, size...)
		return nil
	}
	dst, src, run := c.Alloc(0, x.DType(), size...).Bytes(), x.Bytes(), inner*x.DType().Size()
	for ; len(dst) > 0; src = src[n*run:] {
		for _, index := range indices {
			dst = dst[copy(dst[:run], src[int(index)*run:]):]
		}
	}
	return nil
}

// placesOf gives, for each of the indices, the offset of the element of the data that it stands for.
func placesOf(c *eval.Call, axis int) ([]int64, error) {
	x, size := c.Tensor(0), c.Tensor(1).Shape()
	fits := len(size) == x.Rank()
	for i := 0; fits && i < len(size); i++ {
		fits = i == axis || size[i] <= x.Shape()[i]
	}
	if !fits {
		return nil, fmt.Errorf("indices of the shape %v do not fit %v", size, x)
	}
	places, err := indicesOf(c, axis)
	if err != nil {
		return nil, err
	}
	strides := denseStrides(x)
	step := int64(strides[axis])
	strides[axis] = 0
	var w walk
	w.over(size, denseStrides(c.Tensor(1)), strides)
	row := w.inner()
	for more := !w.empty; more; more = w.next() {
		run, at := places[w.at[0]:][:row.count], int64(w.at[1])
		for i, index := range run {
			run[i] = index*step + at
			at += int64(row.stride[1])
		}
	}
	return places, nil
}

func gatherElements(c *eval.Call, axis int) error {
	places, err := placesOf(c, axis)
	if err != nil {
		return err
	}
	x := c.Tensor(0)
	dst, src, width := c.Alloc(0, x.DType(), c.Tensor(1).Shape()...).Bytes(), x.Bytes(), x.DType().Size()
	for i, place := range places {
		copy(dst[i*width:][:width], src[int(place)*width:])
	}
	return nil
}

func bindScatter(n *ir.Node) (eval.Kernel, error) {
	name := ir.Attr(n, "reduction", "none")
	if scatterOf[float32](name) == nil {
		return nil, fmt.Errorf("the reduction %q is none of none, add, mul, max and min", name)
	}
	return typed{scatter[float32](n, name), scatter[float64](n, name), scatter[int64](n, name), scatter[uint64](n, name)}.kernel(1), nil
}

// scatterOf gives the loop that brings updates to their places by a reduction, or nil.
func scatterOf[T wide](reduction string) func(dst []T, places []int64, updates []T) {
	by := func(f func(old, update T) T) func([]T, []int64, []T) {
		return func(dst []T, places []int64, updates []T) {
			for i, place := range places {
				dst[place] = f(dst[place], updates[i])
			}
		}
	}
	switch reduction {
	case "none":
		return by(func(_, update T) T { return update })
	case "add": // the gradient of an embedding
		return func(dst []T, places []int64, updates []T) {
			for i, place := range places {
				dst[place] += updates[i]
			}
		}
	case "mul":
		return by(func(old, update T) T { return old * update })
	case "max":
		return by(func(old, update T) T { return max(old, update) })
	case "min":
		return by(func(old, update T) T { return min(old, update) })
	}
	return nil
}

func scatter[T wide](n *ir.Node, reduction string) eval.Kernel {
	apply := scatterOf[T](reduction)
	return onAxis(n, 0, func(c *eval.Call, axis int) error {
		x, updates := c.Tensor(0), c.Tensor(2)
		places, err := placesOf(c, axis)
		if err := errors.Join(err, requireElem(c, 2, x.DType()), requireShape("the input updates", updates, c.Tensor(1).Shape()...)); err != nil {
			return err
		}
		dst := tensor.Data[T](c.Alloc(0, x.DType(), x.Shape()...))
		copy(dst, tensor.Data[T](x))
		apply(dst, places, tensor.Data[T](updates))
		return nil
	})
}
