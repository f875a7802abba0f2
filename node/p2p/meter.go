package p2p

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/metrics"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"

	"bbnode/wire"
)

// traffic counts the bytes of all streams with one peer. Any of them shows that the peer is alive,
// which matters on a slow connection, where its pings wait behind a tensor.
type traffic struct {
	sent, received atomic.Int64
	// work leaves out the swarm's own upkeep.
	work atomic.Int64
	// exchanged is the meter's turn at the last read or write of the program's values.
	exchanged atomic.Int64
}

// meter is told by libp2p of every read and write. It counts only for the peers that it watches.
type meter struct {
	metrics.Reporter          // answers the queries, which nobody makes
	peers            sync.Map // peer.ID to *traffic
	turn             atomic.Int64
}

func newMeter() *meter { return &meter{Reporter: metrics.NewBandwidthCounter()} }

func (*meter) LogSentMessage(int64) {}
func (*meter) LogRecvMessage(int64) {}

func (m *meter) LogSentMessageStream(n int64, p protocol.ID, id peer.ID) { m.count(n, 0, p, id) }
func (m *meter) LogRecvMessageStream(n int64, p protocol.ID, id peer.ID) { m.count(0, n, p, id) }

func (m *meter) count(sent, received int64, p protocol.ID, id peer.ID) {
	watched, ok := m.peers.Load(id)
	if !ok {
		return
	}
	t := watched.(*traffic)
	t.sent.Add(sent)
	t.received.Add(received)
	if p == wire.Protocol {
		t.exchanged.Store(m.turn.Add(1))
	}
	if p != "" && p != linkProtocol && p != identify.ID && p != identify.IDPush && !strings.HasPrefix(string(p), "/meshsub/") {
		t.work.Add(sent + received)
	}
}
