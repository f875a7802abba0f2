package main

// extent is a row's length, split into whole vectors and a rest.
type extent struct {
	*function
	whole reg // in bytes
	rest  reg // in elements
	last  laneMask
	// pair has the masks of the rest in a row that is twice as long.
	pair [2]laneMask
}

// extentOf takes over the register n.
func (f *function) extentOf(n reg) extent {
	rest := f.update(f.copyOf(n), f.mask, immediate(f.lanes-1))
	return extent{function: f, whole: f.inBytes(f.update(n, f.minus, rest)), rest: rest, last: f.first(rest)}
}

// pairedExtent is for a row of n > 0 elements beside one of 2n - short. The rest is never empty, so
// that no whole vector reaches beyond the longer row.
func (f *function) pairedExtent(n reg, short int) extent {
	e := extent{function: f}
	e.rest = f.update(f.update(f.copyOf(n), f.minus, immediate(1)), f.mask, immediate(f.lanes-1))
	f.advance(immediate(1), e.rest)
	e.whole, e.last = f.inBytes(f.update(n, f.minus, e.rest)), f.first(e.rest)
	for i := range e.pair {
		count := f.update(f.copyOf(e.rest), f.plus, e.rest)
		f.update(count, f.minus, immediate(short+i*f.lanes))
		e.pair[i] = f.first(f.update(f.update(count, f.atLeast, immediate(0)), f.atMost, immediate(f.lanes)))
	}
	return e
}

// cursor is the place of one vector in the rows that a loop sweeps.
type cursor struct {
	f     *function
	index reg
	// way tells apart the vectors of one turn of an unrolled loop.
	way  int
	mask laneMask
	pair [2]laneMask
	// short, if there is such a register, is zero while the mask is not needed.
	short reg
}

// sweep runs body for each vector of a row.
func (e extent) sweep(body func(cursor)) { e.unrolled(1, body) }

// unrolled is sweep with several vectors a turn, so that each way can have a sum of its own.
func (e extent) unrolled(ways int, body func(cursor)) {
	f := e.function
	i := f.copyOf(immediate(0))
	if ways > 1 {
		step := ways * f.vectorSize()
		f.while(i, f.update(f.copyOf(e.whole), f.mask, immediate(-step)), step, func() {
			for way := range ways {
				body(cursor{f: f, index: i, way: way})
			}
		})
	}
	f.while(i, e.whole, f.vectorSize(), func() { body(cursor{f: f, index: i}) })
	f.when(e.rest, func() { body(cursor{f: f, index: i, mask: e.last, pair: e.pair}) })
}

// sweepBranching is sweep with one copy of a long body, whose loads and stores ask whether they are
// at the rest.
func (e extent) sweepBranching(body func(cursor)) {
	f := e.function
	i, short := f.copyOf(immediate(0)), f.copyOf(immediate(0))
	f.while(i, f.update(f.copyOf(e.whole), f.plus, e.rest), f.vectorSize(), func() {
		whole := f.newLabel()
		f.emit(f.jumpIfLess, whole, i, e.whole)
		f.emit(f.set, short, immediate(1))
		f.place(whole)
		body(cursor{f: f, index: i, mask: e.last, short: short})
	})
}

// access emits a load or a store with the mask that it needs.
func (c cursor) access(move func(laneMask)) {
	if c.short == "" {
		move(c.mask)
		return
	}
	c.f.either(c.short, func() { move(c.mask) }, func() { move("") })
}

func (c cursor) in(row reg) address {
	return address{base: row, index: c.index, offset: c.way * c.f.vectorSize()}
}

// load gives zero in the lanes beyond the row's end.
func (c cursor) load(row reg) vec {
	v := vec(c.f.fresh('v'))
	c.access(func(m laneMask) { c.f.readInto(v, c.in(row), m) })
	return v
}

func (c cursor) store(row reg, v vec) { c.access(func(m laneMask) { c.f.write(v, c.in(row), m) }) }

// fetch asks for the same place in other rows, which the loop will come to later.
func (c cursor) fetch(rows ...reg) {
	for _, row := range rows {
		c.f.emit(c.f.prefetch, c.in(row))
	}
}

// pad replaces the lanes beyond the row's end by a number.
func (c cursor) pad(v vec, filler float64) vec {
	if c.mask == "" {
		return v
	}
	return c.f.op(c.f.keepFirst, v, c.mask, c.f.number(filler))
}

func (c cursor) inPairs(row reg, half int) address {
	return address{base: row, index: c.index, shift: 1, offset: half * c.f.vectorSize()}
}

// loadPairs gives the even and the odd elements of a row that is twice as long.
func (c cursor) loadPairs(row reg) (even, odd vec) {
	f := c.f
	low, high := f.read(c.inPairs(row, 0), c.pair[0]), f.read(c.inPairs(row, 1), c.pair[1])
	return f.op(f.even, low, high), f.op(f.odd, low, high)
}

func (c cursor) storePairs(row reg, even, odd vec) {
	f := c.f
	f.write(f.op(f.zipLow, even, odd), c.inPairs(row, 0), c.pair[0])
	f.write(f.op(f.zipHigh, even, odd), c.inPairs(row, 1), c.pair[1])
}
