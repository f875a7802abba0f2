package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A block of rows has about blockValues cells, so that it stays cached between being written by
// columns and read by rows.
const blockValues, leastBlockRows = 1 << 16, 16

// ErrColumnType is the cause of an error for a column that holds neither numbers nor text.
var ErrColumnType = errors.New("holds dates, lists or the like; bbnode reads columns of plain numbers and text")

// parquetTable is the Reader of a Parquet file. It decodes a block of rows at a time, and only the
// columns that are asked for.
type parquetTable struct {
	names   []string
	columns []parquetColumn
	groups  []parquet.RowGroup // the current one first
	row     int

	// The block is the rows from start to end of the current group, and the current row is at in it.
	start, end int64
	at         int
	blockRows  int
	// numbers has blockRows cells for each column, and decoded says for which they are the block's.
	numbers []float64
	decoded []bool

	text []byte
	err  error // of Text, which cannot return it
}

// OpenParquet reads the schema of a Parquet file.
func OpenParquet(r io.ReaderAt, size int64) (_ Reader, err error) {
	defer guard(&err)
	f, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	t := &parquetTable{groups: f.RowGroups()}
	for _, path := range f.Schema().Columns() {
		leaf, _ := f.Schema().Lookup(path...)
		kind := typeOf(leaf.Node.Type())
		if leaf.MaxRepetitionLevel > 0 {
			kind, path = parquetType{}, path[:1]
		}
		t.names, t.columns = append(t.names, strings.Join(path, ".")), append(t.columns, parquetColumn{parquetType: kind})
	}
	t.blockRows = max(blockValues/max(len(t.columns), 1), leastBlockRows) | 1 // odd, or a row's cells would share a cache set
	t.numbers, t.decoded = make([]float64, t.blockRows*len(t.columns)), make([]bool, len(t.columns))
	return t, nil
}

// guard turns the panic with which the library meets some damaged files into an error.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}

func damaged(cause error) error {
	return fmt.Errorf("the Parquet file is cut short or damaged (%w); copy it again", cause)
}

func (t *parquetTable) Columns() []string { return t.names }

func (t *parquetTable) Row() int { return t.row }

func (t *parquetTable) Next() error {
	if t.err != nil {
		return t.err
	}
	t.row++
	if t.at++; t.start+int64(t.at) < t.end {
		return nil
	}
	for len(t.groups) > 0 && t.end >= t.groups[0].NumRows() {
		t.groups, t.end = t.groups[1:], 0
		for i := range t.columns {
			t.columns[i].close()
		}
	}
	if len(t.groups) == 0 {
		return io.EOF
	}
	t.start, t.end, t.at = t.end, min(t.end+int64(t.blockRows), t.groups[0].NumRows()), 0
	clear(t.decoded)
	return nil
}

// decode brings a column up to the current block, also past blocks in which nobody asked for it.
func (t *parquetTable) decode(column int) (err error) {
	c := &t.columns[column]
	if c.number == nil && !c.isText {
		return fmt.Errorf("the column %s %w", Quote(t.names[column]), ErrColumnType)
	}
	if c.done == t.end {
		return nil
	}
	defer guard(&err)
	if c.pages == nil {
		c.pages = t.groups[0].ColumnChunks()[column].Pages()
	}
	for c.done < t.end {
		if err := c.read(t.numbers[column*t.blockRows:][:min(int64(t.blockRows), t.end-c.done)]); err != nil {
			return damaged(errors.New(err.Error())) // not wrapped: io.EOF would pass for the table's end
		}
	}
	t.decoded[column] = !c.isText
	return nil
}

func (t *parquetTable) Text(column int) []byte {
	if err := t.decode(column); err != nil {
		t.err = err
		return nil
	}
	if c := &t.columns[column]; c.isText {
		return c.text(t.at)
	}
	v := t.numbers[column*t.blockRows+t.at]
	if math.IsNaN(v) {
		return nil
	}
	t.text = strconv.AppendFloat(t.text[:0], v, 'f', -1, 64)
	return t.text
}

func (t *parquetTable) Numbers(columns []int, out []float64) error {
	row, stride, decoded := t.numbers[t.at:], t.blockRows, t.decoded
	for i, column := range columns {
		if !decoded[column] {
			if err := t.prepareNumber(column); err != nil {
				return err
			}
		}
		out[i] = row[column*stride]
	}
	return nil
}

// prepareNumber puts a cell of the current row among the numbers.
func (t *parquetTable) prepareNumber(column int) error {
	c := &t.columns[column]
	if err := t.decode(column); err != nil || !c.isText {
		return err
	}
	v, mark, ok := parseUntidy(c.text(t.at))
	if t.numbers[column*t.blockRows+t.at] = v; !ok || mark == ',' {
		return Blame(t, column, ErrNotNumber)
	}
	return nil
}
