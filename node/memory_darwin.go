package node

import "syscall"

// peakMemory is the most bytes that the process has had resident.
func peakMemory() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // without it the figure is 0
	return usage.Maxrss
}
