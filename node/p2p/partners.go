package p2p

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/ir"
)

// A member's partners are those with which it has last exchanged the program's values. It lists them
// in the announcements that it makes anyway, so that any member can show who exchanges with whom.
// They are for people to look at: nothing is decided by them.

// mark stands for a member in a list of partners.
func mark(id peer.ID) uint64 { return xxhash.Sum64String(string(id)) }

// partners marks this node's partners, the latest first.
func (s *Swarm) partners() []uint64 {
	type partner struct {
		id   peer.ID
		turn int64
	}
	var all []partner
	for _, c := range s.contacts {
		if turn := c.traffic.exchanged.Load(); turn > 0 {
			all = append(all, partner{c.id, turn})
		}
	}
	slices.SortFunc(all, func(a, b partner) int { return cmp.Compare(b.turn, a.turn) })
	marks := make([]uint64, min(len(all), maxPartners))
	for i := range marks {
		marks[i] = mark(all[i].id)
	}
	return marks
}

// roster has the known members by their marks.
type roster map[uint64]ir.PeerID

func (s *Swarm) roster() roster {
	r := roster{mark(s.key.ID()): s.id}
	for _, m := range s.table.All() {
		r[mark(m.Info.id)] = m.ID
	}
	return r
}

// resolve leaves out the marks of unknown members.
func (r roster) resolve(marks []uint64) []ir.PeerID {
	ids := []ir.PeerID{}
	for _, m := range marks {
		if id, ok := r[m]; ok {
			ids = append(ids, id)
		}
	}
	return ids
}
