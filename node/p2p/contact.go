package p2p

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"bbnode/ir"
	"bbnode/peerselect/admit"
)

// contact is how this node deals with one peer: a member, a joiner or a bootstrap peer. Its times
// are those of [Swarm.now].
type contact struct {
	id   peer.ID
	text ir.PeerID
	name string
	// admission and news are nil until they have been seen.
	admission *admit.Admission
	news      *announcement
	bootstrap []ma.Multiaddr

	links     []*link
	roundTrip time.Duration
	dial      dialState
	reserved  reservation

	traffic traffic
	// received and work are the traffic at the last upkeep; worked is when the latter last grew.
	received, work int64
	worked         time.Duration
	// heard is the table's time at which received last grew.
	heard time.Duration
	// offered is when this node last offered to close the links.
	offered time.Duration

	refusedBy *refusal
	cutFor    *refusal
	cutUntil  time.Duration
}

// contact gives the contact of a peer, and makes it if need be.
func (s *Swarm) contact(id peer.ID) *contact {
	c := s.contacts[id]
	if c == nil {
		c = &contact{id: id, text: ir.PeerID(id.String())}
		s.contacts[id] = c
		s.net.meter.peers.Store(id, &c.traffic)
	}
	return c
}

// dropIfUnused forgets a contact that nothing refers to.
func (s *Swarm) dropIfUnused(c *contact) {
	if len(c.links) == 0 && c.bootstrap == nil && !c.dial.active && !s.isCutOff(c) && s.table.Get(c.text) == nil {
		delete(s.contacts, c.id)
		s.net.meter.peers.Delete(c.id)
		s.net.Peerstore().ClearAddrs(c.id)
	}
}

func (s *Swarm) addBootstrap(infos []peer.AddrInfo) {
	for _, info := range infos {
		if addresses := ma.FilterAddrs(info.Addrs, usable); info.ID != s.key.ID() && len(addresses) > 0 {
			c := s.contact(info.ID)
			c.bootstrap = ma.Unique(append(c.bootstrap, addresses...))
		}
	}
}

// label names the peer for people.
func (c *contact) label() string {
	if c.name == "" {
		return string(c.text)
	}
	return c.name + " (" + string(c.text[max(0, len(c.text)-6):]) + ")"
}

func (s *Swarm) linked(id peer.ID) bool {
	c := s.contacts[id]
	return c != nil && len(c.links) > 0
}

// current reports whether l leads to the process that c last announced.
func (c *contact) current(l *link) bool {
	return c.news != nil && l.version.Boot == c.news.version.Boot
}

// supersedes reports whether l leads to an older process than the one that c last announced.
func (c *contact) supersedes(l *link) bool {
	return c.news != nil && !c.current(l) && l.version.Incarnation != 0 && l.version.Compare(c.news.version) < 0
}

// direct gives the newest link that passes through no relay, or nil.
func (c *contact) direct() *link {
	for _, l := range slices.Backward(c.links) {
		if !l.relayed() {
			return l
		}
	}
	return nil
}
