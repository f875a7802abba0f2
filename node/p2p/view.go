package p2p

import (
	"cmp"
	"iter"
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
)

// Peer describes another member.
type Peer struct {
	ID         ir.PeerID `json:"peer_id"`
	Name       string    `json:"name"`
	Class      string    `json:"class"`
	State      string    `json:"state"`
	Round      int64     `json:"round"`
	Generation uint64    `json:"generation"`
	// Health is "alive", "suspect", "lost" or "left".
	Health string `json:"health"`
	// Path is "direct", "relayed", or empty if there is no connection now.
	Path          string   `json:"path"`
	RoundTrip     float64  `json:"round_trip_seconds"`
	BytesSent     int64    `json:"bytes_sent"`
	BytesReceived int64    `json:"bytes_received"`
	Addresses     []string `json:"addresses"`
	// Partners are the few members with which it has last exchanged values, by its own word.
	Partners []ir.PeerID `json:"partners"`
}

// live gives the live members that are not cut off, ordered by id.
func (s *Swarm) live() iter.Seq[*contact] {
	return func(yield func(*contact) bool) {
		for _, m := range s.table.All() {
			if m.Health.Live() && m.Info.cutFor == nil && !yield(m.Info) {
				return
			}
		}
	}
}

func (s *Swarm) sameJob(a *announcement) bool { return s.running() && a.program == s.self.program }

// Ready is closed once the first view is there.
func (s *Swarm) Ready() <-chan struct{} { return s.ready }

func (s *Swarm) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

// checkReady ends the wait for the first view: a joiner has a member's list, and any other node
// has tried all the peers that it knows.
func (s *Swarm) checkReady() {
	if s.isReady() {
		return
	}
	listed, tried := false, true
	for _, c := range s.contacts {
		synced := slices.ContainsFunc(c.links, func(l *link) bool { return l.synced })
		m := s.table.Get(c.text)
		listed = listed || synced
		tried = tried && (synced || c.dial.failures > 0 || m != nil && m.Health.Live() && len(c.links) == 0)
	}
	if s.running() && (listed && s.standing.application != nil || tried || s.now()-s.self.runningSince >= firstViewTimeout) {
		close(s.ready)
	}
}

// Changed receives after View, Settled or Err may have changed. It is for one reader.
func (s *Swarm) Changed() <-chan struct{} { return s.changed }

// View is the other live members that run the same job, ordered by id. Relays, and members in the
// state failed, are left out.
func (s *Swarm) View() []role.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	view := make([]role.Member, 0, len(s.table.All()))
	for c := range s.live() {
		if a := c.news; s.sameJob(a) && a.admission.Class != RelayClass && a.state != stateFailed {
			view = append(view, role.Member{
				ID: c.text, Name: a.name, Class: a.admission.Class,
				Incarnation: a.version.Incarnation, Round: a.round, Done: a.state == stateDone,
			})
		}
	}
	return view
}

// Members counts the live nodes, relays and this one included.
func (s *Swarm) Members() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members()
}

func (s *Swarm) members() int {
	n := 1
	for range s.live() {
		n++
	}
	return n
}

// Settled reports whether every other member is done, has left, or has been silent for 30 s. It
// does not wait for relays, or for members that have failed; it does for a joiner.
func (s *Swarm) Settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled()
}

func (s *Swarm) settled() bool {
	for _, c := range s.contacts {
		if c.admission == nil || c.admission.Class == RelayClass {
			continue
		}
		if slices.ContainsFunc(c.links, func(l *link) bool { return !c.current(l) }) {
			return false
		}
		m := s.table.Get(c.text)
		if m != nil && !s.table.Absent(m) && (!finished(c.news.state) || c.news.program.generation < s.self.program.generation) {
			return false
		}
	}
	return true
}

// Peers describes every other known member, lost and departed ones too, ordered by name.
func (s *Swarm) Peers() []Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	peers, roster := []Peer{}, s.roster()
	for _, m := range s.table.All() {
		a, c := m.Info.news, m.Info
		p := Peer{
			ID: m.ID, Name: a.name, Class: plain(a.admission.Class, maxName), State: a.state, Round: a.round,
			Generation: a.program.generation, Health: m.Health.String(), Addresses: withPeer(a.addresses, c.id),
			BytesSent: c.traffic.sent.Load(), BytesReceived: c.traffic.received.Load(), Partners: roster.resolve(a.partners),
		}
		if len(c.links) > 0 {
			p.Path, p.RoundTrip = "direct", c.roundTrip.Seconds()
			if c.direct() == nil {
				p.Path = "relayed"
			}
		}
		peers = append(peers, p)
	}
	slices.SortStableFunc(peers, func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) })
	return peers
}
