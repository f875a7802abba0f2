package node

import "time"

const (
	// maxEvents is how many events the journal goes back, and maxEventValue the largest value, in
	// bytes, that one of them keeps.
	maxEvents     = 1000
	maxEventValue = 16 << 10
	// paceRounds is how many rounds the median round time is taken of.
	paceRounds = 1000
	// largeJob is the size from which a founder would rather read its job twice than hold it twice.
	largeJob = 8 << 20
	// largeValue is the size from which a value is worth a garbage collection of its own.
	largeValue = 32 << 20
	// restingWorkers is how many goroutines may wait for an execution.
	restingWorkers = 4
	// followTimeout is how long a node waits for the other members to take up an updated job.
	followTimeout = time.Minute

	// These are what a stopping node waits for, at most: its last messages to arrive, its
	// executions to end, and its answers on the admin socket to be read.
	flushTimeout  = time.Second
	workerTimeout = 1500 * time.Millisecond
	adminTimeout  = 500 * time.Millisecond
)
