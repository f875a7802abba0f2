package p2p

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"

	"bbnode/ir"
	"bbnode/peerselect/membership"
)

// dialState is the schedule of dials to one contact. It replaces libp2p's backoff, which would
// shut out a peer for minutes after it has come back.
type dialState struct {
	active bool
	cancel context.CancelFunc
	// attempts counts all that have ended, failures those since the last success or news.
	attempts, failures int
	err                error
	// These are times of [Swarm.now]: of the last attempt's end, of the next, and when this node
	// began to want a link.
	ended, after, wanted time.Duration
	// broken is the link whose unexpected end the next dial looks into.
	broken *link
}

func (d *dialState) reset() { d.failures, d.err, d.after, d.wanted, d.broken = 0, nil, 0, 0, nil }

func (d *dialState) broke(l *link) {
	d.broken = l
	// A link that keeps breaking at once must not be remade in a tight loop.
	d.after = l.opened + minRetry
}

// Connect returns once there is an admitted connection to a member.
func (s *Swarm) Connect(ctx context.Context, id peer.ID) error {
	var failure error
	attempts := -1
	err := s.await(ctx, func() bool {
		c := s.contacts[id]
		switch {
		case c == nil:
			failure = fmt.Errorf("%s is not a member", id)
		case len(c.links) > 0:
			c.worked = s.now()
		case s.isCutOff(c) || !s.sociable():
			failure = fmt.Errorf("this node does not connect to %s now", c.label())
		case c.dial.err != nil && (attempts >= 0 && c.dial.attempts > attempts || s.now() < min(c.dial.after, c.dial.ended+aloneRetry)):
			failure = fmt.Errorf("no route to %s: %w", c.label(), c.dial.err)
		default:
			attempts = c.dial.attempts
			s.startDial(c)
			return false
		}
		return true
	})
	return errors.Join(err, failure)
}

// Watch keeps links to these members, in place of those of the last call, so that news of their
// rounds comes at once. It never waits for the network.
func (s *Swarm) Watch(members ir.Peers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range members {
		if m := s.table.Get(id); m != nil && !slices.Contains(s.watched, id) && len(m.Info.links) == 0 {
			s.upkeepDue.raise()
		}
	}
	s.watched = members
}

// dialWanted dials the neighbours, the watched, the suspects, and now and then those who are gone.
// It returns the time at which the next is due.
func (s *Swarm) dialWanted() time.Duration {
	now, next, room := s.now(), s.now()+tick, maxDials
	neighbours := s.table.Neighbours(s.ID())
	var live, gone []*contact
	for _, c := range s.contacts {
		m := s.table.Get(c.text)
		switch {
		case c.dial.active:
			room--
		case len(c.links) > 0 || s.isCutOff(c):
		case c.dial.after > now:
			next = min(next, c.dial.after)
		case m == nil && c.bootstrap == nil:
		case m == nil || !m.Health.Live():
			gone = append(gone, c)
		case c.dial.broken != nil:
			s.startDial(c)
		case m.Health == membership.Suspect && s.table.Suspected(m) >= rumourDelay, slices.Contains(s.watched, c.text):
			live = append(live, c)
		case slices.Contains(neighbours, c.text):
			if c.dial.wanted == 0 {
				c.dial.wanted = now
			}
			if s.key.ID() < c.id || now-c.dial.wanted >= courtesyDelay {
				live = append(live, c)
			}
		}
	}
	// Dials to the gone often hang, so they leave room for the others.
	gone = gone[:max(0, min(len(gone), room-maxDials/4))]
	for _, c := range append(live, gone...) {
		if room--; room >= 0 {
			s.startDial(c)
		}
	}
	return next
}

func (s *Swarm) startDial(c *contact) {
	if c.dial.active {
		return
	}
	routes := s.routes(c)
	if l := c.dial.broken; l != nil {
		routes = sameWay(routes, l)
	}
	c.dial.active, c.dial.broken, c.refusedBy = true, nil, nil
	s.setRoutes(c, routes)
	ctx, cancel := context.WithCancel(s.ctx)
	c.dial.cancel = cancel
	s.spawn(func() {
		defer cancel()
		err := s.dial(ctx, c)
		s.update(func() { s.endDial(c, err) })
	})
}

func (s *Swarm) dial(ctx context.Context, c *contact) error {
	s.net.swarm.Backoff().Clear(c.id)
	began := time.Now()
	conn, err := s.net.swarm.DialPeer(ctx, c.id)
	if err != nil {
		return explainDial(err)
	}
	linked := false
	_ = s.awaitFor(s.ctx, helloTimeout, func() bool {
		linked = len(c.links) > 0
		return linked || conn.IsClosed()
	})
	switch {
	case linked:
		return nil
	case conn.IsClosed() && conn.Stat().Opened.Before(began):
		return s.dial(ctx, c) // libp2p gave out a connection that was closing
	}
	return errors.New("it closed the connection without a hello")
}

func (s *Swarm) endDial(c *contact, err error) {
	d := &c.dial
	d.active, d.ended = false, s.now()
	d.attempts++
	s.setRoutes(c, s.routes(c))
	s.upkeepDue.raise()
	if err == nil || errors.Is(err, context.Canceled) || len(c.links) > 0 {
		return
	}
	s.config.Log.Debug("dial failed", "peer", c.id, "error", err)
	d.err = err
	d.failures++
	limit := aloneRetry
	if members := s.members(); members > 1 {
		limit = max(maxRetry, time.Duration(len(s.contacts)-members)*tick)
	}
	wait := min(minRetry<<min(d.failures-1, 16), limit)
	if c.refusedBy != nil {
		d.err, wait = fmt.Errorf("it refused this node: %w", c.refusedBy), maxRetry
	}
	d.after = d.ended + wait - rand.N(wait/4)
	s.table.Unreachable(c.text)
}

// routes are all the addresses of c, those through its relays too.
func (s *Swarm) routes(c *contact) []ma.Multiaddr {
	routes := slices.Clone(c.bootstrap)
	if c.news != nil {
		routes = append(routes, c.news.addresses...)
		for _, relay := range c.news.relays {
			if relay != s.key.ID() {
				routes = append(routes, ma.StringCast("/p2p/"+relay.String()+"/p2p-circuit"))
			}
		}
	}
	return routes
}

func (s *Swarm) setRoutes(c *contact, routes []ma.Multiaddr) {
	s.net.Peerstore().ClearAddrs(c.id)
	s.net.Peerstore().AddAddrs(c.id, routes, peerstore.PermanentAddrTTL)
}

// sameWay keeps the routes that go the way a link went. They refuse at once if the peer has died,
// where QUIC, or an address that never worked, would keep the verdict waiting.
func sameWay(routes []ma.Multiaddr, l *link) []ma.Multiaddr {
	remote := l.Conn().RemoteMultiaddr()
	if l.relayed() {
		return ma.FilterAddrs(routes, func(a ma.Multiaddr) bool { return has(a, ma.P_CIRCUIT) })
	}
	if l.outbound() {
		return []ma.Multiaddr{remote}
	}
	return ma.FilterAddrs(routes, func(a ma.Multiaddr) bool { return a[0].Equal(&remote[0]) && a[1].Code() == remote[1].Code() })
}

// explainDial makes one line of libp2p's many.
func explainDial(err error) error {
	var failed *swarm.DialError
	if !errors.As(err, &failed) {
		return err
	}
	if len(failed.DialErrors) == 0 {
		return errors.New("it has no address that this node can dial")
	}
	var causes []string
	for _, attempt := range failed.DialErrors {
		cause := attempt.Cause.Error()
		var errno syscall.Errno
		var timeout interface{ Timeout() bool }
		switch {
		case errors.As(attempt.Cause, &errno):
			cause = errno.Error()
		case errors.As(attempt.Cause, &timeout) && timeout.Timeout():
			cause = "no answer"
		case strings.Contains(cause, "peer id mismatch"):
			cause = "another node listens there"
		}
		causes = append(causes, attempt.Address.String()+": "+cause)
	}
	slices.Sort(causes)
	return errors.New(plain(strings.Join(causes, "; "), maxText))
}
