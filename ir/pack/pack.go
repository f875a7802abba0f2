// Package pack turns a value into a small [Layout] and raw segments, and back. The wire and the
// store both use it, so that a tensor goes from its buffer to a socket or a file without a copy.
package pack

//go:generate protoc -I../.. --go_out=../.. --go_opt=paths=source_relative ir/pack/layout.proto

import (
	"errors"
	"fmt"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The limits of one value.
const (
	MaxDepth = 32      // bundles within bundles
	MaxParts = 1 << 17 // parts of bundles, parameters and peers, all told
	MaxSize  = 1 << 46 // bytes of payload; it keeps sums of sizes from overflowing
)

// The first word of each kind of value. They are part of the wire and disk formats.
const (
	tagAbsent = iota
	tagTensor
	tagTrigger
	tagPeerID
	tagPeers
	tagRequestID
	tagBytes
	tagBundle
	tagParams
)

var (
	errDepth = fmt.Errorf("a value has bundles nested more than %d deep", MaxDepth)
	errParts = fmt.Errorf("a value has more than %d parts", MaxParts)
)

// Split gives the layout of v and its payload: one segment for each tensor and string of bytes that
// is not empty, in order. The segments are v's own memory.
func Split(v ir.Value) (*Layout, [][]byte, error) {
	s := splitter{layout: new(Layout)}
	if err := s.finish(s.value(v, 0)); err != nil {
		return nil, nil, err
	}
	return s.layout, s.segments, nil
}

// SplitBundle is [Split] in memory that is used again: it overwrites l, and appends to segments.
func (l *Layout) SplitBundle(segments [][]byte, b ir.Bundle) ([][]byte, error) {
	l.Words, l.Names = l.Words[:0], l.Names[:0]
	s := splitter{layout: l, segments: segments}
	err := s.finish(s.bundle(b, 0))
	return s.segments, err
}

type splitter struct {
	layout   *Layout
	segments [][]byte
	parts    int
}

func (s *splitter) value(v ir.Value, depth int) error {
	switch v := v.(type) {
	case nil:
		s.words(tagAbsent)
	case *tensor.Tensor:
		s.words(tagTensor)
		return s.tensor(v)
	case ir.Trigger:
		s.words(tagTrigger)
	case ir.PeerID:
		s.words(tagPeerID)
		s.name(string(v))
	case ir.Peers:
		s.list(tagPeers, len(v))
		for _, id := range v {
			s.name(string(id))
		}
	case ir.RequestID:
		s.words(tagRequestID, v.Incarnation, v.Sequence)
	case ir.Bytes:
		s.words(tagBytes, uint64(len(v)))
		s.segment(v)
	case ir.Bundle:
		return s.bundle(v, depth)
	case ir.Params:
		s.list(tagParams, len(v))
		for _, param := range v {
			s.name(param.Name)
			s.words(uint64(param.Use))
			if err := s.tensor(param.Tensor); err != nil {
				return fmt.Errorf("parameter %q: %w", param.Name, err)
			}
		}
	default:
		return fmt.Errorf("a Go %T is not a value that can be sent or saved", v)
	}
	return nil
}

func (s *splitter) bundle(b ir.Bundle, depth int) error {
	if depth == MaxDepth {
		return errDepth
	}
	s.list(tagBundle, len(b))
	for _, part := range b {
		if err := s.value(part, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) finish(err error) error {
	if err == nil && s.parts > MaxParts {
		return errParts
	}
	return err
}

func (s *splitter) tensor(t *tensor.Tensor) error {
	if t == nil {
		return errors.New("a tensor is a nil pointer")
	}
	if _, err := tensor.ByteSize(t.DType(), t.Shape()); err != nil {
		return err
	}
	s.words(uint64(t.DType()), uint64(t.Rank()))
	for _, n := range t.Shape() {
		s.words(uint64(n))
	}
	s.segment(t.Bytes())
	return nil
}

func (s *splitter) list(tag uint64, count int) {
	s.words(tag, uint64(count))
	s.parts += count
}

func (s *splitter) words(words ...uint64) { s.layout.Words = append(s.layout.Words, words...) }

func (s *splitter) name(name string) {
	s.words(uint64(len(name)))
	s.layout.Names = append(s.layout.Names, name...)
}

func (s *splitter) segment(data []byte) {
	if len(data) > 0 {
		s.segments = append(s.segments, data)
	}
}
