package main

// distanceRows is the number of rows that a kernel of distances reads side by side.
const distanceRows = 4

func distances(u *unit) {
	u.kernel("prefetch", "(x []byte)", func(f *function) {
		const cacheLine = 64
		line, end := f.base("x"), f.length("x")
		f.advance(line, end)
		f.while(f.update(line, f.mask, immediate(-cacheLine)), end, cacheLine, func() { f.emit(f.prefetch, address{base: line}) })
	})
	u.toRows("dotEach", func(f *function, sum, x, y vec) { f.emit(f.addProduct, sum, x, y) })
	u.toRows("squaredDistanceEach", func(f *function, sum, x, y vec) {
		difference := f.op(f.sub, x, y)
		f.emit(f.addProduct, sum, difference, difference)
	})
}

// toRows writes a kernel that sums a term of x with each of up to distanceRows rows.
func (u *unit) toRows(name string, addTerm func(f *function, sum, x, y vec)) {
	u.kernel(name, "(dst, x []float32, rows [][]float32)", func(f *function) {
		const sliceSize = 24
		x, list, sums := f.base("x"), f.base("rows"), f.zeros(distanceRows)
		var rows [distanceRows]reg
		left := f.length("dst")
		for i := range rows { // the last row stands in for those that are lacking
			rows[i] = f.integer(f.loadWord, address{base: list})
			f.update(f.update(left, f.minus, immediate(1)), f.atLeast, immediate(0))
			f.when(left, func() { f.advance(immediate(sliceSize), list) })
		}
		f.extentOf(f.length("x")).sweep(func(c cursor) {
			v := c.load(x)
			for i, row := range rows {
				addTerm(f, sums[i], v, c.load(row))
			}
		})
		f.write(f.totals(sums), address{base: f.base("dst")}, f.first(f.length("dst")))
	})
}

// totals adds up the lanes of each of four vectors, and has the sums in its first four lanes.
func (f *function) totals(v []vec) vec {
	// Adding neighbours halves the lanes that each vector has, until it has one.
	halve := func(x, y vec) vec { return f.op(f.add, f.op(f.even, x, y), f.op(f.odd, x, y)) }
	all := halve(halve(v[0], v[1]), halve(v[2], v[3]))
	for lanes := f.lanes; lanes > len(v); lanes /= 2 {
		all = halve(all, all)
	}
	return all
}
