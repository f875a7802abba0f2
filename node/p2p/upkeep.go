package p2p

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
)

// upkeepLoop does all that depends on time: at each tick, and soon after any change of the members
// or links.
func (s *Swarm) upkeepLoop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var addressesDue, syncDue time.Duration
	for {
		select {
		case <-timer.C:
		case <-s.upkeepDue:
		case <-s.ctx.Done():
			return
		}
		if s.now() >= addressesDue {
			addressesDue = s.now() + addressInterval
			s.refreshAddresses()
		}
		next := s.now() + tick
		s.update(func() {
			s.passTime()
			if s.now() >= syncDue {
				syncDue = s.now() + syncGap(len(s.table.All()))
				s.syncWithOne()
			}
			if s.sociable() {
				next = s.dialWanted()
			}
			if s.sociable() && s.running() {
				s.keepRelays()
				s.keepAnnounced()
				s.releaseSpare()
			}
			s.closeStrangers()
			s.checkReady()
			s.reportWarnings()
		})
		timer.Reset(next - s.now())
	}
}

func (s *Swarm) refreshAddresses() {
	addresses := s.net.addresses()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(addresses, s.self.addresses, ma.Multiaddr.Equal) {
		s.self.addresses, s.self.dialledIn = addresses, false
		s.reannounce(true)
	}
}

// passTime tells the table who was heard from and what time it is, and looks after each link.
func (s *Swarm) passTime() {
	for _, c := range s.contacts {
		if received := c.traffic.received.Load(); received != c.received {
			c.received, c.heard = received, s.table.Awake()
			if slices.ContainsFunc(c.links, c.current) {
				s.table.Heard(c.text)
			}
		}
		if work := c.traffic.work.Load(); work != c.work {
			c.work, c.worked = work, s.now()
		}
		if c.cutFor != nil && !s.isCutOff(c) {
			c.cutFor = nil
			s.changed.raise()
		}
		s.tendLinks(c)
		s.dropIfUnused(c)
	}
	settled := s.settled()
	if stalled := s.table.Tick(s.now()); stalled {
		s.reannounce(true)
	}
	if s.settled() != settled {
		s.changed.raise()
	}
}

func (s *Swarm) tendLinks(c *contact) {
	if len(c.links) == 0 {
		return
	}
	now, awake := s.now(), s.table.Awake()
	freshest := slices.MaxFunc(c.links, func(a, b *link) int { return cmp.Compare(a.heard, b.heard) })
	best := c.direct()
	for _, l := range c.links {
		// Other traffic excuses the silence of one link only: its pings may be queued behind that.
		silent := awake-l.heard >= linkTimeout && (l != freshest || awake-c.heard >= linkTimeout)
		// Closing a connection loses what is in flight, so a needless one goes when all is quiet.
		// One end decides, or each might close the one that the other keeps.
		needless := s.key.ID() < c.id && best != nil && best.answered && l.Conn() != best.Conn() && l.version.Boot == best.version.Boot &&
			(now-max(c.worked, best.opened) >= idleTime || l.relayed() && now-best.opened >= detourTime)
		if silent || needless {
			s.hangUp(l)
		} else if now-l.wrote >= pingInterval || now-l.pinged >= probeInterval {
			s.ping(l)
		}
	}
}

// syncWithOne compares lists with one linked member.
func (s *Swarm) syncWithOne() {
	if links := slices.Collect(s.links()); len(links) > 0 {
		l := links[rand.N(len(links))]
		l.sendSummary = true
		l.due.raise()
	}
}

// spare gives the linked members that this node could do without. It needs its neighbours, its
// relays, whoever it watches or is exchanging values with, and the members of other classes that it
// has ever exchanged values with: a server keeps its clients, however long they train.
func (s *Swarm) spare() (spare []*contact, linked int) {
	neighbours, now := s.table.Neighbours(s.ID()), s.now()
	for _, c := range s.contacts {
		if len(c.links) == 0 {
			continue
		}
		linked++
		if c.news == nil || !s.running() {
			continue
		}
		theirs, ours := c.admission.Class, s.standing.admission.Class
		partner := c.work > 0 && theirs != ours && theirs != RelayClass && ours != RelayClass
		busy := c.traffic.work.Load() != c.work || now-max(c.worked, c.links[0].opened) < idleTime
		relay := c.reserved.held || slices.Contains(c.news.relays, s.key.ID())
		if !partner && !busy && !relay && !slices.Contains(neighbours, c.text) && !slices.Contains(s.watched, c.text) {
			spare = append(spare, c)
		}
	}
	return spare, linked
}

// releaseSpare offers to close the links that have been idle longest, while there are too many.
func (s *Swarm) releaseSpare() {
	if len(s.contacts) <= softLinks {
		return
	}
	spare, linked := s.spare()
	slices.SortFunc(spare, func(a, b *contact) int { return cmp.Compare(a.worked, b.worked) })
	for _, c := range spare[:max(0, min(len(spare), linked-softLinks))] {
		if s.now()-c.offered >= idleTime {
			c.offered = s.now()
			c.links[0].out.Release = true
			c.links[0].due.raise()
		}
	}
}

func (s *Swarm) onRelease(c *contact) {
	if spare, _ := s.spare(); slices.Contains(spare, c) {
		for _, l := range c.links {
			l.released, l.out.Released = true, true
			s.endLink(l)
		}
	}
}

// closeStrangers closes the connections that have had no link for too long, and the oldest of them
// if there are too many.
func (s *Swarm) closeStrangers() {
	linked := map[network.Conn]bool{}
	for l := range s.links() {
		linked[l.Conn()] = true
	}
	strangers := slices.DeleteFunc(s.net.swarm.Conns(), func(conn network.Conn) bool { return linked[conn] })
	slices.SortFunc(strangers, func(a, b network.Conn) int { return b.Stat().Opened.Compare(a.Stat().Opened) })
	for i, conn := range strangers {
		if i >= maxStrangers || time.Since(conn.Stat().Opened) > helloTimeout+goodbyeTimeout {
			s.spawn(func() { _ = conn.Close() })
		}
	}
}
