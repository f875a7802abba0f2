// Package table reads tables row by row, and delimited text as people and spreadsheets save it.
package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// The limits of a text table.
const (
	maxRowBytes = 64 << 20
	// The header must be among the first headRows rows, and begin within the first headBytes.
	headRows  = 50
	headBytes = 4 << 20
)

// Reader is a table with a current row.
type Reader interface {
	// Columns are the names in the header. A column may have no name.
	Columns() []string
	// Next moves to the next row. After the last one it returns io.EOF.
	Next() error
	// Row is the number of the current row as a spreadsheet shows it, from 1.
	Row() int
	// Text is a cell without the spaces around it. It is valid until the next call.
	Text(column int) []byte
	// Numbers reads cells into out, NaN standing for a missing value. Text gives a *CellError.
	Numbers(columns []int, out []float64) error
}

// ErrNotNumber is the cause of a CellError for a cell that holds text.
var ErrNotNumber = errors.New("is not a number")

// ErrEncoding is the cause of an error for text in another encoding.
var ErrEncoding = errors.New("is not UTF-8; save the file as CSV in UTF-8")

// CellError is a cell that cannot be used. Err continues a sentence that begins with the cell.
type CellError struct {
	Row          int
	Column, Text string
	Err          error
}

// Blame makes the error for a cell of the current row.
func Blame(r Reader, column int, err error) *CellError {
	return &CellError{r.Row(), r.Columns()[column], string(r.Text(column)), err}
}

func (e *CellError) Error() string {
	cell := "the empty cell"
	if e.Text != "" {
		cell = Quote(e.Text)
	}
	return fmt.Sprintf("row %d, column %s: %s %v", e.Row, Quote(e.Column), cell, e.Err)
}

func (e *CellError) Unwrap() error { return e.Err }

// Quote makes text from a file short and harmless for a message.
func Quote(text string) string {
	quoted := fmt.Sprintf("%.60q", text)
	if len([]rune(text)) > 60 {
		quoted += "…"
	}
	return quoted
}

// Key is the form in which the names of columns, classes and categories are compared: without
// regard to case, spacing, the composition of accents, or the spelling of a number.
func Key(name string) string {
	name = strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(name)), " "))
	if v, ok := NumberOf(name); ok {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return name
}

// NumberOf is the number that a name spells, if it does. True is 1, and false is 0.
func NumberOf(name string) (float64, bool) {
	if v, ok := truths[strings.ToLower(name)]; ok {
		return v, true
	}
	v, _, ok := parsePlain([]byte(name))
	return v, ok && v > -maxExact && v < maxExact
}

// IsMissing reports whether a cell is empty, or says that it has no value.
func IsMissing(text []byte) bool {
	switch strings.ToLower(string(text)) {
	case "", "na", "n/a", "#n/a", "<na>", "nan", "null", "?":
		return true
	}
	return false
}
