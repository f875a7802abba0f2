package index

import (
	"math/bits"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The least bytes in a page. The store shares tensors of smallPage bytes between checkpoints.
const (
	smallPage = 32 << 10  // for rows that change here and there
	largePage = 256 << 10 // for rows that are only added
)

// pages is a growing list of rows of one width. A page that a state holds is never written again.
type pages[T tensor.Number] struct {
	width int
	shift int // a full page has 1<<shift rows
	rows  int
	data  [][]T
	owned []bool // no state holds the page
}

func newPages[T tensor.Number](width, pageBytes int) pages[T] {
	rowBytes := max(width, 1) * tensor.DTypeOf[T]().Size()
	return pages[T]{width: width, shift: bits.Len(uint((pageBytes - 1) / rowBytes))}
}

// row must not be changed.
func (p *pages[T]) row(i int) []T {
	start := i & (1<<p.shift - 1) * p.width
	return p.data[i>>p.shift][start : start+p.width]
}

// edit gives a row that may be changed until the next state.
func (p *pages[T]) edit(i int) []T {
	p.own(i >> p.shift)
	return p.row(i)
}

func (p *pages[T]) own(page int) {
	if !p.owned[page] {
		p.data[page] = append(make([]T, 0, p.width<<p.shift), p.data[page]...)
		p.owned[page] = true
	}
}

// add appends a row of zeros, to be edited.
func (p *pages[T]) add() []T {
	page := p.rows >> p.shift
	if page == len(p.data) {
		p.data, p.owned = append(p.data, nil), append(p.owned, false)
	}
	p.own(page)
	p.data[page] = p.data[page][:len(p.data[page])+p.width]
	p.rows++
	return p.row(p.rows - 1)
}

func (p *pages[T]) state() ir.Value {
	clear(p.owned)
	state := make(ir.Bundle, len(p.data))
	for i, page := range p.data {
		state[i] = tensor.Of(page, len(page)/p.width, p.width)
	}
	return state
}

// restore takes up a state of pages like these, without copying it, and reports whether it was one.
func (p *pages[T]) restore(state ir.Value) bool {
	list, ok := state.(ir.Bundle)
	for i, part := range list {
		if ir.TensorType(tensor.DTypeOf[T](), ir.Dims(-1, p.width)).Admits(ir.TypeOf(part)) != nil {
			return false
		}
		page := part.(*tensor.Tensor)
		rows := page.Shape()[0]
		if p.rows != i<<p.shift || rows > 1<<p.shift {
			return false
		}
		p.data, p.owned, p.rows = append(p.data, tensor.Data[T](page)), append(p.owned, false), p.rows+rows
	}
	return ok
}
