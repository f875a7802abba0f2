package kernel

import (
	"fmt"
	"slices"
	"testing"
)

// matrix has its elements along rows, along columns or apart, and sometimes gaps between them.
func (r random) matrix(rows, cols int) Matrix {
	step, gap := 1, r.IntN(2)*r.IntN(20)
	if r.IntN(8) == 0 {
		step = 2
	}
	m := Matrix{RowStride: cols*step + gap, ColStride: step}
	if r.flip() {
		m = Matrix{RowStride: step, ColStride: rows*step + gap}
	}
	if rows > 0 && cols > 0 {
		m.Data = r.floats((rows-1)*m.RowStride + (cols-1)*m.ColStride + 1)
	}
	return m
}

func naiveProduct(p Product) []float32 {
	c := Matrix{slices.Clone(p.C.Data), p.C.RowStride, p.C.ColStride}
	for i := range p.M {
		for j := range p.N {
			var sum float64
			if p.Accumulate {
				sum = float64(c.from(i, j)[0])
			}
			if p.Bias != nil {
				sum += float64(p.Bias[j])
			}
			for k := range p.K {
				sum += float64(p.A.from(i, k)[0]) * float64(p.B.from(k, j)[0])
			}
			if p.Relu {
				sum = max(sum, 0)
			}
			c.from(i, j)[0] = float32(sum)
		}
	}
	return c.Data
}

func TestGemmMatchesItsDefinition(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		limits := [][3]int{{20, 70, 40}, {9, 9, 9}, {12, 30, 300}, {20, 70, 40}, {3, 5, 100}}
		large := [][3]int{{130, 70, 300}, {10, 700, 300}, {60, 270, 270}}
		for i := range 600 {
			limit := limits[i%len(limits)]
			p := Product{M: r.between(0, limit[0]), N: r.between(0, limit[1]), K: r.between(0, limit[2])}
			if i < 8*len(large) {
				p.M, p.N, p.K = large[i/8][0], large[i/8][1], large[i/8][2]
			}
			p.A, p.B, p.C = r.matrix(p.M, p.K), r.matrix(p.K, p.N), r.matrix(p.M, p.N)
			if p.Accumulate, p.Relu = r.flip(), r.flip(); r.flip() {
				p.Bias = r.floats(p.N)
			}
			what := fmt.Sprintf("product %d, %d×%d×%d", i, p.M, p.N, p.K)
			before, want := slices.Clone(p.C.Data), naiveProduct(p)
			got := onAnyThreads(t, what, func(threads int) [][]float32 {
				copy(p.C.Data, before)
				Gemm(threads, p)
				return [][]float32{slices.Clone(p.C.Data)}
			})
			near(t, what, got[0], want, 1e-5, 10)
		}
	})
}

func TestDenseLayerMatchesItsDefinition(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for _, size := range [][3]int{{32, 200, 70}, {31, 49, 130}, {64, 700, 90}, {95, 130, 100}, {64, 50, 2100}} {
			m, n, k := size[0], size[1], size[2]
			p := Product{M: m, N: n, K: k, A: RowMajor(r.floats(m*k), k), B: RowMajor(r.floats(n*k), k).T(), Bias: r.floats(n), Relu: r.flip()}
			if !p.suitsTurning() {
				t.Fatalf("%v is not turned", size)
			}
			got := onAnyThreads(t, size, func(threads int) [][]float32 {
				p.C = RowMajor(r.floats(m*n), n)
				Gemm(threads, p)
				return [][]float32{p.C.Data}
			})
			near(t, size, got[0], naiveProduct(p), 1e-5, 40)
		}
	})
}

// adder is a Sink that adds what it takes to its own elements.
type adder []float32

func (a adder) Reads(lo, hi int) (first, second []float32) { return a[lo:hi], nil }
func (a adder) Take(lo int, x []float32)                   { Axpy(a[lo:lo+len(x)], x, 1) }

func TestOuterStreamsWhatItExpandsTo(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		var o Outer
		for range 20 {
			p := Product{M: r.between(70, 400), N: r.between(70, 400), K: r.between(1, 33)}
			p.A, p.B, p.C = r.matrix(p.M, p.K), r.matrix(p.K, p.N), RowMajor(r.floats(p.M*p.N), p.N)
			what, want := []int{p.M, p.N, p.K}, naiveProduct(p)
			o.Set(p)
			clear(p.A.Data)
			clear(p.B.Data)
			got := onAnyThreads(t, what, func(threads int) [][]float32 {
				streamed, expanded := make(adder, len(want)), r.floats(len(want))
				o.Stream(threads, streamed)
				o.Expand(threads, expanded)
				return [][]float32{streamed, expanded}
			})
			same(t, what, got[0], got[1])
			near(t, what, got[0], want, 1e-5, 10)
		}
	})
}

func TestGemmKeepsNaNThroughRelu(t *testing.T) {
	onEachSet(t, func(t *testing.T, _ random) {
		c := make([]float32, 3)
		Gemm(1, Product{M: 1, N: 3, K: 1, A: one, B: RowMajor([]float32{-1, nan, 2}, 3), C: RowMajor(c, 3), Relu: true})
		same(t, "result", c, []float32{0, nan, 2})
	})
}

func TestCopyMovesEachElementAndNothingElse(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for range 300 {
			rows, cols := r.between(0, 40), r.between(0, 40)
			dst, src := r.matrix(rows, cols), r.matrix(rows, cols)
			want := Matrix{slices.Clone(dst.Data), dst.RowStride, dst.ColStride}
			for i := range rows * cols {
				want.from(i/cols, i%cols)[0] = src.from(i/cols, i%cols)[0]
			}
			Copy(dst, src, rows, cols)
			same(t, []int{rows, cols}, dst.Data, want.Data)
		}
	})
}

func BenchmarkGemm(b *testing.B) {
	for _, size := range [][3]int{{1024, 1024, 1024}, {10, 200, 784}, {32, 200, 784}, {128, 200, 784}, {10, 512, 3136}, {128, 512, 3136}, {896, 192, 64}, {28, 28, 16}} {
		m, n, k := size[0], size[1], size[2]
		r := newRandom(b)
		x, w, y := RowMajor(r.floats(m*k), k), RowMajor(r.floats(n*k), k), RowMajor(r.floats(m*n), n)
		dx, dw := RowMajor(r.floats(m*k), k), RowMajor(r.floats(n*k), k)
		for i, p := range []Product{
			{M: m, N: n, K: k, A: x, B: w.T(), C: y},
			{M: m, N: k, K: n, A: y, B: w, C: dx},
			{M: n, N: k, K: m, A: y.T(), B: x, C: dw},
		} {
			b.Run(fmt.Sprintf("%dx%dx%d/%s", m, n, k, passes[i]), func(b *testing.B) {
				measure(b, m*n*k, func() { Gemm(1, p) })
			})
		}
	}
}
