package engine

import (
	"cmp"
	"slices"
	"time"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/suggest"
)

// view is who is in the swarm. Executions share its slices, so they are replaced, never changed.
type view struct {
	self ir.PeerID
	// members are ordered by id, and lost by the time that they went.
	members, lost []role.Member
}

// SetView gives the other live members, ordered by id. The engine keeps the slice.
func (e *Engine) SetView(now time.Duration, members []role.Member) {
	e.now = now
	if e.halted {
		return
	}
	before := e.view
	e.view.members = members
	if !slices.EqualFunc(before.members, members, func(a, b role.Member) bool { return a.ID == b.ID && a.Incarnation == b.Incarnation }) {
		e.noteComingsAndGoings(before)
	}
	e.pollWaits()
}

func (e *Engine) noteComingsAndGoings(before view) {
	lost := slices.DeleteFunc(slices.Concat(before.lost, before.members), func(m role.Member) bool {
		_, live := e.view.find(m.ID)
		return live
	})
	e.view.lost = lost[max(0, len(lost)-maxLost):]

	for _, m := range e.view.members {
		if was, live := before.find(m.ID); !live || was.Incarnation != m.Incarnation {
			if p := e.peers[m.ID]; p != nil {
				e.meet(p, m.Incarnation)
			}
			e.resend(m.ID)
		}
	}
	// One that left with requests open is forgotten at a later change, once they have closed.
	for _, m := range lost {
		if p := e.peers[m.ID]; p != nil && len(p.served) == 0 {
			delete(e.peers, m.ID)
		}
	}
	for _, r := range slices.Clone(e.asking.open) {
		e.closeIfSettled(r)
	}
}

func (v view) find(id ir.PeerID) (role.Member, bool) {
	i, found := slices.BinarySearchFunc(v.members, id, func(m role.Member, id ir.PeerID) int { return cmp.Compare(m.ID, id) })
	if !found {
		return role.Member{}, false
	}
	return v.members[i], true
}

func (v view) isLost(id ir.PeerID) bool {
	return slices.ContainsFunc(v.lost, func(m role.Member) bool { return m.ID == id })
}

func (v view) name(id ir.PeerID) string {
	if id == v.self {
		return "this node"
	}
	m, live := v.find(id)
	if i := slices.IndexFunc(v.lost, func(m role.Member) bool { return m.ID == id }); !live && i >= 0 {
		m = v.lost[i]
	}
	namesake := func(other role.Member) bool { return other.Name == m.Name && other.ID != id }
	if m.Name == "" || slices.ContainsFunc(v.members, namesake) || slices.ContainsFunc(v.lost, namesake) {
		return string(id)
	}
	return m.Name
}

// names lists the first few of the peers.
func (v view) names(peers ir.Peers) string { return suggest.Few(peers, maxNamed, v.name) }

// choice is the members that a selector's slot chooses from.
type choice struct {
	role.PeerSelector
	class string
}

func newChoice(slot ir.Slot, instance role.Instance, ownClass string) choice {
	return choice{instance.(role.PeerSelector), cmp.Or(slot.Class, ownClass)}
}

func (c choice) among(members []role.Member, minRound int64, done bool) []role.Member {
	var chosen []role.Member
	for _, m := range members {
		if m.Class == c.class && m.Round >= minRound && (m.Done || !done) && c.Eligible(m) {
			chosen = append(chosen, m)
		}
	}
	return chosen
}
