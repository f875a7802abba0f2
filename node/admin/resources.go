package admin

import (
	"context"
	"net/http"
	"runtime"
)

// Resources is what a daemon's process holds on to. It is for telling a leak from garbage.
type Resources struct {
	// HeapBytes is measured right after a collection.
	HeapBytes  int64 `json:"heap_bytes"`
	Goroutines int   `json:"goroutines"`
}

func resources(*http.Request) (any, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pooled buffers outlast one collection
	runtime.ReadMemStats(&stats)
	return Resources{int64(stats.HeapAlloc), runtime.NumGoroutine()}, nil
}

// Resources makes the daemon collect its garbage, and says what is left.
func (c *Client) Resources(ctx context.Context) (Resources, error) {
	return call[Resources](ctx, c, http.MethodGet, "resources", nil)
}
