package membership

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"bbnode/ir"
)

// The shape of the graph of links.
const (
	// FullMesh is the largest swarm in which every member is linked to every other.
	FullMesh = 16
	// ringReach is how many members on each side of it, in the order of ids, a node is linked to.
	// The ring keeps the graph connected and every member watched.
	ringReach = 2
	// chords is how many further links a node has on average. They keep paths short.
	chords = 4
)

// Neighbours gives the live members that self, the table's owner, should keep links to. Two members
// with the same view agree on whether they are neighbours, and one more member changes few links.
func (t *Table[T]) Neighbours(self ir.PeerID) []ir.PeerID {
	if t.neighbours == nil {
		t.neighbours = t.chooseNeighbours(self)
	}
	return t.neighbours
}

func (t *Table[T]) chooseNeighbours(self ir.PeerID) []ir.PeerID {
	var live []ir.PeerID
	for _, m := range t.members {
		if m.Health.Live() {
			live = append(live, m.ID)
		}
	}
	n := len(live)
	if n < FullMesh {
		return live
	}
	at, _ := slices.BinarySearch(live, self)
	own := hash(self)
	var neighbours []ir.PeerID
	for i, id := range live {
		ahead := (i - at + n) % n
		other := hash(id)
		draw := rand.NewPCG(min(own, other), max(own, other)).Uint64()
		if ahead < ringReach || ahead >= n-ringReach || draw < ^uint64(0)/uint64(n)*chords {
			neighbours = append(neighbours, id)
		}
	}
	return neighbours
}

func hash(id ir.PeerID) uint64 {
	h := fnv.New64a()
	h.Write([]byte(id))
	return h.Sum64()
}
