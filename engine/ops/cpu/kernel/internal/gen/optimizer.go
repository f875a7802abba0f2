package main

// negligible must equal the constant of that name in package kernel.
const negligible = 1e-30

func (f *function) flush(x vec) vec {
	return f.op(f.ifLess, f.abs(x), f.number(negligible), f.number(0), x)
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
		momentum, decay := f.scalar("momentum"), f.scalar("decay")
		f.extentOf(f.length("dst")).sweep(func(c cursor) {
			weight := c.load(w)
			gradient := f.mulAdd(weight, decay, c.load(g))
			velocity := f.flush(f.mulAdd(c.load(v), momentum, gradient))
			c.store(v, velocity)
			c.store(dst, f.op(f.add, weight, f.mulAdd(velocity, velocityStep, f.op(f.mul, gradient, gradientStep))))
		})
	})
	u.kernel("adam", "(dst, w, g, m, v []float32, step, keep, decay, gain1, gain2, correction, epsilon float32)", func(f *function) {
		dst, w, g, m, v := f.base("dst"), f.base("w"), f.base("g"), f.base("m"), f.base("v")
		step, keep, decay := f.scalar("step"), f.scalar("keep"), f.scalar("decay")
		gain1, gain2, correction, epsilon := f.scalar("gain1"), f.scalar("gain2"), f.scalar("correction"), f.scalar("epsilon")
		f.extentOf(f.length("dst")).sweep(func(c cursor) {
			follow := func(average reg, x, gain vec) vec {
				old := c.load(average)
				next := f.flush(f.mulAdd(f.op(f.sub, x, old), gain, old))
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
