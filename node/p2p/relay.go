package p2p

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// reservation is a member's promise to relay connections to this node.
type reservation struct {
	held, asking bool
	// after is the time of [Swarm.now] at which to ask again.
	after time.Duration
}

// outside reports whether the link leaves this node's network through a router that hides it.
func (s *Swarm) outside(l *link) bool {
	if l.relayed() || !usable(l.observed) {
		return false
	}
	sameHost := func(a ma.Multiaddr) bool { return a[0].Equal(&l.observed[0]) }
	return !sameHost(l.Conn().LocalMultiaddr()) && !slices.ContainsFunc(s.self.addresses, sameHost) && !manet.IsIPLoopback(l.observed)
}

// relayRank says how much this node wants c as its relay; 0 is not at all. It wants one if it is
// behind a NAT, and also if nobody has dialled it or it cannot dial someone, as behind a firewall.
func (s *Swarm) relayRank(c *contact, troubled bool) int {
	l := c.direct()
	if l == nil || c.news == nil || manet.IsIPLoopback(l.Conn().RemoteMultiaddr()) {
		return 0
	}
	rank := 0
	switch {
	case s.outside(l):
		rank = 6
	case troubled && l.outbound():
		rank = 4
	case troubled && s.self.dialledIn:
		rank = 2
	default:
		return 0
	}
	if c.admission.Class == RelayClass {
		rank++
	}
	return rank
}

// keepRelays holds up to maxRelays reservations, and announces them. One that is held is kept while
// the node wants any, unless a member outside the NAT can replace one inside.
func (s *Swarm) keepRelays() {
	now := s.now()
	for c := range s.live() {
		s.self.blocked = s.self.blocked || c.dial.failures > 1
	}
	troubled := s.self.blocked || !s.self.dialledIn && now-s.self.runningSince >= pingInterval
	var candidates []*contact
	ranks := map[*contact]int{}
	for _, c := range s.contacts {
		ours := c.reserved.held || c.reserved.asking
		if rank := s.relayRank(c, troubled); rank > 0 && (ours || now >= c.reserved.after) {
			candidates, ranks[c] = append(candidates, c), 2*rank
			if ours {
				ranks[c]++
			}
		} else if c.reserved.held {
			c.reserved = reservation{}
		}
	}
	slices.SortFunc(candidates, func(a, b *contact) int { return ranks[b] - ranks[a] })
	var relays []peer.ID
	for i, c := range candidates {
		if i >= maxRelays {
			c.reserved = reservation{}
		} else if !c.reserved.asking && now >= c.reserved.after {
			c.reserved.asking = true
			s.spawn(func() { s.reserve(c) })
		}
		if c.reserved.held {
			relays = append(relays, c.id)
		}
	}
	slices.Sort(relays)
	if !slices.Equal(relays, s.self.relays) {
		s.self.relays = relays
		s.reannounce(true)
	}
}

func (s *Swarm) reserve(c *contact) {
	ctx, cancel := context.WithTimeout(s.ctx, helloTimeout)
	defer cancel()
	_, err := client.Reserve(ctx, gate{Host: s.net.Host, swarm: s}, peer.AddrInfo{ID: c.id})
	s.update(func() {
		switch {
		case !c.reserved.asking: // given up since
		case err != nil:
			s.config.Log.Debug("reservation failed", "peer", c.id, "error", err)
			c.reserved = reservation{after: s.now() + maxRetry}
		default:
			c.reserved = reservation{held: true, after: s.now() + renewalTime}
		}
		s.upkeepDue.raise()
	})
}

// punchAddresses are where a peer should aim when it punches a hole: this node's own addresses,
// and its QUIC port at each address that a member outside sees it by. Most routers keep the port;
// where a member has seen the QUIC socket itself, nothing has to be assumed.
func (s *Swarm) punchAddresses() []ma.Multiaddr {
	listening := s.net.swarm.ListenAddresses()
	s.mu.Lock()
	defer s.mu.Unlock()
	addresses := slices.Clone(s.self.addresses)
	for l := range s.links() {
		if !s.outside(l) {
			continue
		}
		if has(l.observed, ma.P_QUIC_V1) {
			addresses = append(addresses, l.observed)
		}
		for _, own := range listening {
			if has(own, ma.P_QUIC_V1) && own[0].Code() == l.observed[0].Code() {
				addresses = append(addresses, slices.Concat(l.observed[:1], own[1:]))
			}
		}
	}
	addresses = ma.Unique(addresses)
	return addresses[:min(len(addresses), 2*maxAddresses)]
}
