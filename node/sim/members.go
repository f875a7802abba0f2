package sim

import (
	"time"

	"bbnode/engine/role"
	"bbnode/peerselect/membership"
)

const (
	// beat is how often announcements spread, and so the most that a view lags behind them.
	beat      = 100 * time.Millisecond
	heartbeat = time.Second
)

// spreadMembership stands in for GossipSub and the heartbeats, with every node linked to every other.
// What each node makes of what it hears is up to its real membership table.
func (s *Swarm) spreadMembership() {
	s.After(beat, s.spreadMembership)
	beating := s.now%heartbeat == 0
	for _, from := range s.nodes {
		if !from.Up() {
			continue
		}
		news := from.hasNews
		if from.hasNews = false; news {
			from.announced++
		}
		for _, to := range s.nodes {
			if (news || beating || to.Up() && !to.started) && from.reaches(to) {
				to.hear(from)
			}
		}
	}
	for _, n := range s.nodes {
		if n.Up() {
			n.refreshView()
		}
	}
}

// announcement is what a node tells of itself. As in the daemon, one that has failed is in no view.
type announcement struct {
	role.Member
	failed bool
}

func (n *Node) hear(from *Node) {
	member := role.Member{ID: from.ID(), Name: from.Name, Class: from.Class, Incarnation: from.incarnation, Round: from.round, Done: from.done}
	version := membership.Version{Incarnation: from.incarnation, Counter: from.announced}
	if n.members.Observe(from.ID(), version, membership.Alive, announcement{member, from.failure != nil}) {
		n.viewStale = true
	}
	n.members.Heard(from.ID())
}

func (n *Node) refreshView() {
	s := n.swarm
	n.members.Tick(s.now - n.born)
	if changed := len(n.members.Changes()) > 0; !changed && !n.viewStale && n.started {
		return
	}
	all := n.members.All()
	view := make([]role.Member, 0, len(all))
	for _, m := range all {
		if m.Health.Live() && !m.Info.failed {
			view = append(view, m.Info.Member)
		}
	}
	n.viewStale = false
	if n.engine.SetView(s.now, view); !n.started {
		n.started = true
		n.engine.Start(s.now)
	}
	n.react()
}

// breakLinksTo lets the others see a crashed node's connections close.
func (s *Swarm) breakLinksTo(crashed *Node) {
	for _, n := range s.nodes {
		if n.Up() && n.side == crashed.side {
			n.members.Broken(crashed.ID())
			n.members.Unreachable(crashed.ID())
		}
	}
}
