package main

// movement writes the kernels that copy, add and transpose blocks of rows.
func movement(u *unit) {
	plain := (*function).extentOf
	spaced := func(f *function, n reg) extent { return f.pairedExtent(n, 1) }
	u.blocks("copyRows", plain, func(c cursor, dst, src reg) { c.store(dst, c.load(src)) })
	u.blocks("addRows", plain, func(c cursor, dst, src reg) { c.store(dst, c.f.op(c.f.add, c.load(dst), c.load(src))) })
	u.blocks("copyEvens", spaced, func(c cursor, dst, src reg) {
		even, _ := c.loadPairs(src)
		c.store(dst, even)
	})
	u.blocks("addToEvens", spaced, func(c cursor, dst, src reg) {
		even, odd := c.loadPairs(dst)
		c.storePairs(dst, c.f.op(c.f.add, even, c.load(src)), odd)
	})
	u.kernel("transpose", "(dst, src []float32, rows, cols, dstRow, srcRow int)", transpose)
}

// blocks writes a kernel that visits each vector of a stack of blocks.
func (u *unit) blocks(name string, measure func(*function, reg) extent, body func(c cursor, dst, src reg)) {
	u.kernel(name, "(dst, src []float32, planes, rows, n, dstPlane, srcPlane, dstRow, srcRow int)", func(f *function) {
		row := measure(f, f.word("n"))
		dstPlane, srcPlane := f.base("dst"), f.base("src")
		dstRow, srcRow := f.inBytes(f.word("dstRow")), f.inBytes(f.word("srcRow"))
		f.repeat(f.word("planes"), func() {
			dst, src := f.copyOf(dstPlane), f.copyOf(srcPlane)
			f.repeat(f.word("rows"), func() {
				row.sweep(func(c cursor) { body(c, dst, src) })
				f.advance(dstRow, dst)
				f.advance(srcRow, src)
			})
			f.advance(f.inBytes(f.word("dstPlane")), dstPlane)
			f.advance(f.inBytes(f.word("srcPlane")), srcPlane)
		})
	})
}

// transpose turns a source of at most a vector's worth of rows, square by square. Zipping each
// row with the one half a square below, once for each bit of a lane's number, transposes a square.
func transpose(f *function) {
	dst, src, rows := f.base("dst"), f.base("src"), f.word("rows")
	dstRow, srcRow := f.inBytes(f.word("dstRow")), f.inBytes(f.word("srcRow"))
	height := f.first(rows)
	cols := f.extentOf(f.word("cols"))
	cols.sweep(func(c cursor) {
		square := f.zeros(f.lanes)
		row, loaded := f.copyOf(src), f.newLabel()
		for i, v := range square {
			f.emit(f.jumpIfLess, loaded, rows, immediate(i+1))
			f.readInto(v, c.in(row), c.mask)
			f.advance(srcRow, row)
		}
		f.place(loaded)
		for range f.swap {
			var next []vec
			for i, v := range square[:f.lanes/2] {
				below := square[i+f.lanes/2]
				next = append(next, f.op(f.zipLow, v, below), f.op(f.zipHigh, v, below))
			}
			square = next
		}
		stored := f.newLabel()
		for i, v := range square {
			if c.mask != "" {
				f.emit(f.jumpIfLess, stored, cols.rest, immediate(i+1))
			}
			f.write(v, address{base: dst}, height)
			f.advance(dstRow, dst)
		}
		f.place(stored)
	})
}
