package tensor

import (
	"math"

	"github.com/x448/float16"
)

// Float32 widens b.
func (b BFloat16) Float32() float32 { return math.Float32frombits(uint32(b) << 16) }

// ToBFloat16 rounds f to the nearest BFloat16, ties to even.
func ToBFloat16(f float32) BFloat16 {
	bits := math.Float32bits(f)
	if math.IsNaN(float64(f)) {
		return BFloat16(bits>>16 | 0x40)
	}
	return BFloat16((bits + 0x7fff + bits>>16&1) >> 16)
}

// As gives the elements of t as numbers of type T. It copies only if they are of another type.
func As[T Number](t *Tensor) []T {
	if t.dtype == DTypeOf[T]() {
		return Data[T](t)
	}
	out := make([]T, t.Len())
	ConvertInto(out, t)
	return out
}

// ConvertInto writes the elements of t to out, which must have room for them.
func ConvertInto[T Number](out []T, t *Tensor) {
	switch t.dtype {
	case F32:
		convert(out, Data[float32](t))
	case F64:
		convert(out, Data[float64](t))
	case I8:
		convert(out, Data[int8](t))
	case I16:
		convert(out, Data[int16](t))
	case I32:
		convert(out, Data[int32](t))
	case I64:
		convert(out, Data[int64](t))
	case U8, Bool:
		convert(out, t.data)
	case U16:
		convert(out, Data[uint16](t))
	case U32:
		convert(out, Data[uint32](t))
	case U64:
		convert(out, Data[uint64](t))
	case F16:
		apply(out, Data[Float16](t), func(v Float16) T { return T(v.Float32()) })
	case BF16:
		apply(out, Data[BFloat16](t), func(v BFloat16) T { return T(v.Float32()) })
	}
}

// Cast gives t with another element type, or t itself if it has that type.
func (t *Tensor) Cast(dtype DType) *Tensor {
	if t.dtype == dtype {
		return t
	}
	out := New(dtype, t.shape...)
	CastInto(out, t)
	return out
}

// CastInto fills out with the elements of t, converted as ONNX's Cast does.
func CastInto(out, t *Tensor) {
	switch out.dtype {
	case F32:
		ConvertInto(Data[float32](out), t)
	case F64:
		ConvertInto(Data[float64](out), t)
	case I8:
		ConvertInto(Data[int8](out), t)
	case I16:
		ConvertInto(Data[int16](out), t)
	case I32:
		ConvertInto(Data[int32](out), t)
	case I64:
		ConvertInto(Data[int64](out), t)
	case U8:
		ConvertInto(Data[uint8](out), t)
	case U16:
		ConvertInto(Data[uint16](out), t)
	case U32:
		ConvertInto(Data[uint32](out), t)
	case U64:
		ConvertInto(Data[uint64](out), t)
	case Bool:
		apply(Data[bool](out), As[float64](t), func(v float64) bool { return v != 0 })
	case F16:
		apply(Data[Float16](out), As[float32](t), float16.Fromfloat32)
	case BF16:
		apply(Data[BFloat16](out), As[float32](t), ToBFloat16)
	}
}

// ConvertInts gives a shape, or a list of axes, in another type of integer.
func ConvertInts[To, From int | int64 | uint64](from []From) []To {
	to := make([]To, len(from))
	convert(to, from)
	return to
}

func convert[To, From Number | int](out []To, in []From) {
	out = out[:len(in)]
	for i, v := range in {
		out[i] = To(v)
	}
}

func apply[To, From any](out []To, in []From, f func(From) To) {
	for i, v := range in {
		out[i] = f(v)
	}
}
