package data

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// rowShape is the shape of one row of a batch of type t, with -1 for an unknown size.
func rowShape(t ir.Type) []int { return ir.Sizes(t.Shape[min(1, len(t.Shape)):]) }

// rowWidth is the number of values in one row of a batch of type t, or 0 if that is unknown.
func rowWidth(t ir.Type) int {
	if shape := rowShape(t); t.Shape != nil && !slices.Contains(shape, -1) {
		return tensor.Count(shape)
	}
	return 0
}

// fit gives the shape in which rows of the shape have go into a batch of type t. Axes may be
// split or joined, but not both: that would mix up the values, as taking channels last for first does.
func fit(have []int, t ir.Type) ([]int, error) {
	if t.Shape == nil {
		return have, nil
	}
	want := rowShape(t)
	shape := slices.Clone(want)
	if open := slices.Index(want, -1); open >= 0 && !slices.Contains(want[open+1:], -1) {
		shape[open] = 1
		shape[open] = tensor.Count(have) / max(tensor.Count(shape), 1)
	} else {
		for i := range shape {
			if from := i + len(have) - len(shape); shape[i] < 0 && from >= 0 && len(have) > 1 {
				shape[i] = have[from]
			}
		}
	}
	if slices.Contains(shape, -1) || tensor.Count(shape) != tensor.Count(have) {
		return nil, fmt.Errorf("a row has %d values, of shape %v, but the network takes %v", tensor.Count(have), have, t)
	}
	if !refines(shape, have) && !refines(have, shape) {
		return nil, fmt.Errorf("a row has the shape %v, but the network takes %v, and reshaping would mix up the values; "+
			"put the axes in the network's order, for channels last with x.transpose(0, 3, 1, 2)", have, t)
	}
	return shape, nil
}

// refines reports whether the shape fine comes from splitting axes of coarse.
func refines(fine, coarse []int) bool {
	var cuts []int
	for i := range len(fine) + 1 {
		cuts = append(cuts, tensor.Count(fine[:i]))
	}
	for i := range coarse {
		if !slices.Contains(cuts, tensor.Count(coarse[:i])) {
			return false
		}
	}
	return true
}
