package p2p

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
	"bbnode/peerselect/membership"
)

// link is the control stream of an admitted connection; they end together.
//
// It has no queue. What is to be sent is noted in fields where a newer note replaces an older one,
// and the writer makes a frame of the latest. So a peer that never reads costs no memory, and the
// last change always arrives.
type link struct {
	channel
	contact   *contact
	admission *admit.Admission
	// version is the latest that the process at the other end gave of itself.
	version membership.Version
	// observed is where the peer saw this node's connection come from, if this node dialled.
	observed ma.Multiaddr
	// opened, pinged and wrote are times of [Swarm.now]; heard is one of the table's.
	opened, pinged, wrote, heard time.Duration
	// These are set once the peer has answered a ping, once it has answered a summary, and once the
	// link is not in use.
	answered, synced, ended bool
	// released is set if it ends by agreement.
	released bool

	due signal
	out *pb.Frame
	// pending are the members whose announcements are to be sent, besides this node's if sendSelf.
	pending               map[ir.PeerID]bool
	sendSelf, sendSummary bool
	sentRevocations       int
}

func (l *link) relayed() bool  { return has(l.Conn().RemoteMultiaddr(), ma.P_CIRCUIT) }
func (l *link) outbound() bool { return l.Conn().Stat().Direction == network.DirOutbound }

func (s *Swarm) addLink(l *link, name string) {
	c := s.contact(l.admission.Peer)
	l.contact, l.opened, l.heard = c, s.now(), s.table.Awake()
	l.out, l.sendSelf, l.sendSummary = new(pb.Frame), true, s.mayKnowMore(l)
	s.ping(l)
	c.links = append(c.links, l)
	c.name, c.admission, c.refusedBy, c.heard = name, l.admission, nil, l.heard
	c.dial.reset()
	s.self.dialledIn = s.self.dialledIn || !l.outbound() && !l.relayed()
	s.self.blocked = s.self.blocked || !l.outbound() && l.relayed()
	s.changed.raise()
	s.upkeepDue.raise()
}

// mayKnowMore reports whether a new link is worth a comparison of lists, which costs a signature for
// each member that has moved on. It is not if both ends have been in touch with one swarm.
func (s *Swarm) mayKnowMore(l *link) bool {
	m := s.table.Get(l.contact.text)
	if m == nil || m.Health != membership.Alive || !l.contact.current(l) || !s.isReady() {
		return true
	}
	for range s.links() {
		return false
	}
	return true
}

// endLink takes a link out of use. Its writer sends what is left, and then closes the connection.
func (s *Swarm) endLink(l *link) {
	if l.ended {
		return
	}
	c := l.contact
	l.ended = true
	l.due.raise()
	_ = l.SetDeadline(time.Now().Add(goodbyeTimeout))
	c.links = slices.DeleteFunc(slices.Clone(c.links), func(other *link) bool { return other == l })
	if c.direct() == nil {
		c.reserved = reservation{}
	}
	// A peer that takes up an offer may close before this node, if it is slow, has read the answer.
	offered := c.offered > max(c.worked, l.opened)
	switch {
	case slices.ContainsFunc(c.links, c.current):
	case !c.current(l) || c.news.left || l.released || offered && s.now()-c.offered < helloTimeout || s.self.left:
		s.table.Released(c.text)
	default:
		s.table.Broken(c.text)
		c.dial.broke(l)
	}
	s.changed.raise()
	s.upkeepDue.raise()
}

// hangUp closes a link's connection with no last word. Its reader then ends the link.
func (s *Swarm) hangUp(l *link) { s.spawn(func() { _ = l.Conn().Close() }) }

func (s *Swarm) ping(l *link) {
	l.pinged, l.wrote = s.now(), s.now()
	l.out.Ping = int64(l.pinged)
	l.due.raise()
}

// runLink serves a link until its connection is closed.
func (s *Swarm) runLink(l *link) {
	s.update(func() {
		if !l.ended {
			_ = l.SetDeadline(time.Time{})
		}
		s.spawn(func() { s.writeFrames(l) })
	})
	err := s.readFrames(l)
	if tooLarge := new(*protodelim.SizeTooLargeError); errors.As(err, tooLarge) || errors.Is(err, proto.Error) || errors.Is(err, errBadFrame) {
		s.CutOff(l.contact.id, err)
		_ = s.readFrames(l) // until the peer has read why, or the deadline
	}
	_ = l.Conn().Close()
	s.update(func() { s.endLink(l) })
}

func (s *Swarm) writeFrames(l *link) {
	for {
		if _, ok := receive(s, l.due); !ok {
			return
		}
		s.mu.Lock()
		frame, last := s.nextFrame(l), l.ended
		filled := proto.Size(frame) > 0
		if filled {
			l.wrote = s.now()
		}
		s.mu.Unlock()
		if filled && l.write(frame) != nil {
			_ = l.Conn().Close()
			return
		}
		if last {
			_ = l.CloseWrite()
			return
		}
	}
}

func (s *Swarm) nextFrame(l *link) *pb.Frame {
	frame := l.out
	l.out = new(pb.Frame)
	if frame.Refusal != nil {
		return &pb.Frame{Refusal: frame.Refusal}
	}
	// Revocations go first, so that nobody takes a revoked member from the list.
	if revocations := s.standing.revocations.All(); l.sentRevocations < len(revocations) && !l.ended {
		l.out = frame
		l.sentRevocations++
		l.due.raise()
		return &pb.Frame{Revocations: [][]byte{revocations[l.sentRevocations-1].Bytes()}}
	}
	if entries := s.takeEntries(l); len(entries) > 0 {
		frame.News = &pb.News{Entries: entries, Doubts: frame.News.GetDoubts()}
	}
	if len(l.pending) > 0 {
		l.out.Synced, frame.Synced = frame.Synced, false
		l.due.raise()
	} else if l.sendSummary {
		frame.Summary, l.sendSummary = s.summary(), false
	}
	return frame
}

var errBadFrame = errors.New("bad news of the swarm")

func (s *Swarm) readFrames(l *link) error {
	pace := rate.NewLimiter(framesPerSec, framesPerSec)
	for {
		frame := new(pb.Frame)
		if err := errors.Join(pace.Wait(s.ctx), l.read(frame, maxFrame)); err != nil {
			return err
		}
		entries, err := s.verifyEntries(frame.News.GetEntries())
		if err == nil {
			s.update(func() { err = s.onFrame(l, frame, entries) })
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errBadFrame, err)
		}
	}
}

func (s *Swarm) onFrame(l *link, frame *pb.Frame, entries []entry) error {
	c := l.contact
	if frame.Refusal != nil {
		s.wasRefused(c, decodeRefusal(frame.Refusal))
		s.endLink(l)
	}
	for _, signed := range frame.Revocations {
		if err := s.addRevocation(signed); err != nil {
			return err
		}
	}
	if l.ended {
		return nil
	}
	s.onNews(l, entries, frame.News.GetDoubts())
	l.heard = s.table.Awake()
	if c.current(l) && !l.ended {
		s.table.Heard(c.text)
	}
	if frame.Summary != nil {
		s.onSummary(l, frame.Summary)
	}
	if frame.Synced && !l.synced {
		l.synced = true
		s.checkReady()
	}
	if frame.Ping != 0 {
		l.out.Pong = frame.Ping
		l.due.raise()
	}
	if sent := time.Duration(frame.Pong); sent > 0 && sent <= l.pinged {
		c.roundTrip, l.answered = s.now()-sent, true
	}
	if frame.Twin {
		s.warn(KindTwin, "", c.label()+" reports that "+twinText)
	}
	if frame.Release {
		s.onRelease(c)
	}
	if frame.Released {
		l.released = true
		s.endLink(l)
	}
	return nil
}
