package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"bbnode/ir"
)

// accept serves a stream that a peer has opened, until it breaks.
func (w *Wire) accept(stream network.Stream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	serving := w.spawn(func() {
		defer context.AfterFunc(w.ctx, func() { _ = stream.Reset() })()
		err := w.serve(stream)
		_ = stream.Reset()
		if errors.As(err, new(violation)) {
			w.misbehaved(ir.PeerID(stream.Conn().RemotePeer().String()), err)
		}
	})
	if !serving {
		go stream.Reset() //nolint:errcheck // it may block, and has nothing to report
	}
}

func (w *Wire) serve(stream network.Stream) error {
	from := stream.Conn().RemotePeer()
	class, ok := w.config.ClassOf(from)
	if !ok {
		return ErrDropped
	}
	greeting := make([]byte, 1)
	_ = stream.SetReadDeadline(time.Now().Add(w.config.Limits.Connect)) // a broken stream fails the read
	if _, err := io.ReadFull(stream, greeting); err != nil {
		return err
	}
	_ = stream.SetReadDeadline(time.Time{})
	if lane(greeting[0]) >= lanes {
		return violation{fmt.Errorf("it opened the unknown lane %d", greeting[0])}
	}
	w.mu.Lock()
	l, err := w.link(ir.PeerID(from.String()))
	w.mu.Unlock()
	if err != nil {
		return err
	}
	w.reachable(from)
	return l.in[greeting[0]].serve(stream, class)
}

// receiver is one lane from one peer.
type receiver struct {
	wire     *Wire
	link     *link
	lane     lane
	budget   *budget
	progress progress

	// turn is held by the goroutine that reads the lane, so that a peer gains nothing by opening
	// more streams.
	turn sync.Mutex
	// supersede ends the newest stream. It is guarded by wire.mu.
	supersede context.CancelFunc
}

func newReceiver(w *Wire, l *link, lane lane) *receiver {
	return &receiver{wire: w, link: l, lane: lane, budget: w.inbox.budgetFor(lane), supersede: func() {}}
}

func (r *receiver) serve(stream network.Stream, class string) error {
	ctx, cancel := context.WithCancel(r.link.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = stream.Reset() })()
	r.wire.mu.Lock()
	r.supersede()
	r.supersede = cancel
	r.wire.mu.Unlock()
	r.turn.Lock()
	defer r.turn.Unlock()

	config := &r.wire.config
	d := &decoder{
		r: bufio.NewReader(stream), lane: r.lane, edges: config.Edges,
		from: class, to: config.Class, limit: config.Limits.Message,
	}
	var flood floodWatch
	err := acknowledge(stream)
	for err == nil {
		err = r.readEnvelope(ctx, stream, d, &flood)
	}
	return err
}

func acknowledge(stream io.Writer) error {
	_, err := stream.Write([]byte{0})
	return err
}

func (r *receiver) readEnvelope(ctx context.Context, stream network.Stream, d *decoder, flood *floodWatch) error {
	size, err := d.nextEnvelope()
	if err != nil {
		return err
	}
	if !d.more() {
		if err := flood.pause(d.r.Buffered()); err != nil {
			return err
		}
		return acknowledge(stream)
	}
	r.count(1, 0, int64(size))
	for d.more() {
		a, err := d.nextMessage()
		if err == nil {
			err = flood.message(a.message)
		}
		if err != nil {
			return err
		}
		if r.lane.large() {
			err = r.readLarge(ctx, stream, d, &a)
		} else {
			err = r.wire.inbox.readInTurn(ctx, r.budget, &a, d.r)
		}
		if err != nil {
			return err
		}
		r.count(0, len(a.message.Fills), a.payload)
		r.wire.config.Deliver(r.link.id, a.message)
	}
	return nil
}

func (r *receiver) readLarge(ctx context.Context, stream network.Stream, d *decoder, a *arrival) error {
	r.progress.begin(a.payload)
	defer r.progress.end()
	defer stream.SetReadDeadline(time.Time{}) //nolint:errcheck // a broken stream fails the next read
	payload := &watchedReader{r: d.r, stream: stream, stall: r.wire.config.Limits.Stall, progress: &r.progress, awaited: a.payload > maxUnasked}
	return r.wire.inbox.readLarge(ctx, r.budget, a, payload)
}

func (r *receiver) count(envelopes, fills int, size int64) {
	r.link.counts.received.add(envelopes, fills, size)
	r.wire.total.received.add(envelopes, fills, size)
}

// watchedReader reads a large payload, notes its progress, and fails if the sender stalls.
type watchedReader struct {
	r        io.Reader
	stream   network.Stream
	stall    time.Duration
	progress *progress
	renewed  time.Time
	// awaited is set while the sender waits to hear that the payload will be read.
	awaited bool
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.awaited {
		w.awaited = false
		if err := acknowledge(w.stream); err != nil {
			return 0, err
		}
	}
	if now := time.Now(); now.Sub(w.renewed) > w.stall/16 { // a deadline for each read would cost a timer each
		w.renewed = now
		_ = w.stream.SetReadDeadline(now.Add(w.stall))
	}
	n, err := w.r.Read(p)
	w.progress.advance(n)
	return n, err
}
