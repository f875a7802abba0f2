package index

import (
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/internal/setting"
)

// metric is a way to measure distance. By each of them, less is nearer.
type metric uint8

const (
	l2           metric = iota // the squared Euclidean distance
	cosine                     // 1 less the cosine; 1 if either vector is zero
	innerProduct               // the negated inner product
)

func parseMetric(name string) (metric, error) {
	names := []string{l2: "l2", cosine: "cosine", innerProduct: "inner_product"}
	return metric(slices.Index(names, name)), setting.OneOf("metric", name, names...)
}

// point is a vector with its Euclidean length.
type point struct {
	vector []float32
	length float32
}

func pointOf(vector []float32) point {
	return point{vector, float32(math.Sqrt(float64(kernel.Dot(vector, vector))))}
}

func (m metric) distance(a, b point) float32 {
	if m == l2 {
		return kernel.SquaredDistance(a.vector, b.vector)
	}
	return m.atLeast(kernel.Dot(a.vector, b.vector), a.length, b.length, 0)
}

// atLeast bounds the distance of two vectors from below, given their inner product and lengths with
// a relative error of at most slack.
func (m metric) atLeast(product, a, b, slack float32) float32 {
	switch {
	case m == l2:
		return (a*a+b*b)*(1-slack) - 2*product
	case m == innerProduct:
		return 0 - product - slack*a*b
	case a*b == 0:
		return 1
	}
	return 1 - product/(a*b) - slack
}

// ruler measures from a point to rows that lie scattered over a table. Equal vectors get equal
// distances, to the last bit, as long as all are measured with a ruler.
type ruler struct {
	table   *table
	vectors [][]float32
	sums    []float32
	hits    []hit
}

// measure gives the rows at their distances, good until the next call.
func (r *ruler) measure(p point, rows ...int32) []hit {
	t, n := r.table, len(rows)
	if n > len(r.hits) {
		r.vectors, r.sums, r.hits = make([][]float32, 2*n), make([]float32, 2*n), make([]hit, 2*n)
	}
	for i, row := range rows {
		r.vectors[i] = t.vectors.row(int(row))
	}
	if t.metric == l2 {
		kernel.SquaredDistanceEach(r.sums[:n], p.vector, r.vectors)
	} else {
		kernel.DotEach(r.sums[:n], p.vector, r.vectors)
	}
	for i, row := range rows {
		if r.hits[i] = (hit{r.sums[i], int64(row)}); t.metric != l2 {
			r.hits[i].distance = t.metric.atLeast(r.sums[i], p.length, t.lengths[row], 0)
		}
	}
	return r.hits[:n]
}
