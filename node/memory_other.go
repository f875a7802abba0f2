//go:build !linux && !darwin

package node

import "runtime/metrics"

// peakMemory is all that the Go runtime has taken from the system, which bounds what was resident.
func peakMemory() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
