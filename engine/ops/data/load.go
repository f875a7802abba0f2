package data

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/data/internal/split"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

// files names one part of a node's data. Labels may be empty.
type files struct {
	part         role.Part
	data, labels string
}

// loader reads a node's files. Where the job names no features or classes, the loader adds those
// of the first file to its copy of the settings, so that the test data is read in the same way.
type loader struct {
	format
	ctx            context.Context
	progress       func(task string, done, total int64)
	threads        int
	shared         bool // no other site has files of its own
	labelsOptional bool
	byClass        bool // the labels are needed even if no model takes them
}

func (l *loader) wantsLabels() bool { return l.labelled || l.byClass }

func (l *loader) load(f files, shard split.Shard, seed uint64) (*Examples, error) {
	l.byClass = shard.NeedsClasses()
	src, err := l.openBoth(f)
	if err != nil {
		return nil, err
	}
	e, err := l.examples(src, shard, seed)
	if err != nil || !src.mapped {
		err = errors.Join(err, src.close())
	} else {
		e.closers = src.closers
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// learnNames takes the features and classes from files whose rows the node does not need.
func (l *loader) learnNames(f files) error {
	src, err := l.openBoth(f)
	if err != nil {
		return err
	}
	_, _, err = l.targets(src.labels)
	return errors.Join(err, src.close())
}

// openBoth opens the examples, with their labels if those are wanted.
func (l *loader) openBoth(f files) (*source, error) {
	src, err := l.open(f.data, request{part: f.part, features: true, labels: l.wantsLabels() && f.labels == ""})
	if err != nil {
		return nil, err
	}
	if l.wantsLabels() && f.labels != "" {
		err = l.addLabels(src, f)
	}
	if err == nil && l.wantsLabels() && src.labels == nil && !l.labelsOptional {
		flag := map[role.Part]string{role.Train: "--labels", role.Test: "--test-labels"}[f.part]
		err = fmt.Errorf("%s has no labels; name a file of them with %s", f.data, flag)
	}
	if err != nil {
		return nil, errors.Join(err, src.close())
	}
	return src, nil
}

func (l *loader) addLabels(src *source, f files) error {
	other, err := l.open(f.labels, request{part: f.part, labels: true})
	if err != nil {
		return err
	}
	if src.labels = other.labels; other.count != src.count {
		err = fmt.Errorf("%s has %d rows, but %s has %d labels; they must be of the same examples", f.data, src.count, f.labels, other.count)
	}
	return errors.Join(err, other.close())
}

func (l *loader) examples(src *source, shard split.Shard, seed uint64) (e *Examples, err error) {
	e = &Examples{format: &l.format, notes: src.notes}
	if e.shape, err = fit(src.shape, l.input); err != nil {
		return nil, fmt.Errorf("%s: %w", src.path, err)
	}
	if e.scale, err = l.newScale(e.shape); err != nil {
		return nil, fmt.Errorf("%s does not fit the job's %w", src.path, err)
	}
	targets, unlabelled, err := l.targets(src.labels)
	if err != nil {
		return nil, err
	}
	if e.classes = l.Classes; l.labelled {
		e.targets = targets
	}
	rows, err := l.usableRows(src, unlabelled)
	if err != nil {
		return nil, err
	}
	if dropped := src.count - len(rows); dropped == src.count {
		return nil, fmt.Errorf("%s: every row has a missing value, so all were dropped", src.path)
	} else if dropped > 0 {
		e.notes = append(e.notes, fmt.Sprintf("%s: %d of %d rows have a missing value and were dropped", src.path, dropped, src.count))
	}
	var classes []int32
	if l.byClass {
		if l.labelled && l.classCount == 0 || targets.Len() != src.count {
			return nil, errors.New("this --split goes by class, but the labels are not one class for each row; use iid")
		}
		classes = tensor.As[int32](targets)
	}
	if e.rows, err = shard.Pick(rows, func(row int) int { return int(classes[row]) }, seed); err == nil {
		e.stored, err = src.keep(e.rows)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", src.path, err)
	}
	return e, nil
}

// usableRows checks every value, and gives the rows that are not to be dropped.
func (l *loader) usableRows(src *source, unlabelled map[int]bool) ([]int, error) {
	rows := make([]int, 0, src.count)
	check := src.stored != nil && (src.stored.HasFloats() || l.input.Elem.Size() < 8 && !l.input.Elem.IsFloat())
	floats := make([]float32, tensor.Count(src.shape))
	for row := range src.count {
		usable := !unlabelled[row]
		if check {
			if (row+1)%reportEvery == 0 {
				if err := l.report(src.path, row, src.count); err != nil {
					return nil, err
				}
			}
			if !l.input.Elem.IsFloat() || !kernel.AllFinite(src.stored.Floats(row, floats)) {
				complete, column, err := l.checkValues(tensor.As[float64](src.stored.Tensor(row)))
				if err != nil {
					return nil, fmt.Errorf("%s: %s, column %d: %w", src.path, arrayRow(row), column, err)
				}
				usable = usable && (complete || l.Missing != missingDrop)
			}
		}
		if usable {
			rows = append(rows, row)
		}
	}
	return slices.Clip(rows), nil
}

func (l *loader) checkValues(values []float64) (complete bool, column int, err error) {
	for i, v := range values {
		if err := l.checkValue(v); err != nil {
			return false, i, fmt.Errorf("%v %w", v, err)
		}
	}
	return !slices.ContainsFunc(values, math.IsNaN), 0, nil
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

// report tells how far the reading of a file is, and looks for a cancellation.
func (l *loader) report(path string, done, total int) error {
	if l.progress != nil {
		l.progress("reading "+path, int64(done), int64(total))
	}
	return l.ctx.Err()
}

// reportEvery is the number of rows from one report to the next.
const reportEvery = 1 << 14

func arrayRow(row int) string { return fmt.Sprintf("row %d (counted from 0)", row) }
