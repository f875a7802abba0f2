package data

import (
	"maps"
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/data/internal/table"
	"bbnode/engine/ops/internal/setting"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// statistic is a mean or a deviation: one value for all inputs, or one for each channel or input.
type statistic []float32

func (f *format) readScaling() (err error) {
	if f.mean, err = f.readStatistic("mean", f.Mean, 0); err != nil {
		return err
	}
	if f.deviation, err = f.readStatistic("deviation", f.Deviation, 1); err != nil {
		return err
	}
	if slices.ContainsFunc(f.deviation, func(v float32) bool { return !isDivisor(v) }) {
		return setting.Blame("deviation", "each must be above 0; use 1 for a feature that never changes")
	}
	if !f.input.Elem.IsFloat() {
		for i, set := range []bool{f.DivideBy != 1, f.Mean != nil, f.Deviation != nil} {
			if set {
				return setting.Blame([]string{"divide_by", "mean", "deviation"}[i], "the network takes whole numbers (%v), which are not scaled; remove the key", f.input.Elem)
			}
		}
	}
	if shape := rowShape(f.input); rowWidth(f.input) > 0 {
		_, err = f.newScale(shape)
	}
	return err
}

func isDivisor(v float32) bool { return v > 0 && v <= math.MaxFloat32 }

func (f *format) readStatistic(key string, value any, neutral float32) (statistic, error) {
	var list []any
	switch value := value.(type) {
	case nil:
		return nil, nil
	case []any:
		list = value
	case map[string]any:
		inputs := f.inputs()
		at := positions(inputs)
		list = slices.Repeat([]any{float64(neutral)}, len(inputs))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			i, ok := at[table.Key(name)]
			if !ok || inputs[i] == "" {
				return nil, setting.Blame(key, "%q is not a column of numbers listed in features%s", name, suggest.Hint(name, f.Features))
			}
			list[i] = value[name]
		}
	default:
		list = []any{value}
	}
	var s statistic
	for _, item := range list {
		v, ok := number(item)
		if !ok {
			return nil, setting.Blame(key, "it must be a number, a list of numbers, or a table of numbers by feature")
		}
		s = append(s, float32(v))
	}
	return s, nil
}

// spread gives a value for each element of a row, or nil for a statistic that is not set.
func (s statistic) spread(key string, shape []int, width int) ([]float32, error) {
	switch n := len(s); {
	case n == 0:
		return nil, nil
	case n == 1 || n == width || n == shape[0]:
		all := make([]float32, width)
		for i := range all {
			all[i] = s[i/(width/n)]
		}
		return all, nil
	case n == shape[len(shape)-1]:
		return slices.Repeat(s, width/n), nil
	}
	return nil, setting.Blame(key, "it has %d values, but a row has the shape %v; give one, or one for each channel or input", len(s), shape)
}

// scale turns stored values into the network's inputs, with the roundings of PyTorch's
// (x / divisor - mean) / deviation. Each field has a value for each input, or is nil.
type scale struct {
	divisor, mean, deviation []float32
	fill                     []float32 // what NaN becomes, scaled already
}

func (f *format) newScale(shape []int) (s scale, err error) {
	width := tensor.Count(shape)
	if len(shape) == 0 {
		shape = []int{1}
	}
	if s.mean, err = f.mean.spread("mean", shape, width); err != nil {
		return s, err
	}
	if s.deviation, err = f.deviation.spread("deviation", shape, width); err != nil {
		return s, err
	}
	if f.DivideBy != 1 {
		s.divisor = slices.Repeat([]float32{float32(f.DivideBy)}, width)
		for i, name := range f.inputs() {
			if name == "" && i < width {
				s.divisor[i] = 1 // a category stays 0 or 1
			}
		}
	}
	if v, ok := number(f.Missing); ok {
		fill := slices.Repeat([]float32{float32(v)}, width)
		s.apply(fill)
		s.fill = fill
	} else if f.Missing == missingMean {
		s.fill = make([]float32, width)
	}
	return s, nil
}

func (s *scale) apply(row []float32) {
	if s.divisor != nil {
		kernel.Div(row, row, s.divisor)
	}
	if s.mean != nil {
		kernel.Sub(row, row, s.mean)
	}
	if s.deviation != nil {
		kernel.Div(row, row, s.deviation)
	}
	for i, fill := range s.fill {
		if math.IsNaN(float64(row[i])) {
			row[i] = fill
		}
	}
}
