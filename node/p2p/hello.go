package p2p

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
)

// linkProtocol has no version: the hello carries that, so that a mismatch can be explained.
const linkProtocol = "/bbnode/link"

// channel is a stream of messages, each with its length before it.
type channel struct {
	network.Stream
	in *bufio.Reader
}

func newChannel(stream network.Stream) channel { return channel{stream, bufio.NewReader(stream)} }

func (ch channel) read(m proto.Message, limit int64) error {
	return protodelim.UnmarshalOptions{MaxSize: limit}.UnmarshalFrom(ch.in, m)
}

func (ch channel) write(m proto.Message) error {
	var whole bytes.Buffer // one write makes one packet
	if _, err := protodelim.MarshalTo(&whole, m); err != nil {
		return err
	}
	_, err := whole.WriteTo(ch.Stream)
	return err
}

// part says a last word, and gives the peer a moment to read it before the connection closes.
func (ch channel) part(m proto.Message) {
	_ = ch.SetDeadline(time.Now().Add(goodbyeTimeout))
	if ch.write(m) == nil && ch.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, ch.in)
	}
}

// acceptLinks makes every connection get a link, whoever asked for it: the end that dialled greets.
func (s *Swarm) acceptLinks() {
	s.net.SetStreamHandler(linkProtocol, s.answer)
	s.net.Network().Notify(&network.NotifyBundle{
		ConnectedF: func(_ network.Network, conn network.Conn) {
			if conn.Stat().Direction == network.DirOutbound {
				go s.update(func() { s.spawn(func() { s.greet(conn) }) })
			}
		},
		DisconnectedF: func(network.Network, network.Conn) { go s.update(func() {}) },
	})
}

func (s *Swarm) ownHello() *pb.Hello {
	hello := &pb.Hello{Protocol: protocolVersion, Name: s.config.Name, Version: encodeVersion(s.self.version)}
	if s.standing.admission != nil {
		hello.Admission = s.standing.admission.Bytes()
	} else {
		hello.Application = s.standing.application
	}
	return hello
}

// greet is the dialler's side of a connection, from the hello to the end.
func (s *Swarm) greet(conn network.Conn) {
	defer conn.Close()
	ch, answer, err := s.exchangeHellos(conn)
	if err != nil {
		s.config.Log.Debug("hello failed", "peer", conn.RemotePeer(), "error", err)
		return
	}
	if answer.Refusal != nil {
		s.update(func() { s.wasRefused(s.contact(conn.RemotePeer()), decodeRefusal(answer.Refusal)) })
		return
	}
	answer.Application = nil // only a dialler may apply
	l, r := s.admit(ch, answer)
	if r != nil {
		ch.part(&pb.Frame{Refusal: r.encode()})
		return
	}
	s.runLink(l)
}

func (s *Swarm) exchangeHellos(conn network.Conn) (channel, *pb.Hello, error) {
	ctx, cancel := context.WithTimeout(s.ctx, helloTimeout)
	defer cancel()
	stream, err := conn.NewStream(ctx)
	if err != nil {
		return channel{}, nil, err
	}
	_ = stream.SetDeadline(time.Now().Add(helloTimeout))
	if err := errors.Join(stream.SetProtocol(linkProtocol), multistream.SelectProtoOrFail(linkProtocol, stream)); err != nil {
		return channel{}, nil, err
	}
	s.mu.Lock()
	hello := s.ownHello()
	s.mu.Unlock()
	ch, answer := newChannel(stream), new(pb.Hello)
	if err := ch.write(hello); err != nil {
		return ch, nil, err
	}
	return ch, answer, ch.read(answer, maxAnswer)
}

// answer is the other side.
func (s *Swarm) answer(stream network.Stream) {
	defer stream.Conn().Close()
	_ = stream.SetDeadline(time.Now().Add(helloTimeout))
	ch, hello := newChannel(stream), new(pb.Hello)
	if ch.read(hello, maxHello) != nil {
		return
	}
	var answer *pb.Hello
	var out bool
	err := s.awaitFor(s.ctx, helloTimeout, func() bool {
		answer, out = s.ownHello(), s.standing.err != nil || s.self.left
		return out || s.sociable() && s.standing.admission != nil
	})
	if err != nil || out {
		return
	}
	hello.Granted, hello.Observed = nil, nil // only an answer may say these
	l, r := s.admit(ch, hello)
	if r != nil {
		ch.part(&pb.Hello{Protocol: protocolVersion, Refusal: r.encode()})
		return
	}
	answer.Observed = stream.Conn().RemoteMultiaddr().Bytes()
	if hello.Application != nil {
		answer.Granted = l.admission.Bytes()
	}
	_ = ch.write(answer) // if this fails, so does the link
	s.runLink(l)
}

// admit judges a peer's hello, and either adds a link or reports why not.
func (s *Swarm) admit(ch channel, hello *pb.Hello) (*link, *refusal) {
	id, name := ch.Conn().RemotePeer(), plain(hello.Name, maxName)
	l := &link{channel: ch, version: decodeVersion(hello.Version), due: newSignal(), pending: map[ir.PeerID]bool{}}
	l.observed, _ = ma.NewMultiaddrBytes(hello.Observed) // a link does without
	var r *refusal
	l.admission, r = s.credentials(id, hello)
	s.update(func() {
		if r == nil {
			r = s.objection(l)
		}
		if r == nil {
			s.addLink(l, name)
			return
		}
		stranger := contact{text: ir.PeerID(id.String()), name: name}
		s.warn(r.kind, stranger.text, fmt.Sprintf("refused %s: %s", stranger.label(), r.text))
	})
	return l, r
}

// credentials checks the signatures of a hello, outside the lock. It approves an application, and
// takes up the admission that an answer grants.
func (s *Swarm) credentials(id peer.ID, hello *pb.Hello) (*admit.Admission, *refusal) {
	if hello.Protocol != protocolVersion {
		return nil, refuseProtocol(hello.Protocol)
	}
	s.mu.Lock()
	own, approver := s.standing.admission, s.standing.owner
	s.mu.Unlock()
	if approver == nil {
		approver = s.key
	}
	var admission *admit.Admission
	var err error
	switch {
	case hello.Application != nil:
		admission, err = own.Approve(approver, hello.Application, id, time.Now())
	case hello.Admission == nil:
		return nil, &refusal{kind: KindRefused, text: "it has no ticket; `bbnode invite` on the founder makes one", final: true}
	default:
		admission, err = s.verifyAdmission(id, hello.Admission)
	}
	if err == nil && own == nil {
		if own, err = s.verifyAdmission(s.key.ID(), hello.Granted); err == nil {
			s.update(func() {
				if s.standing.admission == nil {
					s.standing.admission = own
				}
			})
		}
	}
	if err != nil {
		return nil, refuseCredentials(err)
	}
	return admission, nil
}

// verifyAdmission checks, outside the lock, that encoded admits id to this swarm.
func (s *Swarm) verifyAdmission(id peer.ID, encoded []byte) (*admit.Admission, error) {
	s.mu.Lock()
	swarm := s.standing.swarm
	var known *admit.Admission
	if c := s.contacts[id]; c != nil {
		known = c.admission
	}
	s.mu.Unlock()
	if known != nil && bytes.Equal(known.Bytes(), encoded) {
		return known, nil
	}
	admission, err := admit.VerifyAdmission(encoded)
	switch {
	case err != nil:
		return nil, err
	case admission.Peer != id:
		return nil, admit.ErrForged
	case admission.Swarm != swarm:
		return nil, admit.ErrOtherSwarm
	}
	return admission, nil
}

// objection says what speaks against a link whose signatures are good.
func (s *Swarm) objection(l *link) *refusal {
	if r := s.revoked(l.admission); r != nil {
		return r
	}
	c := s.contacts[l.admission.Peer]
	switch {
	case c == nil:
		return nil
	case s.isCutOff(c):
		return c.cutFor
	case len(c.links) >= maxLinksPerPeer:
		return &refusal{kind: KindRefused, text: "it has too many connections"}
	case c.supersedes(l):
		for _, newer := range c.links {
			newer.out.Twin = true
			newer.due.raise()
		}
		return &refusal{kind: KindTwin, text: twinText}
	}
	return nil
}
