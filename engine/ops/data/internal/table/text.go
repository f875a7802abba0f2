package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// text is the Reader of delimited text.
type text struct {
	scanner
	columns      []string
	point, comma markUse
}

// markUse is what a table has shown of a decimal mark. Each number is read with the mark that it
// has; at the end the table must have used one only, and left no doubt that it is not for thousands.
type markUse struct {
	first   *CellError
	settled bool
}

// OpenText reads up to the header of a CSV or TSV file in UTF-8, or in UTF-16 with a byte-order
// mark. Wanted are names that the header is likely to have. The columns of a table without a
// header are named column1, column2 and so on.
func OpenText(r io.Reader, wanted []string) (Reader, error) {
	t := &text{scanner: scanner{in: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}}
	for size := 256 << 10; !t.ended && size <= headBytes && bytes.Count(t.text, []byte("\n")) < headRows; size *= 2 {
		if err := t.fill(size); err != nil {
			return nil, err
		}
	}
	if start := t.text[:min(len(t.text), 8)]; bytes.Count(start, []byte{0}) > 1 {
		return nil, errors.New("this is no data format that bbnode reads; save a table as CSV in UTF-8")
	}
	l := findLayout(t.text, wanted)
	t.separator = l.separator
	start := t.scanner
	for range max(l.header, 0) + 1 {
		if err := t.next(); errors.Is(err, io.EOF) {
			return nil, errors.New("the file is empty")
		} else if err != nil {
			return nil, err
		}
	}
	if l.header >= 0 {
		return t, t.readHeader()
	}
	if len(t.buffer) != len(start.buffer) || t.ended != start.ended || !t.ended && len(l.rows) < 2 {
		return nil, fmt.Errorf("the table has no header row within its first %d MiB; add one", headBytes>>20)
	}
	err := t.numberColumns()
	t.scanner = start
	return t, err
}

func (t *text) readHeader() error {
	for i := range t.width() {
		if !utf8.Valid(t.cell(i)) {
			return fmt.Errorf("row %d: the name %s %w", t.row, Quote(string(t.cell(i))), ErrEncoding)
		}
		t.columns = append(t.columns, string(t.cell(i)))
	}
	return nil
}

// numberColumns names the columns of a table whose first row, the current one, is data.
func (t *text) numberColumns() error {
	counts := t.width() > 2
	for i := range t.width() {
		t.columns = append(t.columns, "column"+strconv.Itoa(i+1))
		counts = counts && string(t.cell(i)) == strconv.Itoa(i)
	}
	if counts {
		return fmt.Errorf("row %d counts 0, 1, 2, so it may be a header or data; give the columns names such as x0, x1, x2", t.row)
	}
	return nil
}

func (t *text) Columns() []string { return t.columns }

func (t *text) Row() int { return t.row }

func (t *text) Text(column int) []byte { return t.cell(column) }

func (t *text) Next() error {
	if err := t.next(); errors.Is(err, io.EOF) {
		return t.checkMarks()
	} else if err != nil {
		return err
	}
	if want := len(t.columns); len(t.cells) < want || len(t.cells) > want && t.width() > want {
		return fmt.Errorf("row %d, which begins with %s, has %d cells, but the table has %d columns; "+
			"complete or remove the row, and put quotes around cells that hold %q", t.row, Quote(string(t.cell(0))), len(t.cells), want, t.separator)
	}
	return nil
}

func (t *text) Numbers(columns []int, out []float64) error {
	for i, column := range columns {
		at := t.cells[column]
		v, mark, ok := parsePlain(t.current[at.from:at.to])
		if !ok {
			if v, mark, ok = parseUntidy(t.cell(column)); !ok {
				return Blame(t, column, ErrNotNumber)
			}
		}
		if mark == '.' && !t.point.settled {
			t.note(&t.point, column)
		} else if mark == ',' && !t.comma.settled {
			t.note(&t.comma, column)
		}
		out[i] = v
	}
	return nil
}

func parseUntidy(cell []byte) (v float64, mark byte, ok bool) {
	if v, mark, ok = parsePlain(cell); ok {
		return v, mark, true
	}
	if IsMissing(cell) {
		return math.NaN(), 0, true
	}
	return parseWritten(string(cell))
}

func (t *text) note(use *markUse, column int) {
	if use.first == nil {
		use.first = Blame(t, column, nil)
	}
	// Spreadsheets separate by semicolons where the comma is the decimal mark.
	usual := (use == &t.comma) == (t.separator == ';')
	use.settled = usual || !twoFaced.Match(t.cell(column))
}

// checkMarks gives io.EOF if the table's numbers can be read in one way only.
func (t *text) checkMarks() error {
	const fix = "save the numbers with one decimal mark and no thousands separators"
	if point, comma := t.point.first, t.comma.first; point != nil && comma != nil {
		comma.Err = fmt.Errorf("seems to have a decimal comma, but %s in row %d a decimal point; %s", Quote(point.Text), point.Row, fix)
		return comma
	}
	for _, use := range []markUse{t.point, t.comma} {
		if use.first != nil && !use.settled {
			use.first.Err = errors.New("may have a decimal mark or a thousands separator; save the table with decimal points, commas between cells, and no thousands separators")
			return use.first
		}
	}
	return io.EOF
}
