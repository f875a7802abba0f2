package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bbnode/ir"
)

// Outgoing is a message and the peers that it is for.
type Outgoing struct {
	To      ir.Peers
	Message *ir.Message
}

// usualBatch is the number of messages for which a call has room on its stack.
const usualBatch = 4

// Send is [Wire.SendAll] for messages that all go to the same peers.
func (w *Wire) Send(to ir.Peers, messages ...*ir.Message) {
	batch := make([]Outgoing, 0, usualBatch)
	for _, m := range messages {
		batch = append(batch, Outgoing{to, m})
	}
	w.SendAll(batch)
}

// SendAll queues messages, and never blocks. They are queued at one stroke, so those for one lane of
// one peer share an envelope. Each is encoded once, and its tensors are written from where they are.
// A large request or reply that is still queued for a peer is not queued for it again. Sends
// and cancellations must have rising sequence numbers: a peer takes repeated ones for a flood.
func (w *Wire) SendAll(batch []Outgoing) {
	type encoded struct {
		*parcel
		err error
	}
	parcels := make([]encoded, 0, usualBatch)
	for _, out := range batch {
		p, err := encode(out.Message, w.config.Edges, w.config.Limits.Message)
		parcels = append(parcels, encoded{p, err})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, out := range batch {
		for _, id := range out.To {
			err := parcels[i].err
			if err == nil {
				err = w.enqueue(id, parcels[i].parcel)
			}
			if err != nil {
				w.fail(id, out.Message, err)
			}
		}
	}
}

func (w *Wire) enqueue(id ir.PeerID, p *parcel) error {
	l, err := w.link(id)
	if err != nil {
		return err
	}
	s := l.out[laneOf(p.message.Kind, p.size())]
	limit := w.config.Limits.Queue
	if !s.lane.large() {
		limit /= 16
	} else if awaited(p.message) && s.holds(p.message) {
		return nil
	}
	if s.queued == 0 || s.queued+p.cost() <= limit {
		s.push(item{parcel: p})
		return nil
	}
	if stall := s.progress.stalledFor(); stall > w.config.Limits.Stall {
		err := fmt.Errorf("it has read nothing for %v", stall.Round(time.Second))
		w.drop(id, err)
		w.spawn(func() { w.misbehaved(id, err) })
	}
	return ErrQueueFull
}

// awaited reports whether somebody waits for m, and so has it sent again after a loss.
func awaited(m *ir.Message) bool { return m.Kind != ir.MessageSend && m.Kind != ir.MessageCancel }

// holds reports whether m, or an earlier copy of it, is yet to be written whole.
func (s *sender) holds(m *ir.Message) bool {
	same := func(it item) bool {
		return it.parcel != nil && it.message.Kind == m.Kind && it.message.Request == m.Request &&
			it.message.Incarnation == m.Incarnation && it.message.Sequence == m.Sequence
	}
	return slices.ContainsFunc(s.writing, same) || slices.ContainsFunc(s.queue, same)
}

// Flush waits until the peers have been delivered all that was sent before it. It fails if ctx ends
// first, or if that cannot be confirmed for some peer.
func (w *Wire) Flush(ctx context.Context) error {
	w.mu.Lock()
	results := make(chan error, len(w.links)*int(lanes))
	pending := 0
	for _, l := range w.links {
		for _, s := range l.out {
			if w.ctx.Err() == nil && (s.open || len(s.queue) > 0) {
				s.push(item{flushed: results})
				pending++
			}
		}
	}
	w.mu.Unlock()
	var failed error
	for range pending {
		select {
		case err := <-results:
			failed = errors.Join(failed, err)
		case <-ctx.Done():
			return fmt.Errorf("not every message has reached its peer: %w", context.Cause(ctx))
		}
	}
	return failed
}

type failure struct {
	to      ir.PeerID
	message *ir.Message
	err     error
}

// fail has SendFailed called later: the sender may hold a lock that it takes. The caller holds w.mu.
func (w *Wire) fail(to ir.PeerID, m *ir.Message, err error) {
	if w.config.SendFailed == nil || w.ctx.Err() != nil {
		return
	}
	w.failures = append(w.failures, failure{to, m, err})
	w.reporting = w.reporting || w.spawn(w.reportFailures)
}

func (w *Wire) reportFailures() {
	for {
		w.mu.Lock()
		failures := w.failures
		w.failures, w.reporting = nil, failures != nil
		w.mu.Unlock()
		if failures == nil {
			return
		}
		for _, f := range failures {
			w.config.SendFailed(f.to, f.message, f.err)
		}
	}
}
