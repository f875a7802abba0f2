package cpu

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// floatsOf is the elements of an f32 tensor, or nil for one that was left out.
func floatsOf(t *tensor.Tensor) []float32 {
	if t == nil {
		return nil
	}
	return tensor.Data[float32](t)
}

// allocFloats makes the i-th output an f32 tensor, and gives its elements.
func allocFloats(c *eval.Call, i int, shape ...int) []float32 {
	return floatsOf(c.Alloc(i, tensor.F32, shape...))
}

// floatsOrScratch is allocFloats for an output that a kernel needs room for even if nothing reads it.
func floatsOrScratch(c *eval.Call, i int, shape ...int) []float32 {
	if c.Wants(i) {
		return allocFloats(c, i, shape...)
	}
	return c.Scratch(tensor.Count(shape))
}

// requireShape refuses an input of another shape. One that was left out passes.
func requireShape(name string, t *tensor.Tensor, shape ...int) error {
	if t != nil && !slices.Equal(t.Shape(), shape) {
		return fmt.Errorf("%s has the shape %v, but must have %v", name, t.Shape(), slices.Clone(shape))
	}
	return nil
}

// requireRank refuses an input with too few axes.
func requireRank(name string, t *tensor.Tensor, least int) error {
	if t.Rank() < least {
		return fmt.Errorf("%s has the shape %v, but needs at least %d axes", name, t.Shape(), least)
	}
	return nil
}

// switchedOn reads an integer attribute that is 0 or 1.
func switchedOn(n *ir.Node, name string) bool { return intAttr(n, name, 0) != 0 }
