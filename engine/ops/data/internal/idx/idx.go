// Package idx reads the IDX format, in which MNIST and its relatives come.
package idx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/ir/tensor"
)

var dtypes = map[byte]tensor.DType{
	0x08: tensor.U8, 0x09: tensor.I8, 0x0b: tensor.I16, 0x0c: tensor.I32, 0x0d: tensor.F32, 0x0e: tensor.F64,
}

// Is reports whether a file that begins with head is an IDX file.
func Is(head []byte) bool {
	return len(head) >= 4 && head[0] == 0 && head[1] == 0 && dtypes[head[2]] != tensor.Undefined && head[3] > 0
}

// File is an IDX file whose header has been read.
type File struct {
	DType tensor.DType
	Shape []int
	body  io.Reader
}

// Open reads the header. It refuses one that promises more than atMost bytes.
func Open(r io.Reader, atMost int64) (*File, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil || !Is(magic[:]) {
		return nil, errors.New("this is not an IDX file")
	}
	sizes := make([]int32, magic[3])
	if err := binary.Read(r, binary.BigEndian, sizes); err != nil {
		return nil, damaged(err)
	}
	f := &File{DType: dtypes[magic[2]], body: r}
	for _, n := range sizes {
		f.Shape = append(f.Shape, int(n))
	}
	size, err := tensor.ByteSize(f.DType, f.Shape)
	if err != nil {
		return nil, damaged(err)
	}
	if int64(size) > atMost {
		return nil, damaged(fmt.Errorf("it is too small for the shape %v", f.Shape))
	}
	return f, nil
}

// Read goes through the rest of the file, once, and keeps the given rows, which must ascend.
// Rows must have elements.
func (f *File) Read(rows []int) (*matrix.Matrix, error) {
	width, size := tensor.Count(f.Shape[1:]), f.DType.Size()
	m, skipped := matrix.New(width), make([]byte, width*size)
	for i := range f.Shape[0] {
		row, keep := skipped, m.Len() < len(rows) && rows[m.Len()] == i
		if keep {
			_, row = m.Grow(f.DType)
		}
		if _, err := io.ReadFull(f.body, row); err != nil {
			return nil, damaged(fmt.Errorf("after %d of %d rows: %w", i, f.Shape[0], err))
		}
		if keep && size > 1 {
			for element := range slices.Chunk(row, size) {
				slices.Reverse(element)
			}
		}
	}
	// Reading to the end also makes a gzip stream check its sum.
	if _, err := io.ReadFull(f.body, skipped[:1]); err == nil {
		return nil, damaged(errors.New("it goes on after its last row"))
	} else if !errors.Is(err, io.EOF) {
		return nil, damaged(err)
	}
	return m, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the IDX file is cut short or damaged (%w); copy it again", cause)
}
