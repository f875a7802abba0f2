package kernel

import (
	"fmt"
	"testing"
	"time"

	"bbnode/engine/ops/cpu/kernel/internal/peak"
)

// BenchmarkShareOfPeak times a 1024-cubed product, and in turn with it as many multiplications on
// registers alone, since a core's speed changes from moment to moment.
func BenchmarkShareOfPeak(b *testing.B) {
	const n = 1024
	r := newRandom(b)
	p := Product{M: n, N: n, K: n, A: RowMajor(r.floats(n*n), n), B: RowMajor(r.floats(n*n), n), C: RowMajor(r.floats(n*n), n)}
	defer func(best *instructionSet) { active = best }(active)
	for _, active = range supported() {
		loop := peak.Loops[active.name]
		if loop == nil {
			continue
		}
		b.Run(active.name, func(b *testing.B) {
			var limit, product time.Duration
			for b.Loop() {
				start := time.Now()
				loop(n * n * n / peak.Sums / active.lanes)
				between := time.Now()
				Gemm(1, p)
				limit, product = limit+between.Sub(start), product+time.Since(between)
			}
			operations := 2 * n * n * n * float64(b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(operations/float64(limit), "peak-GFLOP/s")
			b.ReportMetric(operations/float64(product), "GFLOP/s")
			b.ReportMetric(100*float64(limit)/float64(product), "%-of-peak")
		})
	}
}

// BenchmarkPeak shows how much a second thread can give: less where two share a core.
func BenchmarkPeak(b *testing.B) {
	const turns = 1 << 20
	loop := peak.Loops[active.name]
	for threads := 1; loop != nil && threads <= 2; threads++ {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			for b.Loop() {
				For(threads, threads, 1, func(int, int) { loop(turns) })
			}
			b.ReportMetric(2*turns*peak.Sums*float64(active.lanes*threads*b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}
