package p2p

import (
	"context"
	"fmt"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// gate is a host whose streams, in both directions, wait until the peer is admitted. They wait,
// instead of failing, because the two ends of a connection finish its hello at different times.
type gate struct {
	host.Host
	swarm *Swarm
	// dials is set if NewStream may make a connection.
	dials bool
}

// Host is the libp2p host for the wire. Its handlers see only streams of admitted peers, and its
// NewStream connects as [Swarm.Connect] does.
func (s *Swarm) Host() host.Host { return gate{s.net.Host, s, true} }

func (g gate) SetStreamHandler(p protocol.ID, handle network.StreamHandler) {
	g.Host.SetStreamHandler(p, g.guard(handle))
}

func (g gate) SetStreamHandlerMatch(p protocol.ID, match func(protocol.ID) bool, handle network.StreamHandler) {
	g.Host.SetStreamHandlerMatch(p, match, g.guard(handle))
}

func (g gate) guard(handle network.StreamHandler) network.StreamHandler {
	s := g.swarm
	return func(stream network.Stream) {
		conn, admitted := stream.Conn(), false
		crowded := s.net.waiting.Add(1) > maxWaitingStreams
		_ = s.awaitFor(s.ctx, helloTimeout, func() bool {
			admitted = s.linked(conn.RemotePeer())
			return admitted || crowded || conn.IsClosed()
		})
		s.net.waiting.Add(-1)
		if admitted {
			handle(stream)
		} else {
			_ = stream.Reset()
		}
	}
}

func (g gate) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	s := g.swarm
	var err error
	if noDial, _ := network.GetNoDial(ctx); g.dials && !noDial {
		err = s.Connect(ctx, id)
	} else if err = s.awaitFor(ctx, helloTimeout, func() bool { return s.linked(id) }); err != nil {
		err = fmt.Errorf("%s is not connected as a member: %w", id, err)
	}
	if err != nil {
		return nil, err
	}
	return g.Host.NewStream(network.WithNoDial(ctx, "linked"), id, protocols...)
}

// ClassOf gives the admitted class of a peer. It waits a few seconds for the peer to announce the
// job that this node runs, so that a first message cannot come too early.
func (s *Swarm) ClassOf(ctx context.Context, id peer.ID) (class string, err error) {
	known := func() bool {
		c := s.contacts[id]
		if c == nil || c.news == nil || !s.sameJob(c.news) || s.isCutOff(c) {
			return false
		}
		class = c.news.admission.Class
		return true
	}
	if err := s.awaitFor(ctx, classTimeout, known); err != nil {
		return "", fmt.Errorf("%s is not a member that runs this job: %w", id, err)
	}
	return class, nil
}

// CutOff disconnects a peer that has misbehaved, and keeps it out of the view for a minute.
func (s *Swarm) CutOff(id peer.ID, reason error) {
	s.update(func() { s.cutOff(id, reason) })
}

func (s *Swarm) cutOff(id peer.ID, reason error) {
	c := s.contacts[id]
	if c == nil || s.isCutOff(c) {
		return
	}
	c.cutUntil = s.now() + cutOffTime
	c.cutFor = &refusal{kind: KindCutOff, text: "it was cut off for bad input: " + plain(reason.Error(), maxText/2)}
	s.dismiss(c, c.cutFor)
	s.changed.raise()
}

func (s *Swarm) isCutOff(c *contact) bool { return s.now() < c.cutUntil }
