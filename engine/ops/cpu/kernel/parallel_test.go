package kernel

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestForVisitsEachIndexOnce(t *testing.T) {
	r := newRandom(t)
	for range 200 {
		visits, grain := make([]int, r.IntN(100)), r.between(1, 9)
		For(r.IntN(6), len(visits), grain, func(lo, hi int) {
			if lo%grain != 0 {
				t.Errorf("a range starts at %d with a grain of %d", lo, grain)
			}
			for i := lo; i < hi; i++ {
				visits[i]++
			}
		})
		if slices.ContainsFunc(visits, func(n int) bool { return n != 1 }) {
			t.Fatalf("the visits are %v", visits)
		}
	}
}

func TestForServesCallersSideBySideAndNested(t *testing.T) {
	const callers, calls, n = 4, 50, 9
	var visits atomic.Int64
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for range calls {
				For(3, n, 1, func(lo, hi int) {
					For(3, n, 1, func(from, to int) { visits.Add(int64((hi - lo) * (to - from))) })
				})
			}
		})
	}
	if all.Wait(); visits.Load() != callers*calls*n*n {
		t.Errorf("there were %d visits, want %d", visits.Load(), callers*calls*n*n)
	}
}

func TestForGivesAHelpersPanicToTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "the helper's" {
			t.Errorf("recovered %v", cause)
		}
	}()
	begun := make(chan struct{})
	For(2, 2, 1, func(lo, _ int) {
		if lo == 1 {
			close(begun)
			panic("the helper's")
		}
		<-begun
	})
}
