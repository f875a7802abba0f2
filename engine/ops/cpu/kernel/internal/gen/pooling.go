package main

import "slices"

// fetchDistance is how many bytes ahead a loop over short rows asks for memory.
const fetchDistance = 4096

func pooling(u *unit) {
	u.kernel("claim", "(dx, pending, x, y []float32)", func(f *function) {
		dx, pending, x, y := f.base("dx"), f.base("pending"), f.base("x"), f.base("y")
		f.extentOf(f.length("dx")).sweep(func(c cursor) {
			taken, left := f.claim(c.load(pending), c.load(x), c.load(y))
			c.store(dx, f.op(f.add, c.load(dx), taken))
			c.store(pending, left)
		})
	})
	u.kernel("maxOfSquares", "(y, x []float32, rows, n, xRow int)", func(f *function) {
		f.squares(f.base("y"), []reg{f.base("x")}, func(c cursor, y reg, top, bottom []reg) {
			a, b := c.loadPairs(top[0])
			upper := f.greater(a, b)
			c.store(y, f.greater(upper, f.greater(c.loadPairs(bottom[0]))))
		})
	})
	u.kernel("maxOfSquaresGrad", "(dx, dy, x []float32, rows, n, xRow int, floor float32)", func(f *function) {
		floor := f.scalar("floor")
		f.squares(f.base("dy"), []reg{f.base("x"), f.base("dx")}, func(c cursor, dy reg, top, bottom []reg) {
			var x [4]vec
			x[0], x[1] = c.loadPairs(top[0])
			x[2], x[3] = c.loadPairs(bottom[0])
			y := f.greater(f.greater(x[0], x[1]), f.greater(x[2], x[3]))
			pending := f.op(f.ifAtMost, y, floor, f.number(0), c.load(dy))
			for i := range 3 {
				x[i], pending = f.claim(pending, x[i], y)
			}
			c.storePairs(top[1], x[0], x[1])
			c.storePairs(bottom[1], x[2], pending)
		})
	})
}

// claim takes the pending gradient where x is the maximum y, and leaves it elsewhere.
func (f *function) claim(pending, x, y vec) (taken, left vec) {
	zero := f.number(0)
	return f.op(f.ifEqual, x, y, pending, zero), f.op(f.ifEqual, x, y, zero, pending)
}

// squares sweeps the rows of a small image together with two rows of each large one.
func (f *function) squares(small reg, top []reg, body func(c cursor, small reg, top, bottom []reg)) {
	row, stride := f.pairedExtent(f.word("n"), 0), f.inBytes(f.word("xRow"))
	f.repeat(f.word("rows"), func() {
		var bottom []reg
		for _, r := range top {
			bottom = append(bottom, f.update(f.copyOf(r), f.plus, stride))
		}
		row.sweep(func(c cursor) {
			for _, r := range slices.Concat(top, bottom) {
				for half := range 2 {
					ahead := c.inPairs(r, half)
					ahead.offset += fetchDistance
					f.emit(f.prefetch, ahead)
				}
			}
			body(c, small, top, bottom)
		})
		f.advance(stride, top...)
		f.advance(stride, top...)
		f.advance(f.inBytes(f.word("n")), small)
	})
}
