package tensor

import (
	"fmt"

	"github.com/x448/float16"
)

// DType is an element type. Its values are those of ONNX's TensorProto.DataType.
type DType uint8

// The element types.
const (
	Undefined DType = 0
	F32       DType = 1
	U8        DType = 2
	I8        DType = 3
	U16       DType = 4
	I16       DType = 5
	I32       DType = 6
	I64       DType = 7
	Bool      DType = 9
	F16       DType = 10
	F64       DType = 11
	U32       DType = 12
	U64       DType = 13
	BF16      DType = 16
)

// Float16 is an IEEE half-precision number.
type Float16 = float16.Float16

// BFloat16 is the upper half of a float32.
type BFloat16 uint16

// Number is an element type that Go can compute with.
type Number interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Element is the Go type of any element.
type Element interface {
	Number | bool | Float16 | BFloat16
}

var dtypes = [256]struct {
	name string
	size int
}{
	F32: {"f32", 4}, F64: {"f64", 8}, F16: {"f16", 2}, BF16: {"bf16", 2}, Bool: {"bool", 1},
	I8: {"i8", 1}, I16: {"i16", 2}, I32: {"i32", 4}, I64: {"i64", 8},
	U8: {"u8", 1}, U16: {"u16", 2}, U32: {"u32", 4}, U64: {"u64", 8},
}

// Size is the number of bytes in one element, or 0 for a type that is not listed here.
func (d DType) Size() int { return dtypes[d].size }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d == F32 || d == F64 || d == F16 || d == BF16 }

func (d DType) String() string {
	if d.Size() == 0 {
		return fmt.Sprintf("dtype(%d)", uint8(d))
	}
	return dtypes[d].name
}

// DTypeOf is the element type that T stands for.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *float32:
		return F32
	case *float64:
		return F64
	case *int64:
		return I64
	case *int32:
		return I32
	case *int16:
		return I16
	case *int8:
		return I8
	case *uint64:
		return U64
	case *uint32:
		return U32
	case *uint16:
		return U16
	case *uint8:
		return U8
	case *Float16:
		return F16
	case *BFloat16:
		return BF16
	default:
		return Bool
	}
}
