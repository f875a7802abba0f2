package cpu

import (
	"fmt"

	"bbnode/engine/eval"
	"bbnode/ir/tensor"
)

// intsOf is the elements of the i-th input as integers, or the fallback if it was left out. The
// fallback serves the opsets in which the input was an attribute.
func intsOf(c *eval.Call, i int, fallback []int64) []int64 {
	if t := c.Tensor(i); t != nil {
		return tensor.As[int64](t)
	}
	return fallback
}

// sizesOf appends to dst[:0] the i-th input, which has a size or a count for each axis.
func sizesOf(dst []int, c *eval.Call, i int) ([]int, error) {
	sizes := intsOf(c, i, nil)
	if len(sizes) > tensor.MaxRank {
		return nil, fmt.Errorf("input %d gives %d axes; the limit is %d", i, len(sizes), tensor.MaxRank)
	}
	dst = dst[:0]
	for _, size := range sizes {
		if size < 0 {
			return nil, fmt.Errorf("input %d is %v, but no size can be negative", i, sizes)
		}
		dst = append(dst, int(size))
	}
	return dst, nil
}

// numberOf is the one element of the i-th input, or the fallback if it was left out.
func numberOf[T tensor.Number](c *eval.Call, i int, fallback T) (T, error) {
	t := c.Tensor(i)
	if t == nil {
		return fallback, nil
	}
	if t.Len() != 1 {
		return fallback, fmt.Errorf("input %d must be a single number, but is %v", i, t)
	}
	var number [1]T
	tensor.ConvertInto(number[:], t)
	return number[0], nil
}
