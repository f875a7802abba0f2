package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// scanner cuts text into rows of cells. It differs from encoding/csv in taking any of the three
// line ends and spaces around quotes, and in copying nothing, which the speed of loading needs.
type scanner struct {
	in        io.Reader
	text      []byte // read and not yet scanned
	buffer    []byte
	ended     bool // text is all that is left
	separator byte

	row     int
	current []byte // begins with the current row
	cells   []span
}

// span is where a cell lies in its row, without its quotes.
type span struct {
	from, to int32
	escaped  bool // it holds doubled quotes
}

var errNeedMore = errors.New("the row goes on")

// fill reads on, until text has at least doubled or holds atLeast bytes.
func (s *scanner) fill(atLeast int) error {
	if len(s.text) >= maxRowBytes {
		return fmt.Errorf("row %d is longer than the limit of %d MiB; look for a quote that is not closed", s.row+1, maxRowBytes>>20)
	}
	if size := max(2*len(s.text), atLeast); size > len(s.buffer) {
		s.buffer = make([]byte, size)
	}
	n := copy(s.buffer, s.text)
	for n < len(s.buffer) && !s.ended {
		read, err := s.in.Read(s.buffer[n:])
		n += read
		if s.ended = errors.Is(err, io.EOF); err != nil && !s.ended {
			return err
		}
	}
	s.text = s.buffer[:n]
	return nil
}

// next moves to the next row that has anything in it.
func (s *scanner) next() error {
	for {
		if len(s.text) == 0 && s.ended {
			return io.EOF
		}
		size, err := s.scanRow()
		if errors.Is(err, errNeedMore) {
			if err = s.fill(0); err == nil {
				continue
			}
		}
		if err != nil {
			return err
		}
		s.row++
		s.current, s.text = s.text, s.text[size:]
		if s.width() > 0 {
			return nil
		}
	}
}

// scanRow finds the cells of the row that text begins with, and gives its size.
func (s *scanner) scanRow() (int, error) {
	text, separator, cells := s.text, s.separator, s.cells[:0]
	from := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == separator {
			cells = append(cells, span{from: int32(from), to: int32(i)})
			from = i + 1
			continue
		}
		if c > '"' {
			continue
		}
		if c == '\n' || c == '\r' {
			s.cells = append(cells, span{from: int32(from), to: int32(i)})
			return s.endRow(i)
		}
		if c == '"' && len(bytes.TrimLeft(text[from:i], " \t")) == 0 {
			cell, end, err := s.scanQuoted(i + 1)
			if err != nil {
				return 0, err
			}
			cells = append(cells, cell)
			if end == len(text) || text[end] != separator {
				s.cells = cells
				return s.endRow(end)
			}
			i, from = end, end+1
		}
	}
	s.cells = append(cells, span{from: int32(from), to: int32(len(text))})
	return s.endRow(len(text))
}

// endRow gives the size of a row whose last cell ends at i.
func (s *scanner) endRow(i int) (int, error) {
	switch rest := s.text[i:]; {
	case len(rest) < 2 && !s.ended:
		return 0, errNeedMore
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return i + 2, nil
	default:
		return min(i+1, len(s.text)), nil
	}
}

// scanQuoted takes a cell from behind its opening quote. End is where the separator or line end is.
func (s *scanner) scanQuoted(from int) (cell span, end int, err error) {
	text := s.text
	cell.from = int32(from)
	for end = from; ; end++ {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 && s.ended {
			return cell, 0, fmt.Errorf("row %d has a quote that is never closed", s.row+1)
		} else if n < 0 {
			return cell, 0, errNeedMore
		}
		if end += n + 1; end == len(text) || text[end] != '"' {
			break
		}
		cell.escaped = true
	}
	cell.to = int32(end - 1)
	for ; end < len(text) && text[end] != s.separator && text[end] != '\n' && text[end] != '\r'; end++ {
		if text[end] != ' ' && text[end] != '\t' {
			return cell, 0, fmt.Errorf("row %d has text after the closing quote of a cell; a quote inside quotes is written twice", s.row+1)
		}
	}
	return cell, end, nil
}

// cell is the text of a cell of the current row, trimmed.
func (s *scanner) cell(i int) []byte {
	at := s.cells[i]
	text := bytes.TrimSpace(bytes.TrimRight(s.current[at.from:at.to], "\x00")) // fixed-width exports pad with NUL
	if at.escaped {
		return bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	}
	return text
}

// width is the number of cells in the current row, up to the last that is not empty.
func (s *scanner) width() int {
	n := len(s.cells)
	for n > 0 && len(s.cell(n-1)) == 0 {
		n--
	}
	return n
}
