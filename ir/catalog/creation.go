package catalog

import (
	"errors"
	"fmt"
	"math"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// zeroFill is the default value of ConstantOfShape.
var zeroFill = tensor.Vector[float32](0)

func init() {
	declare(
		&Op{
			Name: "Constant", Since: 1, Doc: "The tensor that its one attribute holds.",
			Outputs: tensorPorts(AllElems, "output"),
			Attrs: []Attr{
				{Name: "value", Default: (*tensor.Tensor)(nil)}, {Name: "sparse_value", Default: (*tensor.Tensor)(nil)},
				floatAttr("value_float", 0), {Name: "value_floats", Default: []float32(nil)}, intAttr("value_int", 0), intsAttr("value_ints"),
			},
			Relations: []Relation{{Kind: Custom, Rule: constantRule}},
		},
		&Op{
			Name: "ConstantOfShape", Since: 9, Doc: "A tensor of the given shape, filled with the one element of value.",
			Inputs: []Port{listPort("shape")}, Outputs: tensorPorts(AllElems, "output"), Attrs: []Attr{{Name: "value", Default: zeroFill}},
			Relations: []Relation{shapeRule(fillRule)}, Fold: foldFill,
		},
		&Op{
			Name: "Range", Since: 11, Doc: "The numbers from start up to but without limit, delta apart.",
			Inputs: tensorPorts(Numbers, "start", "limit", "delta"), Outputs: tensorPorts(Numbers, "output"),
			Relations: []Relation{elemOf(0, 1, 2), shapeRule(rangeRule)},
		},
		&Op{
			Name: "Shape", Since: 1, Doc: "The sizes of the axes of data, from start up to but without end.",
			Inputs: tensorPorts(AllElems, "data"), Outputs: []Port{{Name: "shape", Type: ir.TensorType(tensor.I64, ir.Dims(-1))}},
			Attrs:     []Attr{intAttr("start", 0), intAttr("end", tensor.MaxRank)},
			Relations: []Relation{shapeRule(func(o *operands) error { return o.give([]int{len(shapeSpan(o))}, nil) }, 0)}, Fold: foldShape,
		},
	)
}

// ConstantValue is the tensor that a Constant node gives, or nil for any other or a malformed node.
func ConstantValue(n *ir.Node) *tensor.Tensor {
	if !n.Is("", "Constant") || len(n.Attrs) != 1 {
		return nil
	}
	for _, value := range n.Attrs {
		switch value := value.(type) {
		case *tensor.Tensor:
			return value
		case int64:
			return tensor.Scalar(value)
		case float32:
			return tensor.Scalar(value)
		case []int64:
			return tensor.Vector(value...)
		case []float32:
			return tensor.Vector(value...)
		}
	}
	return nil
}

func constantRule(s Site) error {
	value := ConstantValue(s.Node())
	if value == nil {
		return errors.New("it must have exactly one attribute, its value")
	}
	return s.RefineOut(0, ir.TypeOf(value))
}

func fillRule(o *operands) error {
	value := ir.Attr(o.Node(), "value", zeroFill)
	if value.Len() != 1 {
		return fmt.Errorf("value is %v, but must have one element", value)
	}
	dims, err := dimsOf(o.Terms(0))
	if err != nil {
		return err
	}
	return o.RefineOut(0, ir.TensorType(value.DType(), dims))
}

// dimsOf reads a list of sizes as a shape. It keeps nil, which is an unknown rank.
func dimsOf(terms []shape.Term) ([]ir.Dim, error) {
	if terms == nil {
		return nil, nil
	}
	dims := make([]ir.Dim, len(terms))
	for i, t := range terms {
		if n, known := t.Number(); known && n < 0 {
			return nil, fmt.Errorf("%d is no size", n)
		}
		dims[i] = t.Dim()
	}
	return dims, nil
}

func rangeRule(o *operands) error {
	if err := o.single(0, 1, 2); err != nil {
		return err
	}
	length := ir.Symbol("")
	start, limit, delta := singleNumber(o, 0), singleNumber(o, 1), singleNumber(o, 2)
	switch count := math.Ceil((limit - start) / delta); {
	case delta == 0:
		return errors.New("delta is 0")
	case start == 0 && delta == 1 && math.IsNaN(limit) && len(o.Terms(1)) == 1:
		length = o.Terms(1)[0].Dim()
	case count < 1<<52:
		length = ir.Dim{Size: int(max(count, 0))}
	}
	return o.giveDims(0, []ir.Dim{length})
}

// singleNumber is the one element of an input, or NaN if that is not known.
func singleNumber(s Site, i int) float64 {
	if t := s.Const(i); t != nil && t.Len() == 1 {
		return tensor.As[float64](t)[0]
	}
	return math.NaN()
}

func shapeSpan(s Site) []ir.Dim {
	dims := s.In(0).Shape
	from, to := shape.Span(ir.Attr(s.Node(), "start", int64(0)), ir.Attr(s.Node(), "end", int64(tensor.MaxRank)), len(dims))
	return dims[from:to]
}
