package kernel

import (
	"math"
	"slices"
)

// rowsIn is the number of rows of n elements in x, which must hold whole rows.
func rowsIn(x []float32, n int) int {
	if len(x) == 0 {
		return 0
	}
	if n <= 0 || len(x)%n != 0 {
		panic("kernel: a slice does not hold whole rows")
	}
	return len(x) / n
}

// Softmax sets each row of n elements to eˣ divided by its sum.
func Softmax(y, x []float32, n int) { active.softmax(y, exactly(x, len(y)), rowsIn(y, n), n) }

// SoftmaxGrad takes dy back through the [Softmax] that gave y.
func SoftmaxGrad(dx, dy, y []float32, n int) {
	active.softmaxGrad(dx, exactly(dy, len(dx)), exactly(y, len(dx)), rowsIn(dx, n), n)
}

// LogSoftmax is the logarithm of [Softmax], and stays finite where that is zero.
func LogSoftmax(y, x []float32, n int) {
	w := newWorkspace()
	defer w.release()
	powers := w.floats(min(n, len(y)))
	for r := range rowsIn(y, n) {
		y, x := y[r*n:][:n], x[r*n:][:n]
		Affine(y, x, 1, -slices.Max(x))
		Exp(powers, y)
		Affine(y, y, 1, -float32(math.Log(float64(Sum(powers)))))
	}
}

// LogSoftmaxGrad takes dy back through the [LogSoftmax] that gave y.
func LogSoftmaxGrad(dx, dy, y []float32, n int) {
	w := newWorkspace()
	defer w.release()
	shares := w.floats(min(n, len(dx)))
	for r := range rowsIn(dx, n) {
		dy := dy[r*n:][:n]
		Exp(shares, y[r*n:])
		Scale(shares, shares, Sum(dy))
		Sub(dx[r*n:][:n], dy, shares)
	}
}
