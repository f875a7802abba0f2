package main

import (
	"fmt"
	"strings"
)

// dotColumns is the number of columns in a block of dot products.
const dotColumns = 4

// heights gives the numbers of rows that blocks have: the powers of two, and the greatest.
func heights(greatest int) []int {
	var all []int
	for rows := 1; rows < greatest; rows *= 2 {
		all = append(all, rows)
	}
	return append(all, greatest)
}

// products writes the blocks of matrix products, one function for each shape.
func products(u *unit) {
	u.table.WriteString("tiles: [][]func(*tile){\n")
	for _, rows := range heights(u.tileRows) {
		write := func(kind string, vectors int, masked bool) string {
			return u.function(fmt.Sprintf("%s%dx%d", kind, rows, vectors), "(t *tile)", func(f *function) { tiles(f, rows, vectors, masked) })
		}
		var names []string
		for vectors := 1; vectors <= u.tileVectors; vectors++ {
			names = append(names, write("edge", vectors, true))
		}
		whole := names[len(names)-1]
		if rows == u.tileRows { // which is where large products spend their time
			whole = write("tile", u.tileVectors, false)
		}
		fmt.Fprintf(&u.table, "%d: {%s, %s},\n", rows-1, strings.Join(names, ", "), whole)
	}
	u.table.WriteString("},\ndots: []func(*dotTile){")
	for _, rows := range heights(u.dotRows) {
		fmt.Fprintf(&u.table, "%d: %s,", rows-1, u.function(fmt.Sprintf("dots%d", rows), "(t *dotTile)", func(f *function) { dots(f, rows) }))
	}
	u.table.WriteString("},\n")
}

// strided addresses evenly spaced rows with a register for every three of them.
type strided struct {
	bases  []reg
	stride reg
}

func (f *function) stridedRows(base, stride reg, rows int) strided {
	s := strided{[]reg{base}, stride}
	for 3*len(s.bases) < rows {
		base = f.copyOf(base)
		f.advance(stride, base, base, base)
		s.bases = append(s.bases, base)
	}
	return s
}

func (s strided) row(i int) address {
	if i%3 == 0 {
		return address{base: s.bases[i/3]}
	}
	return address{base: s.bases[i/3], index: s.stride, shift: i%3 - 1}
}

// lookahead gives a function that emits one turn's share of fetching what comes after the product.
func (f *function) lookahead(ahead, step reg) func() {
	return func() {
		f.emit(f.prefetch, address{base: ahead})
		f.advance(step, ahead)
	}
}

// tiles computes blocks from left to right.
func tiles(f *function, rows, vectors int, masked bool) {
	t := f.word("t")
	masks := make([]laneMask, vectors)
	if masked {
		masks[vectors-1] = f.first(f.update(f.field(t, "tile_cols"), f.minus, immediate((vectors-1)*f.lanes)))
	}
	b, column, fetch := f.field(t, "tile_b"), f.copyOf(immediate(0)), f.lookahead(f.field(t, "tile_ahead"), f.field(t, "tile_aheadStep"))
	f.repeat(f.field(t, "tile_count"), func() {
		tile(f, t, b, column, rows, masks, fetch)
		f.advance(f.inBytes(f.field(t, "tile_bStep")), b)
		f.advance(immediate(vectors*f.vectorSize()), column)
	})
}

// tile sums outer products: an element of A for each row, times a row of B.
func tile(f *function, t, b, column reg, rows int, masks []laneMask, fetch func()) {
	vectors := len(masks)
	sums := make([][]vec, rows)
	for i := range sums {
		sums[i] = f.zeros(vectors)
	}
	eachRow := func(name string, skip any, body func(row reg, sums []vec)) {
		row, stride := f.update(f.field(t, name), f.plus, skip), f.inBytes(f.field(t, name+"Row"))
		for i := range sums {
			body(row, sums[i])
			f.advance(stride, row)
		}
	}
	at := func(row reg, j int) address { return address{base: row, offset: j * f.vectorSize()} }

	f.when(f.field(t, "tile_seed"), func() {
		f.either(f.field(t, "tile_seedCol"), func() {
			eachRow("tile_seed", column, func(row reg, sums []vec) {
				for j, sum := range sums {
					f.readInto(sum, at(row, j), masks[j])
				}
			})
		}, func() {
			eachRow("tile_seed", immediate(0), func(row reg, sums []vec) {
				for _, sum := range sums {
					f.emit(f.splat, sum, at(row, 0))
				}
			})
		})
	})

	a := f.stridedRows(f.field(t, "tile_a"), f.inBytes(f.field(t, "tile_aRow")), rows)
	step, offsets := f.inBytes(f.field(t, "tile_aCol")), f.field(t, "tile_offsets")
	end := f.update(f.inBytes(f.field(t, "tile_offsets+8")), f.plus, offsets)
	f.while(offsets, end, 4, func() {
		fetch()
		offset := f.integer(f.loadInt32, address{base: offsets})
		row := make([]vec, vectors)
		for j := range row {
			row[j] = f.read(address{b, offset, floatShift, j * f.vectorSize()}, masks[j])
		}
		for i := range sums {
			factor := f.op(f.splat, a.row(i))
			for j, sum := range sums[i] {
				f.emit(f.addProduct, sum, factor, row[j])
			}
		}
		f.advance(step, a.bases...)
	})

	f.when(f.field(t, "tile_relu"), func() {
		zero := f.number(0)
		for i := range sums {
			for _, sum := range sums[i] {
				f.emit(f.max, sum, zero, sum)
			}
		}
	})
	eachRow("tile_c", column, func(row reg, sums []vec) {
		for j, sum := range sums {
			f.write(sum, at(row, j), masks[j])
		}
	})
}

// dots adds the dot products of rows of A with four rows of B to a block of C.
func dots(f *function, rows int) {
	t := f.word("t")
	length := f.extentOf(f.field(t, "dotTile_length"))
	var b [dotColumns]reg
	for j := range b {
		b[j] = f.inBytes(f.field(t, fmt.Sprintf("dotTile_offsets+%d", 8*j)))
		f.advance(f.field(t, "dotTile_b"), b[j])
	}
	a := f.stridedRows(f.field(t, "dotTile_a"), f.inBytes(f.field(t, "dotTile_aRow")), rows)
	sums := make([][]vec, rows)
	for i := range sums {
		sums[i] = f.zeros(dotColumns)
	}

	fetch := f.lookahead(f.field(t, "dotTile_ahead"), f.field(t, "dotTile_aheadStep"))
	f.repeat(f.field(t, "dotTile_runs"), func() {
		length.sweep(func(c cursor) {
			fetch()
			var columns [dotColumns]vec
			for j := range columns {
				columns[j] = c.load(b[j])
			}
			for i := range sums {
				row := f.read(a.row(i), c.mask)
				for j, sum := range sums[i] {
					f.emit(f.addProduct, sum, row, columns[j])
				}
			}
			if c.mask == "" {
				f.advance(immediate(f.vectorSize()), a.bases...)
			}
		})
		f.advance(f.update(f.inBytes(f.field(t, "dotTile_aRun")), f.minus, length.whole), a.bases...)
		f.advance(f.inBytes(f.field(t, "dotTile_bRun")), b[:]...)
	})

	c, stride, columns := f.field(t, "dotTile_c"), f.inBytes(f.field(t, "dotTile_cRow")), f.first(f.field(t, "dotTile_cols"))
	for _, s := range sums {
		row := f.totals(s)
		f.write(f.op(f.add, row, f.read(address{base: c}, columns)), address{base: c}, columns)
		f.advance(stride, c)
	}
}
