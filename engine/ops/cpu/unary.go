package cpu

import (
	"errors"
	"math"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	register("", ops{
		"Neg":        numeric(negate[float32], negate[float64], negate[int64], negate[uint64]),
		"Abs":        numeric(magnitude[float32], magnitude[float64], magnitude[int64], magnitude[uint64]),
		"Sign":       numeric(sign[float32], sign[float64], sign[int64], sign[uint64]),
		"Floor":      plain(lifted(1, real64(math.Floor))),
		"Log":        plain(lifted(1, real64(math.Log))),
		"Sin":        plain(lifted(1, real64(math.Sin))),
		"Cos":        plain(lifted(1, real64(math.Cos))),
		"Reciprocal": plain(lifted(1, onFloats(reciprocal[float32], reciprocal[float64]))),
		"Sqrt":       plain(lifted(1, onFloats(kernel.Sqrt, through[float64](math.Sqrt)))),
		"Exp":        plain(lifted(1, onFloats(kernel.Exp, through[float64](math.Exp)))),
		"Erf":        plain(lifted(1, onFloats(kernel.Erf, through[float64](math.Erf)))),
		"Tanh":       plain(onFloats(kernel.Tanh, through[float64](math.Tanh))),
		"Sigmoid":    plain(onFloats(kernel.Sigmoid, through[float64](sigmoid))),
		"Softplus":   plain(real64(func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) })),
		"HardSwish":  plain(onFloats(hardSwish[float32], hardSwish[float64])),
		"Clip":       plain(typed{clip[float32], clip[float64], clip[int64], clip[uint64]}.kernel(1)),

		"LeakyRelu":   bindLeakyRelu,
		"Elu":         bindElu,
		"HardSigmoid": bindHardSigmoid,
	})
}

// A pointwise function sets each element of dst from that of x, which may be dst.
type pointwise[T tensor.Element] func(dst, x []T)

// mapping is the kernel that applies f to its input.
func mapping[T tensor.Element](f pointwise[T]) eval.Kernel {
	onFirst := func(dst, x, _ []T) { f(dst, x) }
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		combine(c, onFirst, c.Overwrite(0, 0), x, x)
		return nil
	}
}

func numeric(f32 pointwise[float32], f64 pointwise[float64], i64 pointwise[int64], u64 pointwise[uint64]) eval.Binder {
	return plain(lifted(1, typed{mapping(f32), mapping(f64), mapping(i64), mapping(u64)}.kernel(1)))
}

func onFloats(f32 pointwise[float32], f64 pointwise[float64]) eval.Kernel {
	return widened(asFloat, 1, typed{f32: mapping(f32), f64: mapping(f64)}.run)
}

// real64 is the kernel of a function that is always computed in float64.
func real64(f func(float64) float64) eval.Kernel {
	return onFloats(through[float32](f), through[float64](f))
}

func through[T float32 | float64](f func(float64) float64) pointwise[T] {
	return func(dst, x []T) {
		for i := range dst {
			dst[i] = T(f(float64(x[i])))
		}
	}
}

func negate[T wide](dst, x []T) {
	for i := range dst {
		dst[i] = -x[i]
	}
}

func magnitude[T wide](dst, x []T) {
	unsigned := tensor.DTypeOf[T]() == tensor.U64
	for i, v := range x[:len(dst)] {
		if !unsigned {
			v = max(v, -v)
		}
		dst[i] = v
	}
}

// sign leaves zero and NaN as they are.
func sign[T wide](dst, x []T) {
	one := T(1)
	for i, v := range x[:len(dst)] {
		if v > 0 {
			v = one
		} else if v < 0 {
			v = -one
		}
		dst[i] = v
	}
}

func reciprocal[T float32 | float64](dst, x []T) {
	for i := range dst {
		dst[i] = 1 / x[i]
	}
}

func hardSwish[T float32 | float64](dst, x []T) {
	for i := range dst {
		dst[i] = x[i] * min(max(x[i]*(1.0/6)+0.5, 0), 1)
	}
}

func bindHardSigmoid(n *ir.Node) (eval.Kernel, error) {
	alpha, beta := ir.Attr[float32](n, "alpha", 0.2), ir.Attr[float32](n, "beta", 0.5)
	return onFloats(hardSigmoid(alpha, beta), hardSigmoid(float64(alpha), float64(beta))), nil
}

func hardSigmoid[T float32 | float64](alpha, beta T) pointwise[T] {
	return func(dst, x []T) {
		for i := range dst {
			dst[i] = min(max(alpha*x[i]+beta, 0), 1)
		}
	}
}

func bindLeakyRelu(n *ir.Node) (eval.Kernel, error) {
	alpha := ir.Attr[float32](n, "alpha", 0.01)
	return onFloats(leakyRelu(alpha), leakyRelu(float64(alpha))), nil
}

// leakyRelu has no branch, as the signs of activations cannot be predicted.
func leakyRelu[T float32 | float64](alpha T) pointwise[T] {
	return func(dst, x []T) {
		for i := range dst {
			dst[i] = max(x[i], 0) + alpha*min(x[i], 0)
		}
	}
}

func bindElu(n *ir.Node) (eval.Kernel, error) {
	alpha := float64(ir.Attr[float32](n, "alpha", 1))
	return real64(func(x float64) float64 {
		if x < 0 {
			return alpha * math.Expm1(x)
		}
		return x
	}), nil
}

func clip[T wide](c *eval.Call) error {
	low, lowErr := numberOf(c, 1, lowest[T](tensor.DTypeOf[T]()))
	high, highErr := numberOf(c, 2, highest[T](tensor.DTypeOf[T]()))
	if err := errors.Join(lowErr, highErr); err != nil {
		return err
	}
	dst := tensor.Data[T](c.Overwrite(0, 0))
	for i, v := range tensor.Data[T](c.Tensor(0)) {
		dst[i] = min(max(v, low), high)
	}
	return nil
}
