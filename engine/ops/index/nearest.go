package index

import (
	"math"
	"slices"
)

// hit is an id, or a row, at a distance.
type hit struct {
	distance float32
	id       int64
}

// beyond orders hits by distance, and ties by id.
func (h hit) beyond(other hit) bool {
	return h.distance > other.distance || h.distance == other.distance && h.id > other.id
}

// passes is beyond as 1 or 0, for where either is as likely: only a tie makes it branch.
func (h hit) passes(other hit) int {
	if h.distance == other.distance {
		return oneIf(h.id > other.id)
	}
	return oneIf(h.distance > other.distance)
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// heap has its farthest hit first. It is written out because container/heap allocates for each hit.
type heap []hit

func (h *heap) push(x hit) {
	*h = append(*h, x)
	hits, i := *h, len(*h)-1
	for ; i > 0 && x.beyond(hits[(i-1)/2]); i = (i - 1) / 2 {
		hits[i] = hits[(i-1)/2]
	}
	hits[i] = x
}

func (h *heap) pop() hit {
	first, last := (*h)[0], (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.replaceFirst(last)
	}
	return first
}

func (h heap) replaceFirst(x hit) {
	i := 0
	for child := 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) {
			child += h[child+1].passes(h[child])
		}
		if !h[child].beyond(x) {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = x
}

// nearest keeps the k nearest of the hits that it is offered.
type nearest struct {
	k    int
	hits heap
}

func newResults(queries, k int) []nearest { return slices.Repeat([]nearest{{k: k}}, queries) }

// reach is the distance beyond which nothing is kept.
func (n *nearest) reach() float32 {
	if len(n.hits) < n.k {
		return float32(math.Inf(1))
	}
	return n.hits[0].distance
}

func (n *nearest) offer(h hit) {
	if len(n.hits) < n.k {
		n.hits.push(h)
	} else if n.hits[0].beyond(h) {
		n.hits.replaceFirst(h)
	}
}

// sorted puts hits in order, nearest first.
func sorted(hits []hit) []hit {
	slices.SortFunc(hits, func(a, b hit) int {
		if a.beyond(b) {
			return 1
		}
		return -1 // no two hits have one id
	})
	return hits
}
