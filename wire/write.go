package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
)

// writers join the small parts of an envelope into one write. Large segments bypass them.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

// serve writes the queue to the stream until that breaks or the peer is dropped.
func (s *sender) serve(stream network.Stream) error {
	reset := func() { _ = stream.Reset() }
	defer context.AfterFunc(s.link.ctx, reset)()

	var readErr error
	broken := make(chan struct{})
	go func() {
		defer close(broken)
		readErr = s.readAcknowledgements(stream)
		reset()
	}()
	defer func() { <-broken }()
	defer reset()

	for {
		items, ok := s.take()
		if ok {
			if err := s.write(stream, items); err != nil {
				return err
			}
			continue
		}
		select {
		case <-s.wake:
		case <-broken:
			return readErr
		}
	}
}

// readAcknowledgements also notices at once when an idle stream breaks.
func (s *sender) readAcknowledgements(stream io.Reader) error {
	for ack := make([]byte, 1); ; {
		if _, err := io.ReadFull(stream, ack); err != nil {
			return err
		}
		s.wire.mu.Lock()
		expected := len(s.flushes) > 0
		if expected {
			s.flushes[0] <- nil
			s.flushes = s.flushes[1:]
		}
		s.wire.mu.Unlock()
		if !expected {
			err := errors.New("it acknowledged an envelope that was never sent")
			s.wire.misbehaved(s.link.id, err)
			return err
		}
	}
}

// take ends the envelope that was under way, and chooses the next: none for an empty queue, and an
// empty one for a flush.
func (s *sender) take() (items []item, ok bool) {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	s.writing = nil
	if len(s.queue) == 0 {
		s.queue = nil // its array still points to what was sent
		return nil, false
	}
	if first := s.queue[0]; first.parcel == nil {
		s.flushes, s.queue = append(s.flushes, first.flushed), s.queue[1:]
		return nil, true
	}
	var n, header int
	var batch int64
	for _, it := range s.queue {
		if it.parcel == nil || batch > maxBatch || header+len(it.header) > maxHeader {
			break
		}
		n, header, batch = n+1, header+len(it.header), batch+it.size()
		s.queued -= it.cost()
		s.owed = s.owed || awaited(it.message)
	}
	s.writing = slices.Clone(s.queue[:n])
	clear(s.queue[:n])
	s.queue = s.queue[n:]
	return s.writing, true
}

func (s *sender) write(stream io.Writer, items []item) error {
	if s.lane.large() {
		manager, tag := s.wire.config.Host.ConnManager(), fmt.Sprint(Protocol, "/", s.lane)
		manager.Protect(s.link.peer, tag)
		defer manager.Unprotect(s.link.peer, tag)
	}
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
	for _, it := range items {
		_, _ = w.Write(it.header)
	}
	for _, it := range items {
		for _, segment := range it.segments {
			for piece := range slices.Chunk(segment, chunk) {
				if n, _ := w.Write(piece); s.lane.large() {
					s.progress.advance(n)
				}
			}
		}
	}
	err := w.Flush()
	if err == nil && len(items) > 0 {
		size := int64(prefix+header) + payload
		s.link.counts.sent.add(1, fills, size)
		s.wire.total.sent.add(1, fills, size)
	}
	return err
}
