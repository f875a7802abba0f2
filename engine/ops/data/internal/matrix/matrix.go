// Package matrix holds rows of numbers in the narrowest form that keeps them exact, and turns them
// into the rows of a batch.
package matrix

import (
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// blockBytes is about the size of a block. A matrix grows by blocks, so it never copies itself.
const blockBytes = 1 << 20

// Matrix is rows of one width. Each block of rows has its own element type.
type Matrix struct {
	width, count, perBlock int
	blocks                 []*tensor.Tensor
	bytes                  []byte // scratch space for a row
}

// New makes a matrix without rows. The width must be positive.
func New(width int) *Matrix {
	return &Matrix{width: width, perBlock: max(blockBytes/width/4, 1), bytes: make([]byte, width)}
}

// Of views a tensor that has elements as the rows of its first dimension.
func Of(t *tensor.Tensor) *Matrix {
	count := t.Shape()[0]
	return &Matrix{width: t.Len() / count, count: count, perBlock: count, blocks: []*tensor.Tensor{t}}
}

// Len is the number of rows.
func (m *Matrix) Len() int { return m.count }

// Row gives the elements of a row as they are stored.
func (m *Matrix) Row(i int) (tensor.DType, []byte) {
	b := m.blocks[i/m.perBlock]
	size := m.width * b.DType().Size()
	return b.DType(), b.Bytes()[i%m.perBlock*size:][:size]
}

// Prefetch asks for the start of a row to be brought to the cache.
func (m *Matrix) Prefetch(i int) {
	const head = 1 << 10 // the processor sees the rest coming
	_, data := m.Row(i)
	kernel.Prefetch(data[:min(len(data), head)])
}

// Tensor views a row as a vector.
func (m *Matrix) Tensor(i int) *tensor.Tensor { return view(m.Row(i)) }

// Floats gives a row in f32, in buffer unless it is stored so. It must not be changed.
func (m *Matrix) Floats(i int, buffer []float32) []float32 {
	switch dtype, data := m.Row(i); dtype {
	case tensor.F32:
		return m.storedFloats(i)
	case tensor.U8:
		kernel.FromUint8(buffer, data, 1, 0)
	default:
		tensor.ConvertInto(buffer, view(dtype, data))
	}
	return buffer
}

func (m *Matrix) storedFloats(i int) []float32 {
	return tensor.Data[float32](m.blocks[i/m.perBlock])[i%m.perBlock*m.width:][:m.width]
}

// Grow adds a row for the caller to fill, and gives its type: dtype, unless the rows before it in
// its block needed another. A matrix may mix u8 with one other type.
func (m *Matrix) Grow(dtype tensor.DType) (tensor.DType, []byte) {
	if m.count%m.perBlock == 0 {
		m.blocks = append(m.blocks, tensor.New(dtype, m.perBlock, m.width))
	}
	if last := len(m.blocks) - 1; m.blocks[last].DType() == tensor.U8 {
		m.blocks[last] = m.blocks[last].Cast(dtype)
	}
	m.count++
	return m.Row(m.count - 1)
}

// Append adds a row: as bytes if it is made of them, and else as the type wide.
func (m *Matrix) Append(row []float64, wide tensor.DType) {
	dtype := wide
	if m.narrow(row) {
		dtype = tensor.U8
	}
	switch dtype, data := m.Grow(dtype); dtype {
	case tensor.U8:
		copy(data, m.bytes)
	case tensor.F32:
		kernel.Narrow(m.storedFloats(m.count-1), row, 1)
	default:
		tensor.CastInto(view(dtype, data), tensor.Vector(row...))
	}
}

// byteBits has the bits of each byte as a float64.
var byteBits = func() (bits [256]uint64) {
	for i := range bits {
		bits[i] = math.Float64bits(float64(i))
	}
	return bits
}()

// narrow reports whether a row is made of bytes, and if so leaves them in m.bytes.
func (m *Matrix) narrow(row []float64) bool {
	bytes := m.bytes[:len(row)]
	for i, v := range row {
		b := uint8(int32(v))
		if bytes[i] = b; byteBits[b] != math.Float64bits(v) {
			return false
		}
	}
	return true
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
	return slices.ContainsFunc(m.blocks, func(b *tensor.Tensor) bool { return b.DType().IsFloat() })
}

func view(dtype tensor.DType, data []byte) *tensor.Tensor {
	t, err := tensor.FromBytes(dtype, []int{len(data) / dtype.Size()}, data)
	if err != nil {
		panic(err) // a block holds whole elements
	}
	return t
}
