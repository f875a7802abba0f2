package kernel

// Matrix views Data so that element (i, j) is Data[i*RowStride+j*ColStride]. No stride is negative.
type Matrix struct {
	Data                 []float32
	RowStride, ColStride int
}

// RowMajor views data as a matrix whose rows start stride elements apart.
func RowMajor(data []float32, stride int) Matrix { return Matrix{data, stride, 1} }

// T is the transpose of m, on the same data.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.ColStride, m.RowStride} }

// from is the data that starts with element (i, j).
func (m *Matrix) from(i, j int) []float32 { return m.Data[i*m.RowStride+j*m.ColStride:] }

// at is the part of m that starts with element (i, j).
func (m *Matrix) at(i, j int) Matrix { return Matrix{m.from(i, j), m.RowStride, m.ColStride} }

// check panics unless m has that many rows and columns, of which there must be some.
func (m *Matrix) check(rows, cols int) {
	_ = m.Data[reach(rows, m.RowStride)+reach(cols, m.ColStride)]
}

// Copy copies a matrix to another, which it must not overlap. It is fast where the elements of
// each lie next to each other along either axis.
func Copy(dst, src Matrix, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	dst.check(rows, cols)
	src.check(rows, cols)
	switch {
	case dst.ColStride == 1 && src.ColStride == 1:
		active.copyRows(dst.Data, src.Data, 1, rows, cols, 0, 0, dst.RowStride, src.RowStride)
	case dst.RowStride == 1 && src.RowStride == 1:
		active.copyRows(dst.Data, src.Data, 1, cols, rows, 0, 0, dst.ColStride, src.ColStride)
	case dst.RowStride == 1 && src.ColStride == 1:
		transpose(dst.Data, src.Data, rows, cols, dst.ColStride, src.RowStride)
	case dst.ColStride == 1 && src.RowStride == 1:
		transpose(dst.Data, src.Data, cols, rows, dst.RowStride, src.ColStride)
	default:
		for i := range rows {
			to, from := dst.from(i, 0), src.from(i, 0)
			for j := range cols {
				to[j*dst.ColStride] = from[j*src.ColStride]
			}
		}
	}
}

// transpose turns a source of that many rows and columns.
func transpose(dst, src []float32, rows, cols, dstRow, srcRow int) {
	for i := 0; i < rows; i += active.lanes {
		active.transpose(dst[i:], src[i*srcRow:], min(active.lanes, rows-i), cols, dstRow, srcRow)
	}
}
