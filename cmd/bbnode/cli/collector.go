package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections the heap may grow to smallHeap, or else by headroom, within these percentages
// of what is live. So a small job is seldom interrupted, and a large model does not double the
// process. Collecting often costs little, since tensors hold no pointers to follow.
const (
	smallHeap, headroom     = 42 << 20, 10 << 20
	leastGrowth, mostGrowth = 5, 400
)

// tuneCollector sets the collector's pace anew after each collection, unless GOGC has set it.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), 1)
	growth := 100 * max(smallHeap-live, headroom) / live
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { tuneCollector() }, struct{}{})
}
