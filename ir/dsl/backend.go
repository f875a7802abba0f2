package dsl

import (
	"cmp"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Backend is the slot for tensor ops. Its methods record standard ONNX.
//
// Operands broadcast as in NumPy, and a negative axis counts from the end. Arithmetic, comparisons
// and reductions also apply to a model's parameters, tensor by tensor.
type Backend struct{}

// Zeros is a tensor of zeros.
func (Backend) Zeros(g *Graph, elem tensor.DType, shape ...int64) Value {
	return g.filled(0, elem, shape)
}

// Ones is a tensor of ones.
func (Backend) Ones(g *Graph, elem tensor.DType, shape ...int64) Value {
	return g.filled(1, elem, shape)
}

// Constant is the tensor t.
func (Backend) Constant(g *Graph, t *tensor.Tensor) Value { return g.Const(t) }

// Add is a + b.
func (Backend) Add(g *Graph, a, b Value) Value { return g.standard("Add", nil, a, b) }

// Sub is a - b.
func (Backend) Sub(g *Graph, a, b Value) Value { return g.standard("Sub", nil, a, b) }

// Mul is a * b.
func (Backend) Mul(g *Graph, a, b Value) Value { return g.standard("Mul", nil, a, b) }

// Div is a / b. Integers are rounded toward zero.
func (Backend) Div(g *Graph, a, b Value) Value { return g.standard("Div", nil, a, b) }

// Pow is x to the power of y.
func (Backend) Pow(g *Graph, x, y Value) Value { return g.standard("Pow", nil, x, y) }

// Min is the least of the values, element by element.
func (Backend) Min(g *Graph, values ...Value) Value { return g.standard("Min", nil, values...) }

// Max is the greatest of the values, element by element.
func (Backend) Max(g *Graph, values ...Value) Value { return g.standard("Max", nil, values...) }

// Neg is -x.
func (Backend) Neg(g *Graph, x Value) Value { return g.standard("Neg", nil, x) }

// Abs is the magnitude of x.
func (Backend) Abs(g *Graph, x Value) Value { return g.standard("Abs", nil, x) }

// Sqrt is the square root of x.
func (Backend) Sqrt(g *Graph, x Value) Value { return g.standard("Sqrt", nil, x) }

// Exp is e to the power of x.
func (Backend) Exp(g *Graph, x Value) Value { return g.standard("Exp", nil, x) }

// Log is the natural logarithm of x.
func (Backend) Log(g *Graph, x Value) Value { return g.standard("Log", nil, x) }

// Equal is whether a == b.
func (Backend) Equal(g *Graph, a, b Value) Value { return g.standard("Equal", nil, a, b) }

// Greater is whether a > b.
func (Backend) Greater(g *Graph, a, b Value) Value { return g.standard("Greater", nil, a, b) }

// Less is whether a < b.
func (Backend) Less(g *Graph, a, b Value) Value { return g.standard("Less", nil, a, b) }

// Not is whether x is false.
func (Backend) Not(g *Graph, x Value) Value { return g.standard("Not", nil, x) }

// And is whether both a and b are true.
func (Backend) And(g *Graph, a, b Value) Value { return g.standard("And", nil, a, b) }

// Or is whether a or b is true.
func (Backend) Or(g *Graph, a, b Value) Value { return g.standard("Or", nil, a, b) }

// Where is a where the condition is true, and else b.
func (Backend) Where(g *Graph, condition, a, b Value) Value {
	return g.standard("Where", nil, condition, a, b)
}

// ReduceSum is the sum of x over the axes, or over all if none is given. Those axes are dropped.
func (Backend) ReduceSum(g *Graph, x Value, axes ...int64) Value {
	return g.reduce("ReduceSum", x, axes)
}

// ReduceMean is the mean of x over the axes, as in [Backend.ReduceSum].
func (Backend) ReduceMean(g *Graph, x Value, axes ...int64) Value {
	return g.reduce("ReduceMean", x, axes)
}

// ReduceMax is the greatest element of x over the axes, as in [Backend.ReduceSum].
func (Backend) ReduceMax(g *Graph, x Value, axes ...int64) Value {
	return g.reduce("ReduceMax", x, axes)
}

// ReduceMin is the least element of x over the axes, as in [Backend.ReduceSum].
func (Backend) ReduceMin(g *Graph, x Value, axes ...int64) Value {
	return g.reduce("ReduceMin", x, axes)
}

// ArgMax is the index of the first greatest element along an axis, which is dropped.
func (Backend) ArgMax(g *Graph, x Value, axis int64) Value {
	return g.standard("ArgMax", ir.Attrs{"axis": axis, "keepdims": int64(0)}, x)
}

// TopK is the k largest, or smallest, elements along an axis in order, and their indices. k is an
// i64 of one element.
func (b Backend) TopK(g *Graph, x, k Value, axis int64, largest bool) (values, indices Value) {
	out := g.Op("", "TopK", ir.Attrs{"axis": axis, "largest": flag(largest)}, 2, x, b.Reshape(g, k, 1))
	return out[0], out[1]
}

// Identity is x, which may be a value of any kind.
func (Backend) Identity(g *Graph, x Value) Value { return g.standard("Identity", nil, x) }

// Cast is x with another element type.
func (Backend) Cast(g *Graph, x Value, to tensor.DType) Value {
	return g.standard("Cast", ir.Attrs{"to": int64(to)}, x)
}

// Shape is the sizes of x, as a list of i64.
func (Backend) Shape(g *Graph, x Value) Value { return g.standard("Shape", nil, x) }

// Reshape is x in another shape, in which -1 is the size that is left and 0 the size that x has.
func (Backend) Reshape(g *Graph, x Value, shape ...int64) Value {
	return g.standard("Reshape", nil, x, g.list(shape))
}

// Expand is x broadcast with a shape, such as [Backend.Shape] gives.
func (Backend) Expand(g *Graph, x, shape Value) Value { return g.standard("Expand", nil, x, shape) }

// Transpose is x with its axes in that order, or reversed if none is given.
func (Backend) Transpose(g *Graph, x Value, order ...int64) Value {
	return g.standard("Transpose", listAttrs(map[string][]int64{"perm": order}), x)
}

// Squeeze is x without these axes of size 1, or without all such axes if none is given.
func (Backend) Squeeze(g *Graph, x Value, axes ...int64) Value {
	return g.standard("Squeeze", nil, x, g.optionalList(axes))
}

// Unsqueeze is x with a size of 1 at each of these axes of the result.
func (Backend) Unsqueeze(g *Graph, x Value, axes ...int64) Value {
	return g.standard("Unsqueeze", nil, x, g.list(axes))
}

// Concat joins the values along an axis.
func (Backend) Concat(g *Graph, axis int64, values ...Value) Value {
	return g.standard("Concat", ir.Attrs{"axis": axis}, values...)
}

// Split cuts x along an axis into parts of these sizes.
func (Backend) Split(g *Graph, x Value, axis int64, sizes ...int64) []Value {
	return g.Op("", "Split", ir.Attrs{"axis": axis}, len(sizes), x, g.list(sizes))
}

// Range is what a [Backend.Slice] takes of one axis: from Start up to but without End, which count
// from the end if they are negative and are clamped to the axis. A Step of 0 stands for 1.
type Range struct{ Axis, Start, End, Step int64 }

// Slice is the part of x within the ranges.
func (Backend) Slice(g *Graph, x Value, ranges ...Range) Value {
	var starts, ends, axes, steps []int64
	for _, r := range ranges {
		starts, ends = append(starts, r.Start), append(ends, r.End)
		axes, steps = append(axes, r.Axis), append(steps, cmp.Or(r.Step, 1))
	}
	return g.standard("Slice", nil, x, g.list(starts), g.list(ends), g.list(axes), g.list(steps))
}

// Gather is the slices of x at the indices of one axis.
func (Backend) Gather(g *Graph, x, indices Value, axis int64) Value {
	return g.standard("Gather", ir.Attrs{"axis": axis}, x, indices)
}

// GatherElements is, for each index, the element of x in its place, but at that index on the axis.
func (Backend) GatherElements(g *Graph, x, indices Value, axis int64) Value {
	return g.standard("GatherElements", ir.Attrs{"axis": axis}, x, indices)
}

// Scatter is x with each update put where [Backend.GatherElements] would read it.
func (Backend) Scatter(g *Graph, x, indices, updates Value, axis int64) Value {
	return g.standard("ScatterElements", ir.Attrs{"axis": axis}, x, indices, updates)
}

func (g *Graph) standard(op string, attrs ir.Attrs, inputs ...Value) Value {
	return g.Op("", op, attrs, 1, inputs...)[0]
}

func (g *Graph) filled(with int64, elem tensor.DType, shape []int64) Value {
	if elem.Size() == 0 {
		g.fail("%v is no element type", elem)
		elem = tensor.F32
	}
	return g.standard("ConstantOfShape", ir.Attrs{"value": tensor.Vector(with).Cast(elem)}, g.list(shape))
}

func (g *Graph) reduce(op string, x Value, axes []int64) Value {
	return g.standard(op, ir.Attrs{"keepdims": int64(0)}, x, g.optionalList(axes))
}

func (g *Graph) list(numbers []int64) Value { return g.Const(tensor.Vector(slices.Clone(numbers)...)) }

func (g *Graph) optionalList(numbers []int64) Value {
	if len(numbers) == 0 {
		return Value{}
	}
	return g.list(numbers)
}

// listAttrs has those of the lists that are not empty, which leaves the others at their defaults.
func listAttrs(lists map[string][]int64) ir.Attrs {
	attrs := ir.Attrs{}
	for name, list := range lists {
		if len(list) > 0 {
			attrs[name] = slices.Clone(list)
		}
	}
	return attrs
}
