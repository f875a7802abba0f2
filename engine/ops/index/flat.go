package index

import (
	"context"
	"sync"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/role"
	"bbnode/ir"
)

// FlatSettings are those of the index flat.
type FlatSettings struct {
	Metric string `toml:"metric" doc:"l2 (squared), cosine or inner_product"`
}

func flat() role.Component {
	return role.Component{
		Role: ir.RoleIndex, Name: "flat", Doc: "Compares each query with every vector: exact.",
		Settings: func() any { return &FlatSettings{Metric: "l2"} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			return spec(b.Settings.(*FlatSettings).Metric, func() finder { return scanner{} })
		},
	}
}

// A matrix product covers up to this many queries and rows, and is not worth it for a few queries.
const (
	tileQueries = 512
	tileRows    = 256
	fewQueries  = 4
)

// scanner needs nothing but the table.
type scanner struct{}

func (scanner) update(context.Context, *table, int) error { return nil }
func (scanner) state() ir.Value                           { return nil }
func (scanner) restore(*table, ir.Value)                  {}

func (scanner) find(ctx context.Context, t *table, queries []point, results []nearest, threads int) {
	tile := min(tileRows, 1<<t.vectors.shift) // so that none spans two pages
	tiles := (t.len() + tile - 1) / tile
	shares := min(threads, tiles)
	var mu sync.Mutex
	for first := 0; first < len(queries); first += tileQueries {
		batch := queries[first:min(first+tileQueries, len(queries))]
		kernel.For(threads, shares, 1, func(lo, hi int) {
			s := newScan(t, batch, results[0].k)
			for i := tiles * lo / shares; i < tiles*hi/shares && ctx.Err() == nil; i++ {
				s.cover(i*tile, min((i+1)*tile, t.len()))
			}
			mu.Lock()
			defer mu.Unlock()
			for q, result := range s.results {
				for _, h := range result.hits {
					results[first+q].offer(h)
				}
			}
		})
	}
}

// scan compares a batch of queries with rows of a table.
type scan struct {
	table   *table
	queries []point
	results []nearest
	// matrix has the queries as its columns, and products their inner products with some rows.
	matrix, products []float32
	reach            []float32
}

func newScan(t *table, queries []point, k int) *scan {
	s := &scan{table: t, queries: queries, results: newResults(len(queries), k)}
	if n := len(queries); n > fewQueries {
		s.matrix, s.products, s.reach = make([]float32, t.dimension()*n), make([]float32, tileRows*n), make([]float32, n)
		for q, query := range queries {
			s.reach[q] = s.results[q].reach()
			for i, v := range query.vector {
				s.matrix[i*n+q] = v
			}
		}
	}
	return s
}

// cover offers the rows from lo to hi. Distances made from a matrix product lose digits, so they
// only rule rows out; the others are measured, just as for a lone query.
func (s *scan) cover(lo, hi int) {
	t, n, d := s.table, len(s.queries), s.table.dimension()
	if s.matrix != nil {
		kernel.Gemm(1, kernel.Product{
			M: hi - lo, N: n, K: d,
			A: kernel.RowMajor(t.vectors.row(lo)[:(hi-lo)*d], d), B: kernel.RowMajor(s.matrix, n), C: kernel.RowMajor(s.products, n),
		})
	}
	slack := float32(d+4) * 0x1p-22 // twice the worst rounding of two sums of d terms
	for row := lo; row < hi; row++ {
		id, p := t.id(row), t.point(row)
		if id == removed {
			continue
		}
		if s.matrix == nil {
			for q, query := range s.queries {
				s.results[q].offer(hit{t.metric.distance(query, p), id})
			}
			continue
		}
		for q, product := range s.products[(row-lo)*n:][:n] {
			if t.metric.atLeast(product, s.queries[q].length, p.length, slack) <= s.reach[q] {
				s.results[q].offer(hit{t.metric.distance(s.queries[q], p), id})
				s.reach[q] = s.results[q].reach()
			}
		}
	}
}
