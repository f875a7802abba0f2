package optim

import "bbnode/ir/tensor"

// Cell holds a tensor that is changed in place until it is shared, and then copied on write.
type Cell struct {
	t     *tensor.Tensor
	owned bool
}

// Set makes the cell hold a tensor that others may have too.
func (c *Cell) Set(t *tensor.Tensor) { c.t, c.owned = t, false }

// Peek gives the tensor for use before the next write.
func (c *Cell) Peek() *tensor.Tensor { return c.t }

// Share gives the tensor for good.
func (c *Cell) Share() *tensor.Tensor {
	c.owned = false
	return c.t
}

// Rewrite gives the elements, and the place for all the new ones, which may be the same.
func (c *Cell) Rewrite() (dst, old []float32) {
	old = tensor.Data[float32](c.t)
	if !c.owned {
		c.t, c.owned = tensor.New(tensor.F32, c.t.Shape()...), true
	}
	return tensor.Data[float32](c.t), old
}

// edit gives the elements to change; zeros of that shape if fresh is set.
func (c *Cell) edit(shape []int, fresh bool) []float32 {
	switch {
	case fresh && c.owned:
		clear(c.t.Bytes())
	case fresh:
		c.t = tensor.New(tensor.F32, shape...)
	case !c.owned:
		c.t = c.t.Clone()
	}
	c.owned = true
	return tensor.Data[float32](c.t)
}
