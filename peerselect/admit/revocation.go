package admit

import (
	"bytes"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/peerselect/admit/internal/pb"
)

// Revocation closes a ticket.
//
// Whoever is put out still has the ticket's key and an admission, so it could approve new
// identities of its own, and nothing would show when it did. Therefore a revocation lists the
// members that stay although their admission depends on the ticket. All others that do are out.
type Revocation struct {
	ticket, peer peer.ID
	spared       map[peer.ID]bool
	signed       []byte
}

// Bytes is what [Revocations.Add] reads.
func (r *Revocation) Bytes() []byte { return r.signed }

// RevokePeer puts out one member and closes its ticket. The other known members stay.
func RevokePeer(owner *Key, target *Admission, known []*Admission) ([]byte, error) {
	m := &pb.Revocation{Ticket: []byte(target.Ticket), Peer: []byte(target.Peer)}
	return revoke(owner, m, known, func(a *Admission) bool { return a.Peer == target.Peer })
}

// RevokeTicket puts out all holders of a ticket. The known members that they approved stay.
func RevokeTicket(owner *Key, ticket peer.ID, known []*Admission) ([]byte, error) {
	m := &pb.Revocation{Ticket: []byte(ticket)}
	return revoke(owner, m, known, func(a *Admission) bool { return a.Ticket == ticket })
}

func revoke(owner *Key, m *pb.Revocation, known []*Admission, out func(*Admission) bool) ([]byte, error) {
	unsparing := Revocation{ticket: peer.ID(m.Ticket), peer: peer.ID(m.Peer)}
	for _, a := range known {
		if !out(a) && unsparing.covers(a) {
			m.Spared = append(m.Spared, []byte(a.Peer))
		}
	}
	return owner.Sign(m)
}

func (r *Revocation) covers(a *Admission) bool {
	covered := false
	for _, holder := range a.chain {
		if r.spared[holder.Peer] {
			covered = false
		} else if holder.Ticket == r.ticket || holder.Peer == r.peer {
			covered = true
		}
	}
	return covered
}

// Revocations are those of one swarm. The zero value is empty.
type Revocations struct{ list []*Revocation }

// Add verifies a revocation and keeps it. It reports whether it was new.
func (rs *Revocations) Add(swarm peer.ID, signed []byte) (bool, error) {
	if slices.ContainsFunc(rs.list, func(r *Revocation) bool { return bytes.Equal(r.signed, signed) }) {
		return false, nil
	}
	var m pb.Revocation
	if err := verifyOwner(swarm, signed, &m); err != nil {
		return false, err
	}
	r := &Revocation{ticket: peer.ID(m.Ticket), peer: peer.ID(m.Peer), spared: map[peer.ID]bool{}, signed: signed}
	for _, id := range m.Spared {
		r.spared[peer.ID(id)] = true
	}
	rs.list = append(rs.list, r)
	return true, nil
}

// Against gives a revocation that puts a out, or nil.
func (rs *Revocations) Against(a *Admission) *Revocation {
	for _, r := range rs.list {
		if r.covers(a) {
			return r
		}
	}
	return nil
}

// All gives the revocations in the order in which they were added.
func (rs *Revocations) All() []*Revocation { return slices.Clip(rs.list) }
