package main

// gatherWays must equal the constant of that name in package kernel.
const gatherWays = 5

// eachEntry runs body for every step-th entry of a table of int32, which is an argument.
func (f *function) eachEntry(table string, step int, body func(entry reg)) {
	entry := f.base(table)
	f.while(entry, f.update(f.inBytes(f.length(table)), f.plus, entry), 4*step, func() { body(entry) })
}

// placed is a pointer to the element of x that an entry of a table names.
func (f *function) placed(x string, entry address) reg {
	return f.update(f.inBytes(f.integer(f.loadInt32, entry)), f.plus, f.base(x))
}

func depthwise(u *unit) {
	next := immediate(u.lanes * floatSize)
	u.kernel("gatherProducts", "(sums, seed, factors, x []float32, places, offsets []int32, ahead, step uintptr, floor float32)", func(f *function) {
		dst, seed, floor := f.base("sums"), f.read(address{base: f.base("seed")}, ""), f.scalar("floor")
		fetch := f.lookahead(f.word("ahead"), f.word("step"))
		f.eachEntry("places", gatherWays, func(place reg) {
			var x [gatherWays]reg
			var sums [gatherWays]vec
			for i := range sums {
				x[i], sums[i] = f.placed("x", address{base: place, offset: 4 * i}), f.op(f.move, seed)
			}
			factors := f.base("factors")
			f.eachEntry("offsets", 1, func(entry reg) {
				offset, factor := f.integer(f.loadInt32, address{base: entry}), f.read(address{base: factors}, "")
				for i, sum := range sums {
					fetch()
					f.emit(f.addProduct, sum, factor, f.read(address{base: x[i], index: offset, shift: floatShift}, ""))
				}
				f.advance(next, factors)
			})
			for _, sum := range sums {
				f.write(f.op(f.max, floor, sum), address{base: dst}, "")
				f.advance(next, dst)
			}
		})
	})
	u.kernel("scatterProducts", "(dst, factors, x []float32, places, offsets []int32, ahead, step uintptr)", func(f *function) {
		factors, fetch := f.base("factors"), f.lookahead(f.word("ahead"), f.word("step"))
		f.eachEntry("offsets", 1, func(offset reg) {
			dst, x, factor := f.placed("dst", address{base: offset}), f.base("x"), f.read(address{base: factors}, "")
			f.eachEntry("places", 1, func(place reg) {
				at := address{base: dst, index: f.integer(f.loadInt32, address{base: place}), shift: floatShift}
				fetch()
				sum := f.read(at, "")
				f.emit(f.addProduct, sum, factor, f.read(address{base: x}, ""))
				f.write(sum, at, "")
				f.advance(next, x)
			})
			f.advance(next, factors)
		})
	})
}
