package data

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

const (
	// surveyValues is about how many values the scaling is taken from.
	surveyValues = 1 << 23
	// Rows of up to maxListedInputs get a mean for each input; wider ones get one for all.
	maxListedInputs = 256
	// Values within scaledBound of 0 are taken to be scaled already.
	scaledBound = 6
)

// Survey is what one site's data suggests for a job.
type Survey struct {
	// Settings fit the data, but for Classes, which depend on the loss.
	Settings *Settings
	// Rows counts the examples.
	Rows int
	// Labels are the different labels: numbers by value, then names in alphabetical order.
	Labels []string
	// LabelsPerRow is more than 1 for labels that are vectors.
	LabelsPerRow int
	// Findings say, for people, what was taken from the data.
	Findings []string
}

func (s *Survey) found(format string, args ...any) {
	s.Findings = append(s.Findings, fmt.Sprintf(format, args...))
}

// Inspect finds the features, categories, scaling and labels of data for a network with this
// input. The label and the features that given has are kept.
func Inspect(ctx context.Context, given Settings, input ir.Type, path, labelsPath string) (*Survey, error) {
	s := &Survey{Settings: &given}
	if err := s.inspectColumns(path, labelsPath == "", rowWidth(input)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lenient := given
	lenient.Missing = missingDrop
	f, err := newFormat(&lenient, map[string]catalog.Description{"input": {Types: map[string]ir.Type{"input": input}}})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	l := &loader{format: *f, ctx: ctx, shared: true, byClass: true}
	src, err := l.openBoth(files{role.Train, path, labelsPath})
	if err != nil {
		return nil, err
	}
	return s, errors.Join(s.inspectRows(l, src), src.close())
}

func (s *Survey) inspectRows(l *loader, src *source) error {
	if _, err := fit(src.shape, l.input); err != nil {
		return fmt.Errorf("%s: %w", src.path, err)
	}
	s.Rows, s.Labels, s.LabelsPerRow = src.count, src.labels.distinct(), tensor.Count(src.labels.shape)
	s.Findings = slices.Concat([]string{fmt.Sprintf("%d rows of shape %v", src.count, src.shape)}, s.Findings, src.notes)
	complete, err := l.usableRows(src, nil)
	if err != nil {
		return err
	}
	if l.input.Elem.IsFloat() {
		width := tensor.Count(src.shape)
		var sample []int
		for row := 0; row < src.count; row += 1 + src.count/max(surveyValues/width, 1) {
			sample = append(sample, row)
		}
		if src.stored != nil {
			s.chooseScaling(l.inputs(), measure(src.stored, sample, width))
		} else if m, err := src.read(sample); err == nil {
			s.chooseScaling(nil, measure(m, sequence(0, len(sample)), width))
		} else {
			return fmt.Errorf("%s: %w", src.path, err)
		}
	}
	switch incomplete := src.count - len(complete); {
	case slices.ContainsFunc(src.labels.values, math.IsNaN), incomplete > 0 && s.Settings.Mean == nil:
		s.Settings.Missing = missingDrop
		s.found("some values are missing; their rows will be dropped")
	case incomplete > 0:
		s.Settings.Missing = missingMean
		s.found("values are missing in %d of the rows; the feature's mean will stand in", incomplete)
	}
	return nil
}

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
		digits := 4 + int(math.Log10(max(math.Abs(v)/deviation, 1)))
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
		return v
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
