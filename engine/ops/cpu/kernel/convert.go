package kernel

import "bbnode/ir/tensor"

// convert gives the whole vectors to the active instruction set, and the rest to plain Go. All of
// them convert to the same bits.
func convert[To, From any](dst []To, x []From, run func(set *instructionSet, dst []To, x []From)) {
	x = exactly(x, len(dst))
	whole := len(dst) &^ (active.lanes - 1)
	run(active, dst[:whole], x[:whole])
	run(&portable, dst[whole:], x[whole:])
}

// Accumulate adds x·weight to sum.
func Accumulate(sum []float64, x []float32, weight float64) {
	convert(sum, x, func(set *instructionSet, sum []float64, x []float32) { set.accumulate(sum, x, weight) })
}

// Narrow sets dst to sum·scale.
func Narrow(dst []float32, sum []float64, scale float64) {
	convert(dst, sum, func(set *instructionSet, dst []float32, sum []float64) { set.narrow(dst, sum, scale) })
}

// FromUint8 sets dst to x·scale + shift.
func FromUint8(dst []float32, x []uint8, scale, shift float32) {
	convert(dst, x, func(set *instructionSet, dst []float32, x []uint8) { set.fromUint8(dst, x, scale, shift) })
}

// FromInt8 sets dst to x·scale.
func FromInt8(dst []float32, x []int8, scale float32) {
	convert(dst, x, func(set *instructionSet, dst []float32, x []int8) { set.fromInt8(dst, x, scale) })
}

// ToInt8 sets dst to the integer from -127 to 127 that is nearest to x·scale, ties to even. NaN
// becomes zero.
func ToInt8(dst []int8, x []float32, scale float32) {
	convert(dst, x, func(set *instructionSet, dst []int8, x []float32) { set.toInt8(dst, x, scale) })
}

// FromFloat16 widens x.
func FromFloat16(dst []float32, x []tensor.Float16) {
	convert(dst, x, func(set *instructionSet, dst []float32, x []half) { set.fromFloat16(dst, x) })
}

// ToFloat16 rounds x to the nearest, ties to even.
func ToFloat16(dst []tensor.Float16, x []float32) {
	convert(dst, x, func(set *instructionSet, dst []half, x []float32) { set.toFloat16(dst, x) })
}

// FromBFloat16 widens x.
func FromBFloat16(dst []float32, x []tensor.BFloat16) {
	convert(dst, x, func(set *instructionSet, dst []float32, x []brainHalf) { set.fromBFloat16(dst, x) })
}

// ToBFloat16 rounds x to the nearest, ties to even.
func ToBFloat16(dst []tensor.BFloat16, x []float32) {
	convert(dst, x, func(set *instructionSet, dst []brainHalf, x []float32) { set.toBFloat16(dst, x) })
}
