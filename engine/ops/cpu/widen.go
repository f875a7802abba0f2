package cpu

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// A widening gives the element type in which an op computes with elements of another.
type widening func(tensor.DType) tensor.DType

func asF32(tensor.DType) tensor.DType { return tensor.F32 }

// asFloat is for kernels that know f32 and f64.
func asFloat(d tensor.DType) tensor.DType {
	if d.IsFloat() && d != tensor.F64 {
		return tensor.F32
	}
	return tensor.F64
}

// asWide is for kernels that know the types of [wide]. It loses nothing.
func asWide(d tensor.DType) tensor.DType {
	switch {
	case d.IsFloat():
		return asFloat(d)
	case d == tensor.U64:
		return d
	}
	return tensor.I64
}

// wide are the types that all others fit in.
type wide interface {
	float32 | float64 | int64 | uint64
}

// widened lets k run on any element type. Every input is converted by the widening, and the first
// few outputs, as many as narrow says, are converted to the type that the first input had.
func widened(to widening, narrow int, k eval.Kernel) eval.Kernel {
	return func(c *eval.Call) error {
		original := c.Tensor(0).DType()
		var inner *eval.Call
		for i := range c.In {
			t := c.Tensor(i)
			if t == nil || to(t.DType()) == t.DType() {
				continue
			}
			if inner == nil {
				inner = c.With(slices.Clone(c.In)...)
			}
			inner.In[i] = castInto(c.With(), 0, t, to(t.DType()))
		}
		if inner == nil {
			return k(c)
		}
		if err := k(inner); err != nil {
			return err
		}
		for i, out := range inner.Out {
			if t, ok := out.(*tensor.Tensor); ok && i < narrow {
				castInto(c, i, t, original)
			} else {
				c.Out[i] = out
			}
		}
		return nil
	}
}

// inF32 is widened for a kernel that knows only f32. It refuses f64 rather than round it unasked.
func inF32(narrow int, k eval.Kernel) eval.Kernel {
	k = widened(asF32, narrow, k)
	return func(c *eval.Call) error {
		if x := c.Tensor(0); x.DType() == tensor.F64 {
			return fmt.Errorf("this op computes in f32, and would lose the precision of %v; cast it to f32 first, or export net.float()", x)
		}
		return k(c)
	}
}

// castInto makes the i-th output of c a copy of t with another element type.
func castInto(c *eval.Call, i int, t *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	out := c.Alloc(i, dtype, t.Shape()...)
	if dtype == tensor.F32 && (t.DType() == tensor.Bool || t.DType() == tensor.U8) {
		kernel.FromUint8(floatsOf(out), t.Bytes(), 1, 0)
	} else {
		tensor.CastInto(out, t)
	}
	return out
}

// typed is an op's kernel for each of the [wide] types.
type typed struct{ f32, f64, i64, u64 eval.Kernel }

// kernel is k for every element type. The first few outputs, as many as narrow says, have the type
// of the first input.
func (k typed) kernel(narrow int) eval.Kernel { return widened(asWide, narrow, k.run) }

// run calls the kernel that fits the first input.
func (k typed) run(c *eval.Call) error {
	switch c.Tensor(0).DType() {
	case tensor.F32:
		return k.f32(c)
	case tensor.F64:
		return k.f64(c)
	case tensor.I64:
		return k.i64(c)
	}
	return k.u64(c)
}
