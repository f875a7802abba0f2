package kernel

import "math"

// Product describes C = A·B for an M×K matrix A and a K×N matrix B. C must not overlap them.
type Product struct {
	M, N, K int
	A, B, C Matrix
	// Bias, unless it is nil, is added to every row.
	Bias []float32
	// Accumulate adds to what C holds, and Relu then turns negative results into zero.
	Accumulate, Relu bool
}

// Gemm computes a matrix product on up to that many threads.
func Gemm(threads int, p Product) {
	if p.M == 0 || p.N == 0 {
		return
	}
	p.C.check(p.M, p.N)
	if p.N == 1 {
		p.B.ColStride, p.C.ColStride = 1, 1
	}
	if p.C.ColStride != 1 {
		p.acrossColumns(threads)
		return
	}
	if p.K == 0 {
		p.start()
		p.finish()
		return
	}
	p.A.check(p.M, p.K)
	p.B.check(p.K, p.N)

	// The method is chosen for the whole product, so that cutting it up changes no result.
	if p.suitsTurning() {
		p.turned(threads)
		return
	}
	job := productJob{p, p.suitsDots()}
	if p.M > p.N {
		grain := roundUp(ProductGrain(p.N, p.K), thinRows)
		ForWith(threads, p.M, grain, job, func(p productJob, lo, hi int) {
			p.M, p.A, p.C = hi-lo, p.A.at(lo, 0), p.C.at(lo, 0)
			p.run()
		})
		return
	}
	grain := roundUp(ProductGrain(p.M, p.K), tileWidth())
	ForWith(threads, p.N, grain, job, func(p productJob, lo, hi int) {
		p.N, p.B, p.C = hi-lo, p.B.at(0, lo), p.C.at(0, lo)
		if p.Bias != nil {
			p.Bias = p.Bias[lo:]
		}
		p.run()
	})
}

// acrossColumns computes a product whose result lacks contiguous rows.
func (p Product) acrossColumns(threads int) {
	if p.C.RowStride == 1 && p.Bias == nil {
		p.M, p.N, p.A, p.B, p.C = p.N, p.M, p.B.T(), p.A.T(), p.C.T()
		Gemm(threads, p)
		return
	}
	w := newWorkspace()
	defer w.release()
	result := p.C
	p.C = RowMajor(w.floats(p.M*p.N), p.N)
	if p.Accumulate {
		Copy(p.C, result, p.M, p.N)
	}
	Gemm(threads, p)
	Copy(result, p.C, p.M, p.N)
}

// start sets C to what the product is added to.
func (p *Product) start() {
	for i := range p.M {
		row := p.C.from(i, 0)[:p.N]
		if !p.Accumulate {
			clear(row)
		}
		if p.Bias != nil {
			Add(row, row, p.Bias)
		}
	}
}

func (p *Product) finish() {
	for i := 0; p.Relu && i < p.M; i++ {
		row := p.C.from(i, 0)[:p.N]
		Relu(row, row)
	}
}

// suitsDots reports whether dot products cost less than transposing B, or than tiles that are
// mostly empty.
func (p *Product) suitsDots() bool {
	const termsPerRow = 6
	if p.A.ColStride != 1 || p.B.RowStride != 1 || p.B.ColStride > math.MaxInt32/dotBlock || p.K < 2*active.lanes {
		return false
	}
	return p.N <= dotColumns || p.M <= thinRows && p.M*termsPerRow <= p.K && p.K <= residentSize/p.M
}

type productJob struct {
	Product
	dots bool
}

func (p *productJob) run() {
	w := newWorkspace()
	if p.dots {
		p.byDots(w)
	} else {
		p.byTiles(w)
	}
	w.release()
}

// byDots reads B once, a few columns at a time.
func (p *Product) byDots(w *workspace) {
	p.start()
	d := dotting{m: p.M, a: p.A, c: p.C, length: p.K, runs: 1}
	for j := 0; j < p.N; j += dotBlock {
		d.b, d.c.Data = p.B.from(0, j), p.C.from(0, j)
		d.rows = w.evenly(min(dotBlock, p.N-j), p.B.ColStride)
		if p.B.ColStride == p.K {
			w.ahead.expect(block(d.b, 1, dotBlock*p.K), nil, float32(p.M*p.K)*dotBlock)
		}
		w.dotProducts(&d)
	}
	p.finish()
}

// byTiles takes B in blocks that stay in the cache while all of A passes by.
func (p *Product) byTiles(w *workspace) {
	t := tiling{m: p.M}
	var seed Matrix
	switch {
	case p.Accumulate && p.Bias != nil:
		p.start()
		seed = p.C
	case p.Accumulate:
		seed = p.C
	case p.Bias != nil:
		seed = RowMajor(p.Bias, 0)
	}

	pack, depth := p.blocking()
	width := max(operandBlock/depth/tileWidth(), 1) * tileWidth()
	var packed []float32
	if pack {
		packed = w.floats(depth * min(width, roundUp(p.N, tileWidth())))
	}
	for k := 0; k < p.K; k += depth {
		terms := min(depth, p.K-k)
		t.a, t.relu = p.A.at(0, k), p.Relu && k+terms == p.K
		if p.B.RowStride == p.N {
			w.ahead.expect(block(p.B.from(k, 0), 1, min(depth*p.N, 2*operandBlock)), nil, float32(p.M*terms)*float32(p.N))
		}
		for j := 0; j < p.N; j += width {
			t.n, t.c = min(width, p.N-j), p.C.at(0, j)
			if seed.Data != nil {
				t.seed = seed.at(0, j)
			}
			if pack {
				t.b, t.rows, t.panelSize = packed, w.evenly(terms, tileWidth()), terms*tileWidth()
				packPanels(packed, p.B.at(k, j), terms, t.n)
			} else {
				t.b, t.rows = p.B.from(k, j), w.evenly(terms, p.B.RowStride)
			}
			w.multiply(&t)
		}
		seed = p.C
	}
}

// blocking says whether to pack B, and how many of its rows to take at a time.
func (p *Product) blocking() (pack bool, depth int) {
	scattered := p.B.RowStride > operandBlock/min(p.K, depthBlock)
	pack = p.B.ColStride != 1 || scattered && p.N <= tileWidth() && p.M > len(active.tiles) || p.B.RowStride > math.MaxInt32/depthBlock ||
		p.M > thinRows && (scattered || p.B.RowStride%active.lanes != 0 && p.N > active.lanes)
	depth = depthBlock
	if scattered && !pack {
		depth = streamedDepth
	}
	return pack, evenBlock(p.K, depth)
}

// packPanels lays the columns of each tile out one after the other.
func packPanels(packed []float32, b Matrix, rows, cols int) {
	for j := 0; j < cols; packed = packed[rows*tileWidth():] {
		width := nextWidth(cols - j)
		Copy(RowMajor(packed, tileWidth()), b.at(0, j), rows, width)
		j += width
	}
}
