package main

// negligible must equal the constant of that name in package kernel.
const negligible = 1e-30

// flusher loads its constants once, before a loop.
func (f *function) flusher() func(x vec) vec {
	magnitude, least, zero := f.bits(signBit-1), f.number(negligible), f.number(0)
	return func(x vec) vec { return f.op(f.ifLess, f.op(f.and, x, magnitude), least, zero, x) }
}

func optimizers(u *unit) {
	u.kernel("sgd", "(dst, w, g []float32, step, decay float32)", func(f *function) {
		dst, w, g := f.base("dst"), f.base("w"), f.base("g")
		step, decay := f.scalar("step"), f.scalar("decay")
		f.extentOf(f.length("dst")).sweep(func(c cursor) {
			weight := c.load(w)
			c.store(dst, f.mulAdd(f.mulAdd(weight, decay, c.load(g)), step, weight))
		})
	})
	u.kernel("momentum", "(dst, w, g, v []float32, gradientStep, velocityStep, momentum, decay float32)", func(f *function) {
		dst, w, g, v := f.base("dst"), f.base("w"), f.base("g"), f.base("v")
		gradientStep, velocityStep := f.scalar("gradientStep"), f.scalar("velocityStep")
		momentum, decay, flush := f.scalar("momentum"), f.scalar("decay"), f.flusher()
		f.extentOf(f.length("dst")).sweep(func(c cursor) {
			weight, gradient := c.load(w), c.load(g)
			f.emit(f.addProduct, gradient, weight, decay)
			f.emit(f.addProduct, weight, gradient, gradientStep)
			f.emit(f.addProduct, gradient, c.load(v), momentum)
			velocity := flush(gradient)
			f.emit(f.addProduct, weight, velocity, velocityStep)
			c.store(v, velocity)
			c.store(dst, weight)
		})
	})
	u.kernel("adam", "(dst, w, g, m, v []float32, step, keep, decay, gain1, gain2, correction, epsilon float32)", func(f *function) {
		dst, w, g, m, v := f.base("dst"), f.base("w"), f.base("g"), f.base("m"), f.base("v")
		step, keep, decay := f.scalar("step"), f.scalar("keep"), f.scalar("decay")
		gain1, gain2, correction, epsilon := f.scalar("gain1"), f.scalar("gain2"), f.scalar("correction"), f.scalar("epsilon")
		f.extentOf(f.length("dst")).sweep(func(c cursor) {
			follow := func(average reg, x, gain vec) vec {
				old := c.load(average)
				next := f.flusher()(f.mulAdd(f.op(f.sub, x, old), gain, old))
				c.store(average, next)
				return next
			}
			weight := c.load(w)
			gradient := f.mulAdd(weight, decay, c.load(g))
			mean := follow(m, gradient, gain1)
			square := follow(v, f.op(f.mul, gradient, gradient), gain2)
			direction := f.op(f.div, mean, f.mulAdd(f.op(f.sqrt, square), correction, epsilon))
			c.store(dst, f.mulAdd(direction, step, f.op(f.mul, weight, keep)))
		})
	})
}
