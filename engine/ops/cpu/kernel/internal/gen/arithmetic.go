package main

import "math"

// sumWays is the number of partial sums that hides the latency of an addition.
const sumWays = 4

// unary writes the kernel dst[i] = formula(x[i]).
func (u *unit) unary(name string, formula func(f *function, x vec) vec) {
	u.kernel(name, "(dst, x []float32)", func(f *function) {
		dst, x := f.base("dst"), f.base("x")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, formula(f, c.load(x))) })
	})
}

// binary writes the kernel dst[i] = formula(x[i], y[i]).
func (u *unit) binary(name string, formula func(f *function, x, y vec) vec) {
	u.kernel(name, "(dst, x, y []float32)", func(f *function) {
		dst, x, y := f.base("dst"), f.base("x"), f.base("y")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, formula(f, c.load(x), c.load(y))) })
	})
}

func arithmetic(u *unit) {
	for _, op := range [][2]string{{"add", u.add}, {"sub", u.sub}, {"mul", u.mul}, {"div", u.div}} {
		u.binary(op[0], func(f *function, x, y vec) vec { return f.op(op[1], x, y) })
	}
	u.binary("max", (*function).greater)
	u.unary("sqrt", func(f *function, x vec) vec { return f.op(f.sqrt, x) })
	u.kernel("fill", "(dst []float32, value float32)", func(f *function) {
		dst, value := f.base("dst"), f.scalar("value")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, value) })
	})
	u.kernel("affine", "(dst, x []float32, scale, shift float32)", func(f *function) {
		dst, x, scale, shift := f.base("dst"), f.base("x"), f.scalar("scale"), f.scalar("shift")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, f.mulAdd(c.load(x), scale, shift)) })
	})
	u.kernel("clamp", "(dst, x []float32, low, high float32)", func(f *function) {
		dst, x, low, high := f.base("dst"), f.base("x"), f.scalar("low"), f.scalar("high")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, f.op(f.min, high, f.op(f.max, low, c.load(x)))) })
	})
	u.kernel("axpy", "(dst, x []float32, scale float32)", func(f *function) {
		dst, x, scale := f.base("dst"), f.base("x"), f.scalar("scale")
		f.extentOf(f.length("dst")).sweep(func(c cursor) { c.store(dst, f.mulAdd(c.load(x), scale, c.load(dst))) })
	})
}

func reductions(u *unit) {
	// reduce gives the result of a kernel in which each vector of x changes a partial result.
	reduce := func(f *function, combine string, body func(c cursor, x, partial vec)) {
		x, partials := f.base("x"), f.zeros(sumWays)
		f.extentOf(f.length("x")).unrolled(sumWays, func(c cursor) { body(c, c.load(x), partials[c.way]) })
		f.give("result", f.across(combine, partials...))
	}
	const ofOne, ofTwo = "(x []float32) (result float32)", "(x, y []float32) (result float32)"
	u.kernel("sum", ofOne, func(f *function) {
		reduce(f, f.add, func(_ cursor, x, sum vec) { f.emit(f.add, sum, sum, x) })
	})
	// Magnitudes compare as their bits do, with NaN above infinity.
	u.kernel("maxAbs", ofOne, func(f *function) {
		reduce(f, f.maxInt, func(_ cursor, x, most vec) { f.emit(f.maxInt, most, most, f.abs(x)) })
	})
	u.kernel("greatest", ofOne, func(f *function) {
		x, most := f.base("x"), f.number(math.Inf(-1))
		f.extentOf(f.length("x")).sweep(func(c cursor) { f.emit(f.move, most, f.greater(most, c.pad(c.load(x), math.Inf(-1)))) })
		for _, swap := range f.swap {
			most = f.greater(most, f.op(swap, most))
		}
		f.give("result", most)
	})
	u.kernel("dot", ofTwo, func(f *function) {
		y := f.base("y")
		reduce(f, f.add, func(c cursor, x, sum vec) { f.emit(f.addProduct, sum, x, c.load(y)) })
	})
	u.kernel("squaredDistance", ofTwo, func(f *function) {
		y := f.base("y")
		reduce(f, f.add, func(c cursor, x, sum vec) {
			difference := f.op(f.sub, x, c.load(y))
			f.emit(f.addProduct, sum, difference, difference)
		})
	})
}
