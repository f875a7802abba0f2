package p2p

import (
	"iter"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/membership"
)

// links gives all links. The loop's body may end them.
func (s *Swarm) links() iter.Seq[*link] {
	return func(yield func(*link) bool) {
		for _, c := range s.contacts {
			for _, l := range c.links {
				if !yield(l) {
					return
				}
			}
		}
	}
}

// onNews takes in announcements and doubts, from a link or, if that is nil, from GossipSub.
func (s *Swarm) onNews(from *link, entries []entry, doubts []*pb.Mention) {
	for _, e := range entries {
		if from != nil && from.contact.id == e.admission.Peer && from.version.Boot == e.version.Boot {
			from.version = e.version
		}
		s.observe(e, e.version)
	}
	for _, doubt := range doubts {
		id, version := peer.ID(doubt.Peer), decodeVersion(doubt.Version)
		if c := s.contacts[id]; c != nil {
			s.table.Doubt(c.text, version)
		} else if id == s.key.ID() && version.Boot == s.self.version.Boot && version.Counter >= s.self.published {
			s.reannounce(true)
		}
	}
}

// observe enters an announcement in the table under a version.
func (s *Swarm) observe(e entry, version membership.Version) {
	if s.revoked(e.admission) != nil {
		return
	}
	health := membership.Alive
	if e.left {
		health = membership.Left
	} else if e.lost {
		health = membership.Lost
	}
	c := s.contact(e.admission.Peer)
	before := c.news
	if s.table.Observe(c.text, version, health, c) {
		c.news, c.name, c.admission = e.announcement, e.name, e.admission
		s.jobs.announced = max(s.jobs.announced, e.program.generation)
		s.changed.raise()
	}
	for _, l := range c.links {
		if c.supersedes(l) {
			// The old process is dead, or a twin that will dial again and be told.
			s.hangUp(l)
			s.endLink(l)
		}
	}
	if c.news == before {
		return
	}
	arrived := before == nil || before.version.Incarnation != e.version.Incarnation ||
		!slices.EqualFunc(before.addresses, e.addresses, ma.Multiaddr.Equal) || !slices.Equal(before.relays, e.relays)
	if arrived {
		c.dial.reset()
		if c.dial.active && before != nil {
			c.dial.cancel() // it may hang on the old routes
		}
		s.setRoutes(c, s.routes(c))
		s.saveDue.raise()
		s.upkeepDue.raise()
	}
	if (arrived || e.left) && slices.ContainsFunc(c.links, c.current) {
		// A member that has no mesh yet, or is closing its own, needs this node to spread the word.
		s.gossip.offer(&pb.News{Entries: []*pb.Entry{e.entry(false)}})
		for l := range s.links() {
			if l.contact != c && len(s.table.All()) <= softLinks {
				l.pending[c.text] = true
				l.due.raise()
			}
		}
	}
}

// takeEntries gives the next announcements that are pending on a link.
func (s *Swarm) takeEntries(l *link) (entries []*pb.Entry) {
	if l.sendSelf && s.running() {
		entries, l.sendSelf = append(entries, s.self.latest), false
	}
	for id := range l.pending {
		if len(entries) == entriesPerFrame {
			break
		}
		delete(l.pending, id)
		if m := s.table.Get(id); m != nil {
			entries = append(entries, m.Info.news.entry(m.Health == membership.Lost))
		}
	}
	return entries
}

func mention(m *membership.Member[*contact]) *pb.Mention {
	return &pb.Mention{Peer: []byte(m.Info.id), Version: encodeVersion(m.Version), Live: m.Health.Live()}
}

func (s *Swarm) summary() *pb.Summary {
	summary := new(pb.Summary)
	for _, m := range s.table.All() {
		summary.Members = append(summary.Members, mention(m))
	}
	return summary
}

// onSummary sends the peer what it lacks, and doubts those it takes for live that this node has lost.
func (s *Swarm) onSummary(l *link, summary *pb.Summary) {
	theirs := make(map[peer.ID]*pb.Mention, len(summary.Members))
	for _, m := range summary.Members {
		theirs[peer.ID(m.Peer)] = m
	}
	news := new(pb.News)
	for _, m := range s.table.All() {
		known := theirs[m.Info.id]
		switch order := m.Version.Compare(decodeVersion(known.GetVersion())); {
		case m.ID == l.contact.text:
		case order > 0:
			l.pending[m.ID] = true
		case order == 0 && known.GetLive() && m.Health == membership.Lost:
			news.Doubts = append(news.Doubts, mention(m))
		}
	}
	l.out.News, l.out.Synced = news, true
	l.due.raise()
}

// followChanges acts on what the table has concluded.
func (s *Swarm) followChanges() {
	for _, change := range s.table.Changes() {
		m := s.table.Get(change.ID)
		if m == nil || s.self.left {
			continue
		}
		c := m.Info
		switch change.To {
		case membership.Alive:
			if change.From == membership.Suspect {
				break
			}
			s.emit(Event{Kind: "joined", Peer: c.text, Text: c.label() + " joined as " + plain(c.admission.Class, maxName)})
			if change.From == membership.Lost && s.now()-s.self.publishedAt > pingInterval {
				s.reannounce(true) // after a partition, its side has lost this node too
			}
		case membership.Suspect:
			s.emit(Event{Kind: "suspected", Peer: c.text, Text: c.label() + " does not answer"})
		case membership.Lost:
			s.emit(Event{Kind: "lost", Peer: c.text, Text: c.label() + " is lost", Warning: true})
		case membership.Left:
			s.emit(Event{Kind: "left", Peer: c.text, Text: c.label() + " left"})
			c.dial.after = s.now() + aloneRetry
		}
		if change.Witnessed && change.To != membership.Alive {
			// With the announcement that it concerns, which members without a link may not have yet.
			s.gossip.offer(&pb.News{Entries: []*pb.Entry{c.news.entry(false)}, Doubts: []*pb.Mention{mention(m)}})
		}
		s.changed.raise()
		s.upkeepDue.raise()
	}
}
