package cpu

import (
	"errors"
	"math"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	sum := arithmetic(kernel.Add, add[float64], add[int64], add[uint64])
	register("", ops{
		"Add": plain(sum),
		"Sum": plain(sum),
		"Sub": plain(arithmetic(kernel.Sub, subtract[float64], subtract[int64], subtract[uint64])),
		"Mul": plain(arithmetic(kernel.Mul, multiply[float64], multiply[int64], multiply[uint64])),
		"Min": plain(arithmetic(lesser[float32], lesser[float64], lesser[int64], lesser[uint64])),
		"Max": plain(arithmetic(kernel.Max, greater[float64], greater[int64], greater[uint64])),
		"Div": plain(division(kernel.Div, divide[float64], divide[int64], divide[uint64])),
		"Mod": bindMod,
		"Pow": plain(lifted(everyInput, power())),
	})
}

func arithmetic(f32 pairwise[float32, float32], f64 pairwise[float64, float64], i64 pairwise[int64, int64], u64 pairwise[uint64, uint64]) eval.Kernel {
	return lifted(everyInput, typed{folding(f32), folding(f64), folding(i64), folding(u64)}.kernel(1))
}

func division(f32 pairwise[float32, float32], f64 pairwise[float64, float64], i64 pairwise[int64, int64], u64 pairwise[uint64, uint64]) eval.Kernel {
	return lifted(everyInput, typed{broadcasting(f32), broadcasting(f64), byNonZero(i64), byNonZero(u64)}.kernel(1))
}

func byNonZero[T int64 | uint64](f pairwise[T, T]) eval.Kernel {
	k := broadcasting(f)
	return func(c *eval.Call) error {
		if slices.Contains(tensor.As[T](c.Tensor(1)), 0) {
			return errors.New("an integer is divided by zero")
		}
		return k(c)
	}
}

func bindMod(n *ir.Node) (eval.Kernel, error) {
	if switchedOn(n, "fmod") {
		return division(each(truncatedMod[float32]), each(truncatedMod[float64]), each(remainder[int64]), each(remainder[uint64])), nil
	}
	return division(floored(truncatedMod[float32]), floored(truncatedMod[float64]), floored(remainder[int64]), each(remainder[uint64])), nil
}

func truncatedMod[T float32 | float64](a, b T) T { return T(math.Mod(float64(a), float64(b))) }

func remainder[T int64 | uint64](a, b T) T { return a % b }

// floored turns a remainder with the sign of the dividend into one with that of the divisor.
func floored[T wide](truncated func(a, b T) T) pairwise[T, T] {
	return each(func(a, b T) T {
		r := truncated(a, b)
		if r != 0 && (r < 0) != (b < 0) {
			r += b
		}
		return r
	})
}

// power is Pow, whose exponent may have another type than its base.
func power() eval.Kernel {
	alike := typed{
		broadcasting(each(floatPower[float32])), broadcasting(each(floatPower[float64])),
		broadcasting(each(integerPower[int64])), broadcasting(each(integerPower[uint64])),
	}.kernel(1)
	return func(c *eval.Call) error {
		base, exponent := c.Tensor(0), c.Tensor(1)
		if base.DType() == exponent.DType() {
			return alike(c)
		}
		common := tensor.F64
		if !base.DType().IsFloat() && !exponent.DType().IsFloat() {
			common = asWide(base.DType())
		}
		inner := c.With(castInto(c.With(), 0, base, common), castInto(c.With(), 0, exponent, common))
		if err := alike(inner); err != nil {
			return err
		}
		castInto(c, 0, inner.Out[0].(*tensor.Tensor), base.DType())
		return nil
	}
}

func floatPower[T float32 | float64](base, exponent T) T {
	if exponent == 2 {
		return base * base
	}
	return T(math.Pow(float64(base), float64(exponent)))
}

func integerPower[T int64 | uint64](base, exponent T) T {
	if exponent < 0 && base != 1 && base+1 != 0 {
		return 0
	}
	result := T(1)
	for bits := uint64(exponent); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			result *= base
		}
		base *= base
	}
	return result
}

// each makes a pairwise function of f. It costs a call for each element, so the ops that matter for
// speed have loops of their own.
func each[T, R tensor.Element](f func(a, b T) R) pairwise[T, R] {
	return func(dst []R, x, y []T) {
		for i := range dst {
			dst[i] = f(x[i], y[i])
		}
	}
}

func add[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = x[i] + y[i]
	}
}

func subtract[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = x[i] - y[i]
	}
}

func multiply[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

func divide[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = x[i] / y[i]
	}
}

func lesser[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = min(x[i], y[i])
	}
}

func greater[T wide](dst, x, y []T) {
	for i := range dst {
		dst[i] = max(x[i], y[i])
	}
}
