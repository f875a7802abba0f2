package wire

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

const (
	edgeVector = iota
	edgeTrigger
	edgePair
	edgeRequest
	edgeReply
	edgeServer
	edgeFlags
)

var testEdges = func() []ir.Edge {
	vector := ir.TensorType(tensor.F32, ir.Dims(-1))
	edges := []ir.Edge{
		edgeVector:  {Name: "vector", Type: vector},
		edgeTrigger: {Name: "trigger", Type: vector, TriggerOnly: true},
		edgePair:    {Name: "pair", Type: ir.TensorType(tensor.F32, ir.Dims(2))},
		edgeRequest: {Name: "request", Type: vector, Kind: ir.MessageRequest},
		edgeReply:   {Name: "reply", Type: vector, Kind: ir.MessageReply},
		edgeServer:  {Name: "server's", Type: vector},
		edgeFlags:   {Name: "flags", Type: ir.TensorType(tensor.Bool, nil)},
	}
	for i := range edges {
		edges[i].ID, edges[i].From, edges[i].To = uint32(i), "peer", "peer"
	}
	edges[edgeServer].From = "server"
	return edges
}()

// message has one vector of about that many bytes.
func message(edge uint32, sequence uint64, bytes int) *ir.Message {
	data := make([]float32, max(1, bytes/4))
	for i := range data {
		data[i] = float32(sequence) + float32(i)
	}
	return &ir.Message{Kind: testEdges[edge].Kind, Sequence: sequence, Fills: []ir.Fill{{Edge: edge, Value: tensor.Vector(data...)}}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHost(options ...libp2p.Option) (host.Host, error) {
	return libp2p.New(append(options,
		libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"), libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()),
		libp2p.Security(libp2ptls.ID, libp2ptls.New), libp2p.DisableMetrics())...)
}

func testHost(t testing.TB, options ...libp2p.Option) host.Host {
	t.Helper()
	h, err := newHost(options...)
	check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func introduce(from, to host.Host) ir.Peers {
	from.Peerstore().AddAddrs(to.ID(), to.Addrs(), peerstore.PermanentAddrTTL)
	return ir.Peers{ir.PeerID(to.ID().String())}
}

// node is a wire whose callbacks fill channels.
type node struct {
	*Wire
	host        host.Host
	delivered   chan *ir.Message
	reconnected chan ir.PeerID
	failed      chan error
	misbehaved  chan error
}

func newNode(t testing.TB, changes ...func(*Config)) *node {
	t.Helper()
	n := &node{
		delivered: make(chan *ir.Message, 1<<16), reconnected: make(chan ir.PeerID, 100),
		failed: make(chan error, 1000), misbehaved: make(chan error, 100),
	}
	config := Config{
		Host: testHost(t), Class: "peer", Edges: testEdges, SpoolDir: t.TempDir(),
		ClassOf:     func(peer.ID) (string, bool) { return "peer", true },
		Deliver:     func(_ ir.PeerID, m *ir.Message) { n.delivered <- m },
		Reconnected: func(id ir.PeerID) { n.reconnected <- id },
		SendFailed:  func(_ ir.PeerID, _ *ir.Message, err error) { n.failed <- err },
		Misbehaved:  func(_ ir.PeerID, err error) { n.misbehaved <- err },
	}
	for _, change := range changes {
		change(&config)
	}
	var err error
	n.Wire, err = New(config)
	check(t, err)
	n.host = config.Host
	t.Cleanup(func() { _ = n.Close() })
	return n
}

func limits(l Limits) func(*Config) { return func(c *Config) { c.Limits = l } }

func (n *node) to(other *node) ir.Peers { return introduce(n.host, other.host) }

// patience only keeps a broken test from hanging.
const patience = time.Minute

func next[T any](t testing.TB, events <-chan T) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(patience):
		t.Fatal("nothing happened")
	}
	return event
}

// eventually waits for a state that no callback tells of.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ticks := time.NewTicker(time.Millisecond)
	defer ticks.Stop()
	for deadline := time.Now().Add(patience); !holds(); {
		if (<-ticks.C).After(deadline) {
			t.Fatal("it never came about that " + what)
		}
	}
}

// rawStream opens a lane from a member that writes whatever the test likes.
func rawStream(t testing.TB, to *node, l lane) network.Stream {
	t.Helper()
	h := testHost(t)
	introduce(h, to.host)
	stream, err := (&sender{wire: &Wire{config: Config{Host: h}}, link: &link{peer: to.host.ID()}, lane: l}).dial(context.Background())
	check(t, err)
	return stream
}

// gate makes a node stop reading a lane at its first delivery of a large message, until it is opened.
func gate(t testing.TB) (change func(*Config), open func()) {
	opened := make(chan struct{})
	return func(c *Config) {
		deliver := c.Deliver
		c.Deliver = func(from ir.PeerID, m *ir.Message) {
			if deliver(from, m); ir.SizeOf(m.Fills[0].Value) > maxSmall {
				select {
				case <-opened:
				case <-t.Context().Done():
				}
			}
		}
	}, sync.OnceFunc(func() { close(opened) })
}
