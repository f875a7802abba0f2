package wire

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/multiformats/go-multiaddr"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// beyondWindow is more than a stream can buffer, so that writing it blocks if nobody reads.
const beyondWindow = 20 << 20

func (n *node) expect(t *testing.T, want *ir.Message) *ir.Message {
	t.Helper()
	got := next(t, n.delivered)
	content := *got
	if content.Receipt = nil; !reflect.DeepEqual(&content, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	return got
}

func TestEveryKindArrivesAsItWasSent(t *testing.T) {
	a, b, c := newNode(t), newNode(t), newNode(t)
	request := message(edgeRequest, 2, 1<<20)
	request.Incarnation, request.Request, request.Timeout, request.Floor = 9, ir.RequestID{Incarnation: 9, Sequence: 2}, time.Hour, 1
	for _, m := range []*ir.Message{
		message(edgeVector, 1, 8), request, message(edgeReply, 3, 3<<20),
		{Kind: ir.MessageRefusal, Reason: "no \xff"}, {Kind: ir.MessageCancel, Sequence: 5},
	} {
		a.Send(append(a.to(b), a.to(c)...), m)
		b.expect(t, m)
		c.expect(t, m)
	}
	check(t, a.Flush(t.Context()))
	sent, received := a.PeerStats(a.to(b)[0]), b.Stats()
	if sent.EnvelopesSent != 5 || sent.FillsSent != 3 || a.Stats().BytesSent != 2*sent.BytesSent ||
		received != (Counters{EnvelopesReceived: 5, FillsReceived: 3, BytesReceived: sent.BytesSent}) {
		t.Errorf("sent %+v, received %+v", sent, received)
	}
}

func TestSendsToOnePeerShareAnEnvelope(t *testing.T) {
	a, b := newNode(t), newNode(t)
	messages := []*ir.Message{message(edgeVector, 1, 100), message(edgePair, 2, 8), message(edgeRequest, 3, 4)}
	messages[0].Fills = append(messages[0].Fills, messages[1].Fills...)
	a.Send(a.to(b), messages...)
	for _, m := range messages {
		b.expect(t, m)
	}
	if got := b.Stats(); got.EnvelopesReceived != 1 || got.FillsReceived != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestTriggerOnlyEdgeCarriesNoPayload(t *testing.T) {
	a, b := newNode(t), newNode(t)
	a.Send(a.to(b), message(edgeTrigger, 1, 1<<20))
	b.expect(t, &ir.Message{Sequence: 1, Fills: []ir.Fill{{Edge: edgeTrigger, Value: ir.Trigger{}}}})
	if got := b.Stats().BytesReceived; got > 10 {
		t.Errorf("a trigger took %d bytes", got)
	}
}

// blocked gives a sender that is in the middle of message 2 on its large lane.
func blocked(t *testing.T, l Limits) (a, b *node, open func()) {
	t.Helper()
	closed, open := gate(t)
	a, b = newNode(t, limits(l)), newNode(t, closed)
	a.Send(a.to(b), message(edgeRequest, 1, 1<<20))
	next(t, b.delivered)
	a.Send(a.to(b), message(edgeRequest, 2, beyondWindow))
	eventually(t, "the write began", func() bool {
		transfers := a.Transfers()
		return len(transfers) == 1 && transfers[0].Sending && transfers[0].Total == beyondWindow
	})
	return a, b, open
}

func TestWhatQueuesDuringAWriteJoinsTheNextEnvelope(t *testing.T) {
	a, b, open := blocked(t, Limits{})
	for _, sequence := range []uint64{3, 2, 4, 3, 5} { // the second 2 and 3 are resends of what is still queued
		a.Send(a.to(b), message(edgeRequest, sequence, 2*maxSmall))
	}
	open()
	check(t, a.Flush(t.Context()))
	b.expect(t, message(edgeRequest, 2, beyondWindow))
	for sequence := uint64(3); sequence <= 5; sequence++ {
		b.expect(t, message(edgeRequest, sequence, 2*maxSmall))
	}
	if got := a.Stats(); got.EnvelopesSent != 3 || got.FillsSent != 5 || a.Transfers() != nil {
		t.Errorf("got %+v, with %v under way", got, a.Transfers())
	}
}

func TestOtherLanesPassALargeTensor(t *testing.T) {
	a, b, _ := blocked(t, Limits{})
	for _, m := range []*ir.Message{message(edgeRequest, 3, 8), message(edgeReply, 4, 8), message(edgeReply, 5, 1<<20)} {
		a.Send(a.to(b), m)
		b.expect(t, m)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := a.Flush(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a flush behind a blocked write: %v", err)
	}
}

func TestAFullQueueFailsForThatPeerAlone(t *testing.T) {
	a, b, _ := blocked(t, Limits{Queue: 1 << 20})
	c := newNode(t)
	for sequence := uint64(3); sequence <= 4; sequence++ { // an empty queue takes the first, large as it is
		m := message(edgeRequest, sequence, 2<<20)
		a.Send(append(a.to(b), a.to(c)...), m)
		c.expect(t, m)
	}
	if err := next(t, a.failed); !errors.Is(err, ErrQueueFull) {
		t.Errorf("got %v", err)
	}
	a.Drop(a.to(b)[0])
	for range 2 {
		if err := next(t, a.failed); !errors.Is(err, ErrDropped) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAPeerThatNeverReadsIsCutOff(t *testing.T) {
	a, b, _ := blocked(t, Limits{Queue: 1 << 20, Stall: time.Nanosecond})
	a.Send(a.to(b), message(edgeVector, 3, 1<<20), message(edgeVector, 4, 1<<20))
	if err := next(t, a.misbehaved); !strings.Contains(err.Error(), "read nothing") {
		t.Errorf("got %v", err)
	}
	refused := 0
	for range 3 { // the one under way, the one that was queued and the one that found no room
		if errors.Is(next(t, a.failed), ErrQueueFull) {
			refused++
		}
	}
	if refused != 1 {
		t.Errorf("%d messages found the queue full", refused)
	}
}

func TestAMessageThatWasCutShortIsWrittenAgain(t *testing.T) {
	a, b, open := blocked(t, Limits{})
	check(t, a.host.Network().ClosePeer(b.host.ID()))
	open()
	b.expect(t, message(edgeRequest, 2, beyondWindow))
	if id := next(t, a.reconnected); id != a.to(b)[0] {
		t.Errorf("reconnected to %s", id)
	}
}

func TestARestartedPeerIsReportedSoThatRequestsAreResent(t *testing.T) {
	a, b := newNode(t, limits(Limits{Quiet: time.Hour})), newNode(t)
	a.Send(a.to(b), message(edgeRequest, 1, 8))
	next(t, b.delivered)
	check(t, b.Close())
	newNode(t, func(c *Config) { c.Host = b.host })
	next(t, a.reconnected)
}

func TestAConnectionThatClosesWhenIdleHasLostNothing(t *testing.T) {
	a, b := newNode(t, limits(Limits{Quiet: time.Nanosecond})), newNode(t)
	until := func(reached func(*sender) bool) {
		for done := false; !done; runtime.Gosched() {
			a.mu.Lock()
			done = reached(a.links[a.to(b)[0]].out[0])
			a.mu.Unlock()
		}
	}
	a.Send(a.to(b), message(edgeRequest, 1, 8))
	next(t, b.delivered)
	until(func(s *sender) bool { return !s.owed })
	check(t, a.host.Network().ClosePeer(b.host.ID()))
	until(func(s *sender) bool { return !s.running })
	a.Send(a.to(b), message(edgeRequest, 2, 8))
	next(t, b.delivered)
	if len(a.reconnected) > 0 {
		t.Error("a loss was reported")
	}
}

func TestNothingIsLostWhileTheSenderIsNotYetAMember(t *testing.T) {
	var asked atomic.Int32
	a, b := newNode(t), newNode(t, func(c *Config) {
		c.ClassOf = func(peer.ID) (string, bool) { return "peer", asked.Add(1) > 2 }
	})
	a.Send(a.to(b), message(edgeVector, 1, 8))
	b.expect(t, message(edgeVector, 1, 8))
	if asked.Load() != 3 || len(b.misbehaved)+len(a.reconnected) > 0 {
		t.Errorf("it was asked %d times, or something was reported", asked.Load())
	}
}

func TestSendFails(t *testing.T) {
	a := newNode(t, limits(Limits{Connect: 50 * time.Millisecond, Message: 1000}))
	stranger := newNode(t, func(c *Config) { c.ClassOf = func(peer.ID) (string, bool) { return "", false } })
	for want, out := range map[string]Outgoing{
		"could not be reached": {a.to(stranger), message(edgeVector, 1, 8)},
		"limit is 1000":        {a.to(stranger), message(edgeVector, 1, 2000)},
		"no edge 99":           {a.to(stranger), &ir.Message{Fills: []ir.Fill{{Edge: 99}}}},
		"not a peer id":        {ir.Peers{"nobody"}, message(edgeVector, 1, 8)},
	} {
		a.SendAll([]Outgoing{out})
		if err := next(t, a.failed); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := stranger.Stats(); got != (Counters{}) {
		t.Errorf("a node read %+v from a peer that is no member", got)
	}
}

func TestRelayedConnection(t *testing.T) {
	middle := testHost(t)
	service, err := relay.New(middle)
	check(t, err)
	defer service.Close()
	relayed := func(c *Config) { c.Host = testHost(t, libp2p.EnableRelay()) }
	a, b := newNode(t, relayed), newNode(t, relayed)
	_, err = client.Reserve(t.Context(), b.host, peer.AddrInfo{ID: middle.ID(), Addrs: middle.Addrs()})
	check(t, err)
	circuit := multiaddr.StringCast(fmt.Sprintf("%s/p2p/%s/p2p-circuit", middle.Addrs()[0], middle.ID()))
	a.host.Peerstore().AddAddr(b.host.ID(), circuit, time.Hour)

	a.Send(ir.Peers{ir.PeerID(b.host.ID().String())}, message(edgeVector, 1, 8))
	b.expect(t, message(edgeVector, 1, 8))
	if !a.host.Network().ConnsToPeer(b.host.ID())[0].Stat().Limited {
		t.Error("the connection is direct")
	}
}

func Example() {
	edges := []ir.Edge{{From: "peer", To: "peer", Type: ir.TensorType(tensor.F32, nil)}}
	start := func() (w *Wire) {
		host, _ := newHost()
		w, _ = New(Config{
			Host: host, Class: "peer", Edges: edges,
			ClassOf: func(peer.ID) (string, bool) { return "peer", true },
			Deliver: func(_ ir.PeerID, m *ir.Message) { fmt.Println(m.Fills[0].Value) },
		})
		return w
	}
	a, b := start(), start()
	a.Send(introduce(a.config.Host, b.config.Host), &ir.Message{Fills: []ir.Fill{{Value: tensor.New(tensor.F32, 2, 3)}}})
	fmt.Println(a.Flush(context.Background()))
	for _, w := range []*Wire{a, b} {
		_, _ = w.Close(), w.config.Host.Close()
	}
	// Output:
	// f32[2 3]
	// <nil>
}
