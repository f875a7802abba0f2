package wire

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"bbnode/ir"
)

// Counters say how much has crossed the wire. Bytes are those of envelopes, headers included.
type Counters struct {
	EnvelopesSent     uint64 `json:"envelopes_sent"`
	FillsSent         uint64 `json:"fills_sent"`
	BytesSent         uint64 `json:"bytes_sent"`
	EnvelopesReceived uint64 `json:"envelopes_received"`
	FillsReceived     uint64 `json:"fills_received"`
	BytesReceived     uint64 `json:"bytes_received"`
}

// Transfer is a large payload that is under way.
type Transfer struct {
	Peer    ir.PeerID `json:"peer"`
	Sending bool      `json:"sending"`
	// Done and Total are bytes.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Stats counts the traffic with all peers, those that were dropped too.
func (w *Wire) Stats() Counters { return w.total.read() }

// PeerStats counts the traffic with one peer since it was last dropped.
func (w *Wire) PeerStats(id ir.PeerID) Counters {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l := w.links[id]; l != nil {
		return l.counts.read()
	}
	return Counters{}
}

// Transfers lists what is under way, ordered by peer.
func (w *Wire) Transfers() []Transfer {
	w.mu.Lock()
	defer w.mu.Unlock()
	var transfers []Transfer
	note := func(id ir.PeerID, sending bool, p *progress) {
		if total := p.total.Load(); total > 0 {
			transfers = append(transfers, Transfer{id, sending, min(p.done.Load(), total), total})
		}
	}
	for id, l := range w.links {
		for _, lane := range []lane{laneLarge, laneLarge | laneAnswer} {
			note(id, true, &l.out[lane].progress)
			note(id, false, &l.in[lane].progress)
		}
	}
	slices.SortStableFunc(transfers, func(a, b Transfer) int { return cmp.Compare(a.Peer, b.Peer) })
	return transfers
}

type counters struct{ sent, received traffic }

func (c *counters) read() Counters {
	return Counters{
		c.sent.envelopes.Load(), c.sent.fills.Load(), c.sent.bytes.Load(),
		c.received.envelopes.Load(), c.received.fills.Load(), c.received.bytes.Load(),
	}
}

type traffic struct{ envelopes, fills, bytes atomic.Uint64 }

func (t *traffic) add(envelopes, fills int, bytes int64) {
	if envelopes > 0 {
		t.envelopes.Add(uint64(envelopes))
	}
	t.fills.Add(uint64(fills))
	t.bytes.Add(uint64(bytes))
}

// progress follows the payload that a lane is moving.
type progress struct {
	done, total atomic.Int64
	moved       atomic.Pointer[time.Time] // when bytes last did; nil while the lane is idle
}

func (p *progress) begin(total int64) {
	p.done.Store(0)
	p.total.Store(total)
	p.advance(0)
}

func (p *progress) advance(n int) {
	p.done.Add(int64(n))
	p.moved.Store(new(time.Now()))
}

func (p *progress) end() {
	p.total.Store(0)
	p.moved.Store(nil)
}

func (p *progress) stalledFor() time.Duration {
	if moved := p.moved.Load(); moved != nil {
		return time.Since(*moved)
	}
	return 0
}
