//go:build !linux

package store

// Reserve has nothing to do on Windows, whose files have no holes. On macOS a write always takes new
// blocks, so there the headroom has to do.
func (osDisk) Reserve(string, int64) error { return nil }
