package index

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
)

// maxBatch is the most rows whose links are sought side by side.
const maxBatch = 32

// update links rows in batches. Those of a batch search the graph as it was before them, and weigh
// each other directly, so the result does not depend on the threads.
func (g *graph) update(ctx context.Context, t *table, threads int) error {
	for g.nodes.rows < t.len() {
		if err := ctx.Err(); err != nil {
			return err
		}
		first := g.nodes.rows
		plans := make([][][]hit, min(maxBatch, t.len()-first))
		for range plans {
			g.addNode()
		}
		kernel.For(threads, len(plans), 1, func(lo, hi int) {
			w := g.walker(t)
			defer g.release(w)
			for i := lo; i < hi; i++ {
				plans[i] = w.plan(first+i, first)
			}
		})
		for i, plan := range plans {
			g.connect(t, first+i, plan)
		}
	}
	return nil
}

// addNode gives the next row a level, by its number alone, and empty lists.
func (g *graph) addNode() {
	draw := rand.New(rand.NewPCG(uint64(g.nodes.rows), 0)).ExpFloat64()
	level := int(draw / math.Log(float64(g.M)))
	copy(g.nodes.add(), []int32{int32(level), int32(g.upper.rows)})
	g.lowest.add()
	for range level {
		g.upper.add()
	}
}

// plan chooses a row's links on each of its levels. The rows from linked on are not in the graph yet.
func (w *walker) plan(row, linked int) [][]hit {
	g, p := w.graph, w.table.point(row)
	plan := make([][]hit, g.level(row)+1)
	var start hit
	if linked > 0 {
		start = w.descend(p, g.level(row))
	}
	for level := g.level(row); level >= 0; level-- {
		candidates := nearest{k: g.EfConstruction}
		if linked > 0 && level <= g.level(g.entry) {
			for _, h := range w.explore(p, start, level, g.EfConstruction, false) {
				if candidates.offer(h); start.beyond(h) {
					start = h
				}
			}
		}
		for other := linked; other < row; other++ {
			if g.level(other) >= level {
				candidates.offer(hit{w.table.distance(p, other), int64(other)})
			}
		}
		plan[level] = choose(w.table, p, candidates.hits, g.M)
	}
	return plan
}

func (g *graph) connect(t *table, row int, plan [][]hit) {
	for level, links := range plan {
		g.setLinks(row, level, links)
		for _, link := range links {
			g.linkBack(t, int(link.id), level, hit{link.distance, int64(row)})
		}
	}
	if g.level(row) > g.level(g.entry) {
		g.entry = row
	}
}

// linkBack adds a link to a row's list, and chooses anew if that is full.
func (g *graph) linkBack(t *table, row, level int, link hit) {
	lists, i := g.list(row, level)
	links, room := g.links(row, level), lists.width-1
	if len(links) < room {
		list := lists.edit(i)
		list[0]++
		list[list[0]] = int32(link.id)
		return
	}
	candidates := []hit{link}
	for _, other := range links {
		candidates = append(candidates, hit{t.distance(t.point(row), int(other)), int64(other)})
	}
	g.setLinks(row, level, choose(t, t.point(row), candidates, room))
}

func (g *graph) setLinks(row, level int, links []hit) {
	lists, i := g.list(row, level)
	list := lists.edit(i)
	list[0] = int32(len(links))
	for j, link := range links {
		list[1+j] = int32(link.id)
	}
}

// choose picks up to m links from a point, nearest first, passing over a candidate that is nearer to
// a chosen link than to the point, or is a copy of one. So links lead in all directions. Copies of the
// point itself may take half of them, since nothing else leads to those.
func choose(t *table, from point, candidates []hit, m int) []hit {
	shadows := t.metric != innerProduct // by which the longest vector is nearer to all others
	var chosen []hit
	for _, c := range (&nearest{hits: candidates}).sorted() {
		if len(chosen) == m {
			break
		}
		p := t.point(int(c.id))
		covered := slices.ContainsFunc(chosen, func(link hit) bool {
			other := t.point(int(link.id))
			return shadows && t.metric.distance(p, other) < c.distance || link.distance == c.distance && slices.Equal(p.vector, other.vector)
		})
		if !covered || len(chosen) < m/2 && slices.Equal(p.vector, from.vector) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}
