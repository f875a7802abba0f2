// Package tensor holds dense, row-major arrays of one element type.
//
// A tensor is immutable once its maker has handed it on. Its bytes are in the machine's order,
// which is little-endian on every platform that bbnode is built for, so they go to files and
// sockets as they are.
package tensor

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// MaxRank is the most dimensions that a tensor may have.
const MaxRank = 16

// Tensor is a dense array. A scalar is a tensor of rank 0.
type Tensor struct {
	dtype DType
	shape []int
	data  []byte
}

// New makes a tensor of zeros. A shape from outside must have passed [ByteSize].
func New(dtype DType, shape ...int) *Tensor {
	size := Count(shape) * dtype.Size()
	words := make([]uint64, (size+7)/8) // aligned for every element type
	return &Tensor{dtype, shape, bytesOf(words)[:size]}
}

// Of wraps data, without copying it. It panics if data does not fill the shape.
func Of[T Element](data []T, shape ...int) *Tensor {
	if len(data) != Count(shape) {
		panic(fmt.Sprintf("tensor: %d elements do not fill the shape %v", len(data), shape))
	}
	return &Tensor{DTypeOf[T](), shape, bytesOf(data)}
}

// Vector wraps data as a tensor of rank 1.
func Vector[T Element](data ...T) *Tensor { return Of(data, len(data)) }

// Scalar makes a tensor of rank 0.
func Scalar[T Element](v T) *Tensor { return Of([]T{v}) }

// FromBytes wraps data as a tensor. It copies only data that is not aligned for the element type.
func FromBytes(dtype DType, shape []int, data []byte) (*Tensor, error) {
	size, err := ByteSize(dtype, shape)
	if err != nil {
		return nil, err
	}
	if size != len(data) {
		return nil, fmt.Errorf("a %v tensor of shape %v takes %d bytes, but has %d", dtype, shape, size, len(data))
	}
	if uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(dtype.Size()) != 0 {
		t := New(dtype, shape...)
		copy(t.data, data)
		return t, nil
	}
	return &Tensor{dtype, shape, data}, nil
}

// ByteSize is the size of such a tensor's data. It refuses what no tensor can be.
func ByteSize(dtype DType, shape []int) (int, error) {
	size := dtype.Size()
	if size == 0 {
		return 0, fmt.Errorf("the element type %v is not supported", dtype)
	}
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("a tensor has %d dimensions; the limit is %d", len(shape), MaxRank)
	}
	for _, n := range shape {
		if n < 0 || n > 0 && size > math.MaxInt/n {
			return 0, fmt.Errorf("no tensor can have the shape %v", slices.Clone(shape)) // so that shape can stay on the stack
		}
		size *= n
	}
	return size, nil
}

// Count is the number of elements in a shape.
func Count(shape []int) int {
	count := 1
	for _, n := range shape {
		count *= n
	}
	return count
}

// Data is the elements of t, not a copy. It panics if they are not of type T.
func Data[T Element](t *Tensor) []T {
	if want := DTypeOf[T](); t.dtype != want {
		panic(fmt.Sprintf("tensor: %v elements read as %v", t.dtype, want))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.data))), t.Len())
}

// DType is the element type.
func (t *Tensor) DType() DType { return t.dtype }

// Shape is the size of each dimension. The caller must not change it.
func (t *Tensor) Shape() []int { return t.shape }

// Rank is the number of dimensions.
func (t *Tensor) Rank() int { return len(t.shape) }

// Len is the number of elements.
func (t *Tensor) Len() int { return Count(t.shape) }

// Bytes is the data, not a copy.
func (t *Tensor) Bytes() []byte { return t.data }

// Reshape views the same data in another shape. It panics if the sizes differ.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	if Count(shape) != t.Len() {
		panic(fmt.Sprintf("tensor: the shape %v cannot become %v", t.shape, shape))
	}
	return &Tensor{t.dtype, shape, t.data}
}

// Reset makes t describe other data, so that a pool can reuse the Tensor itself. It checks nothing:
// data must be aligned and fill the shape, and nobody else may still hold t.
func (t *Tensor) Reset(dtype DType, shape []int, data []byte) { *t = Tensor{dtype, shape, data} }

// Clone copies t.
func (t *Tensor) Clone() *Tensor {
	c := New(t.dtype, t.shape...)
	copy(c.data, t.data)
	return c
}

func (t *Tensor) String() string { return fmt.Sprintf("%v%v", t.dtype, t.shape) }

func bytesOf[T Element](data []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(element)))
}
