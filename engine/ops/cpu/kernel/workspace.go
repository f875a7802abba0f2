package kernel

import (
	"sync"
	"unsafe"
)

// workspace is the scratch memory of one thread in one call.
type workspace struct {
	arena []float32
	used  int
	// The arguments of the assembly are here so that passing their address allocates nothing.
	tile    tile
	dotTile dotTile
	ahead   lookahead
	// spaced holds the multiples of spacing.
	spaced  []int32
	spacing int
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.used, w.tile, w.dotTile, w.ahead = 0, tile{}, dotTile{}, lookahead{}
	workspaces.Put(w)
}

// floats gives n elements of any content that start on a cache line. They last until release.
func (w *workspace) floats(n int) []float32 {
	start := w.used
	w.used += roundUp(n, lineFloats)
	if w.used > len(w.arena) {
		// Earlier slices keep the old arena alive. The next call of this size fits in the new one.
		w.arena = make([]float32, w.used+lineFloats)
		w.arena = w.arena[-uintptr(unsafe.Pointer(&w.arena[0]))/4%lineFloats:]
	}
	return w.arena[start : start+n : start+n]
}

// evenly is the table of n > 0 rows that lie stride apart. It lasts until the next call.
func (w *workspace) evenly(n, stride int) rowTable {
	if stride != w.spacing {
		w.spaced, w.spacing = w.spaced[:0], stride
	}
	for i := len(w.spaced); i < n; i++ {
		w.spaced = append(w.spaced, int32(i*stride))
	}
	return newRowTable(w.spaced[:n], reach(n, stride))
}

// zeros is like floats, but clears them.
func (w *workspace) zeros(n int) []float32 {
	x := w.floats(n)
	clear(x)
	return x
}
