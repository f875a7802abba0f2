package static

import (
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Op applies a standard op to v and the further inputs.
func (v *Value) Op(op string, attrs ir.Attrs, more ...*Value) *Value {
	return v.b.Add(ir.Node{Op: op, Attrs: attrs}, append([]*Value{v}, more...), 1)[0]
}

// Kernel applies an op of ir.DomainKernel, with the attributes of the node of, to v and the further
// inputs. Its outputs have the types of like.
func (v *Value) Kernel(op string, of *Node, more []*Value, like ...*Value) []*Value {
	node := ir.Node{Domain: ir.DomainKernel, Op: op, Name: of.Name, Version: of.Version, Attrs: of.Attrs}
	return v.b.AddLike(node, append([]*Value{v}, more...), like...)
}

// Scalar is the constant x with the element type of v.
func (v *Value) Scalar(x float64) *Value { return v.b.Constant(tensor.Scalar(x).Cast(v.DType)) }

// List is a constant vector of integers in the graph of v.
func (v *Value) List(ints ...int) *Value {
	return v.b.Constant(tensor.Vector(tensor.ConvertInts[int64](ints)...))
}

// Add is v + w.
func (v *Value) Add(w *Value) *Value { return v.Op("Add", nil, w) }

// Sub is v - w.
func (v *Value) Sub(w *Value) *Value { return v.Op("Sub", nil, w) }

// Mul is v * w.
func (v *Value) Mul(w *Value) *Value { return v.Op("Mul", nil, w) }

// Div is v / w.
func (v *Value) Div(w *Value) *Value { return v.Op("Div", nil, w) }

// MatMul is the matrix product of v and w.
func (v *Value) MatMul(w *Value) *Value { return v.Op("MatMul", nil, w) }

// Plus is v + x.
func (v *Value) Plus(x float64) *Value { return v.Add(v.Scalar(x)) }

// Times is v * x.
func (v *Value) Times(x float64) *Value {
	if x == 1 {
		return v
	}
	return v.Mul(v.Scalar(x))
}

// Above is v > x.
func (v *Value) Above(x float64) *Value { return v.Op("Greater", nil, v.Scalar(x)) }

// Below is v < x.
func (v *Value) Below(x float64) *Value { return v.Op("Less", nil, v.Scalar(x)) }

// Equal is v == w.
func (v *Value) Equal(w *Value) *Value { return v.Op("Equal", nil, w) }

// Where is yes where v is true, and no elsewhere.
func (v *Value) Where(yes, no *Value) *Value { return v.Op("Where", nil, yes, no) }

// Cast converts the elements of v.
func (v *Value) Cast(dtype tensor.DType) *Value {
	if v.DType == dtype {
		return v
	}
	return v.Op("Cast", ir.Attrs{"to": int64(dtype)})
}

// Reduce applies a reduction over the axes, and keeps them with the size 1.
func (v *Value) Reduce(op string, axes ...int) *Value {
	if len(axes) == 0 {
		return v
	}
	return v.Op(op, nil, v.List(axes...))
}
