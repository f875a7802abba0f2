// Package matrix holds rows of numbers in the narrowest form that keeps them exact, and turns them
// into the rows of a batch.
package matrix

import (
	"math"
	"slices"

	"bbnode/ir/tensor"
)

// blockBytes is about the size of a block. A matrix grows by blocks, so it never copies itself.
const blockBytes = 1 << 20

// Matrix is rows of one width. Each block of rows has its own element type.
type Matrix struct {
	width, count, perBlock int
	blocks                 []block
}

type block struct {
	dtype tensor.DType
	data  []byte
}

// New makes a matrix without rows. The width must be positive.
func New(width int) *Matrix {
	return &Matrix{width: width, perBlock: max(blockBytes/width/4, 1)}
}

// Of views a tensor that has elements as the rows of its first dimension.
func Of(t *tensor.Tensor) *Matrix {
	count := t.Shape()[0]
	return &Matrix{t.Len() / count, count, count, []block{{t.DType(), t.Bytes()}}}
}

// Len is the number of rows.
func (m *Matrix) Len() int { return m.count }

// Row gives the elements of a row as they are stored.
func (m *Matrix) Row(i int) (tensor.DType, []byte) {
	b := m.blocks[i/m.perBlock]
	size := m.width * b.dtype.Size()
	return b.dtype, b.data[i%m.perBlock*size:][:size]
}

// Tensor views a row as a vector.
func (m *Matrix) Tensor(i int) *tensor.Tensor { return view(m.Row(i)) }

// Grow adds a row for the caller to fill, and gives its type: dtype, unless the rows before it in
// its block needed another. A matrix may mix u8 with one other type.
func (m *Matrix) Grow(dtype tensor.DType) (tensor.DType, []byte) {
	if m.count%m.perBlock == 0 {
		m.blocks = append(m.blocks, block{dtype, tensor.New(dtype, m.perBlock, m.width).Bytes()})
	}
	if last := &m.blocks[len(m.blocks)-1]; last.dtype == tensor.U8 && dtype != tensor.U8 {
		*last = block{dtype, view(last.dtype, last.data).Cast(dtype).Bytes()}
	}
	m.count++
	return m.Row(m.count - 1)
}

// Append adds a row: as bytes if it is made of them, and else as the type wide.
func (m *Matrix) Append(row []float64, wide tensor.DType) {
	dtype := tensor.U8
	for _, v := range row {
		if math.Float64bits(float64(uint8(int32(v)))) != math.Float64bits(v) {
			dtype = wide
			break
		}
	}
	tensor.CastInto(view(m.Grow(dtype)), tensor.Vector(row...))
}

// Select copies rows into a new matrix.
func (m *Matrix) Select(rows []int) *Matrix {
	out := New(m.width)
	for _, i := range rows {
		from := m.Tensor(i)
		if to := view(out.Grow(from.DType())); to.DType() == from.DType() {
			copy(to.Bytes(), from.Bytes())
		} else {
			tensor.CastInto(to, from)
		}
	}
	return out
}

// HasFloats reports whether any row is stored in a floating-point type.
func (m *Matrix) HasFloats() bool {
	return slices.ContainsFunc(m.blocks, func(b block) bool { return b.dtype.IsFloat() })
}

func view(dtype tensor.DType, data []byte) *tensor.Tensor {
	t, err := tensor.FromBytes(dtype, []int{len(data) / dtype.Size()}, data)
	if err != nil {
		panic(err) // a block holds whole elements
	}
	return t
}
