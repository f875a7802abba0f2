package wire

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// item is a place in a queue: a parcel, or else a flush.
type item struct {
	*parcel
	attempts int
	flushed  chan<- error
}

// sender is one lane to one peer. Its goroutine runs while it has a stream or needs one.
type sender struct {
	wire     *Wire
	link     *link
	lane     lane
	wake     chan struct{} // the queue has grown
	retry    chan struct{} // the peer may have become reachable
	progress progress

	// The rest is guarded by wire.mu.
	queue   []item
	queued  int64  // the cost of the queue
	writing []item // the envelope under way
	running bool
	open    bool // it has a stream
	// owed is set while the stream, or one that broke, has carried what a peer waits for and has not
	// confirmed. Only then is a broken stream replaced at once: an idle connection that was closed
	// should stay closed.
	owed   bool
	gaveUp bool // on replacing it, until the peer is heard of
}

func newSender(w *Wire, l *link, lane lane) *sender {
	return &sender{wire: w, link: l, lane: lane, wake: make(chan struct{}, 1), retry: make(chan struct{}, 1)}
}

// push adds to the queue. The caller holds wire.mu, as for retryNow and fail.
func (s *sender) push(it item) {
	s.queue = append(s.queue, it)
	if it.parcel != nil {
		s.queued += it.cost()
	}
	s.running = s.running || s.wire.spawn(s.run)
	signal(s.wake)
}

func (s *sender) retryNow() {
	if s.gaveUp = false; s.owed {
		s.running = s.running || s.wire.spawn(s.run)
	}
	if s.running && !s.open {
		signal(s.retry)
	}
}

func (s *sender) fail(it item, err error) {
	if it.parcel != nil {
		s.wire.fail(s.link.id, it.message, err)
	} else {
		s.confirmed(it.flushed, err)
	}
}

func (s *sender) confirmed(flush chan<- error, err error) {
	if err != nil {
		err = fmt.Errorf("cannot confirm what reached %s: %w", s.link.id, err)
	}
	flush <- err
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *sender) run() {
	var pause time.Duration
	for s.needsStream() {
		stream, err := s.connect(&pause)
		if err != nil {
			s.giveUp(err)
			continue
		}
		opened := time.Now()
		s.streamIsUp()
		s.streamBroke(s.serve(stream))
		if time.Since(opened) > maxBackoff {
			pause = 0
		}
	}
}

func (s *sender) needsStream() bool {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	s.running = len(s.queue) > 0 || s.owed && !s.gaveUp
	return s.running
}

// connect tries for a stream until the limit. The pause before each attempt grows, also from one
// short-lived stream to the next.
func (s *sender) connect(pause *time.Duration) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(s.link.ctx, s.wire.config.Limits.Connect)
	defer cancel()
	var cause error
	for {
		select {
		case <-time.After(*pause):
		case <-s.retry:
		case <-ctx.Done():
		}
		if s.link.ctx.Err() != nil {
			return nil, context.Cause(s.link.ctx)
		}
		if cause != nil && ctx.Err() != nil {
			return nil, fmt.Errorf("the peer could not be reached for %v: %w", s.wire.config.Limits.Connect, cause)
		}
		*pause = min(max(2**pause, minBackoff), maxBackoff)
		stream, err := s.dial(ctx)
		if err == nil {
			return stream, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
	}
}

func (s *sender) dial(ctx context.Context) (network.Stream, error) {
	ctx = network.WithAllowLimitedConn(ctx, "members relay for members")
	stream, err := s.wire.config.Host.NewStream(ctx, s.link.peer, Protocol)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Reset() })()
	greeting := []byte{byte(s.lane)}
	if _, err = stream.Write(greeting); err == nil {
		_, err = io.ReadFull(stream, greeting)
	}
	if err != nil {
		_ = stream.Reset()
		return nil, fmt.Errorf("it did not accept a stream from this node: %w", err)
	}
	return stream, nil
}

func (s *sender) giveUp(err error) {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	for _, it := range s.queue {
		s.fail(it, err)
	}
	s.queue, s.queued, s.gaveUp = nil, 0, true
}

func (s *sender) streamIsUp() {
	s.wire.mu.Lock()
	lost := s.link.lost
	s.link.lost, s.open, s.owed, s.gaveUp = false, true, false, false
	s.wire.mu.Unlock()
	if lost && s.wire.config.Reconnected != nil {
		s.wire.config.Reconnected(s.link.id)
	}
}

// streamBroke puts the envelope that was under way back at the head of the queue.
func (s *sender) streamBroke(err error) {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	var again []item
	for _, it := range s.writing {
		if it.attempts++; it.attempts == maxAttempts {
			s.fail(it, fmt.Errorf("the stream to the peer broke %d times: %w", maxAttempts, err))
		} else {
			again = append(again, it)
			s.queued += it.cost()
		}
	}
	s.queue, s.writing = append(again, s.queue...), nil
	s.open, s.link.lost = false, s.link.lost || s.owed
}
