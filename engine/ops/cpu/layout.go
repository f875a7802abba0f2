package cpu

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Reshape":   bindReshape,
		"Flatten":   bindFlatten,
		"Squeeze":   bindSqueeze,
		"Unsqueeze": bindSqueeze,
		"Transpose": bindTranspose,
		"Expand":    plain(expand),
		"Tile":      plain(tile),
		"Slice":     plain(slice),
		"Split":     bindSplit,
		"Concat":    bindConcat,
	})
}

func bindReshape(n *ir.Node) (eval.Kernel, error) {
	allowZero := switchedOn(n, "allowzero")
	return func(c *eval.Call) error {
		var room dims
		size, err := shape.Reshape(room[:0], c.Tensor(0).Shape(), intsOf(c, 1, nil), allowZero)
		if err == nil {
			c.View(0, c.Tensor(0), size...)
		}
		return err
	}, nil
}

func bindFlatten(n *ir.Node) (eval.Kernel, error) {
	given := ir.Attr(n, "axis", int64(1))
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		axis, err := shape.FlattenAxis(given, x.Rank())
		if err == nil {
			c.View(0, x, tensor.Count(x.Shape()[:axis]), tensor.Count(x.Shape()[axis:]))
		}
		return err
	}, nil
}

// bindSqueeze serves Unsqueeze too.
func bindSqueeze(n *ir.Node) (eval.Kernel, error) {
	given, adds := ir.Attr[[]int64](n, "axes", nil), n.Op == "Unsqueeze"
	return func(c *eval.Call) (err error) {
		var room dims
		x, axes, size := c.Tensor(0), intsOf(c, 1, given), room[:0]
		if adds {
			size, err = shape.Unsqueeze(size, x.Shape(), axes)
		} else {
			size, err = shape.Squeeze(size, x.Shape(), axes)
		}
		if err == nil {
			c.View(0, x, size...)
		}
		return err
	}, nil
}

func bindTranspose(n *ir.Node) (eval.Kernel, error) {
	given := ir.Attr[[]int64](n, "perm", nil)
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		var room, size, strides dims
		perm, err := shape.Perm(room[:0], given, x.Rank())
		if err != nil {
			return err
		}
		dense := denseStrides(x)
		for i, axis := range perm {
			size[i], strides[i] = x.Shape()[axis], dense[axis]
		}
		strided(c, 0, x, 0, strides, size[:x.Rank()])
		return nil
	}, nil
}

func expand(c *eval.Call) error {
	x := c.Tensor(0)
	var targetRoom, room dims
	target, err := sizesOf(targetRoom[:0], c, 1)
	if err != nil {
		return err
	}
	size, err := shape.Broadcast(room[:0], x.Shape(), target)
	if err == nil {
		strided(c, 0, x, 0, stridesOf(x.Shape(), len(size)), size)
	}
	return err
}

func tile(c *eval.Call) error {
	x := c.Tensor(0)
	var room, size dims
	repeats, err := sizesOf(room[:0], c, 1)
	if err != nil {
		return err
	}
	if len(repeats) != x.Rank() {
		return fmt.Errorf("it has %d repeats for the %d axes of its input", len(repeats), x.Rank())
	}
	for axis, n := range x.Shape() {
		size[axis] = shape.Count([]int{n, repeats[axis]})
	}
	out := c.Alloc(0, x.DType(), size[:x.Rank()]...)
	if out.Len() == 0 {
		return nil
	}
	var w walk
	for axis, n := range x.Shape() {
		to, from := tensor.Count(out.Shape()[axis+1:]), tensor.Count(x.Shape()[axis+1:])
		w.nest(repeats[axis], offsets{n * to, 0})
		w.nest(n, offsets{to, from})
	}
	move(&w, out, x)
	return nil
}

// axesOf appends to dst[:0] the distinct axes that the i-th input lists, or else the first count.
func axesOf(dst []int, c *eval.Call, i, count, rank int) ([]int, error) {
	dst = dst[:0]
	if c.Tensor(i) == nil {
		for axis := range min(count, rank) {
			dst = append(dst, axis)
		}
		return dst, nil
	}
	given := intsOf(c, i, nil)
	if _, err := shape.Axes(given, rank); err != nil {
		return nil, err
	}
	for _, axis := range given {
		dst = append(dst, (int(axis)+rank)%rank)
	}
	return dst, nil
}

func slice(c *eval.Call) error {
	x, starts, ends, steps := c.Tensor(0), intsOf(c, 1, nil), intsOf(c, 2, nil), intsOf(c, 4, nil)
	var room, size dims
	axes, err := axesOf(room[:0], c, 3, len(starts), x.Rank())
	if err != nil {
		return err
	}
	if n := len(axes); len(starts) != n || len(ends) != n || c.Tensor(4) != nil && len(steps) != n {
		return fmt.Errorf("it has %d starts, %d ends and %d steps for %d axes of %v", len(starts), len(ends), len(steps), n, x)
	}
	copy(size[:], x.Shape())
	offset, strides := 0, denseStrides(x)
	for i, axis := range axes {
		step := int64(1)
		if len(steps) > 0 {
			step = steps[i]
		}
		first, count, err := shape.Slice(size[axis], starts[i], ends[i], step)
		if err != nil {
			return err
		}
		offset += first * strides[axis]
		size[axis], strides[axis] = count, strides[axis]*int(step)
	}
	strided(c, 0, x, offset, strides, size[:x.Rank()])
	return nil
}

// onAxis is the kernel of an op with an attribute that names an axis of its first input.
func onAxis(n *ir.Node, fallback int64, k func(c *eval.Call, axis int) error) eval.Kernel {
	given := ir.Attr(n, "axis", fallback)
	return func(c *eval.Call) error {
		axis, err := shape.Axis(given, c.Tensor(0).Rank())
		if err != nil {
			return err
		}
		return k(c, axis)
	}
}

func bindSplit(n *ir.Node) (eval.Kernel, error) {
	given := ir.Attr[[]int64](n, "split", nil)
	return onAxis(n, 0, func(c *eval.Call, axis int) error {
		x := c.Tensor(0)
		var room, size dims
		parts, err := shape.Split(room[:0], x.Shape()[axis], len(c.Out), intsOf(c, 1, given))
		if err != nil {
			return err
		}
		copy(size[:], x.Shape())
		offset, strides := 0, denseStrides(x)
		for i, part := range parts {
			if size[axis] = part; c.Wants(i) {
				strided(c, i, x, offset, strides, size[:x.Rank()])
			}
			offset += part * tensor.Count(x.Shape()[axis+1:])
		}
		return nil
	}), nil
}

func bindConcat(n *ir.Node) (eval.Kernel, error) { return onAxis(n, 0, concat), nil }

func concat(c *eval.Call, axis int) error {
	first := c.Tensor(0)
	var size dims
	copy(size[:], first.Shape())
	for i := 1; i < len(c.In); i++ {
		t := c.Tensor(i)
		if t.DType() != first.DType() || t.Rank() != first.Rank() ||
			!slices.Equal(t.Shape()[:axis], first.Shape()[:axis]) || !slices.Equal(t.Shape()[axis+1:], first.Shape()[axis+1:]) {
			return fmt.Errorf("%v and %v cannot be joined along axis %d", first, t, axis)
		}
		size[axis] += t.Shape()[axis]
	}
	out := c.Alloc(0, first.DType(), size[:first.Rank()]...)
	outer, total, inner := around(out.Shape(), axis)
	offset := 0
	for i := range c.In {
		run := c.Tensor(i).Shape()[axis] * inner
		w := walk{at: offsets{offset}}
		w.nest(outer, offsets{total * inner, run})
		w.nest(run, offsets{1, 1})
		move(&w, out, c.Tensor(i))
		offset += run
	}
	return nil
}
