package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// onEachSet runs a test with each instruction set of this machine, and the same random numbers.
func onEachSet(t *testing.T, test func(t *testing.T, r random)) {
	defer func(best *instructionSet) { active = best }(active)
	for _, active = range supported() {
		t.Run(active.name, func(t *testing.T) { test(t, newRandom(t)) })
	}
}

// inPlainGo runs f with the portable instruction set.
func inPlainGo(f func()) {
	defer func(set *instructionSet) { active = set }(active)
	active = &portable
	f()
}

type random struct {
	*rand.Rand
	t testing.TB
}

func newRandom(t testing.TB) random { return random{rand.New(rand.NewPCG(1, 2)), t} }

// between is from lo to hi, both included.
func (r random) between(lo, hi int) int { return lo + r.IntN(hi-lo+1) }

func (r random) flip() bool { return r.IntN(2) == 0 }

// floats gives normally distributed numbers. In a test, reaching beyond them is a fault; a benchmark
// does without, since masked loads are slow next to a forbidden page.
func (r random) floats(n int) []float32 {
	x := make([]float32, n)
	if t, ok := r.t.(*testing.T); ok {
		x = fenced(t, n)
	}
	for i := range x {
		x[i] = float32(r.NormFloat64())
	}
	return x
}

var (
	nan      = float32(math.NaN())
	infinity = float32(math.Inf(1))
)

// near fails unless got is within tolerance·(floor + |want|) of want, or both are NaN.
func near[T float32 | float64](t *testing.T, what any, got []float32, want []T, tolerance, floor float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%+v: got %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		g, w := float64(got[i]), float64(want[i])
		if g == w || math.IsNaN(g) && math.IsNaN(w) {
			continue
		}
		if math.IsInf(w, 0) || !(math.Abs(g-w) <= tolerance*(floor+math.Abs(w))) {
			t.Fatalf("%+v: element %d of %d is %v, want %v", what, i, len(got), got[i], want[i])
		}
	}
}

func same(t *testing.T, what any, got, want []float32) {
	t.Helper()
	near(t, what, got, want, 0, 0)
}

// onAnyThreads gives the results of compute, after checking that threads do not change them.
func onAnyThreads(t *testing.T, what any, compute func(threads int) [][]float32) [][]float32 {
	t.Helper()
	alone := compute(1)
	for i, shared := range compute(5) {
		same(t, what, shared, alone[i])
	}
	return alone
}

// passes names the three products that training a layer takes.
var passes = []string{"forward", "input", "weights"}

// measure also reports the rate of the fastest call, which other load on the machine hardly changes.
func measure(b *testing.B, products int, call func()) {
	fastest := time.Hour
	for b.Loop() {
		start := time.Now()
		call()
		fastest = min(fastest, time.Since(start))
	}
	b.ReportMetric(2*float64(products)/float64(fastest), "best-GFLOP/s")
}
