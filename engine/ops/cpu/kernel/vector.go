package kernel

import "math"

// Add sets dst to x + y.
func Add(dst, x, y []float32) { active.add(dst, exactly(x, len(dst)), exactly(y, len(dst))) }

// Sub sets dst to x - y.
func Sub(dst, x, y []float32) { active.sub(dst, exactly(x, len(dst)), exactly(y, len(dst))) }

// Mul sets dst to x·y.
func Mul(dst, x, y []float32) { active.mul(dst, exactly(x, len(dst)), exactly(y, len(dst))) }

// Div sets dst to x/y.
func Div(dst, x, y []float32) { active.div(dst, exactly(x, len(dst)), exactly(y, len(dst))) }

// Max sets dst to the greater of x and y, or to NaN where either is NaN.
func Max(dst, x, y []float32) { active.max(dst, exactly(x, len(dst)), exactly(y, len(dst))) }

// Sqrt sets dst to the square root of x.
func Sqrt(dst, x []float32) { active.sqrt(dst, exactly(x, len(dst))) }

// Fill sets every element to value.
func Fill(dst []float32, value float32) { active.fill(dst, value) }

// Scale sets dst to x·scale.
func Scale(dst, x []float32, scale float32) {
	// Negative zero is the one shift that changes nothing, not even the sign of a zero.
	Affine(dst, x, scale, math.Float32frombits(1<<31))
}

// Affine sets dst to x·scale + shift.
func Affine(dst, x []float32, scale, shift float32) {
	active.affine(dst, exactly(x, len(dst)), scale, shift)
}

// Clamp sets dst to the number from low to high that is nearest to x. NaN stays NaN.
func Clamp(dst, x []float32, low, high float32) { active.clamp(dst, exactly(x, len(dst)), low, high) }

// Axpy adds x·scale to dst.
func Axpy(dst, x []float32, scale float32) { active.axpy(dst, exactly(x, len(dst)), scale) }

// Sum adds up x.
func Sum(x []float32) float32 { return active.sum(x) }

// Dot is the sum of x·y.
func Dot(x, y []float32) float32 { return active.dot(x, exactly(y, len(x))) }

// SquaredDistance is the sum of (x-y)².
func SquaredDistance(x, y []float32) float32 { return active.squaredDistance(x, exactly(y, len(x))) }

// Greatest is the maximum of x: minus infinity if x is empty, and NaN if it holds one.
func Greatest(x []float32) float32 { return active.greatest(x) }

// MaxAbs is the greatest magnitude in x: zero if x is empty, and NaN if it holds one.
func MaxAbs(x []float32) float32 { return active.maxAbs(x) }

// AllFinite reports whether x is free of NaN and infinities.
func AllFinite(x []float32) bool { return MaxAbs(x) <= math.MaxFloat32 }

// one is a matrix of any size whose elements are all 1.
var one = Matrix{Data: []float32{1}}

// SumRows sets dst to the sum of the rows of x, which are as long as dst. They must not overlap.
func SumRows(dst, x []float32) {
	if n := len(dst); n > 0 {
		Gemm(1, Product{M: 1, N: n, K: len(x) / n, A: one, B: RowMajor(x, n), C: RowMajor(dst, n)})
	}
}
