package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// writers join the small parts of an envelope into one write. Large segments bypass them.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// serve writes the queue to the stream until that breaks or the peer is dropped.
func (s *sender) serve(stream network.Stream) error {
	reset := func() { _ = stream.Reset() }
	defer context.AfterFunc(s.link.ctx, reset)()

	var readErr error
	acknowledged, broken := make(chan struct{}, 1), make(chan struct{})
	var asked atomic.Bool
	go func() {
		defer close(broken)
		readErr = s.readAcknowledgements(stream, &asked, acknowledged)
		reset()
	}()
	defer func() { <-broken }()
	defer reset()

	// ask waits for the acknowledgement of what question writes.
	ask := func(question func() error) error {
		asked.Store(true)
		if err := question(); err != nil {
			return err
		}
		select {
		case <-acknowledged:
			return nil
		case <-broken:
			if len(acknowledged) > 0 {
				return nil
			}
			return readErr
		}
	}
	quiet := time.NewTimer(0)
	defer quiet.Stop()
	for room := window; ; {
		items, flush, owed := s.take(min(room, s.wire.config.Limits.Batch))
		if len(items) > 0 {
			if err := s.write(stream, items, ask); err != nil {
				return err
			}
			room -= len(items)
			continue
		}
		if flush == nil && room > 0 {
			var idle <-chan time.Time
			if owed {
				quiet.Reset(s.wire.config.Limits.Quiet)
				idle = quiet.C
			}
			select {
			case <-s.wake:
				continue
			case <-broken:
				return readErr
			case <-idle:
			}
		}
		err := s.confirm(stream, ask)
		if flush != nil {
			s.confirmed(flush, err)
		}
		if room = window; err != nil {
			return err
		}
	}
}

// confirm waits until the peer has taken in all that was written.
func (s *sender) confirm(stream io.Writer, ask func(func() error) error) error {
	s.progress.begin(0)
	defer s.progress.end()
	err := ask(func() error {
		_, err := stream.Write([]byte{0})
		return err
	})
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	s.owed = s.owed && err != nil
	return err
}

// readAcknowledgements also notices at once when an idle stream breaks.
func (s *sender) readAcknowledgements(stream io.Reader, asked *atomic.Bool, acknowledged chan<- struct{}) error {
	for ack := make([]byte, 1); ; {
		if _, err := io.ReadFull(stream, ack); err != nil {
			return err
		}
		if !asked.Swap(false) {
			err := errors.New("it acknowledged an envelope that was never sent")
			s.wire.misbehaved(s.link.id, err)
			return err
		}
		signal(acknowledged)
	}
}

// take ends the envelope that was under way, and chooses what is next in the queue: up to limit
// messages, or a flush.
func (s *sender) take(limit int) (items []item, flush chan<- error, owed bool) {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	clear(s.writing) // the queue's array must not keep what was sent
	s.writing = nil
	if len(s.queue) == 0 {
		return nil, nil, s.owed
	}
	if first := s.queue[0]; first.parcel == nil {
		s.queue = s.queue[1:]
		return nil, first.flushed, s.owed
	}
	var n, header int
	var batch int64
	for _, it := range s.queue {
		if it.parcel == nil || n == limit || batch > maxBatch || header+len(it.header) > maxHeader {
			break
		}
		n, header, batch = n+1, header+len(it.header), batch+it.size()
		s.queued -= it.cost()
		s.owed = s.owed || awaited(it.message)
	}
	s.writing, s.queue = s.queue[:n], s.queue[n:]
	return s.writing, nil, s.owed
}

func (s *sender) write(stream io.Writer, items []item, ask func(func() error) error) error {
	var header, fills int
	var payload int64
	for _, it := range items {
		header, fills, payload = header+len(it.header), fills+len(it.message.Fills), payload+it.payload
	}
	s.progress.begin(payload)
	defer s.progress.end()

	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	defer w.Reset(nil)
	w.Reset(stream)
	// The writer keeps its first error for Flush.
	prefix, _ := w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(header)))
	writeUpTo := func(payloads []item) error {
		for _, it := range items {
			_, _ = w.Write(it.header)
		}
		return s.writePayloads(w, payloads)
	}
	var err error
	if last := len(items) - 1; items[last].payload <= maxUnasked {
		err = writeUpTo(items)
	} else if err = ask(func() error { return writeUpTo(items[:last]) }); err == nil {
		err = s.writePayloads(w, items[last:])
	}
	if err == nil {
		size := int64(prefix+header) + payload
		s.link.counts.sent.add(1, fills, size)
		s.wire.total.sent.add(1, fills, size)
	}
	return err
}

func (s *sender) writePayloads(w *bufio.Writer, items []item) error {
	for _, it := range items {
		for _, segment := range it.segments {
			for piece := range slices.Chunk(segment, chunk) {
				if n, _ := w.Write(piece); s.lane.large() {
					s.progress.advance(n)
				}
			}
		}
	}
	return w.Flush()
}
