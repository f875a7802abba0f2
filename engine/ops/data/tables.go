package data

import (
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/engine/ops/data/internal/table"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// tableLoad is the reading of one table into a source.
type tableLoad struct {
	*loader
	table.Reader
	src *source

	runs   []run
	row    []float64 // the current row's inputs
	floats []float32 // scratch space, as long as row

	labelColumn []int      // one, or none
	label       [1]float64 // the current row's
	classKeys   map[string]int
	rowNumbers  []int32
}

// run is consecutive inputs of the network: columns of numbers, or the categories of one column.
type run struct {
	columns    []int
	inputs     []float64 // a part of the row
	categories []string
	byKey      map[string]int
	byText     map[string]int // spares the making of a key for each cell
}

func (l *loader) openTable(src *source, in *input, want request) error {
	r, err := in.table(append([]string{l.Label}, l.Features...))
	if err != nil {
		return err
	}
	t, h := &tableLoad{loader: l, Reader: r, src: src}, newHeader(r.Columns())
	if want.labels {
		if err := t.planLabel(h, want); err != nil {
			return err
		}
	}
	if want.features {
		if err := t.planFeatures(h); err != nil {
			return err
		}
	}
	for ; ; src.count++ {
		if err := t.Next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := t.readRow(); err != nil {
			return err
		}
		if (src.count+1)%reportEvery == 0 {
			at, _ := in.Seek(0, io.SeekCurrent) // only for the display
			if err := l.report(src.path, int(at>>10), int(in.size>>10)); err != nil {
				return err
			}
		}
	}
	if src.count == 0 {
		return errors.New("the table has a header but no rows")
	}
	return nil
}

func (t *tableLoad) planLabel(h header, want request) error {
	name := t.Label
	if others := h.candidates(name); !h.has(name) && !want.features && len(others) == 1 {
		name = others[0]
	} else if !h.has(name) && want.features && t.labelsOptional {
		return nil
	}
	column, err := h.find("label", name)
	if err != nil {
		return err
	}
	t.labelColumn, t.classKeys = []int{column}, positions(t.Classes)
	t.src.labels = &labels{path: t.src.path, place: func(row int) string {
		return fmt.Sprintf("row %d, column %s", t.rowNumbers[row], table.Quote(h.names[column]))
	}}
	return nil
}

func (t *tableLoad) planFeatures(h header) error {
	features, err := t.chooseFeatures(h, t.src)
	if err != nil {
		return err
	}
	width := 0
	for _, name := range features {
		column, err := h.find("features", name)
		if err != nil {
			return err
		}
		categories := t.categoriesOf(name)
		if last := len(t.runs) - 1; categories != nil || last < 0 || t.runs[last].categories != nil {
			t.runs = append(t.runs, run{categories: categories, byKey: positions(categories), byText: map[string]int{}})
		}
		last := &t.runs[len(t.runs)-1]
		last.columns = append(last.columns, column)
		width += max(len(categories), 1)
	}
	t.row, t.floats = make([]float64, width), make([]float32, width)
	rest := t.row
	for i, r := range t.runs {
		n := max(len(r.columns), len(r.categories))
		t.runs[i].inputs, rest = rest[:n], rest[n:]
	}
	t.src.shape, t.src.stored = []int{width}, matrix.New(width)
	_, err = fit(t.src.shape, t.input) // now, and not after a gigabyte
	return err
}

func (t *tableLoad) readRow() error {
	if t.src.count == maxRows {
		return fmt.Errorf("the table is past the limit of %d rows", maxRows)
	}
	for i := range t.runs {
		read := t.readNumbers
		if t.runs[i].categories != nil {
			read = t.readCategory
		}
		if err := read(&t.runs[i]); err != nil {
			return err
		}
	}
	if t.row != nil {
		wide := tensor.F32
		if !t.input.Elem.IsFloat() {
			wide = tensor.F64 // exact for whole numbers, and has NaN
		}
		t.src.stored.Append(t.row, wide)
	}
	if t.labelColumn != nil {
		return t.readLabel()
	}
	return nil
}

func (t *tableLoad) readNumbers(r *run) error {
	if err := t.Numbers(r.columns, r.inputs); errors.Is(err, table.ErrNotNumber) {
		return fmt.Errorf("%w; correct it, or, for a column of text, list its categories in the job's [data] table", err)
	} else if err != nil {
		return err
	}
	if floats := t.floats[:len(r.inputs)]; t.input.Elem.IsFloat() {
		if kernel.Narrow(floats, r.inputs, 1); kernel.AllFinite(floats) {
			return nil
		}
	}
	for i, v := range r.inputs {
		if err := t.checkValue(v); err != nil {
			return table.Blame(t, r.columns[i], err)
		}
	}
	return nil
}

func (t *tableLoad) readCategory(r *run) error {
	clear(r.inputs)
	column := r.columns[0]
	text := t.Text(column)
	at, ok := r.byText[string(text)]
	if !ok {
		if at, ok = r.byKey[table.Key(string(text))]; ok {
			r.byText[string(text)] = at
		}
	}
	switch {
	case ok:
		r.inputs[at] = 1
	case !utf8.Valid(text):
		return table.Blame(t, column, table.ErrEncoding)
	case !table.IsMissing(text):
		return table.Blame(t, column, fmt.Errorf("is not among the job's categories %s%s", quoteSome(r.categories), suggest.Hint(string(text), r.categories)))
	case t.Missing == missingError:
		return table.Blame(t, column, errMissing)
	case t.Missing == missingDrop:
		r.inputs[0] = math.NaN()
	}
	return nil
}

func (t *tableLoad) readLabel() error {
	t.rowNumbers = append(t.rowNumbers, int32(t.Row()))
	ls, column, v := t.src.labels, t.labelColumn[0], t.label[:]
	if len(ls.known) > 0 {
		if id, ok := ls.known[string(t.Text(column))]; ok {
			return ls.addName(ls.names[id-1])
		}
	}
	err := t.Numbers(t.labelColumn, v)
	isName := errors.Is(err, table.ErrNotNumber)
	if err == nil && math.IsNaN(v[0]) {
		_, isName = t.classKeys[table.Key(string(t.Text(column)))] // a class may be called NA
	}
	if !isName {
		ls.addNumber(v[0])
		return err
	}
	if err := ls.addName(string(t.Text(column))); err != nil {
		return fmt.Errorf("row %d: %w", t.Row(), err)
	}
	return nil
}
