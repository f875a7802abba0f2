package table

import "slices"

// A text table does not say what its separator is, or where its header is. The first rows are cut
// with each separator in turn. The row that has most of the names that the job looks for is the
// header. Where no row has any, it is the fullest row of words above the first row of numbers.

// separators has the comma last, because it is also found in the numbers of the other tables.
const separators = "\t;|,"

// layout is one reading of a table's first rows.
type layout struct {
	separator byte
	rows      []headRow
	header    int // in rows; -1 if there is none
}

type headRow struct{ cells, filled, numbers, wanted int }

func findLayout(head []byte, wanted []string) layout {
	keys := map[string]bool{}
	for _, name := range wanted {
		keys[Key(name)] = true
	}
	var best layout
	var bestRank []int
	for _, separator := range []byte(separators) {
		l := layout{separator: separator, rows: survey(head, separator, keys)}
		l.header = l.findHeader()
		if rank := l.rank(); slices.Compare(rank, bestRank) > 0 || slices.Equal(rank, bestRank) && l.usualWidth() == 1 {
			best, bestRank = l, rank
		}
	}
	if best.usualWidth() == 1 && (best.header < 0 || best.rows[best.header].cells == 1) {
		best.separator = '\t' // a lone column, whose commas can only be decimal commas
	}
	return best
}

func survey(head []byte, separator byte, wanted map[string]bool) []headRow {
	s := scanner{text: head, ended: true, separator: separator}
	var rows []headRow
	for len(rows) < headRows && s.next() == nil {
		row := headRow{cells: len(s.cells)}
		for i := range s.cells {
			text := s.cell(i)
			if len(text) == 0 {
				continue
			}
			row.filled++
			if _, _, ok := parsePlain(text); ok {
				row.numbers++
				continue
			}
			if _, _, ok := parseWritten(string(text)); ok {
				row.numbers++
			} else if wanted[Key(string(text))] {
				row.wanted++
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (l layout) findHeader() int {
	header, fullest := -1, 0
	for i, row := range l.rows {
		fullest = max(fullest, row.filled)
		if row.wanted > 0 && (header < 0 || row.outranks(l.rows[header])) {
			header = i
		}
	}
	if header >= 0 {
		return header
	}
	for i, row := range l.rows {
		if 2*row.filled <= fullest {
			continue
		}
		if row.numbers > 0 {
			break
		}
		if header < 0 || row.filled > l.rows[header].filled {
			header = i
		}
	}
	return header
}

// outranks reports whether r is a likelier header than a row above it that has a wanted name too.
func (r headRow) outranks(above headRow) bool {
	return r.wanted > above.wanted || r.wanted == above.wanted && r.filled > above.filled+1
}

// usualWidth is the median number of cells in the rows from the header on.
func (l layout) usualWidth() int {
	widths := []int{}
	for _, row := range l.rows[max(l.header, 0):] {
		widths = append(widths, row.cells)
	}
	if len(widths) == 0 {
		return 0
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

// rank orders the readings of one table: the greater, the likelier.
func (l layout) rank() []int {
	var header headRow
	if l.header >= 0 {
		header = l.rows[l.header]
	}
	numbers, several := 0, min(l.usualWidth(), 2)
	for _, row := range l.rows {
		numbers += row.numbers
	}
	return []int{header.wanted, numbers, min(header.cells, several) / 2, several}
}
