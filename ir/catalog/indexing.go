package catalog

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	indices, axis := tensorPorts(Indices, "indices"), []Attr{intAttr("axis", 0)}
	declare(
		layoutOp(Op{
			Name: "Slice", Since: 10, Doc: "The part of data from starts up to but without ends. Negative bounds count from the end.",
			Inputs: append(tensorPorts(Indices, "starts", "ends"), tensorPort("axes", Indices).optional(), tensorPort("steps", Indices).optional()),
			Fold:   foldSlice,
		}, shapeRule(sliceRule, 0)),
		layoutOp(Op{
			Name: "Gather", Since: 1, Doc: "The slices of data at the indices of one axis.", Inputs: indices, Attrs: axis, Fold: foldGather,
		}, shapeRule(gatherRule, 0, 1)),
		layoutOp(Op{
			Name: "GatherElements", Since: 11, Doc: "For each index, the element of data in its place, but at that index on one axis.",
			Inputs: indices, Attrs: axis,
		}, Relation{Kind: Elementwise, In: []int{1}, Out: firstPort}, shapeRule(elementsRule, 0, 1)),
		layoutOp(Op{
			Name: "ScatterElements", Since: 11, Doc: "data with each update put, or combined by reduction, where GatherElements would read it.",
			Inputs: []Port{indices[0], tensorPort("updates", AllElems)}, Attrs: []Attr{axis[0], stringAttr("reduction", "none")},
		}, elemOf(2), shapeOfFirst(0), oneOf("reduction", "none", "add", "mul", "max", "min"), shapeRule(elementsRule, 0, 1)),
		layoutOp(Op{
			Name: "Trilu", Since: 14, Doc: "The upper or lower triangle of each matrix of data, from diagonal k, and zeros elsewhere.",
			Inputs: []Port{elemPort("k", tensor.I64).optional()}, Attrs: []Attr{intAttr("upper", 1)},
		}, shapeOfFirst(0), shapeRule(triluRule, 0)),
	)
}

// sliceCut is what a Slice takes of one axis. Its count is negative if that is not known.
type sliceCut struct{ first, step, count int }

func sliceCuts(s Site, sizes []int) ([]sliceCut, error) {
	starts, ends := s.Terms(1), s.Terms(2)
	axes, knownAxes := IntList(s, "", 3)
	steps, knownSteps := IntList(s, "", 4)
	cuts := make([]sliceCut, len(sizes))
	for i, size := range sizes {
		cuts[i] = sliceCut{0, 1, size}
		if starts == nil || ends == nil || !knownAxes {
			cuts[i].count = shape.Unknown
		}
	}
	if starts == nil || ends == nil || !knownAxes {
		return cuts, nil
	}
	if !hasInput(s, 3) {
		axes = firstAxes(len(starts))
	}
	if !hasInput(s, 4) || !knownSteps {
		steps = slices.Repeat([]int64{1}, len(starts))
	}
	if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) {
		return nil, fmt.Errorf("it has %d starts, but %d ends, %d axes and %d steps", len(starts), len(ends), len(axes), len(steps))
	}
	if _, err := shape.Axes(axes, len(sizes)); err != nil {
		return nil, err
	}
	for i, axis := range axes {
		c := &cuts[(int(axis)+len(sizes))%len(sizes)]
		start, knownStart := starts[i].Number()
		end, knownEnd := ends[i].Number()
		if !knownStart || !knownEnd || !knownSteps {
			c.count = shape.Unknown
			continue
		}
		first, count, err := shape.Slice(c.count, start, end, steps[i])
		if err != nil {
			return nil, err
		}
		*c = sliceCut{first, int(steps[i]), count}
	}
	return cuts, nil
}

func sliceRule(o *operands) error {
	sizes := o.sizes(0)
	cuts, err := sliceCuts(o, sizes)
	for i, c := range cuts {
		sizes[i] = c.count
	}
	return o.give(sizes, err)
}

func gatherRule(o *operands) error {
	axis, err := o.axis(0)
	if err != nil {
		return err
	}
	data := o.sizes(0)
	for _, index := range o.Terms(1) {
		size := int64(data[axis])
		if n, known := index.Number(); known && size >= 0 && (n < -size || n >= size) {
			return fmt.Errorf("the index %d is outside axis %d, which has the size %d", n, axis, size)
		}
	}
	return o.give(slices.Concat(data[:axis], o.sizes(1), data[axis+1:]), nil)
}

func elementsRule(o *operands) error {
	if o.rank(0) != o.rank(1) {
		return fmt.Errorf("the indices have rank %d, but the data has rank %d", o.rank(1), o.rank(0))
	}
	if _, err := o.axis(0); err != nil {
		return err
	}
	return o.RefineIn(2, ir.TensorType(tensor.Undefined, o.In(1).Shape))
}

func triluRule(o *operands) error {
	if o.rank(0) < 2 {
		return fmt.Errorf("it takes matrices, but the data has rank %d", o.rank(0))
	}
	return o.single(1)
}
