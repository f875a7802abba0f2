package catalog

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
)

func init() {
	axes := []Port{listPort("axes").optional()}
	declare(
		&Op{
			Name: "Identity", Since: 1, Doc: "Its input, which may be a value of any kind.",
			Inputs: []Port{{Name: "input"}}, Outputs: []Port{{Name: "output"}}, Relations: []Relation{typeOfFirst}, Fold: foldSame,
		},
		layoutOp(Op{
			Name: "Reshape", Since: 5, Doc: "The elements of data in another shape, in which -1 is the size that is left and, unless allowzero, 0 the size that data has there.",
			Inputs: []Port{listPort("shape")}, Attrs: []Attr{intAttr("allowzero", 0)}, Fold: foldSame,
		}, shapeRule(reshapeRule)),
		layoutOp(Op{
			Name: "Flatten", Since: 1, Doc: "data as a matrix, whose rows are the axes before axis.",
			Attrs: []Attr{intAttr("axis", 1)}, Fold: foldSame,
		}, shapeRule(flattenRule)),
		layoutOp(Op{
			Name: "Squeeze", Since: 1, Doc: "data without the given axes of size 1, or without all of them. Before opset 13, axes is an attribute.",
			Inputs: axes, Attrs: []Attr{intsAttr("axes")}, Fold: foldSame,
		}, shapeRule(squeezeRule, 0)),
		layoutOp(Op{
			Name: "Unsqueeze", Since: 1, Doc: "data with new axes of size 1. Before opset 13, axes is an attribute.",
			Inputs: axes, Attrs: []Attr{intsAttr("axes")}, Fold: foldSame,
		}, shapeRule(unsqueezeRule, 0)),
		layoutOp(Op{
			Name: "Transpose", Since: 1, Doc: "data with its axes in the order perm, or reversed.",
			Attrs: []Attr{intsAttr("perm")}, Fold: foldTranspose,
		}, shapeRule(transposeRule, 0)),
		layoutOp(Op{
			Name: "Expand", Since: 8, Doc: "data broadcast with a shape.",
			Inputs: []Port{listPort("shape")}, Fold: foldExpand,
		}, shapeRule(expandRule, 0)),
		layoutOp(Op{
			Name: "Tile", Since: 6, Doc: "data repeated along each axis.", Inputs: []Port{listPort("repeats")},
		}, shapeRule(tileRule, 0)),
		&Op{
			Name: "Pad", Since: 11, Doc: "data with elements added, or taken where negative, before and then after each axis.",
			Inputs: []Port{
				tensorPort("data", AllElems), listPort("pads"), tensorPort("constant_value", AllElems).optional(), tensorPort("axes", Indices).optional(),
			},
			Outputs: tensorPorts(AllElems, "output"), Attrs: []Attr{stringAttr("mode", "constant")},
			Relations: []Relation{elemOf(0, 2), oneOf("mode", "constant", "reflect", "edge", "wrap"), shapeRule(padRule, 0)},
		},
		&Op{
			Name: "Concat", Since: 4, Doc: "The inputs, joined along an axis.",
			Inputs: []Port{tensorPort("inputs", AllElems).variadic()}, Outputs: tensorPorts(AllElems, "output"),
			Attrs: []Attr{intAttr("axis", 0).required()}, Relations: []Relation{elemOf(0), shapeRule(concatRule)}, Fold: foldConcat,
		},
		&Op{
			Name: "Split", Since: 2, Doc: "The input cut along an axis, into parts of the given sizes or equal ones. Before opset 13, split is an attribute.",
			Inputs: []Port{tensorPort("input", AllElems), listPort("split").optional()}, Outputs: []Port{tensorPort("outputs", AllElems).variadic()},
			Attrs:     []Attr{intAttr("axis", 0), intAttr("num_outputs", 0), intsAttr("split")},
			Relations: []Relation{elemOf(0), shapeRule(splitRule, 0)},
		},
	)
}

// layoutOp completes an op whose output has elements of data, the input before those of op.
func layoutOp(op Op, relations ...Relation) *Op {
	op.Inputs = append(tensorPorts(AllElems, "data"), op.Inputs...)
	op.Outputs = tensorPorts(AllElems, "output")
	op.Relations = append([]Relation{elemOf(0)}, relations...)
	return &op
}

func reshapeRule(o *operands) error {
	terms := o.Terms(1)
	if terms == nil {
		return nil
	}
	in := o.sizes(0)
	if in == nil {
		in = unknownSizes(len(terms) + 1)
	}
	// A symbolic entry passes through the arithmetic as 1, on an input of unknown sizes.
	target, allowZero := make([]int64, len(terms)), o.Node().IsSet("allowzero")
	for i, t := range terms {
		var known bool
		if target[i], known = t.Number(); !known {
			target[i], in = 1, unknownSizes(max(len(in), 1))
		}
	}
	sizes, err := shape.Reshape(nil, in, target, allowZero)
	if err != nil {
		return err
	}
	dims := o.table.Dims(sizes)
	for i, t := range terms {
		if n, known := t.Number(); !known {
			dims[i] = t.Dim()
		} else if n == 0 && !allowZero && i < o.rank(0) {
			dims[i] = o.In(0).Shape[i]
		}
	}
	if o.In(0).Shape != nil {
		count := shape.Product(o.In(0).Shape)
		if rest := slices.Index(target, -1); rest >= 0 && !dims[rest].Known() {
			dims[rest] = count.Div(shape.Product(dims[:rest]).Mul(shape.Product(dims[rest+1:]))).Dim()
		}
		if count.Equal(shape.Product(dims)) == shape.Number(0) {
			return fmt.Errorf("%v elements do not fit the shape %s", count.Dim(), ir.ShapeString(dims))
		}
	}
	return o.giveDims(0, dims)
}

func flattenRule(o *operands) error {
	in := o.In(0).Shape
	if in == nil {
		return o.give(unknownSizes(2), nil)
	}
	axis, err := shape.FlattenAxis(ir.Attr(o.Node(), "axis", int64(1)), len(in))
	if err != nil {
		return err
	}
	return o.giveDims(0, []ir.Dim{shape.Product(in[:axis]).Dim(), shape.Product(in[axis:]).Dim()})
}

func squeezeRule(o *operands) error {
	axes, known := IntList(o, "axes", 1)
	in := o.sizes(0)
	if !known || len(axes) == 0 && slices.ContainsFunc(in, func(size int) bool { return size < 0 }) {
		return nil // which axes go is known only when the program runs
	}
	return o.give(shape.Squeeze(nil, in, axes))
}

func unsqueezeRule(o *operands) error {
	axes, known := IntList(o, "axes", 1)
	switch {
	case !known && o.Terms(1) != nil:
		return o.give(unknownSizes(o.rank(0)+len(o.Terms(1))), nil)
	case !known:
		return nil
	case axes == nil && !hasInput(o, 1):
		return errors.New("it has no axes")
	}
	return o.give(shape.Unsqueeze(nil, o.sizes(0), axes))
}

func transposeRule(o *operands) error {
	perm, err := shape.Perm(nil, ir.Attr[[]int64](o.Node(), "perm", nil), o.rank(0))
	if err != nil {
		return err
	}
	return o.giveDims(0, permuted(o.In(0).Shape, perm))
}

func permuted[T any](list []T, perm []int) []T {
	result := make([]T, len(perm))
	for i, from := range perm {
		result[i] = list[from]
	}
	return result
}

func expandRule(o *operands) error {
	dims, err := dimsOf(o.Terms(1))
	if dims == nil {
		return err
	}
	return o.give(shape.Broadcast(nil, o.sizes(0), o.table.Sizes(dims)))
}

func tileRule(o *operands) error {
	dims, err := dimsOf(o.Terms(1))
	switch {
	case dims == nil:
		return o.give(unknownSizes(o.rank(0)), err)
	case len(dims) != o.rank(0):
		return fmt.Errorf("%d repeats are given for %d axes", len(dims), o.rank(0))
	}
	for i, d := range o.In(0).Shape {
		dims[i] = shape.TermOf(d).Mul(shape.TermOf(dims[i])).Dim()
	}
	return o.giveDims(0, dims)
}

func padRule(o *operands) error {
	pads := o.Terms(1)
	axes, known := IntList(o, "", 3)
	if pads == nil || !known {
		return o.give(unknownSizes(o.rank(0)), nil)
	}
	dims := slices.Clone(o.In(0).Shape)
	if !hasInput(o, 3) {
		axes = firstAxes(len(dims))
	}
	if _, err := shape.Axes(axes, len(dims)); err != nil {
		return err
	}
	if len(pads) != 2*len(axes) {
		return fmt.Errorf("%d pads are given, but %d axes take %d", len(pads), len(axes), 2*len(axes))
	}
	for i, axis := range axes {
		d := &dims[(int(axis)+len(dims))%len(dims)]
		size := shape.TermOf(*d).Add(pads[i].Add(pads[len(axes)+i]))
		if n, known := size.Number(); known && n < 0 {
			return fmt.Errorf("the pads take more than the %v elements of axis %d", *d, axis)
		}
		*d = size.Dim()
	}
	return o.giveDims(0, dims)
}

func firstAxes(count int) []int64 {
	axes := make([]int64, count)
	for i := range axes {
		axes[i] = int64(i)
	}
	return axes
}

func concatRule(o *operands) error {
	var joined ir.Type // with an unknown size on the axis
	axis, length := 0, shape.Number(0)
	for i := range o.Node().Inputs {
		part := slices.Clone(o.In(i).Shape)
		if part == nil {
			length = shape.Term{}
			continue
		}
		var err error
		if axis, err = shape.Axis(ir.Attr(o.Node(), "axis", int64(0)), len(part)); err != nil {
			return err
		}
		length, part[axis] = length.Add(shape.TermOf(part[axis])), ir.Symbol("")
		if joined, err = ir.Meet(joined, ir.TensorType(0, part)); err != nil {
			return fmt.Errorf("the shapes may differ only on axis %d, but that of input %d differs elsewhere", axis, i)
		}
	}
	if joined.Shape == nil {
		return nil
	}
	joined.Shape[axis] = length.Dim()
	return o.RefineOut(0, joined)
}

func splitRule(o *operands) error {
	axis, err := o.axis(0)
	if err != nil {
		return err
	}
	count := len(o.Node().Outputs)
	if stated := ir.Attr(o.Node(), "num_outputs", int64(count)); stated != int64(count) {
		return fmt.Errorf("num_outputs is %d, but it has %d outputs", stated, count)
	}
	sizes, parts := o.sizes(0), unknownSizes(count)
	if given, known := IntList(o, "split", 1); known {
		if parts, err = shape.Split(nil, sizes[axis], count, given); err != nil {
			return err
		}
	}
	for i, part := range parts {
		sizes[axis] = part
		if err := o.giveDims(i, o.table.Dims(sizes)); err != nil {
			return err
		}
	}
	return nil
}
