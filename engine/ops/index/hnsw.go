package index

import (
	"context"
	"errors"
	"sync"

	"bbnode/engine/ops/cpu/kernel"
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
	kernel.For(threads, len(queries), 4, func(lo, hi int) {
		w := g.walker(t)
		defer g.release(w)
		for q := lo; q < hi && ctx.Err() == nil; q++ {
			k := results[q].k
			found := w.explore(queries[q], w.descend(queries[q], 0), 0, max(k, g.EfSearch), true)
			if len(found) < min(k, t.live()) { // the graph does not lead to every row
				scanner{}.find(ctx, t, queries[q:q+1], results[q:q+1], 1)
				continue
			}
			for _, h := range found {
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

// walker is the scratch space of one goroutine's searches.
type walker struct {
	graph *graph
	table *table
	// visited has the number of the walk that last came by each row.
	visited  []uint16
	walk     uint16
	frontier heap // with negated distances, so that the nearest is first
	found    nearest
}

func (g *graph) walker(t *table) *walker {
	w, _ := g.walkers.Get().(*walker)
	if w == nil {
		w = &walker{graph: g}
	}
	w.table = t
	w.visited = append(w.visited, make([]uint16, max(0, t.len()-len(w.visited)))...)
	return w
}

func (g *graph) release(w *walker) {
	w.table = nil
	g.walkers.Put(w)
}

// descend goes greedily from the entry down to a level, and gives the row to start from there.
func (w *walker) descend(p point, level int) hit {
	start := hit{w.table.distance(p, w.graph.entry), int64(w.graph.entry)}
	for l := w.graph.level(w.graph.entry); l > level; l-- {
		start = w.explore(p, start, l, 1, false)[0]
	}
	return start
}

// explore searches one level best first, and gives up to ef rows, in no order, which are good until
// the next call.
func (w *walker) explore(p point, start hit, level, ef int, liveOnly bool) []hit {
	if w.walk++; w.walk == 0 {
		clear(w.visited)
		w.walk++
	}
	w.frontier, w.found = w.frontier[:0], nearest{ef, w.found.hits[:0]}
	liveOnly = liveOnly && w.table.live() < w.table.len()
	visit := func(h hit) {
		w.frontier.push(hit{-h.distance, h.id})
		if !liveOnly || w.table.id(int(h.id)) != removed {
			w.found.offer(h)
		}
	}
	w.visited[start.id] = w.walk
	for visit(start); len(w.frontier) > 0 && -w.frontier[0].distance <= w.found.reach(); {
		for _, row := range w.graph.links(int(w.frontier.pop().id), level) {
			if w.visited[row] == w.walk {
				continue
			}
			w.visited[row] = w.walk
			if d := w.table.distance(p, int(row)); d < w.found.reach() {
				visit(hit{d, int64(row)})
			}
		}
	}
	return w.found.hits
}
