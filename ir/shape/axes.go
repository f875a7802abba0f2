package shape

import (
	"fmt"
	"slices"

	"bbnode/ir/tensor"
)

// Axis gives an axis, which counts from the end if it is negative, as an index.
func Axis(axis int64, rank int) (int, error) {
	if axis < int64(-rank) || axis >= int64(rank) {
		return 0, fmt.Errorf("a tensor of rank %d has no axis %d", rank, axis)
	}
	return (int(axis) + rank) % rank, nil
}

// Set is a set of axes.
type Set uint32

// Has reports whether the axis is in the set.
func (s Set) Has(axis int) bool { return s>>axis&1 != 0 }

// Axes gives a list of axes, which may be negative but must differ, as a set.
func Axes(axes []int64, rank int) (Set, error) {
	if rank > tensor.MaxRank {
		return 0, rankError(rank)
	}
	var set Set
	for _, axis := range axes {
		i, err := Axis(axis, rank)
		if err != nil {
			return 0, err
		}
		if set.Has(i) {
			return 0, fmt.Errorf("the axis %d is given twice", i)
		}
		set |= 1 << i
	}
	return set, nil
}

// ReduceAxes is the axes that a reduction runs over. An empty list means all of them, or, for the
// attribute noop_with_empty_axes, none.
func ReduceAxes(axes []int64, rank int, noopIfEmpty bool) (Set, error) {
	if len(axes) == 0 && !noopIfEmpty {
		return 1<<rank - 1, nil
	}
	return Axes(axes, rank)
}

// Reduce is the shape in without the axes, or, if keep is set, with a size of 1 on each.
func Reduce(dst, in []int, axes Set, keep bool) []int {
	dst = dst[:0]
	for i, size := range in {
		if !axes.Has(i) {
			dst = append(dst, size)
		} else if keep {
			dst = append(dst, 1)
		}
	}
	return dst
}

// Squeeze is the shape in without the axes, or, if none is given, without any of size 1.
func Squeeze(dst, in []int, axes []int64) ([]int, error) {
	set, err := Axes(axes, len(in))
	if err != nil {
		return nil, err
	}
	for i, size := range in {
		if len(axes) == 0 && size == 1 {
			set |= 1 << i
		} else if set.Has(i) && !Agree(size, 1) {
			return nil, fmt.Errorf("the axis %d has the size %d, so it cannot be squeezed", i, size)
		}
	}
	return Reduce(dst, in, set, false), nil
}

// Unsqueeze is the shape in with a size of 1 at each of the axes, which count in the result.
func Unsqueeze(dst, in []int, axes []int64) ([]int, error) {
	rank := len(in) + len(axes)
	set, err := Axes(axes, rank)
	if err != nil {
		return nil, err
	}
	dst = dst[:0]
	for i := range rank {
		if set.Has(i) {
			dst = append(dst, 1)
		} else {
			dst, in = append(dst, in[0]), in[1:]
		}
	}
	return dst, nil
}

// FlattenAxis gives the axis before which Flatten cuts a shape, which may equal the rank.
func FlattenAxis(axis int64, rank int) (int, error) {
	if axis == int64(rank) {
		return rank, nil
	}
	return Axis(axis, rank)
}

// Perm gives, for each axis of a Transpose's result, the input's axis. An empty perm reverses them.
func Perm(dst []int, perm []int64, rank int) ([]int, error) {
	if _, err := Axes(perm, rank); err != nil || len(perm) != 0 && len(perm) != rank {
		return nil, fmt.Errorf("%v is no order of the axes of a tensor of rank %d", slices.Clone(perm), rank)
	}
	dst = dst[:0]
	for i := range rank {
		if len(perm) == 0 {
			dst = append(dst, rank-1-i)
		} else {
			dst = append(dst, (int(perm[i])+rank)%rank)
		}
	}
	return dst, nil
}

// Span clamps the attributes start and end of the op Shape to a range of axes.
func Span(start, end int64, rank int) (from, to int) {
	from, count, _ := Slice(rank, start, end, 1) // only a step of 0 fails
	return from, from + count
}
