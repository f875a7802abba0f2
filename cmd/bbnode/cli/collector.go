package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections the heap may grow to smallHeap, or else by a headroom, within these
// percentages of what is live. So a small job is seldom interrupted, and a large model does not
// double the process. The headroom doubles while collecting takes more than costly of the time of
// the work itself, as when models arrive many times a second, and halves when it takes much less.
const (
	smallHeap                   = 42 << 20
	leastHeadroom, mostHeadroom = 8 << 20, 64 << 20
	leastGrowth, mostGrowth     = 5, 400
	costly                      = 0.2
)

// tuneCollector sets the collector's pace anew after each collection, unless GOGC has set it.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		pace{}.adjust()
	}
}

// pace is how the collector was last set, and the processor seconds that had been spent by then.
type pace struct {
	headroom            int64
	collecting, working float64
}

func (p pace) adjust() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/user:cpu-seconds"},
	}
	metrics.Read(samples)
	live := max(int64(samples[0].Value.Uint64()), 1)
	next := pace{p.headroom, samples[1].Value.Float64(), samples[2].Value.Float64()}
	switch share := (next.collecting - p.collecting) / (next.working - p.working); {
	case share > costly:
		next.headroom *= 2
	case share < costly/4:
		next.headroom /= 2
	}
	next.headroom = min(max(next.headroom, leastHeadroom), mostHeadroom)
	growth := 100 * max(smallHeap-live, next.headroom) / live
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	runtime.AddCleanup(new([32]byte), pace.adjust, next)
}
