// Package shape is the arithmetic of ONNX's shapes, for the solver and the kernels alike.
//
// A negative size stands for one that is not known. Where a dimension passes through an op
// unchanged, so does its negative number, which lets the solver follow symbols; a size that is
// computed from an unknown one is [Unknown].
//
// Functions that give a shape append it to dst[:0], which may be nil but must not overlap an input.
package shape

import (
	"fmt"
	"slices"

	"bbnode/ir/tensor"
)

// Unknown is a size of which nothing is known.
const Unknown = -1

// Agree reports whether two sizes can be equal.
func Agree(a, b int) bool { return a == b || a < 0 || b < 0 }

// Count is the number of elements in a shape, or [Unknown], as it also is past the largest int.
func Count(shape []int) int {
	if slices.Contains(shape, 0) {
		return 0
	}
	count, err := tensor.ByteSize(tensor.U8, shape)
	if err != nil {
		return Unknown
	}
	return count
}

// Broadcast is the shape that a and b broadcast to, as in NumPy.
func Broadcast(dst, a, b []int) ([]int, error) {
	long, short := a, b
	if len(a) < len(b) {
		long, short = b, a
	}
	dst = append(dst[:0], long...)
	tail := dst[len(long)-len(short):]
	for i, y := range short {
		switch x := tail[i]; {
		case x == y || y == 1:
		case x == 1 || x < 0 && y >= 0:
			tail[i] = y
		case x < 0:
			tail[i] = Unknown
		case y >= 0:
			return nil, fmt.Errorf("the sizes %d and %d do not broadcast", x, y)
		}
	}
	return dst, nil
}

// MatMul is the shape of the matrix product of a and b, as in NumPy.
func MatMul(dst, a, b []int) ([]int, error) {
	if len(a) == 0 || len(b) == 0 {
		return nil, fmt.Errorf("a matrix product needs ranks of at least 1, not %d and %d", len(a), len(b))
	}
	batchA, batchB := max(len(a)-2, 0), max(len(b)-2, 0)
	if columns, rows := a[len(a)-1], b[batchB]; !Agree(columns, rows) {
		return nil, fmt.Errorf("the first matrix has %d columns, but the second has %d rows", columns, rows)
	}
	dst, err := Broadcast(dst, a[:batchA], b[:batchB])
	if err != nil {
		return nil, err
	}
	return append(append(dst, a[batchA:len(a)-1]...), b[batchB+1:]...), nil
}

// Reshape is the shape that in takes for ONNX's target, where -1 stands for the size that is left
// and, unless allowZero, 0 for the input's size on that axis.
func Reshape(dst, in []int, target []int64, allowZero bool) ([]int, error) {
	dst, rest := dst[:0], -1
	for i, size := range target {
		switch {
		case size == 0 && !allowZero && i < len(in):
			dst = append(dst, in[i])
		case size == -1 && rest < 0:
			dst, rest = append(dst, 1), i
		case size > 0 || size == 0 && allowZero:
			dst = append(dst, int(size))
		default:
			return nil, fmt.Errorf("%v is no target for a shape of rank %d", slices.Clone(target), len(in))
		}
	}
	if len(dst) > tensor.MaxRank {
		return nil, rankError(len(dst))
	}
	have, want := Count(in), Count(dst)
	switch {
	case rest >= 0 && have >= 0 && want > 0 && have%want == 0:
		dst[rest] = have / want
	case rest >= 0 && have < 0:
		dst[rest] = Unknown
	case have >= 0 && (rest >= 0 || want != have):
		return nil, fmt.Errorf("%d elements do not fit the shape %v", have, slices.Clone(target))
	}
	return dst, nil
}

// Slice clamps the bounds of a slice of one axis as ONNX does. The slice has count elements, step
// apart, from the index first.
func Slice(size int, start, end, step int64) (first, count int, err error) {
	if step == 0 {
		return 0, 0, fmt.Errorf("a slice from %d to %d has the step 0", start, end)
	}
	if size <= 0 {
		if whole := start == 0 && end >= 1<<31-1 && step == 1; whole || size == 0 {
			return 0, size, nil
		}
		return 0, Unknown, nil
	}
	n := int64(size)
	if start < 0 {
		start += n
	}
	if end < 0 {
		end += n
	}
	var span int64
	if step > 0 {
		start = min(max(start, 0), n)
		span = min(max(end, 0), n) - start
	} else {
		start = min(max(start, 0), n-1)
		span, step = start-min(max(end, -1), n-1), -max(step, -n)
	}
	if span <= 0 {
		return 0, 0, nil
	}
	return int(start), int((span-1)/step + 1), nil
}

// Split is the sizes of the parts into which an axis is cut: those given, or else equal ones, of
// which the last may be smaller.
func Split(dst []int, size, parts int, given []int64) ([]int, error) {
	dst, left := dst[:0], size
	if len(given) > 0 && len(given) != parts {
		return nil, fmt.Errorf("%d sizes are given for %d parts", len(given), parts)
	}
	for i := range parts {
		part := Unknown
		if len(given) > 0 {
			if part = int(given[i]); part < 0 || size >= 0 && part > left {
				return nil, fmt.Errorf("an axis of size %d cannot be split into %v", size, slices.Clone(given))
			}
		} else if size >= 0 {
			part = min((size+parts-1)/parts, left)
		}
		dst, left = append(dst, part), left-part
	}
	if size >= 0 && left != 0 {
		return nil, fmt.Errorf("an axis of size %d cannot be split into %v", size, slices.Clone(given))
	}
	return dst, nil
}

func rankError(rank int) error {
	return fmt.Errorf("a tensor would have %d dimensions; the limit is %d", rank, tensor.MaxRank)
}
