package cpu

import (
	"errors"
	"math"
	"sync"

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
		"HardSwish":  plain(hardSwish),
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

// clamp sets dst to the number from low to high that is nearest to x.
func clamp[T wide](dst, x []T, low, high T) {
	if floats, ok := any(dst).([]float32); ok {
		kernel.Clamp(floats, any(x).([]float32), float32(low), float32(high))
		return
	}
	for i := range dst {
		dst[i] = min(max(x[i], low), high)
	}
}

// inPieces gives f pieces of its operands that stay in the first cache, and a spare one.
func inPieces(f func(dst, x, spare []float32)) pointwise[float32] {
	return func(dst, x []float32) {
		spare := spares.Get().(*[spreadLength]float32)
		defer spares.Put(spare)
		for at := 0; at < len(dst); at += len(spare) {
			n := min(len(spare), len(dst)-at)
			f(dst[at:][:n], x[at:], spare[:n])
		}
	}
}

var spares = sync.Pool{New: func() any { return new([spreadLength]float32) }}

func hardSigmoid(dst, x []float32, alpha, beta float32) {
	kernel.Affine(dst, x, alpha, beta)
	kernel.Clamp(dst, dst, 0, 1)
}

var hardSwish = onFloats(inPieces(func(dst, x, gate []float32) {
	hardSigmoid(gate, x, 1.0/6, 0.5)
	kernel.Mul(dst, x, gate)
}), through[float64](func(x float64) float64 { return x * min(max(x/6+0.5, 0), 1) }))

func bindHardSigmoid(n *ir.Node) (eval.Kernel, error) {
	alpha, beta := ir.Attr[float32](n, "alpha", 0.2), ir.Attr[float32](n, "beta", 0.5)
	return onFloats(func(dst, x []float32) { hardSigmoid(dst, x, alpha, beta) },
		through[float64](func(x float64) float64 { return min(max(float64(alpha)*x+float64(beta), 0), 1) })), nil
}

func bindLeakyRelu(n *ir.Node) (eval.Kernel, error) {
	alpha := ir.Attr[float32](n, "alpha", 0.01)
	return onFloats(inPieces(func(dst, x, negative []float32) {
		kernel.Clamp(negative, x, float32(math.Inf(-1)), 0)
		kernel.Relu(dst, x)
		kernel.Axpy(dst, negative, alpha)
	}), through[float64](func(x float64) float64 { return max(x, 0) + float64(alpha)*min(x, 0) })), nil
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
	clamp(tensor.Data[T](c.Overwrite(0, 0)), tensor.Data[T](c.Tensor(0)), low, high)
	return nil
}
