package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// parquetValues is about how many values of all columns are decoded at a time.
const parquetValues = 1 << 16

// parquetTable is the Reader of a Parquet file. It decodes only the columns that are asked for.
type parquetTable struct {
	names   []string
	columns []parquetColumn
	groups  []parquet.RowGroup // the current one first
	row     int
	inGroup int64 // rows of the current group so far, the current one included
	text    []byte
	err     error // of Text, which cannot return it
}

// parquetColumn is a window on the values of one column in the current row group.
type parquetColumn struct {
	number func(parquet.Value) float64 // nil for text
	usable bool
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	window []parquet.Value
	first  int64 // the row of window[0]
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
		column := parquetColumn{}
		column.number, column.usable = numberReader(leaf.Node.Type())
		if leaf.MaxRepetitionLevel > 0 {
			column.usable, path = false, path[:1]
		}
		t.names, t.columns = append(t.names, strings.Join(path, ".")), append(t.columns, column)
	}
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

// numberReader gives the way to read a type's values as numbers, or nil for text.
func numberReader(t parquet.Type) (read func(parquet.Value) float64, usable bool) {
	var meaning any
	if logical := t.LogicalType(); logical != nil {
		meaning = logical.Value
	}
	switch meaning := meaning.(type) {
	case *format.DecimalType:
		return func(v parquet.Value) float64 { return decimal(v, meaning.Scale) }, true
	case *format.Float16Type:
		return func(v parquet.Value) float64 {
			return float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32())
		}, t.Length() == 2
	case *format.IntType:
		if !meaning.IsSigned && t.Kind() == parquet.Int32 {
			return func(v parquet.Value) float64 { return float64(v.Uint32()) }, true
		} else if !meaning.IsSigned {
			return func(v parquet.Value) float64 { return float64(v.Uint64()) }, true
		}
	case *format.NullType:
		return nil, true
	case nil, *format.StringType, *format.EnumType:
	default:
		return nil, false // such as dates and times, whose units differ from site to site
	}
	switch t.Kind() {
	case parquet.Boolean:
		return func(v parquet.Value) float64 { return float64(v.Byte()) }, true
	case parquet.Int32:
		return func(v parquet.Value) float64 { return float64(v.Int32()) }, true
	case parquet.Int64:
		return func(v parquet.Value) float64 { return float64(v.Int64()) }, true
	case parquet.Float:
		return func(v parquet.Value) float64 { return float64(v.Float()) }, true
	case parquet.Double:
		return parquet.Value.Double, true
	}
	return nil, t.Kind() == parquet.ByteArray
}

func decimal(v parquet.Value, scale int32) float64 {
	whole := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		whole.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		whole.SetInt64(v.Int64())
	default: // two's complement, big-endian
		b := v.ByteArray()
		if whole.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	f, _ := strconv.ParseFloat(fmt.Sprintf("%ve%d", whole, -scale), 64) // too large gives infinity
	return f
}

func (t *parquetTable) Columns() []string { return t.names }

func (t *parquetTable) Row() int { return t.row }

func (t *parquetTable) Next() error {
	if t.err != nil {
		return t.err
	}
	for len(t.groups) > 0 && t.inGroup >= t.groups[0].NumRows() {
		t.groups, t.inGroup = t.groups[1:], 0
		for i, c := range t.columns {
			if c.pages != nil {
				parquet.Release(c.page)
				c.pages.Close()
			}
			t.columns[i] = parquetColumn{number: c.number, usable: c.usable, window: c.window[:0]}
		}
	}
	if len(t.groups) == 0 {
		return io.EOF
	}
	t.row++
	t.inGroup++
	return nil
}

// ErrColumnType is the cause of an error for a column that holds neither numbers nor text.
var ErrColumnType = errors.New("holds dates, lists or the like; bbnode reads columns of plain numbers and text")

func (t *parquetTable) value(column int) (parquet.Value, error) {
	c := &t.columns[column]
	if !c.usable {
		return parquet.Value{}, fmt.Errorf("the column %s %w", Quote(t.names[column]), ErrColumnType)
	}
	for t.inGroup > c.first+int64(len(c.window)) {
		if err := t.slide(c, column); err != nil {
			return parquet.Value{}, err
		}
	}
	return c.window[t.inGroup-1-c.first], nil
}

// slide moves a column's window on, which may leave it empty at the end of a page.
func (t *parquetTable) slide(c *parquetColumn, column int) (err error) {
	defer guard(&err)
	if c.pages == nil {
		c.pages = t.groups[0].ColumnChunks()[column].Pages()
	}
	if cap(c.window) == 0 {
		c.window = make([]parquet.Value, 0, max(parquetValues/len(t.columns), 16))
	}
	c.first, c.window = c.first+int64(len(c.window)), c.window[:0]
	if c.values == nil {
		parquet.Release(c.page)
		if c.page, err = c.pages.ReadPage(); err != nil {
			return damaged(errors.New(err.Error())) // not wrapped: io.EOF would pass for the table's end
		}
		c.values = c.page.Values()
	}
	n, err := c.values.ReadValues(c.window[:cap(c.window)])
	c.window = c.window[:n]
	if err != nil && !errors.Is(err, io.EOF) {
		return damaged(err)
	} else if err != nil || n == 0 {
		c.values = nil
	}
	return nil
}

func (t *parquetTable) Text(column int) []byte {
	v, err := t.value(column)
	switch number := t.columns[column].number; {
	case err != nil:
		t.err = err
		return nil
	case v.IsNull():
		return nil
	case number != nil:
		t.text = strconv.AppendFloat(t.text[:0], number(v), 'f', -1, 64)
		return t.text
	}
	return bytes.TrimSpace(v.ByteArray())
}

func (t *parquetTable) Numbers(columns []int, out []float64) error {
	for i, column := range columns {
		v, err := t.value(column)
		switch number := t.columns[column].number; {
		case err != nil:
			return err
		case v.IsNull():
			out[i] = math.NaN()
		case number != nil:
			out[i] = number(v)
		default:
			parsed, mark, ok := parseUntidy(bytes.TrimSpace(v.ByteArray()))
			if out[i] = parsed; !ok || mark == ',' {
				return Blame(t, column, ErrNotNumber)
			}
		}
	}
	return nil
}
