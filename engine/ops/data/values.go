package data

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// usableRows checks every value, and gives the rows that are not to be dropped.
func (l *loader) usableRows(src *source, unlabelled map[int]bool) ([]int, error) {
	rows := make([]int, 0, src.count)
	for first := 0; first < src.count; first += reportEvery {
		for i, doubtful := range l.screen(src, first, min(reportEvery, src.count-first)) {
			row, complete := first+i, true
			if doubtful {
				values := tensor.As[float64](src.stored.Tensor(row))
				for column, v := range values {
					if err := l.checkValue(v); err != nil {
						return nil, fmt.Errorf("%s: %s, column %d: %v %w", src.path, arrayRow(row), column, v, err)
					}
				}
				complete = !slices.ContainsFunc(values, math.IsNaN)
			}
			if !unlabelled[row] && (complete || l.Missing != missingDrop) {
				rows = append(rows, row)
			}
		}
		if done := first + reportEvery; done < src.count {
			if err := l.report(src.path, done, src.count); err != nil {
				return nil, err
			}
		}
	}
	return slices.Clip(rows), nil
}

// screen says for each of n rows whether its values must be checked one by one.
func (l *loader) screen(src *source, first, n int) []bool {
	switch elem := l.input.Elem; {
	case src.stored == nil || !src.stored.HasFloats() && (elem.IsFloat() || elem.Size() == 8):
		return make([]bool, n)
	case !elem.IsFloat():
		return slices.Repeat([]bool{true}, n)
	}
	doubtful, width := make([]bool, n), tensor.Count(src.shape)
	kernel.For(l.threads, n, kernel.ElementGrain(width), func(lo, hi int) {
		buffer := make([]float32, width)
		for i := lo; i < hi; i++ {
			doubtful[i] = !kernel.AllFinite(src.stored.Floats(first+i, buffer))
		}
	})
	return doubtful
}

var errMissing = errors.New(`is a missing value; fill it in, or set missing in the job's [data] table to "drop", "mean" or a number`)

// checkValue says why the network cannot take v, as the rest of a sentence about it.
func (l *loader) checkValue(v float64) error {
	switch elem := l.input.Elem; {
	case math.IsNaN(v):
		if l.Missing == missingError {
			return errMissing
		}
	case math.Abs(v) > math.MaxFloat32:
		return errors.New("is too large to compute with")
	case !elem.IsFloat():
		if low, high := integerRange(elem); v != math.Trunc(v) || v < low || v > high {
			return fmt.Errorf("is not a whole number that the network's input (%v) can take", elem)
		}
	}
	return nil
}

func integerRange(elem tensor.DType) (low, high float64) {
	size := math.Ldexp(1, min(8*elem.Size(), 54)) // beyond that a float64 is not exact
	switch elem {
	case tensor.Bool:
		return 0, 1
	case tensor.U8, tensor.U16, tensor.U32, tensor.U64:
		return 0, min(size, 1<<53) - 1
	}
	return max(-size/2, 1-1<<53), size/2 - 1
}
