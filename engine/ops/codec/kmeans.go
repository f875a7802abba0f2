package codec

import (
	"math"
	"math/rand/v2"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
)

// kMeans clusters the columns lo to hi of rows that are d wide. It touches no other columns.
type kMeans struct {
	centroids []float32
	d, lo, hi int
}

func newKMeans(centroids []float32, d, part, parts int) kMeans {
	lo, hi := columns(part, parts, d)
	return kMeans{centroids, d, lo, hi}
}

func (k kMeans) row(rows []float32, i int) []float32 { return rows[i*k.d:][k.lo:k.hi] }

// seed is k-means++: each centroid is a row, drawn by its squared distance from those before.
func (k kMeans) seed(rows []float32, random *rand.Rand) {
	distances := slices.Repeat([]float64{math.MaxFloat32}, len(rows)/k.d)
	for c, drawn := 0, 0; c < len(k.centroids)/k.d; c++ {
		centroid, total := k.row(k.centroids, c), 0.0
		copy(centroid, k.row(rows, drawn))
		for row := range distances {
			distances[row] = min(distances[row], float64(kernel.SquaredDistance(k.row(rows, row), centroid)))
			total += distances[row]
		}
		left := random.Float64() * total
		drawn = max(0, slices.IndexFunc(distances, func(d float64) bool { left -= d; return left < 0 }))
	}
}

// assign finds each row's nearest centroid: that with the largest x·c - c·c/2.
func (k kMeans) assign(rows []float32, found func(row, centroid int)) {
	const tile = 128
	n, count := len(rows)/k.d, len(k.centroids)/k.d
	bias, scores := make([]float32, count), make([]float32, tile*count)
	for c := range bias {
		bias[c] = -kernel.Dot(k.row(k.centroids, c), k.row(k.centroids, c)) / 2
	}
	for first := 0; first < n; first += tile {
		m := min(tile, n-first)
		kernel.Gemm(1, kernel.Product{
			M: m, N: count, K: k.hi - k.lo, Bias: bias, C: kernel.RowMajor(scores, count),
			A: kernel.RowMajor(rows[first*k.d+k.lo:], k.d), B: kernel.RowMajor(k.centroids[k.lo:], k.d).T(),
		})
		for i := range m {
			best, top := 0, scores[i*count]
			for c, score := range scores[i*count:][:count] {
				if score > top {
					best, top = c, score
				}
			}
			found(first+i, best)
		}
	}
}

// improve is one step of Lloyd's algorithm. A centroid that no row chose moves to a row that lies
// far from its own.
func (k kMeans) improve(rows []float32) {
	width, count := k.hi-k.lo, len(k.centroids)/k.d
	sums, sizes, errors := make([]float64, count*width), make([]int, count), make([]float32, len(rows)/k.d)
	k.assign(rows, func(row, c int) {
		kernel.Accumulate(sums[c*width:][:width], k.row(rows, row), 1)
		sizes[c]++
		errors[row] = kernel.SquaredDistance(k.row(rows, row), k.row(k.centroids, c))
	})
	for c, size := range sizes {
		if size > 0 {
			kernel.Narrow(k.row(k.centroids, c), sums[c*width:][:width], 1/float64(size))
			continue
		}
		worst := max(0, slices.Index(errors, kernel.MaxAbs(errors)))
		copy(k.row(k.centroids, c), k.row(rows, worst))
		errors[worst] = 0
	}
}
