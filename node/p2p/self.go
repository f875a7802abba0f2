package p2p

import (
	"context"
	"errors"
	"time"
	"unique"

	"golang.org/x/time/rate"

	"bbnode/node/p2p/internal/pb"
)

// self is what this node announces, and how far that has got.
type self struct {
	profile
	// latest is nil until the node runs. It is stale if the profile has changed since.
	latest *pb.Entry
	stale  bool
	// urgent is set if the next announcement is for all members, and not only the linked ones.
	urgent bool
	// follower is set if nobody acts on this node's rounds after the first.
	follower bool
	// published is the counter of the last one on GossipSub.
	published uint64
	// These are times of [Swarm.now].
	announcedAt, publishedAt, runningSince time.Duration
	// dialledIn is set once a member has reached this node without a relay.
	dialledIn bool
	// blocked is set once this node has failed to reach a live member, or one has needed a relay to
	// reach it. It stays set, since a relay that mends the fault also hides it.
	blocked bool
}

func (s *Swarm) running() bool { return s.self.latest != nil }

// Run saves the state, announces this node as running job, and serves the job to others. It is
// called again, with a higher incarnation, for each new generation. Call [Swarm.SetProgress] first.
func (s *Swarm) Run(job Job, edgeHash [32]byte, incarnation uint64) (err error) {
	s.mu.Lock()
	admitted, before := s.standing.admission != nil, s.self.version.Incarnation
	s.mu.Unlock()
	switch {
	case !admitted:
		return errors.New("the node is in no swarm")
	case incarnation <= before:
		return errors.New("each run needs a higher incarnation")
	}
	if err := s.write(); err != nil {
		return err
	}
	s.update(func() {
		if !s.running() {
			s.self.runningSince = s.now()
		}
		s.jobs.current, s.jobs.newest = job, max(s.jobs.newest, job.Generation)
		s.self.version.Incarnation = incarnation
		s.self.program = program{job.Generation, unique.Make(job.Digest), unique.Make(string(edgeHash[:]))}
		s.self.urgent = true
		err = s.announce()
		s.checkReady()
		s.changed.raise()
		s.saveDue.raise()
		s.upkeepDue.raise()
	})
	return err
}

// SetProgress announces the node's finished rounds and its state: "joining", "waiting", "running",
// "done" or "failed". It never waits for the network, and sends nothing if neither has changed.
func (s *Swarm) SetProgress(round int64, state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch own := s.self.profile; {
	case state != own.state && (finished(state) || finished(own.state)):
		s.reannounce(true)
	case round != own.round && (!s.self.follower || own.round == 0):
		s.reannounce(false)
	case round != own.round || state != own.state:
		s.self.stale = true // nobody acts on this, so it can wait for keepAnnounced
	}
	s.self.round, s.self.state = round, state
}

// SetPacesetter says whether the program makes others act on this node's rounds. If it does not, as
// in FedAvg, they are only there for people to see, and quick ones are announced now and then.
func (s *Swarm) SetPacesetter(paces bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.self.follower = !paces
}

// reannounce asks for a new announcement.
func (s *Swarm) reannounce(urgent bool) {
	s.self.stale, s.self.urgent = true, s.self.urgent || urgent
	s.announceDue.raise()
}

// announceLoop lets a few changes through at once, and merges those that come faster than pushGap.
func (s *Swarm) announceLoop() {
	pace := rate.NewLimiter(rate.Inf, 16)
	for {
		if _, ok := receive(s, s.announceDue); !ok || pace.Wait(s.ctx) != nil {
			return
		}
		s.mu.Lock()
		if s.self.stale && s.running() && !s.self.left {
			if err := s.announce(); err != nil {
				s.config.Log.Error("cannot announce this node", "error", err)
			}
		}
		pace.SetLimit(rate.Every(pushGap(s.members())))
		s.mu.Unlock()
	}
}

// announce signs a new announcement and hands it to the links.
func (s *Swarm) announce() error {
	own := &s.self
	own.version.Counter++
	m := &pb.Announcement{
		Version: encodeVersion(own.version), Admission: s.standing.admission.Bytes(), Name: s.config.Name,
		Generation: own.program.generation, Digest: own.program.digest.Value(), EdgeHash: []byte(own.program.edgeHash.Value()),
		Round: own.round, State: own.state, Left: own.left, Partners: s.partners(),
	}
	for _, address := range own.addresses {
		m.Addresses = append(m.Addresses, address.Bytes())
	}
	for _, relay := range own.relays {
		m.Relays = append(m.Relays, []byte(relay))
	}
	signed, err := s.key.Sign(m)
	if err != nil {
		return err
	}
	own.latest, own.stale, own.announcedAt = &pb.Entry{Peer: []byte(s.key.ID()), Signed: signed}, false, s.now()
	for l := range s.links() {
		l.sendSelf = true
		l.due.raise()
	}
	if own.urgent {
		own.urgent, own.published, own.publishedAt = false, own.version.Counter, s.now()
		s.gossip.offer(&pb.News{Entries: []*pb.Entry{own.latest}})
	}
	return nil
}

// keepAnnounced makes the announcements that no change has asked for.
func (s *Swarm) keepAnnounced() {
	switch now := s.now(); {
	case now-s.self.publishedAt >= repeatGap(s.members()):
		s.reannounce(true)
	case s.self.stale && now-s.self.announcedAt >= pingInterval:
		s.reannounce(false)
	}
}

// sayGoodbye announces that this node leaves, and waits a moment for its links to take that in.
func (s *Swarm) sayGoodbye() {
	var links []*link
	s.update(func() {
		s.self.left = true
		if s.running() {
			_ = s.announce() // without a goodbye the others find out by themselves
		}
		for l := range s.links() {
			links = append(links, l)
			s.endLink(l)
		}
	})
	_ = s.awaitFor(context.Background(), goodbyeTimeout, func() bool {
		for len(links) > 0 && links[0].Conn().IsClosed() {
			links = links[1:]
		}
		return len(links) == 0
	})
}
