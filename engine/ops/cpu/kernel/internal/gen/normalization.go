package main

import "math"

// rows runs body for each of the function's rows of n elements, and moves the pointers on by the
// argument called stride.
func (f *function) rows(stride string, pointers []reg, body func(row extent)) {
	row := f.extentOf(f.word("n"))
	f.repeat(f.word("rows"), func() {
		body(row)
		f.advance(f.inBytes(f.word(stride)), pointers...)
	})
}

// total has, in every lane, the sum of a term over a row. The term is zero beyond the row's end.
func (e extent) total(term func(cursor) vec) vec {
	sum := e.op(e.zero)
	e.sweep(func(c cursor) { e.emit(e.add, sum, sum, term(c)) })
	return e.across(e.add, sum)
}

// centred loads x less the mean, with zero beyond the row's end.
func (c cursor) centred(x reg, mean vec) vec { return c.pad(c.f.op(c.f.sub, c.load(x), mean), 0) }

func softmax(u *unit) {
	u.kernel("softmax", "(y, x []float32, rows, n int)", func(f *function) {
		y, x := f.base("y"), f.base("x")
		f.rows("n", []reg{y, x}, func(row extent) {
			most := f.number(math.Inf(-1))
			row.sweep(func(c cursor) { f.emit(f.max, most, most, c.pad(c.load(x), math.Inf(-1))) })
			most = f.across(f.max, most)
			sum := row.total(func(c cursor) vec {
				e := f.exp(f.op(f.sub, c.load(x), most))
				c.store(y, e)
				return c.pad(e, 0)
			})
			scale := f.op(f.div, f.number(1), sum)
			row.sweep(func(c cursor) { c.store(y, f.op(f.mul, c.load(y), scale)) })
		})
	})
	u.kernel("softmaxGrad", "(dx, dy, y []float32, rows, n int)", func(f *function) {
		dx, dy, y := f.base("dx"), f.base("dy"), f.base("y")
		f.rows("n", []reg{dx, dy, y}, func(row extent) {
			mean := row.total(func(c cursor) vec { return f.op(f.mul, c.load(dy), c.load(y)) })
			row.sweep(func(c cursor) { c.store(dx, f.op(f.mul, f.op(f.sub, c.load(dy), mean), c.load(y))) })
		})
	})
}

func normalization(u *unit) {
	layerNorm(u)
	batchNorm(u)
}

func layerNorm(u *unit) {
	u.kernel("rowMoments", "(means, factors, x []float32, rows, n int, share, epsilon float32)", func(f *function) {
		means, factors, x := f.base("means"), f.base("factors"), f.base("x")
		share, epsilon, one := f.scalar("share"), f.scalar("epsilon"), f.first(f.copyOf(immediate(1)))
		f.rows("n", []reg{x}, func(row extent) {
			mean := f.op(f.mul, row.total(func(c cursor) vec { return c.load(x) }), share)
			squares := row.total(func(c cursor) vec {
				d := c.centred(x, mean)
				return f.op(f.mul, d, d)
			})
			f.write(mean, address{base: means}, one)
			f.write(f.op(f.div, f.number(1), f.op(f.sqrt, f.mulAdd(squares, share, epsilon))), address{base: factors}, one)
			f.advance(immediate(floatSize), means, factors)
		})
	})
	// standardizer gives a row's factor, and a function that loads the row standardized.
	standardizer := func(f *function, x, means, factors reg) (vec, func(cursor) vec) {
		mean, factor := f.op(f.splat, address{base: means}), f.op(f.splat, address{base: factors})
		f.advance(immediate(floatSize), means, factors)
		return factor, func(c cursor) vec { return f.op(f.mul, c.centred(x, mean), factor) }
	}
	u.kernel("layerNorm", "(y, x, means, factors, scale, bias []float32, rows, n int)", func(f *function) {
		y, x, scale, bias := f.base("y"), f.base("x"), f.base("scale"), f.base("bias")
		means, factors := f.base("means"), f.base("factors")
		f.rows("n", []reg{y, x}, func(row extent) {
			_, standard := standardizer(f, x, means, factors)
			row.sweep(func(c cursor) { c.store(y, f.mulAdd(standard(c), c.load(scale), c.load(bias))) })
		})
	})
	const gradient = "(dx, dScale, dBias, dy, x, means, factors, scale []float32, rows, n int, share float32)"
	u.kernel("layerNormGrad", gradient, func(f *function) {
		dx, dy, x, scale := f.base("dx"), f.base("dy"), f.base("x"), f.base("scale")
		dScale, dBias, means, factors := f.base("dScale"), f.base("dBias"), f.base("means"), f.base("factors")
		share := f.op(f.sub, f.number(0), f.scalar("share"))
		f.rows("n", []reg{dx, dy, x}, func(row extent) {
			factor, standard := standardizer(f, x, means, factors)
			along := f.op(f.zero)
			level := row.total(func(c cursor) vec {
				g, z := c.load(dy), standard(c)
				c.store(dScale, f.mulAdd(g, z, c.load(dScale)))
				c.store(dBias, f.op(f.add, g, c.load(dBias)))
				g = f.op(f.mul, g, c.load(scale))
				f.emit(f.addProduct, along, g, z)
				return g
			})
			level, slope := f.op(f.mul, level, share), f.op(f.mul, f.across(f.add, along), share)
			row.sweep(func(c cursor) {
				g := f.mulAdd(c.load(dy), c.load(scale), f.mulAdd(standard(c), slope, level))
				c.store(dx, f.op(f.mul, g, factor))
			})
		})
	})
}

// nextRow points to the row after x in its channel. The processor would not guess that jump.
func (f *function) nextRow(x reg) reg { return f.update(f.inBytes(f.word("stride")), f.plus, x) }

// batchNorm writes kernels for one channel, whose rows lie stride elements apart.
func batchNorm(u *unit) {
	const channel = "rows, n, stride int, centre"
	u.kernel("channelMoments", "(x []float32, "+channel+" float32) (sum, squares float32)", func(f *function) {
		x, centre, sums, squares := f.base("x"), f.scalar("centre"), f.zeros(sumWays), f.zeros(sumWays)
		f.rows("stride", []reg{x}, func(row extent) {
			nextX := f.nextRow(x)
			row.unrolled(sumWays, func(c cursor) {
				c.fetch(nextX)
				d := c.centred(x, centre)
				f.emit(f.add, sums[c.way], sums[c.way], d)
				f.emit(f.addProduct, squares[c.way], d, d)
			})
		})
		f.give("sum", f.across(f.add, sums...))
		f.give("squares", f.across(f.add, squares...))
	})
	u.kernel("channelAffine", "(y, x, z []float32, "+channel+", scale, zScale, shift, floor float32)", func(f *function) {
		y, x, z, hasZ := f.base("y"), f.base("x"), f.base("z"), f.length("z")
		centre, scale, zScale := f.scalar("centre"), f.scalar("scale"), f.scalar("zScale")
		shift, floor := f.scalar("shift"), f.scalar("floor")
		f.rows("stride", []reg{y, x, z}, func(row extent) {
			nextY, nextZ := f.nextRow(y), f.nextRow(z)
			row.sweep(func(c cursor) {
				c.fetch(nextY)
				v := f.mulAdd(f.op(f.sub, c.load(x), centre), scale, shift)
				f.when(hasZ, func() {
					c.fetch(nextZ)
					f.emit(f.addProduct, v, c.load(z), zScale)
				})
				c.store(y, f.op(f.max, floor, v))
			})
		})
	})
	u.kernel("channelGradSums", "(gated, dy, y, x []float32, "+channel+" float32) (sum, along float32)", func(f *function) {
		const ways = 2
		gated, dy, y, x, hasY := f.base("gated"), f.base("dy"), f.base("y"), f.base("x"), f.length("y")
		centre, sums, along := f.scalar("centre"), f.zeros(ways), f.zeros(ways)
		f.rows("stride", []reg{gated, dy, y, x}, func(row extent) {
			nextDY, nextY := f.nextRow(dy), f.nextRow(y)
			row.unrolled(ways, func(c cursor) {
				c.fetch(nextDY)
				g := c.load(dy)
				f.when(hasY, func() {
					c.fetch(nextY)
					f.emit(f.move, g, f.gate(g, c.load(y)))
					c.store(gated, g)
				})
				f.emit(f.add, sums[c.way], sums[c.way], g)
				f.emit(f.addProduct, along[c.way], g, c.centred(x, centre))
			})
		})
		f.give("sum", f.across(f.add, sums...))
		f.give("along", f.across(f.add, along...))
	})
}
