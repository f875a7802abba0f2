package static

import (
	"cmp"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The ops of this file move elements and compute nothing. They keep a Transpose as late as they
// can, where it may cancel another or be folded into a matrix product.

// Reshape views v in another shape.
func (v *Value) Reshape(shape ...int) *Value {
	if slices.Equal(shape, v.Shape) {
		return v
	}
	if tensor.Count(shape) != v.Len() {
		Failf("the shape %v cannot become %v", v.Shape, shape)
	}
	if v.Const != nil {
		return v.b.Constant(v.Const.Reshape(shape...))
	}
	if n := v.From("Reshape"); n != nil {
		return n.In[0].Reshape(shape...)
	}
	// A product can write its result transposed, so a Transpose that follows one stays there.
	if n := v.From("Transpose"); n != nil && n.In[0].From("MatMul") == nil {
		if before, perm, ok := reshapeFirst(n.In[0].Shape, n.Perm(), shape); ok {
			return n.In[0].Reshape(before...).Transpose(perm...)
		}
	}
	return v.move("Reshape", ir.Attrs{"allowzero": int64(1)}, shape, v.List(shape...))
}

// Transpose makes the axis perm[i] of v the i-th.
func (v *Value) Transpose(perm ...int) *Value {
	if n := v.From("Transpose"); n != nil {
		return n.In[0].Transpose(Permute(n.Perm(), perm)...)
	}
	shape := Permute(v.Shape, perm)
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(perm), func(axis int) bool { return v.Shape[axis] == 1 })) {
		return v.Reshape(shape...)
	}
	return v.move("Transpose", ir.Attrs{"perm": tensor.ConvertInts[int64](perm)}, shape)
}

// T swaps the last two axes.
func (v *Value) T() *Value {
	perm := Axes(0, v.Rank())
	slices.Reverse(perm[v.Rank()-2:])
	return v.Transpose(perm...)
}

// Slice is the part of v from one index up to another along an axis.
func (v *Value) Slice(axis, from, to int) *Value {
	if from == 0 && to == v.Shape[axis] {
		return v
	}
	if n := v.From("Transpose"); n != nil {
		return n.In[0].Slice(n.Perm()[axis], from, to).Transpose(n.Perm()...)
	}
	shape := slices.Clone(v.Shape)
	shape[axis] = to - from
	return v.move("Slice", nil, shape, v.List(from), v.List(to), v.List(axis))
}

// Span is the axis and the first index of a Slice node. It fails for one that has steps: all others
// were made by [Value.Slice].
func (n *Node) Span() (axis, from int, ok bool) {
	if len(n.In) != 4 {
		return 0, 0, false
	}
	return n.Ints(3, "axes")[0], n.Ints(1, "starts")[0], true
}

// Expand broadcasts v to a shape.
func (v *Value) Expand(shape ...int) *Value {
	if slices.Equal(shape, v.Shape) {
		return v
	}
	return v.Op("Expand", nil, v.List(shape...))
}

// Perm is the permutation of a Transpose node.
func (n *Node) Perm() []int { return n.Ints(1, "perm") }

// Axes counts from one axis up to another.
func Axes(from, to int) []int {
	var axes []int
	for axis := from; axis < to; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

// Inverse is the permutation that undoes perm.
func Inverse(perm []int) []int {
	inverse := make([]int, len(perm))
	for i, axis := range perm {
		inverse[axis] = i
	}
	return inverse
}

func (v *Value) move(op string, attrs ir.Attrs, shape []int, more ...*Value) *Value {
	return v.b.AddLike(ir.Node{Op: op, Attrs: attrs}, append([]*Value{v}, more...), &Value{DType: v.DType, Shape: shape})[0]
}

// Permute gives the entries of list in the order that perm names them.
func Permute(list, perm []int) []int {
	out := make([]int, len(perm))
	for i, axis := range perm {
		out[i] = list[axis]
	}
	return out
}

// reshapeFirst finds a Reshape and then a Transpose that do what transposing a tensor of the shape
// source by perm, and then reshaping it to target, does. There are none if the target merges axes
// that are not neighbours in the source.
func reshapeFirst(source, perm, target []int) (shape, newPerm []int, ok bool) {
	if tensor.Count(source) == 0 {
		return nil, nil, false
	}
	// A run is neighbouring transposed axes that are one stretch of the source.
	type run struct{ size, stride int }
	var runs []run
	for _, axis := range perm {
		r := run{source[axis], tensor.Count(source[axis+1:])}
		if last := len(runs) - 1; r.size > 1 && last >= 0 && runs[last].stride == r.size*r.stride {
			runs[last] = run{runs[last].size * r.size, r.stride}
		} else if r.size > 1 {
			runs = append(runs, r)
		}
	}
	strides := make([]int, len(target))
	for axis, size := range target {
		if size == 1 {
			strides[axis] = tensor.Count(source)
			continue
		}
		if runs[0].size%size != 0 {
			return nil, nil, false
		}
		runs[0].size /= size
		strides[axis] = runs[0].size * runs[0].stride
		if runs[0].size == 1 {
			runs = runs[1:]
		}
	}
	order := Axes(0, len(target))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(strides[b], strides[a]) })
	return Permute(target, order), Inverse(order), true
}
