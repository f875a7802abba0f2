package index

import (
	"context"

	"bbnode/engine/ops/cpu/kernel"
)

// walker is the scratch space of one goroutine's searches.
type walker struct {
	graph *graph
	ruler
	// visited has the number of the walk that last came by each row.
	visited  []uint8
	walk     uint8
	frontier heap // with negated distances, so that the nearest is first
	found    nearest
	fresh    []int32
}

// walk calls visit for 0 to n, until ctx ends, with a walker for each thread.
func (g *graph) walk(ctx context.Context, t *table, threads, n, grain int, visit func(w *walker, i int)) {
	kernel.For(threads, n, grain, func(lo, hi int) {
		w, _ := g.walkers.Get().(*walker)
		if w == nil {
			w = &walker{graph: g, fresh: make([]int32, 2*g.M)}
		}
		w.table = t
		w.visited = append(w.visited, make([]uint8, max(0, t.len()-len(w.visited)))...)
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			visit(w, i)
		}
		w.ruler = ruler{} // which would keep a table alive
		g.walkers.Put(w)
	})
}

// descent is the way of a query through the upper levels.
type descent struct {
	query int
	// way has the nearest row of each of the last levels, from the top down.
	way [4]int32
	end hit
}

// descend goes greedily from the entry down to a level, and ends at the row to start from there.
func (w *walker) descend(p point, level int) descent {
	d := descent{end: w.measure(p, int32(w.graph.entry))[0]}
	for l := w.graph.level(w.graph.entry); l > level; l-- {
		d.end = w.explore(p, d.end, l, 1, false)[0]
		d.way[max(len(d.way)-l, 0)] = int32(d.end.id)
	}
	return d
}

// explore searches one level best first, and gives up to ef rows, which are good until the next call.
func (w *walker) explore(p point, start hit, level, ef int, liveOnly bool) heap {
	if w.walk++; w.walk == 0 {
		clear(w.visited)
		w.walk++
	}
	w.frontier, w.found = w.frontier[:0], nearest{ef, w.found.hits[:0]}
	liveOnly = liveOnly && w.table.live() < w.table.len()
	visit := func(h hit) {
		lists, i := w.graph.list(int(h.id), level)
		kernel.Prefetch(lists.row(i))
		w.frontier.push(hit{-h.distance, h.id})
		if !liveOnly || w.table.id(int(h.id)) != removed {
			w.found.offer(h)
		}
	}
	w.visited[start.id] = w.walk
	for visit(start); len(w.frontier) > 0 && -w.frontier[0].distance <= w.found.reach(); {
		for _, h := range w.measure(p, w.unvisited(w.graph.links(int(w.frontier.pop().id), level))...) {
			if h.distance < w.found.reach() {
				visit(h)
			}
		}
	}
	return w.found.hits
}

// unvisited picks the rows that this walk has not come by, and marks them.
func (w *walker) unvisited(rows []int32) []int32 {
	n, fresh, visited, walk := 0, w.fresh, w.visited, w.walk
	for _, row := range rows {
		if fresh[n] = row; visited[row] != walk { // in this form it compiles to no branch
			n++
		}
		visited[row] = walk
	}
	return fresh[:n]
}
