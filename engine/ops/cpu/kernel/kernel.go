// Package kernel holds the numerical loops on float32 slices: matrix products, convolution,
// pooling, normalization, activations, optimizer steps and conversions.
//
// Drivers in Go check bounds, cut the work into blocks and share it among threads. The innermost
// loops come from an instruction set that is chosen when the program starts: AVX-512, AVX2, NEON,
// or plain Go, which is also what the others are tested against.
//
// A function's first slice is its result and sets the length; it may be one of the inputs, unless
// the function says otherwise. A slice that is too short causes a panic. Results do not depend on
// the number of threads, but their last bits do depend on the instruction set.
package kernel

import (
	"math"
	"math/bits"

	"bbnode/ir/tensor"
)

//go:generate go run ./internal/gen

type (
	half      = tensor.Float16
	brainHalf = tensor.BFloat16
)

// instructionSet is the innermost loops. They check no bounds, and portable says what each does.
type instructionSet struct {
	name string
	// lanes is the number of float32 in a vector, a power of two.
	lanes int

	// tiles and dots are indexed by rows-1, and exist for what [nextHeight] gives. A row of tiles has
	// one for each number of vectors, whose last may be partial, and then one for the greatest width.
	tiles [][]func(*tile)
	dots  []func(*dotTile)

	add, sub, mul, div, max, reluGrad, geluGrad func(dst, x, y []float32)
	sqrt, relu, exp, sigmoid, tanh, erf, gelu   func(dst, x []float32)
	fill                                        func(dst []float32, value float32)
	affine                                      func(dst, x []float32, scale, shift float32)
	clamp                                       func(dst, x []float32, low, high float32)
	axpy                                        func(dst, x []float32, scale float32)
	sum, maxAbs, greatest                       func(x []float32) float32
	dot, squaredDistance                        func(x, y []float32) float32

	prefetch func(x []byte)
	// These take from 1 to distanceRows rows.
	dotEach, squaredDistanceEach func(dst, x []float32, rows [][]float32)

	sgd      func(dst, w, g []float32, step, decay float32)
	momentum func(dst, w, g, v []float32, gradientStep, velocityStep, momentum, decay float32)
	adam     func(dst, w, g, m, v []float32, step, keep, decay, gain1, gain2, correction, epsilon float32)

	// Conditions and conversions take whole vectors only.
	equal, less, atMost func(dst []bool, x, y []float32)
	choose              func(dst []float32, holds []bool, yes, no []float32)

	accumulate   func(dst []float64, x []float32, scale float64)
	narrow       func(dst []float32, x []float64, scale float64)
	fromUint8    func(dst []float32, x []uint8, scale, shift float32)
	fromInt8     func(dst []float32, x []int8, scale float32)
	toInt8       func(dst []int8, x []float32, scale float32)
	fromFloat16  func(dst []float32, x []half)
	toFloat16    func(dst []half, x []float32)
	fromBFloat16 func(dst []float32, x []brainHalf)
	toBFloat16   func(dst []brainHalf, x []float32)

	copyRows, addRows, copyEvens, addToEvens blockFunc
	// transpose takes at most lanes rows.
	transpose func(dst, src []float32, rows, cols, dstRow, srcRow int)

	gatherProducts  func(sums, seed, factors, x []float32, places, offsets []int32, ahead, step uintptr, floor float32)
	scatterProducts func(dst, factors, x []float32, places, offsets []int32, ahead, step uintptr)

	claim            func(dx, pending, x, y []float32)
	maxOfSquares     func(y, x []float32, rows, n, xRow int)
	maxOfSquaresGrad func(dx, dy, x []float32, rows, n, xRow int, floor float32)

	softmax       func(y, x []float32, rows, n int)
	softmaxGrad   func(dx, dy, y []float32, rows, n int)
	rowMoments    func(means, factors, x []float32, rows, n int, share, epsilon float32)
	layerNorm     func(y, x, means, factors, scale, bias []float32, rows, n int)
	layerNormGrad func(dx, dScale, dBias, dy, x, means, factors, scale []float32, rows, n int, share float32)

	channelMoments  func(x []float32, rows, n, stride int, centre float32) (sum, squares float32)
	channelAffine   func(y, x, z []float32, rows, n, stride int, centre, scale, zScale, shift, floor float32)
	channelGradSums func(gated, dy, y, x []float32, rows, n, stride int, centre float32) (sum, along float32)
}

// blockFunc works on planes of rows of n > 0 elements.
type blockFunc func(dst, src []float32, planes, rows, n, dstPlane, srcPlane, dstRow, srcRow int)

// active is the best instruction set of this machine. Only tests change it.
var active = supported()[0]

// exactly is the first n elements of x. Unlike x[:n], it does not reach into spare capacity.
func exactly[T any](x []T, n int) []T { return x[:len(x):len(x)][:n] }

// reach is the distance from the first to the last of count > 0 things that lie stride apart. It
// is small enough for a few such distances to be added safely.
func reach(count, stride int) int {
	high, low := bits.Mul(uint(count-1), uint(stride))
	if count <= 0 || stride < 0 || high != 0 || low > math.MaxInt/4 {
		panic("kernel: a size or a stride is out of range")
	}
	return int(low)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// evenBlock is the size of block, at most limit, that cuts n > 0 into the fewest and most even ones.
func evenBlock(n, limit int) int { return ceilDiv(n, ceilDiv(n, limit)) }

// floorOf is the bound below which a ReLU, or the lack of one, lets nothing through.
func floorOf(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}
