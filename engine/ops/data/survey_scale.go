package data

import (
	"cmp"
	"math"
	"strconv"

	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/ir/tensor"
)

const (
	// Rows of up to maxListedInputs get a mean for each input; wider ones get one for all.
	maxListedInputs = 256
	// Values within scaledBound of 0 are taken to be scaled already.
	scaledBound = 6
)

// moments sums up numbers, by Welford's method.
type moments struct {
	count, mean, squares float64
	least, most          float64
	fractions            bool
}

func (m *moments) add(v float64) {
	if m.count == 0 {
		m.least, m.most = v, v
	}
	m.count++
	step := v - m.mean
	m.mean += step / m.count
	m.squares += step * (v - m.mean)
	m.least, m.most, m.fractions = min(m.least, v), max(m.most, v), m.fractions || v != math.Trunc(v)
}

// scaling gives a mean and a deviation, with no more digits than a person wants to read.
func (m moments) scaling() (mean, deviation float64) {
	if m.least == m.most {
		return float64(float32(m.mean)), 1
	}
	deviation = math.Sqrt(m.squares / m.count)
	round := func(v float64) float64 {
		return rounded(v, 4+int(math.Log10(max(math.Abs(v)/deviation, 1))))
	}
	return round(m.mean), round(deviation)
}

// measure gives the moments of each input, followed by those of all together.
func measure(m *matrix.Matrix, rows []int, width int) []moments {
	each, values := make([]moments, width+1), make([]float64, width)
	for _, row := range rows {
		tensor.ConvertInto(values, m.Tensor(row))
		for i, v := range values {
			if !math.IsNaN(v) {
				each[i].add(v)
				each[width].add(v)
			}
		}
	}
	return each
}

func (s *Survey) chooseScaling(inputs []string, each []moments) {
	const shown = "; these figures go into the job, which every member sees"
	all, each := each[len(each)-1], each[:len(each)-1]
	switch {
	case len(inputs) == len(each):
		mean, deviation := map[string]any{}, map[string]any{}
		for i, name := range inputs {
			if name != "" {
				mean[name], deviation[name] = each[i].scaling()
			}
		}
		if len(mean) > 0 {
			s.Settings.Mean, s.Settings.Deviation = mean, deviation
			s.found("the mean and deviation of each feature" + shown)
		}
	case !all.fractions && all.least >= 0 && all.most > 1 && all.most <= math.MaxUint8:
		if s.Settings.DivideBy = all.most; all.most > math.MaxInt8 {
			s.Settings.DivideBy = math.MaxUint8
		}
		s.found("values from %v to %v, so divide_by = %v", all.least, all.most, s.Settings.DivideBy)
	case all.least >= -scaledBound && all.most <= scaledBound:
		s.found("values from %.3g to %.3g, which need no scaling", all.least, all.most)
	case len(each) > maxListedInputs:
		s.Settings.Mean, s.Settings.Deviation = all.scaling()
		s.found("the mean and deviation of all values" + shown)
	default:
		mean, deviation := make([]any, len(each)), make([]any, len(each))
		for i, m := range each {
			mean[i], deviation[i] = m.scaling()
		}
		s.Settings.Mean, s.Settings.Deviation = mean, deviation
		s.found("the mean and deviation of each input" + shown)
	}
}

// LabelScale describes the labels of a regression. Each list has a figure for each label of a row,
// or one for all.
type LabelScale struct {
	// Largest is the greatest magnitude; like Deviation, it is 1 where it would be 0.
	Mean, Deviation, Largest []float64
	// Size is the root of the mean square of all.
	Size float64
}

// LabelScale measures the labels, which the examples must have.
func (e *Examples) LabelScale() LabelScale {
	width := tensor.Count(e.targets.Shape()[1:])
	each := measure(matrix.Of(e.targets), e.rows, width)
	all := each[width]
	if each = each[:width]; e.targets.Rank() > 2 || width > maxListedInputs {
		each = []moments{all}
	}
	s := LabelScale{Size: math.Sqrt(all.mean*all.mean + all.squares/all.count)}
	for _, m := range each {
		mean, deviation := m.scaling()
		s.Mean, s.Deviation = append(s.Mean, mean), append(s.Deviation, deviation)
		s.Largest = append(s.Largest, cmp.Or(rounded(max(-m.least, m.most), 2), 1))
	}
	return s
}

func rounded(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}
