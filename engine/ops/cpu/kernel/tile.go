package kernel

import (
	"cmp"
	"math"
	"math/bits"
)

// rowTable says where the rows of a matrix start. They may overlap, which lets a convolution read
// one image as many shifted rows.
type rowTable struct {
	offsets  []int32
	greatest int
}

func newRowTable(offsets []int32, greatest int) rowTable {
	if greatest > math.MaxInt32 {
		panic("kernel: the rows of a matrix are too far apart")
	}
	return rowTable{offsets, greatest}
}

// tile is a block of C = seed + A·B that fits in registers. Strides count elements.
type tile struct {
	a, b, c []float32
	// seed is nil for zeros. Its seedCol is 1, or 0 for one number a row.
	seed []float32
	// offsets says where each row of B starts.
	offsets                            []int32
	aRow, aCol, cRow, seedRow, seedCol int
	rows, cols                         int
	// count such blocks lie side by side, and each one's B starts bStep after the last's. Only
	// those of the greatest width come several at a time.
	count, bStep int
	// relu is 1 if negative results become zero.
	relu int
	// ahead and aheadStep come from [lookahead.take].
	ahead, aheadStep uintptr
}

// tiling is C = seed + A·B for an m×n matrix C whose rows are contiguous, as those of B are.
type tiling struct {
	m, n       int
	a, c, seed Matrix
	b          []float32
	rows       rowTable
	// panelSize, unless it is zero, says that B is packed: the columns of each tile lie that far
	// after those of the last.
	panelSize int
	relu      bool
}

// tileWidth is the most columns in a tile.
func tileWidth() int { return (len(active.tiles[0]) - 1) * active.lanes }

// nextWidth is the width of the next tile. It avoids leaving a last one of a single vector, which
// would have too little work for each load.
func nextWidth(left int) int {
	width := tileWidth()
	if width < left && left <= width+active.lanes && width > 2*active.lanes {
		return width - active.lanes
	}
	return min(width, left)
}

// nextHeight is the number of rows in the next block: the greatest, or else a power of two. It
// prefers two even blocks to a tall one and a low one.
func nextHeight(left, greatest int) int {
	power := 1 << (bits.Len(uint(min(left, greatest))) - 1)
	if left < greatest || left == 2*power {
		return power
	}
	return greatest
}

// multiply sweeps the tiles row by row, so that a few rows of A stay in the nearest cache. Each
// element sums its terms in order, wherever the edges of the tiles fall.
func (w *workspace) multiply(p *tiling) {
	p.a.check(p.m, len(p.rows.offsets))
	p.c.check(p.m, p.n)
	t, width := &w.tile, tileWidth()
	t.aRow, t.aCol, t.cRow, t.seedRow, t.seedCol = p.a.RowStride, p.a.ColStride, p.c.RowStride, p.seed.RowStride, p.seed.ColStride
	t.offsets, t.seed, t.relu, t.bStep = p.rows.offsets, nil, 0, cmp.Or(p.panelSize, width)
	if p.relu {
		t.relu = 1
	}
	if p.seed.Data != nil {
		p.seed.check(p.m, p.n)
	}
	for i := 0; i < p.m; i += t.rows {
		t.rows, t.a = nextHeight(p.m-i, len(active.tiles)), p.a.from(i, 0)
		kernels := active.tiles[t.rows-1]
		for j, panel := 0, 0; j < p.n; j, panel = j+t.count*t.cols, panel+t.count*p.panelSize {
			t.cols, t.count, t.c = nextWidth(p.n-j), 1, p.c.from(i, j)
			run := kernels[uint32(t.cols-1)/uint32(active.lanes)]
			if t.cols == width {
				run, t.count = kernels[len(kernels)-1], max(int(uint(p.n-j-active.lanes-1)/uint(width)), 1)
			}
			if p.panelSize == 0 {
				panel = j
			}
			t.b = exactly(p.b[panel:], (t.count-1)*t.bStep+p.rows.greatest+t.cols)
			if p.seed.Data != nil {
				t.seed = p.seed.from(i, j)
			}
			t.ahead, t.aheadStep = w.ahead.take(t.count*len(t.offsets), t.rows*t.cols)
			run(t)
		}
	}
}

// dotColumns is the number of columns in a dotTile.
const dotColumns = 4

// dotTile is a block of C += A·Bᵀ that fits in registers. A row of A or B is made of several runs
// of contiguous elements.
type dotTile struct {
	a, b, c []float32
	// offsets says where each row of B starts. Those beyond cols are read too.
	offsets                  [dotColumns]int
	aRow, cRow               int
	length, runs, aRun, bRun int
	rows, cols               int
	ahead, aheadStep         uintptr
}

// dotting is C += A·Bᵀ for an m×n matrix C, where all three have contiguous rows or runs.
type dotting struct {
	m                        int
	a, c                     Matrix
	b                        []float32
	rows                     rowTable
	length, runs, aRun, bRun int
}

// dotProducts needs no transposed copy of B, at the price of adding up lanes for each result.
func (w *workspace) dotProducts(p *dotting) {
	n := len(p.rows.offsets)
	p.a.check(p.m, reach(p.runs, p.aRun)+p.length)
	p.c.check(p.m, n)
	t := &w.dotTile
	t.b = exactly(p.b, p.rows.greatest+reach(p.runs, p.bRun)+p.length)
	t.aRow, t.cRow, t.length, t.runs, t.aRun, t.bRun = p.a.RowStride, p.c.RowStride, p.length, p.runs, p.aRun, p.bRun
	turns := p.runs * ceilDiv(p.length, active.lanes)
	for i := 0; i < p.m; i += t.rows {
		t.rows, t.a = nextHeight(p.m-i, len(active.dots)), p.a.from(i, 0)
		for j := 0; j < n; j += dotColumns {
			t.cols, t.c = min(dotColumns, n-j), p.c.from(i, j)
			for k := range t.offsets {
				t.offsets[k] = int(p.rows.offsets[min(j+k, n-1)])
			}
			t.ahead, t.aheadStep = w.ahead.take(turns, t.rows*t.cols*active.lanes)
			active.dots[t.rows-1](t)
		}
	}
}
