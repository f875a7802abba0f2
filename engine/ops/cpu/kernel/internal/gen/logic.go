package main

// logic writes the kernels that make and use conditions. They take whole vectors only.
func logic(u *unit) {
	for _, op := range [][2]string{{"equal", u.ifEqual}, {"less", u.ifLess}, {"atMost", u.ifAtMost}} {
		u.kernel(op[0], "(dst []bool, x, y []float32)", func(f *function) {
			y, yes, no := f.base("y"), f.bits(1), f.bits(0)
			f.converting(f.lanes, 1, floatSize, func(dst, x address) {
				f.emit(f.storeInt8, f.op(op[1], f.read(x, ""), f.read(address{base: y}, ""), yes, no), dst)
				f.advance(immediate(f.vectorSize()), y)
			})
		})
	}
	u.kernel("choose", "(dst []float32, x []bool, yes, no []float32)", func(f *function) {
		yes, no, zero := f.base("yes"), f.base("no"), f.bits(0)
		f.converting(f.lanes, floatSize, 1, func(dst, x address) {
			holds := f.op(f.intToFloat, f.op(f.loadUint8, x))
			f.write(f.op(f.ifLess, zero, holds, f.read(address{base: yes}, ""), f.read(address{base: no}, "")), dst, "")
			f.advance(immediate(f.vectorSize()), yes, no)
		})
	})
}
