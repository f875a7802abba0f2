package index

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// maxBatch is the most rows whose links are sought side by side.
	maxBatch = 32
	// returnGrain is the fewest rows that are worth a thread when they link back.
	returnGrain = 16
)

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
		whole := context.WithoutCancel(ctx) // a batch is never left half linked
		g.walk(whole, t, threads, len(plans), 1, func(w *walker, i int) { plans[i] = w.plan(first+i, first) })
		returns := g.linkOut(first, plans)
		g.walk(whole, t, threads, len(returns), returnGrain, func(w *walker, i int) {
			for _, r := range returns[i] {
				w.linkBack(r)
			}
		})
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
		start = w.descend(p, g.level(row)).end
	}
	for level := g.level(row); level >= 0; level-- {
		found := nearest{k: g.EfConstruction}
		if linked > 0 && level <= g.level(g.entry) {
			found.hits = w.explore(p, start, level, found.k, false)
		}
		for _, h := range found.hits {
			if start.beyond(h) {
				start = h
			}
		}
		var unlinked []int32
		for other := linked; other < row; other++ {
			if g.level(other) >= level {
				unlinked = append(unlinked, int32(other))
			}
		}
		for _, h := range w.measure(p, unlinked...) {
			found.offer(h)
		}
		plan[level] = w.choose(p, found.hits, g.M)
	}
	return plan
}

// backLink is a link that a row is to return to a new one.
type backLink struct {
	from int
	list []int32 // of from, to be edited
	to   hit
}

// linkOut gives the rows from first on their planned links. It returns the links back to them, in
// a group for each row that they start from, so that groups can be added side by side.
func (g *graph) linkOut(first int, plans [][][]hit) (groups [][]backLink) {
	var all []backLink
	for i, plan := range plans {
		row := first + i
		for level, links := range plan {
			setLinks(g.editList(row, level), links)
			for _, link := range links {
				all = append(all, backLink{int(link.id), g.editList(int(link.id), level), hit{link.distance, int64(row)}})
			}
		}
		if g.level(row) > g.level(g.entry) {
			g.entry = row
		}
	}
	slices.SortFunc(all, func(a, b backLink) int { return cmp.Or(a.from-b.from, int(a.to.id-b.to.id)) })
	for start, i := 0, 1; i <= len(all); i++ {
		if i == len(all) || all[i].from != all[start].from {
			groups, start = append(groups, all[start:i]), i
		}
	}
	return groups
}

// linkBack adds a link to its list, and chooses anew if that is full.
func (w *walker) linkBack(link backLink) {
	list, room := link.list, len(link.list)-1
	if int(list[0]) < room {
		list[0]++
		list[list[0]] = int32(link.to.id)
		return
	}
	from := w.table.point(link.from)
	setLinks(list, w.choose(from, slices.Concat(w.measure(from, list[1:]...), []hit{link.to}), room))
}

func (g *graph) editList(row, level int) []int32 {
	lists, i := g.list(row, level)
	return lists.edit(i)
}

func setLinks(list []int32, links []hit) {
	list[0] = int32(len(links))
	for j, link := range links {
		list[1+j] = int32(link.id)
	}
}

// choose picks up to m links from a point, nearest first, passing over a candidate that is nearer to
// a chosen link than to the point, or is a copy of one. So links lead in all directions. Copies of the
// point itself may take half of them, since nothing else leads to those.
func (w *walker) choose(from point, candidates []hit, m int) []hit {
	chosen, rows := make([]hit, 0, m), make([]int32, 0, m)
	for _, c := range sorted(candidates) {
		if len(chosen) == m {
			break
		}
		p := w.table.point(int(c.id))
		isCopy := func(link hit) bool {
			return link.distance == c.distance && slices.Equal(p.vector, w.table.vectors.row(int(link.id)))
		}
		covered := w.shadowed(p, c.distance, rows) || slices.ContainsFunc(chosen, isCopy)
		if !covered || len(chosen) < m/2 && slices.Equal(p.vector, from.vector) {
			chosen, rows = append(chosen, c), append(rows, int32(c.id))
		}
	}
	return chosen
}

// shadowed reports whether one of the rows is nearer to p than that.
func (w *walker) shadowed(p point, distance float32, rows []int32) bool {
	if w.table.metric == innerProduct { // by which the longest vector is nearer to all others
		return false
	}
	const atOnce = 4 // the first few mostly settle it
	for some := range slices.Chunk(rows, atOnce) {
		if slices.ContainsFunc(w.measure(p, some...), func(h hit) bool { return h.distance < distance }) {
			return true
		}
	}
	return false
}
