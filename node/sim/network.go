package sim

import (
	"errors"
	"slices"
	"time"

	"bbnode/ir"
)

// Network says how messages fare. Each takes its own time, so they overtake each other.
type Network struct {
	// Delay is the longest that a message takes, beyond a millisecond.
	Delay time.Duration
	// Loss and Duplication are probabilities. As on a real stream, the sender learns that something
	// may have been lost, but not what.
	Loss, Duplication float64
	// Tamper, if set, sees each message, and returns those to deliver in its place.
	Tamper func(from, to *Node, m *ir.Message) []*ir.Message
}

const reconnectTime = 200 * time.Millisecond

var errUnreachable = errors.New("the peer cannot be reached")

// Split cuts these nodes off from the others.
func (s *Swarm) Split(nodes ...*Node) {
	for _, n := range nodes {
		s.note("%s is cut off", n.Name)
		n.side = 1
	}
}

// Heal ends a split.
func (s *Swarm) Heal() {
	s.note("the network heals")
	for _, n := range s.nodes {
		if n.side = 0; !n.Up() {
			continue
		}
		for _, peer := range n.cutOff {
			n.reconnect(peer)
		}
		n.cutOff, n.hasNews = nil, true
	}
}

func (n *Node) reaches(peer *Node) bool {
	return peer != n && n.Up() && peer.Up() && n.side == peer.side
}

func (n *Node) reconnect(peer *Node) {
	n.later(n.swarm.upTo(reconnectTime), func() { n.engine.Reconnected(n.swarm.now, peer.ID()) })
}

func (s *Swarm) send(from *Node, id ir.PeerID, m *ir.Message) {
	to := s.Node(string(id))
	if to == nil || !to.Up() {
		from.later(time.Millisecond, func() { from.engine.SendFailed(s.now, id, m, errUnreachable) })
		return
	}
	s.check(from, to, m)
	copies := []*ir.Message{m}
	switch chance := s.random.Float64(); {
	case !from.reaches(to):
		if copies = nil; !slices.Contains(from.cutOff, to) {
			from.cutOff = append(from.cutOff, to)
		}
	case s.Network.Tamper != nil:
		copies = s.Network.Tamper(from, to, m)
	case chance < s.Network.Loss:
		copies = nil
		from.reconnect(to)
	case chance < s.Network.Loss+s.Network.Duplication:
		copies = append(copies, m)
	}
	if len(copies) == 0 {
		s.note("%s > %s: %v is lost", from.Name, to.Name, m.Kind)
	}
	for _, m := range copies {
		to.later(time.Millisecond+s.upTo(s.Network.Delay), func() {
			s.note("%s > %s: %v", from.Name, to.Name, m.Kind)
			to.unconsumed[m]++
			to.engine.Deliver(s.now, from.ID(), m)
		})
	}
}

// check holds a message to what the wire would accept.
func (s *Swarm) check(from, to *Node, m *ir.Message) {
	for _, fill := range m.Fills {
		edge := s.program.Edges[fill.Edge]
		if edge.From != from.Class || edge.To != to.Class || edge.Kind != m.Kind {
			s.breach("%s sent a %v to %s on %v", from.Name, m.Kind, to.Name, edge)
		} else if err := edge.Type.Admits(ir.TypeOf(fill.Value)); err != nil {
			s.breach("%s sent a wrong value on %v: %w", from.Name, edge, err)
		}
	}
}
