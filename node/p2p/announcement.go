package p2p

import (
	"bytes"
	"fmt"
	"unique"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
	"bbnode/peerselect/membership"
)

// The states that mean something to the swarm.
const (
	stateJoining = "joining"
	stateDone    = "done"
	stateFailed  = "failed"
)

func finished(state string) bool { return state == stateDone || state == stateFailed }

// program names what a node runs. Nodes exchange values only if theirs are equal.
type program struct {
	generation uint64
	// These are interned, since each view compares those of all members.
	digest, edgeHash unique.Handle[string]
}

// profile is the part of an announcement that changes while a node runs.
type profile struct {
	version   membership.Version
	addresses []ma.Multiaddr
	relays    []peer.ID
	program   program
	round     int64
	state     string
	left      bool
}

// announcement is a member's verified word about itself. It is immutable, and its text is plain.
type announcement struct {
	profile
	admission *admit.Admission
	name      string
	partners  []uint64
	signed    []byte
}

// entry is an announcement as another node passed it on.
type entry struct {
	*announcement
	lost bool
}

func (a *announcement) entry(lost bool) *pb.Entry {
	return &pb.Entry{Peer: []byte(a.admission.Peer), Signed: a.signed, Lost: lost}
}

func encodeVersion(v membership.Version) *pb.Version {
	return &pb.Version{Incarnation: v.Incarnation, Boot: v.Boot, Counter: v.Counter}
}

func decodeVersion(m *pb.Version) membership.Version {
	return membership.Version{Incarnation: m.GetIncarnation(), Boot: m.GetBoot(), Counter: m.GetCounter()}
}

// verifyEntries checks signatures, outside the lock. Entries about this node are left out.
func (s *Swarm) verifyEntries(encoded []*pb.Entry) ([]entry, error) {
	var entries []entry
	for _, e := range encoded {
		if id := peer.ID(e.Peer); id != s.key.ID() {
			a, err := s.verifyAnnouncement(id, e.Signed)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry{a, e.Lost})
		}
	}
	return entries, nil
}

func (s *Swarm) verifyAnnouncement(id peer.ID, signed []byte) (*announcement, error) {
	s.mu.Lock()
	var known *announcement
	if c := s.contacts[id]; c != nil {
		known = c.news
	}
	s.mu.Unlock()
	if known != nil && bytes.Equal(known.signed, signed) {
		return known, nil
	}
	if len(signed) > maxAnnounced {
		return nil, fmt.Errorf("an announcement has %d bytes; the limit is %d", len(signed), maxAnnounced)
	}
	var m pb.Announcement
	author, err := admit.Verify(signed, &m)
	if err != nil {
		return nil, err
	}
	if author != id {
		return nil, admit.ErrForged
	}
	admission, err := s.verifyAdmission(id, m.Admission)
	if err != nil {
		return nil, err
	}
	a := &announcement{admission: admission, name: plain(m.Name, maxName), signed: signed, profile: profile{
		version: decodeVersion(m.Version), program: program{m.Generation, unique.Make(plain(m.Digest, maxDigest)), unique.Make(string(m.EdgeHash))},
		round: max(0, m.Round), state: plain(m.State, maxName), left: m.Left,
	}}
	a.partners = m.Partners[:min(len(m.Partners), maxPartners)]
	for _, raw := range m.Addresses[:min(len(m.Addresses), maxAddresses)] {
		if address, err := ma.NewMultiaddrBytes(raw); err == nil && usable(address) {
			a.addresses = append(a.addresses, address)
		}
	}
	for _, raw := range m.Relays[:min(len(m.Relays), maxRelays)] {
		if relay, err := peer.IDFromBytes(raw); err == nil {
			a.relays = append(a.relays, relay)
		}
	}
	return a, nil
}
