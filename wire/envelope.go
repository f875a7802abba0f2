package wire

import (
	"fmt"
	"sync"

	"bbnode/ir"
	"bbnode/ir/pack"
)

// lane is one of the streams to a peer.
type lane uint8

const (
	laneAnswer lane = 1 << iota // replies, refusals and cancellations
	laneLarge
	lanes // their number
)

func laneOf(kind ir.MessageKind, size int64) lane {
	var l lane
	if kind != ir.MessageSend && kind != ir.MessageRequest {
		l |= laneAnswer
	}
	if size > maxSmall {
		l |= laneLarge
	}
	return l
}

func (l lane) large() bool { return l&laneLarge != 0 }

// parcel is a message that is ready to be written, to any number of peers.
type parcel struct {
	message *ir.Message
	// header is a wirepb.Header of this one message. Headers join by being put end to end.
	header   []byte
	segments [][]byte
	payload  int64

	// The header and the segments of most small messages fit here, and cost no allocation.
	headerRoom  [48]byte
	segmentRoom [2][]byte
}

func (p *parcel) size() int64 { return int64(len(p.header)) + p.payload }
func (p *parcel) cost() int64 { return cost(len(p.header), p.payload) }

// encoder is the memory in which a message's header is put together.
type encoder struct {
	edges  []uint64
	values ir.Bundle
	layout pack.Layout
	header []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func encode(m *ir.Message, edges []ir.Edge, limit int64) (*parcel, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	defer func() { clear(e.values) }()
	e.edges, e.values = e.edges[:0], e.values[:0]
	for _, fill := range m.Fills {
		edge, err := edgeOf(edges, fill.Edge, m.Kind)
		if err != nil {
			return nil, err
		}
		if e.edges = append(e.edges, uint64(fill.Edge)); !edge.TriggerOnly {
			e.values = append(e.values, fill.Value)
		}
	}
	p := &parcel{message: m}
	var layout *pack.Layout
	if len(e.values) > 0 {
		var err error
		layout = &e.layout
		if p.segments, err = layout.SplitBundle(p.segmentRoom[:0], e.values); err != nil {
			return nil, err
		}
	}
	for _, segment := range p.segments {
		p.payload += int64(len(segment))
	}
	e.header = appendMessage(e.header[:0], m, e.edges, layout)
	p.header = append(p.headerRoom[:0], e.header...)
	if len(p.header) > maxHeader {
		return nil, fmt.Errorf("a message's names and shapes take %d bytes; the limit is %d", len(p.header), maxHeader)
	}
	return p, checkSize(p.payload, limit)
}

func checkSize(payload, limit int64) error {
	if payload > limit {
		return fmt.Errorf("a message has %d bytes; the limit is %d", payload, limit)
	}
	return nil
}

func edgeOf(edges []ir.Edge, id uint32, kind ir.MessageKind) (*ir.Edge, error) {
	if uint64(id) >= uint64(len(edges)) {
		return nil, fmt.Errorf("the program has no edge %d", id)
	}
	edge := &edges[id]
	if edge.Kind != kind {
		return nil, fmt.Errorf("a %v has a fill on the edge %s, which is for a %v", kind, edge.Name, edge.Kind)
	}
	return edge, nil
}
