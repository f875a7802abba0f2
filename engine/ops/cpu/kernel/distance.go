package kernel

import "unsafe"

const (
	// distanceRows is the number of rows that are read side by side, so that their waits for memory overlap.
	distanceRows = 4
	// rowHead is how many elements of each row are fetched ahead; the processor sees the rest coming.
	rowHead = 128
)

// Prefetch asks for x to be brought to the cache, and does not wait for it.
func Prefetch[T any](x []T) {
	active.prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), uintptr(len(x))*unsafe.Sizeof(x[0])))
}

// DotEach sets dst to the [Dot] of x with each row, for rows that lie scattered in memory. A result
// does not depend on the other rows, but its last bits may differ from those of Dot.
func DotEach(dst, x []float32, rows [][]float32) { toRows(dst, x, rows, active.dotEach) }

// SquaredDistanceEach is [DotEach] for [SquaredDistance].
func SquaredDistanceEach(dst, x []float32, rows [][]float32) {
	toRows(dst, x, rows, active.squaredDistanceEach)
}

func toRows(dst, x []float32, rows [][]float32, run func(dst, x []float32, rows [][]float32)) {
	rows = exactly(rows, len(dst))
	for _, row := range rows {
		Prefetch(exactly(row, len(x))[:min(len(x), rowHead)])
	}
	for i := 0; i < len(dst); i += distanceRows {
		run(dst[i:min(i+distanceRows, len(dst))], x, rows[i:])
	}
}

// oneByOne is the plain Go form of a kernel that takes up to distanceRows rows.
func oneByOne(measure func(x, y []float32) float32) func(dst, x []float32, rows [][]float32) {
	return func(dst, x []float32, rows [][]float32) {
		for i := range dst {
			dst[i] = measure(x, rows[i][:len(x)])
		}
	}
}

func squaredDistanceGo(x, y []float32) float32 {
	return sumOf(x, y, func(x, y float32) float32 { return (x - y) * (x - y) })
}
