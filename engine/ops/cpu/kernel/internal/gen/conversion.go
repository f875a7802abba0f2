package main

// converting runs body for each step elements of dst and x, whose elements have the given sizes.
// The length must be a whole number of vectors.
func (f *function) converting(step, dstSize, xSize int, body func(dst, x address)) {
	dst, x := f.base("dst"), f.base("x")
	f.while(f.copyOf(immediate(0)), f.length("dst"), step, func() {
		body(address{base: dst}, address{base: x})
		f.advance(immediate(step*dstSize), dst)
		f.advance(immediate(step*xSize), x)
	})
}

func conversions(u *unit) {
	u.kernel("accumulate", "(dst []float64, x []float32, scale float64)", func(f *function) {
		scale := f.op(f.splatArgument64, f.argument("scale", "", 0))
		f.converting(f.lanes/2, 8, floatSize, func(dst, x address) {
			f.write(f.op(f.add64, f.read(dst, ""), f.op(f.mul64, f.op(f.loadWide, x), scale)), dst, "")
		})
	})
	u.kernel("narrow", "(dst []float32, x []float64, scale float64)", func(f *function) {
		scale := f.op(f.splatArgument64, f.argument("scale", "", 0))
		f.converting(f.lanes/2, floatSize, 8, func(dst, x address) {
			f.emit(f.storeNarrow, f.op(f.mul64, f.read(x, ""), scale), dst)
		})
	})
	u.kernel("fromUint8", "(dst []float32, x []uint8, scale, shift float32)", func(f *function) {
		scale, shift := f.scalar("scale"), f.scalar("shift")
		f.converting(f.lanes, floatSize, 1, func(dst, x address) {
			f.write(f.op(f.add, f.op(f.mul, f.op(f.intToFloat, f.op(f.loadUint8, x)), scale), shift), dst, "")
		})
	})
	u.kernel("fromInt8", "(dst []float32, x []int8, scale float32)", func(f *function) {
		scale := f.scalar("scale")
		f.converting(f.lanes, floatSize, 1, func(dst, x address) {
			f.write(f.op(f.mul, f.op(f.intToFloat, f.op(f.loadInt8, x)), scale), dst, "")
		})
	})
	u.kernel("toInt8", "(dst []int8, x []float32, scale float32)", func(f *function) {
		scale := f.scalar("scale")
		f.converting(f.lanes, 1, floatSize, func(dst, x address) {
			v := f.op(f.mul, f.read(x, ""), scale)
			v = f.op(f.ifEqual, v, v, v, f.number(0))
			f.emit(f.storeInt8, f.op(f.floatToInt, f.op(f.min, f.number(127), f.op(f.max, f.number(-127), v))), dst)
		})
	})
	u.kernel("fromFloat16", "(dst []float32, x []half)", func(f *function) {
		f.converting(f.lanes, floatSize, 2, func(dst, x address) { f.write(f.op(f.loadFloat16, x), dst, "") })
	})
	u.kernel("toFloat16", "(dst []half, x []float32)", func(f *function) {
		f.converting(f.lanes, 2, floatSize, func(dst, x address) { f.emit(f.storeFloat16, f.read(x, ""), dst) })
	})
	u.kernel("fromBFloat16", "(dst []float32, x []brainHalf)", func(f *function) {
		f.converting(f.lanes, floatSize, 2, func(dst, x address) { f.write(f.op(f.shiftLeft, f.op(f.loadUint16, x), 16), dst, "") })
	})
	u.kernel("toBFloat16", "(dst []brainHalf, x []float32)", func(f *function) {
		const quietBit = 1 << 22
		f.converting(f.lanes, 2, floatSize, func(dst, x address) {
			v := f.read(x, "")
			odd := f.op(f.and, f.op(f.shiftRight, v, 16), f.bits(1))
			rounded := f.op(f.addInt, f.op(f.addInt, v, f.bits(0x7fff)), odd)
			v = f.op(f.ifEqual, v, v, rounded, f.op(f.or, v, f.bits(quietBit)))
			f.emit(f.storeUint16, f.op(f.shiftRight, v, 16), dst)
		})
	})
}
