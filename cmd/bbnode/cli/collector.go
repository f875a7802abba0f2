package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by headroom between collections, within these percentages of what is live. So
// a small job is seldom interrupted, and a large model does not double the process. Collecting
// tensors often costs little, since they hold no pointers to follow.
const (
	headroom                = 24 << 20
	leastGrowth, mostGrowth = 10, 400
)

// tuneCollector sets the collector's pace anew after each collection, unless GOGC has set it.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	growth := 100 * headroom / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { tuneCollector() }, struct{}{})
}
