package data

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// surveyValues is about how many values the scaling is taken from.
const surveyValues = 1 << 23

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
