package index

import (
	"context"
	"errors"
	"slices"
	"sync"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// HNSWSettings are those of the index hnsw (Malkov and Yashunin 2018).
type HNSWSettings struct {
	Metric         string `toml:"metric" doc:"l2 (squared), cosine or inner_product"`
	M              int    `toml:"m" doc:"links from each vector; twice as many on the lowest level"`
	EfConstruction int    `toml:"ef_construction" doc:"candidates that Add weighs for a vector's links"`
	EfSearch       int    `toml:"ef_search" doc:"candidates that Search follows, and k at least; more are slower and miss less"`
}

func hnsw() role.Component {
	return role.Component{
		Role: ir.RoleIndex, Name: "hnsw", Doc: "Walks a layered graph of neighbours: fast, and approximate.",
		Settings: func() any { return &HNSWSettings{Metric: "l2", M: 16, EfConstruction: 100, EfSearch: 48} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := *b.Settings.(*HNSWSettings)
			if err := errors.Join(setting.Between("m", s.M, 2, 256),
				setting.Between("ef_construction", s.EfConstruction, 1, 1<<16), setting.Between("ef_search", s.EfSearch, 1, 1<<16)); err != nil {
				return nil, err
			}
			return spec(s.Metric, func() finder {
				g := &graph{HNSWSettings: s}
				g.clear()
				return g
			})
		},
	}
}

// queryGrain is the fewest queries that are worth a thread.
const queryGrain = 4

// graph links the first rows of a table. Removed rows stay in it, as ways to others.
type graph struct {
	HNSWSettings
	metric metric
	// nodes has, for each row, its highest level and the first of its lists in upper.
	nodes pages[int32]
	// A list of links is their number and then the rows. Lowest has that of each row on level 0.
	lowest, upper pages[int32]
	entry         int // a row of the highest level
	walkers       sync.Pool
}

func (g *graph) clear() {
	g.nodes, g.entry = newPages[int32](2, smallPage), 0
	g.lowest, g.upper = newPages[int32](1+2*g.M, smallPage), newPages[int32](1+g.M, smallPage)
}

func (g *graph) level(row int) int { return int(g.nodes.row(row)[0]) }

// list says where a row's links on a level are.
func (g *graph) list(row, level int) (*pages[int32], int) {
	if level == 0 {
		return &g.lowest, row
	}
	return &g.upper, int(g.nodes.row(row)[1]) + level - 1
}

func (g *graph) links(row, level int) []int32 {
	lists, i := g.list(row, level)
	list := lists.row(i)
	return list[1 : 1+list[0]]
}

func (g *graph) find(ctx context.Context, t *table, queries []point, results []nearest, threads int) {
	descents := make([]descent, len(queries))
	g.walk(ctx, t, threads, len(queries), queryGrain, func(w *walker, q int) {
		descents[q] = w.descend(queries[q], 0)
		descents[q].query = q
	})
	// A walk waits for memory. Queries that came down the same way meet many of the same rows, so
	// they take their turns while those are cached.
	slices.SortFunc(descents, func(a, b descent) int { return slices.Compare(a.way[:], b.way[:]) })
	g.walk(ctx, t, threads, len(queries), queryGrain, func(w *walker, i int) {
		q := descents[i].query
		k := results[q].k
		found := w.explore(queries[q], descents[i].end, 0, max(k, g.EfSearch), true)
		if len(found) < min(k, t.live()) { // the graph does not lead to every row
			scanner{}.find(ctx, t, queries[q:q+1], results[q:q+1], 1)
			return
		}
		for _, h := range slices.Backward(found) { // the nearer ones first, roughly
			if h.distance <= results[q].reach() {
				results[q].offer(hit{h.distance, t.id(int(h.id))})
			}
		}
	})
}

func (g *graph) state() ir.Value {
	return ir.Bundle{tensor.Vector(int64(g.metric), int64(g.entry)), g.nodes.state(), g.lowest.state(), g.upper.state()}
}

func (g *graph) restore(t *table, state ir.Value) {
	g.metric = t.metric
	if g.clear(); !g.adopt(t, state) {
		g.clear()
	}
}

// adopt reports whether state is a graph of the table, with this metric and as many links.
func (g *graph) adopt(t *table, state ir.Value) bool {
	parts, _ := state.(ir.Bundle)
	if len(parts) != 4 || ir.TensorType(tensor.I64, ir.Dims(2)).Admits(ir.TypeOf(parts[0])) != nil {
		return false
	}
	head := tensor.Data[int64](parts[0].(*tensor.Tensor))
	g.entry = int(head[1])
	return head[0] == int64(t.metric) && g.nodes.restore(parts[1]) && g.lowest.restore(parts[2]) && g.upper.restore(parts[3]) &&
		g.nodes.rows <= t.len() && g.lowest.rows == g.nodes.rows
}
