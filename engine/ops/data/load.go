package data

import (
	"context"
	"errors"
	"fmt"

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
