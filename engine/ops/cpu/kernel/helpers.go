package kernel

import (
	"sync"
	"sync/atomic"
)

// sharing is one call of [For] on several threads. The caller waits for ranges and not for helpers,
// so one that is slow to wake, or busy with another caller's work, holds nothing up.
type sharing struct {
	body              func(lo, hi int)
	n, grain, threads int
	claimed           []atomic.Bool
	left              atomic.Int64
	// done is locked until no range is left.
	done     sync.Mutex
	panicked atomic.Pointer[any]
}

func share(threads, n, grain int, body func(lo, hi int)) {
	const rangesPerThread = 2
	threads = min(threads, maxThreads)
	ranges := min(rangesPerThread*threads, ceilDiv(n, grain))
	s := &sharing{body: body, n: n, grain: grain, threads: min(threads, ranges), claimed: make([]atomic.Bool, ranges)}
	s.left.Store(int64(ranges))
	s.done.Lock()
	for seat := 1; seat < s.threads; seat++ {
		if helpers[seat].Swap(s) == nil {
			go help(seat)
		}
	}
	s.work(0)
	spin(func() bool { return s.left.Load() == 0 })
	s.done.Lock()
	if cause := s.panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// work begins with the seat's own part, so that one op after another finds its data in the same
// core's cache, and then takes what is left of the others'.
func (s *sharing) work(seat int) {
	ranges := len(s.claimed)
	first, last := seat*ranges/s.threads, (seat+1)*ranges/s.threads
	for i := first; i < last; i++ {
		s.try(i)
	}
	for i := first + ranges - 1; i >= last; i-- {
		s.try(i % ranges)
	}
}

func (s *sharing) try(i int) {
	if s.claimed[i].Load() || s.claimed[i].Swap(true) {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			s.panicked.Store(new(cause))
		}
		if s.left.Add(-1) == 0 {
			s.done.Unlock()
		}
	}()
	s.body(s.start(i), min(s.start(i+1), s.n))
}

func (s *sharing) start(i int) int {
	grains, ranges := ceilDiv(s.n, s.grain), len(s.claimed)
	return (grains/ranges*i + grains%ranges*i/ranges) * s.grain
}

// helpers has the mailbox of each seat: its next work, or noWork, or nil if it has no goroutine.
var helpers [maxThreads]struct {
	atomic.Pointer[sharing]
	_ [lineFloats]float32
}

var noWork = new(sharing)

// help stays a moment for more work, since waking a thread takes longer than most ops of a step do.
func help(seat int) {
	mail := &helpers[seat]
	for {
		mail.Swap(noWork).work(seat)
		spin(func() bool { return mail.Load() != noWork })
		if mail.CompareAndSwap(noWork, nil) {
			return
		}
	}
}

// spin waits a moment for something to happen. It does not sleep, but lets others have the core.
func spin(happened func() bool) {
	const looksPerYield = 1 << 13
	for look := 1; look <= patience && !happened(); look++ {
		if look%looksPerYield == 0 {
			yield()
		}
	}
}
