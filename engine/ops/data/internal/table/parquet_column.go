package table

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
)

// parquetColumn goes through the pages of one column in one row group.
type parquetColumn struct {
	parquetType
	done  int64 // the rows that were read
	pages parquet.Pages

	page parquet.Page
	left int // of the page's values
	// The page's next values come from convert, or one by one from values if that is nil.
	convert converter
	values  parquet.ValueReader
	// dictionary has the numbers that the pages' indexes stand for.
	dictionary []float64

	// texts has the cells of a column of text that were read last, each from one of ends to the next.
	texts []byte
	ends  []int
}

func (c *parquetColumn) close() {
	if c.pages != nil {
		parquet.Release(c.page)
		c.pages.Close()
	}
	*c = parquetColumn{parquetType: c.parquetType}
}

func (c *parquetColumn) text(row int) []byte { return c.texts[c.ends[row]:c.ends[row+1]] }

// read takes the next len(out) cells: numbers into out, and text into texts.
func (c *parquetColumn) read(out []float64) error {
	c.done, c.texts, c.ends = c.done+int64(len(out)), c.texts[:0], append(c.ends[:0], 0)
	for len(out) > 0 {
		if c.left <= 0 {
			if err := c.turnPage(); err != nil {
				return err
			}
			continue
		}
		part := out[:min(len(out), c.left)]
		if c.convert != nil {
			c.convert(part)
		} else if err := c.readEach(part); err != nil {
			return err
		}
		out, c.left = out[len(part):], c.left-len(part)
	}
	return nil
}

func (c *parquetColumn) turnPage() (err error) {
	parquet.Release(c.page)
	if c.page, err = c.pages.ReadPage(); err != nil {
		return err
	}
	c.left, c.convert = int(c.page.NumValues()), nil
	switch dictionary := c.page.Dictionary(); {
	case c.plain == nil || c.page.NumNulls() > 0:
		c.values = c.page.Values()
	case dictionary == nil:
		c.convert = c.plain(new(c.page.Data()))
	default:
		if len(c.dictionary) != dictionary.Len() {
			c.dictionary = make([]float64, dictionary.Len())
			c.plain(new(dictionary.Page().Data()))(c.dictionary)
		}
		c.convert = lookUp(new(c.page.Data()).Int32(), c.dictionary)
	}
	return nil
}

func lookUp(indexes []int32, dictionary []float64) converter {
	return func(out []float64) {
		for i, index := range indexes[:len(out):len(indexes)] {
			out[i] = dictionary[index]
		}
		indexes = indexes[len(out):]
	}
}

// readEach is the way for any type, and for pages with nulls.
func (c *parquetColumn) readEach(out []float64) error {
	buffer := make([]parquet.Value, min(len(out), 256))
	for len(out) > 0 {
		n, err := c.values.ReadValues(buffer[:min(len(out), len(buffer))])
		if n == 0 || err != nil && !errors.Is(err, io.EOF) {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		for i, v := range buffer[:n] {
			switch {
			case c.isText:
				if !v.IsNull() {
					c.texts = append(c.texts, bytes.TrimSpace(v.ByteArray())...)
				}
				c.ends = append(c.ends, len(c.texts))
			case v.IsNull():
				out[i] = math.NaN()
			default:
				out[i] = c.number(v)
			}
		}
		out = out[n:]
	}
	return nil
}
