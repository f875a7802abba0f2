package p2p

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
)

func refused(t *testing.T, by, joiner *node, ticket, reason string) {
	t.Helper()
	_, err := joiner.Join(joiner.context(), ticket)
	wantError(t, err, reason)
	by.warns(KindRefused, reason)
	if len(joiner.Peers()) > 0 {
		t.Errorf("the refused node knows %v", joiner.Peers())
	}
}

func TestBadTicketsAreRefusedWithTheReasonOnBothSides(t *testing.T) {
	founder := found(t, "peer")
	expired, _, err := founder.Invite("peer", -time.Minute)
	must(t, err)
	refused(t, founder, open(t, "late"), expired, "has expired")

	other := open(t, "other")
	must(t, other.Found("peer"))
	foreign := other.invite("peer")
	must(t, other.Close())
	refused(t, founder, open(t, "foreign", through(founder)), foreign, "another swarm")
}

func TestAnyMemberAdmitsWhileTheFounderIsDown(t *testing.T) {
	founder, a, b, ticket := trio(t)
	address := founder.address()
	founder.kill()
	converge(a, b)
	c := open(t, "c", through(a)).join(ticket)
	d := open(t, "d", through(c)).join(ticket)
	converge(a, b, c, d)
	converge(a, b, c, d, founder.restart(listening(address)))
}

func TestRevokedPeerStaysOut(t *testing.T) {
	founder, a, b, ticket := trio(t)
	must(t, b.Close()) // it must learn of the revocation later
	out, err := founder.Revoke("a")
	must(t, err)
	if !slices.Equal(out, []ir.PeerID{a.ID()}) {
		t.Errorf("%v are out, want a", out)
	}
	a.warns(KindRevoked, "revoked")
	founder.sees()
	b = b.restart()
	converge(founder, b)

	must(t, a.Close())
	if _, _, err := a.copy(); !errors.Is(err, admit.ErrRevoked) {
		t.Errorf("resuming gave %v", err)
	}
	founder.kill()
	must(t, b.Close())
	b = b.restart()
	refused(t, b, open(t, "newcomer", through(b)), ticket, "revoked")
}

func TestRevokedTicketPutsOutItsHoldersOnly(t *testing.T) {
	founder, a, b, ticket := trio(t)
	c := open(t, "c").join(founder.invite("peer"))
	converge(founder, a, b, c)
	_, err := c.Revoke(ticket)
	wantError(t, err, "only the node that founded")
	for target, want := range map[string]string{"nobody": "no known member", "founder": "itself", ticket[:100]: "cut short"} {
		_, err = founder.Revoke(target)
		wantError(t, err, want)
	}
	_, err = founder.Revoke(ticket)
	must(t, err)
	converge(founder, c)
	for _, n := range []*node{a, b} {
		n.until("its revocation", func() bool { return errors.Is(n.Err(), admit.ErrRevoked) })
	}
}

func TestTwinsAreReported(t *testing.T) {
	founder := found(t, "peer")
	a := open(t, "a").join(founder.invite("peer"))
	converge(founder, a)
	twin := a.restart()
	for _, n := range []*node{founder, a, twin} {
		n.warns(KindTwin, "one identity")
	}
	founder.sees(twin)
}

// stranger is a plain libp2p host that has connected to n.
func stranger(t *testing.T, n *node) host.Host {
	h, err := libp2p.New(libp2p.NoListenAddrs, libp2p.DisableMetrics())
	must(t, err)
	t.Cleanup(func() { h.Close() })
	info, err := peer.AddrInfoFromString(n.Addresses()[0])
	must(t, err)
	must(t, h.Connect(n.context(), *info))
	return h
}

func TestStrangerGetsNothingButTheReason(t *testing.T) {
	for reason, hello := range map[string]*pb.Hello{
		"no ticket":           {Protocol: protocolVersion},
		"forged":              {Protocol: protocolVersion, Application: []byte("let me in")},
		"protocol version 99": {Protocol: 99, Name: "\x1b[2J" + strings.Repeat("x", 1000)},
	} {
		t.Run(reason, func(t *testing.T) {
			founder := found(t, "peer")
			founder.Host().SetStreamHandler("/test", func(network.Stream) { t.Error("a stranger reached a handler") })
			h := stranger(t, founder)
			var streams []network.Stream
			for _, p := range []protocol.ID{jobProtocol, "/meshsub/1.1.0", circuit.ProtoIDv2Hop, "/test"} {
				stream, err := h.NewStream(founder.context(), founder.key.ID(), p)
				must(t, err)
				must(t, newChannel(stream).write(&pb.JobRequest{}))
				streams = append(streams, stream)
			}
			stream, err := h.NewStream(founder.context(), founder.key.ID(), linkProtocol)
			must(t, err)
			ch, answer := newChannel(stream), new(pb.Hello)
			must(t, errors.Join(ch.write(hello), ch.read(answer, maxAnswer), ch.Close()))
			if !strings.Contains(answer.Refusal.GetText(), reason) || !proto.Equal(answer, &pb.Hello{Protocol: protocolVersion, Refusal: answer.Refusal}) {
				t.Errorf("the answer is %v", answer)
			}
			for _, stream := range streams {
				if got, _ := io.ReadAll(stream); len(got) > 0 {
					t.Errorf("%s gave %q", stream.Protocol(), got)
				}
			}
			founder.warns(answer.Refusal.Kind, reason)
			for _, w := range founder.Warnings() {
				if w.Text != plain(w.Text, maxText) {
					t.Errorf("the warning %q is not short and plain", w.Text)
				}
			}
		})
	}
}

func TestMemberThatSendsGarbageIsCutOff(t *testing.T) {
	forged, err := proto.Marshal(&pb.Frame{News: &pb.News{Entries: []*pb.Entry{{Peer: []byte("x"), Signed: []byte("y")}}}})
	must(t, err)
	for name, garbage := range map[string][]byte{
		"oversized":   {0xff, 0xff, 0xff, 0xff, 0x07},
		"undecodable": {2, 0xff, 0xff},
		"forged":      append([]byte{byte(len(forged))}, forged...),
	} {
		t.Run(name, func(t *testing.T) {
			founder, a, b, _ := trio(t)
			var l *link
			must(t, a.await(a.context(), func() bool { l = a.contacts[founder.key.ID()].direct(); return l != nil }))
			_, err := l.Write(garbage)
			must(t, err)
			founder.warns(KindCutOff, "bad input")
			a.warns(KindCutOff, "refused this node")
			founder.sees(b)
			b.sees(founder, a)
			wantError(t, founder.Connect(founder.context(), a.key.ID()), "does not connect")
		})
	}
}
