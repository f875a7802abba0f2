package kernel

import (
	"math"
	"slices"

	"github.com/x448/float16"

	"bbnode/ir/tensor"
)

// portableLanes is only a unit for cutting up work.
const portableLanes = 16

// portable is the instruction set of plain Go.
var portable = instructionSet{
	name:  "Go",
	lanes: portableLanes,
	tiles: slices.Repeat([][]func(*tile){slices.Repeat([]func(*tile){tileGo}, 5)}, 4),
	dots:  slices.Repeat([]func(*dotTile){dotsGo}, 4),

	add: func(dst, x, y []float32) { each2(dst, x, y, func(x, y float32) float32 { return x + y }) },
	sub: func(dst, x, y []float32) { each2(dst, x, y, func(x, y float32) float32 { return x - y }) },
	mul: func(dst, x, y []float32) { each2(dst, x, y, func(x, y float32) float32 { return x * y }) },
	div: func(dst, x, y []float32) { each2(dst, x, y, func(x, y float32) float32 { return x / y }) },
	max: func(dst, x, y []float32) { each2(dst, x, y, func(x, y float32) float32 { return max(x, y) }) },

	relu:     func(dst, x []float32) { each(dst, x, func(x float32) float32 { return max(x, 0) }) },
	reluGrad: func(dst, dy, y []float32) { each2(dst, dy, y, gate) },
	sqrt:     precisely(math.Sqrt),
	exp:      precisely(math.Exp),
	tanh:     precisely(math.Tanh),
	erf:      precisely(math.Erf),
	sigmoid:  precisely(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }),
	gelu:     precisely(func(x float64) float64 { return x * normalBelow(x) }),
	geluGrad: func(dst, dy, x []float32) {
		each2(dst, dy, x, func(dy, x float32) float32 {
			v := float64(x)
			return dy * float32(normalBelow(v)+v*math.Exp(-v*v/2)/(math.Sqrt2*math.SqrtPi))
		})
	},

	fill: func(dst []float32, value float32) { each(dst, dst, func(float32) float32 { return value }) },
	affine: func(dst, x []float32, scale, shift float32) {
		each(dst, x, func(x float32) float32 { return x*scale + shift })
	},
	clamp: func(dst, x []float32, low, high float32) {
		each(dst, x, func(x float32) float32 { return min(max(x, low), high) })
	},
	axpy: func(dst, x []float32, scale float32) {
		each2(dst, dst, x, func(sum, x float32) float32 { return sum + x*scale })
	},
	sum:                 func(x []float32) float32 { return sumOf(x, x, func(x, _ float32) float32 { return x }) },
	dot:                 dotGo,
	squaredDistance:     squaredDistanceGo,
	dotEach:             oneByOne(dotGo),
	squaredDistanceEach: oneByOne(squaredDistanceGo),
	prefetch:            func([]byte) {},
	greatest: func(x []float32) float32 {
		most := float32(math.Inf(-1))
		for _, v := range x {
			most = max(most, v)
		}
		return most
	},
	maxAbs: func(x []float32) (most float32) {
		for _, v := range x {
			most = max(most, v, -v)
		}
		return most
	},

	sgd: func(dst, w, g []float32, step, decay float32) {
		each2(dst, w, g, func(w, g float32) float32 { return w + step*(g+decay*w) })
	},
	momentum: momentumGo,
	adam:     adamGo,

	equal:  func(dst []bool, x, y []float32) { each2(dst, x, y, func(x, y float32) bool { return x == y }) },
	less:   func(dst []bool, x, y []float32) { each2(dst, x, y, func(x, y float32) bool { return x < y }) },
	atMost: func(dst []bool, x, y []float32) { each2(dst, x, y, func(x, y float32) bool { return x <= y }) },
	choose: func(dst []float32, holds []bool, yes, no []float32) {
		for i := range dst {
			if holds[i] {
				dst[i] = yes[i]
			} else {
				dst[i] = no[i]
			}
		}
	},

	// The explicit conversions keep a compiler from fusing what the assembly rounds twice.
	accumulate: func(dst []float64, x []float32, scale float64) {
		for i := range dst {
			dst[i] += float64(float64(x[i]) * scale)
		}
	},
	narrow: func(dst []float32, x []float64, scale float64) {
		each(dst, x, func(x float64) float32 { return float32(x * scale) })
	},
	fromUint8: func(dst []float32, x []uint8, scale, shift float32) {
		each(dst, x, func(x uint8) float32 { return float32(float32(x)*scale) + shift })
	},
	fromInt8: func(dst []float32, x []int8, scale float32) {
		each(dst, x, func(x int8) float32 { return float32(x) * scale })
	},
	toInt8: func(dst []int8, x []float32, scale float32) {
		each(dst, x, func(x float32) int8 {
			if v := float64(x * scale); !math.IsNaN(v) {
				return int8(math.RoundToEven(max(-math.MaxInt8, min(math.MaxInt8, v))))
			}
			return 0
		})
	},
	fromFloat16:  func(dst []float32, x []half) { each(dst, x, half.Float32) },
	toFloat16:    func(dst []half, x []float32) { each(dst, x, float16.Fromfloat32) },
	fromBFloat16: func(dst []float32, x []brainHalf) { each(dst, x, brainHalf.Float32) },
	toBFloat16:   func(dst []brainHalf, x []float32) { each(dst, x, tensor.ToBFloat16) },

	copyRows: copySpaced(1), copyEvens: copySpaced(2), addRows: addSpaced(1), addToEvens: addSpaced(2),
	transpose: func(dst, src []float32, rows, cols, dstRow, srcRow int) {
		copySpaced(srcRow)(dst, src, 1, cols, rows, 0, 0, dstRow, 1)
	},

	gatherProducts: gatherProductsGo, scatterProducts: scatterProductsGo,

	claim: claimGo, maxOfSquares: maxOfSquaresGo, maxOfSquaresGrad: maxOfSquaresGradGo,

	softmax: softmaxGo, softmaxGrad: softmaxGradGo,
	rowMoments: rowMomentsGo, layerNorm: layerNormGo, layerNormGrad: layerNormGradGo,
	channelMoments: channelMomentsGo, channelAffine: channelAffineGo, channelGradSums: channelGradSumsGo,
}

func each[To, From any](dst []To, x []From, f func(From) To) {
	for i, v := range x[:len(dst)] {
		dst[i] = f(v)
	}
}

func each2[To any](dst []To, x, y []float32, f func(x, y float32) To) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = f(x[i], y[i])
	}
}

// sumOf adds in float64, to be as accurate as the many partial sums of the assembly are.
func sumOf(x, y []float32, term func(x, y float32) float32) float32 {
	var sum float64
	for i, v := range x {
		sum += float64(term(v, y[i]))
	}
	return float32(sum)
}

func precisely(f func(float64) float64) func(dst, x []float32) {
	return func(dst, x []float32) { each(dst, x, func(x float32) float32 { return float32(f(float64(x))) }) }
}

func dotGo(x, y []float32) float32 { return sumOf(x, y, func(x, y float32) float32 { return x * y }) }

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// gate is the gradient of a ReLU whose result was y.
func gate(dy, y float32) float32 {
	if y <= 0 {
		return 0
	}
	return dy
}

func flush(x float32) float32 {
	if -negligible < x && x < negligible {
		return 0
	}
	return x
}

func momentumGo(dst, w, g, v []float32, gradientStep, velocityStep, momentum, decay float32) {
	for i := range dst {
		gradient := g[i] + decay*w[i]
		v[i] = flush(momentum*v[i] + gradient)
		dst[i] = w[i] + (gradientStep*gradient + velocityStep*v[i])
	}
}

func adamGo(dst, w, g, m, v []float32, step, keep, decay, gain1, gain2, correction, epsilon float32) {
	for i := range dst {
		gradient := g[i] + decay*w[i]
		m[i] = flush(m[i] + gain1*(gradient-m[i]))
		v[i] = flush(v[i] + gain2*(gradient*gradient-v[i]))
		dst[i] = keep*w[i] + step*(m[i]/(float32(math.Sqrt(float64(v[i])))*correction+epsilon))
	}
}
