package kernel

import "math"

// Relu sets dst to the greater of x and zero. NaN stays NaN.
func Relu(dst, x []float32) { active.relu(dst, exactly(x, len(dst))) }

// ReluGrad sets dx to zero where y is at most zero, and to dy elsewhere.
func ReluGrad(dx, dy, y []float32) { active.reluGrad(dx, exactly(dy, len(dx)), exactly(y, len(dx))) }

// Exp sets dst to eˣ. Results below 1e-37 may become zero.
func Exp(dst, x []float32) { active.exp(dst, exactly(x, len(dst))) }

// Sigmoid sets dst to 1/(1+e⁻ˣ).
func Sigmoid(dst, x []float32) { active.sigmoid(dst, exactly(x, len(dst))) }

// Tanh sets dst to the hyperbolic tangent of x.
func Tanh(dst, x []float32) { active.tanh(dst, exactly(x, len(dst))) }

// Erf sets dst to the error function of x.
func Erf(dst, x []float32) { active.erf(dst, exactly(x, len(dst))) }

// Gelu sets dst to x times the probability that a standard normal variable is below x.
func Gelu(dst, x []float32) { active.gelu(dst, exactly(x, len(dst))) }

// GeluGrad sets dx to dy times the slope of [Gelu] at x.
func GeluGrad(dx, dy, x []float32) { active.geluGrad(dx, exactly(dy, len(dx)), exactly(x, len(dx))) }

// The usual approximation of Gelu is x·(1+tanh u)/2, which is x·sigmoid(2u), for this 2u:
// geluLinear·x + geluCubic·x³.
const (
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = 0.044715 * geluLinear
)

// geluGate sets dst, which must not be x, to sigmoid(2u).
func geluGate(dst, x []float32) {
	Mul(dst, x, x)
	Affine(dst, dst, geluCubic, geluLinear)
	Mul(dst, dst, x)
	Sigmoid(dst, dst)
}

// TanhGelu sets dst to the approximation of [Gelu] by a hyperbolic tangent.
func TanhGelu(dst, x []float32) {
	w := newWorkspace()
	defer w.release()
	gate := w.floats(len(dst))
	geluGate(gate, x)
	Mul(dst, gate, x)
}

// TanhGeluGrad sets dx to dy times the slope of [TanhGelu] at x.
func TanhGeluGrad(dx, dy, x []float32) {
	w := newWorkspace()
	defer w.release()
	gate, rest, slope := w.floats(len(dx)), w.floats(len(dx)), w.floats(len(dx))
	geluGate(gate, x)
	Affine(rest, gate, -1, 1)
	Mul(rest, rest, gate)
	Mul(rest, rest, x)
	Mul(slope, x, x)
	Affine(slope, slope, 3*geluCubic, geluLinear)
	Mul(slope, slope, rest)
	Add(slope, slope, gate)
	Mul(dx, dy, slope)
}
