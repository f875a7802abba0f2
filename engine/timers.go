package engine

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

type timer struct {
	due   time.Duration
	order uint64
	fire  func()
	// index is its place in the heap, or -1.
	index int
}

// timers fire by their time, and then in the order in which they were set.
type timers struct {
	heap timerHeap
	set  uint64
}

func (e *Engine) after(delay time.Duration, fire func()) *timer {
	e.timers.set++
	t := &timer{due: e.now + delay, order: e.timers.set, fire: fire}
	heap.Push(&e.timers.heap, t)
	return t
}

func (ts *timers) stop(t *timer) {
	if t != nil && t.index >= 0 {
		heap.Remove(&ts.heap, t.index)
	}
}

func (ts *timers) fire(now time.Duration) {
	for len(ts.heap) > 0 && ts.heap[0].due <= now {
		heap.Pop(&ts.heap).(*timer).fire()
	}
}

func (ts *timers) next() (time.Duration, bool) {
	if len(ts.heap) == 0 {
		return 0, false
	}
	return ts.heap[0].due, true
}

func duration(seconds float64) time.Duration {
	if math.IsNaN(seconds) {
		return 0
	}
	return time.Duration(min(max(seconds, 0), maxWait.Seconds()) * float64(time.Second))
}

type timerHeap []*timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].due, h[j].due), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	x.(*timer).index = len(*h)
	*h = append(*h, x.(*timer))
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.index = nil, (*h)[:last], -1
	return t
}
