// Package faults tests real daemons on loopback under kills, damaged and full disks, a member that
// misbehaves, long runs and the race detector.
//
// It needs Linux, root to mount a small tmpfs, and a C compiler for the race detector:
//
//	go test -tags faults ./scripts/faults
//	BBTEST_FULL=1 go test -tags faults -timeout 1h ./scripts/faults
//
// The first runs a short form of each test, the second the full counts.
package faults
