package kernel

// Outer is a matrix that is kept as the product of two smaller ones, as the gradient of a dense
// layer's weights over a small batch can be.
type Outer struct {
	m, n, k int
	// The rows of b start on cache lines.
	a, b   Matrix
	memory workspace
}

// SuitsOuter reports whether the product of an m×k and a k×n matrix is best kept as an [Outer]: the
// two are smaller than it, and the second stays in the cache.
func SuitsOuter(m, n, k int) bool {
	return min(m, n, k) > 0 && k <= depthBlock && n <= residentSize/k && k*(m+n) < m*n
}

// Set copies the operands of p, which must suit. Its other fields play no part.
func (o *Outer) Set(p Product) {
	stride := roundUp(p.N, lineFloats)
	o.m, o.n, o.k, o.memory.used = p.M, p.N, p.K, 0
	o.a, o.b = RowMajor(o.memory.floats(p.K*p.M), p.M).T(), RowMajor(o.memory.floats(p.K*stride), stride)
	Copy(o.a, p.A, p.M, p.K)
	Copy(o.b, p.B, p.K, p.N)
}

// Expand sets dst to the matrix, row by row.
func (o *Outer) Expand(threads int, dst []float32) {
	Gemm(threads, Product{M: o.m, N: o.n, K: o.k, A: o.a, B: o.b, C: RowMajor(dst, o.n)})
}

// A Sink uses up a matrix in runs of elements, on several threads at once.
type Sink interface {
	// Reads gives the memory that Take will need for those elements.
	Reads(lo, hi int) (first, second []float32)
	// Take gets the elements from lo on, which last until it returns.
	Take(lo int, elements []float32)
}

// Stream gives the sink what Expand would, a few rows at a time. So the matrix never leaves the
// cache, and the sink's memory arrives there while the processor multiplies.
func (o *Outer) Stream(threads int, to Sink) {
	ForWith(threads, o.m, roundUp(ProductGrain(o.n, o.k), len(active.tiles)), streamJob{o, to}, streamJob.run)
}

type streamJob struct {
	*Outer
	Sink
}

func (s streamJob) run(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	rows := roundUp(ceilDiv(streamedRun, s.n), len(active.tiles))
	t := tiling{n: s.n, b: s.b.Data, rows: w.evenly(s.k, s.b.RowStride), c: RowMajor(w.floats(rows*s.n), s.n)}
	for i := lo; i < hi; i += t.m {
		t.m, t.a = min(rows, hi-i), s.a.at(i, 0)
		first, second := s.Reads(i*s.n, (i+t.m)*s.n)
		w.ahead.expect(first, second, float32(t.m*s.n*s.k))
		w.multiply(&t)
		s.Take(i*s.n, t.c.Data[:t.m*s.n])
	}
}
