package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/wire/internal/wirepb"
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

// messagesField is the number of wirepb.Header's one field. A header is written and read a message
// at a time: its messages are encoded before it is known which of them travel together.
const messagesField = 1

// parcel is a message that is ready to be written, to any number of peers.
type parcel struct {
	message *ir.Message
	// header is a wirepb.Header of this one message. Headers join by being put end to end.
	header   []byte
	segments [][]byte
	payload  int64
}

func (p *parcel) size() int64 { return int64(len(p.header)) + p.payload }
func (p *parcel) cost() int64 { return cost(len(p.header), p.payload) }

func encode(m *ir.Message, edges []ir.Edge, limit int64) (*parcel, error) {
	header := wirepb.Message{
		Kind: uint32(m.Kind), Incarnation: m.Incarnation, Sequence: m.Sequence,
		RequestIncarnation: m.Request.Incarnation, RequestSequence: m.Request.Sequence,
		Timeout: int64(m.Timeout), Floor: m.Floor, Reason: []byte(m.Reason[:min(len(m.Reason), maxReason)]),
		Edges: make([]uint32, len(m.Fills)),
	}
	var values ir.Bundle
	for i, fill := range m.Fills {
		edge, err := edgeOf(edges, fill.Edge, m.Kind)
		if err != nil {
			return nil, err
		}
		if header.Edges[i] = fill.Edge; !edge.TriggerOnly {
			values = append(values, fill.Value)
		}
	}
	p := &parcel{message: m}
	var err error
	if values != nil {
		if header.Values, p.segments, err = pack.Split(values); err != nil {
			return nil, err
		}
	}
	for _, segment := range p.segments {
		p.payload += int64(len(segment))
	}
	size := proto.Size(&header)
	p.header = protowire.AppendTag(make([]byte, 0, size+binary.MaxVarintLen32), messagesField, protowire.BytesType)
	p.header = protowire.AppendVarint(p.header, uint64(size))
	if p.header, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend(p.header, &header); err != nil {
		return nil, err
	}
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

// violation is an error that only a broken or hostile peer causes.
type violation struct{ error }

func (v violation) Unwrap() error { return v.error }

// decoder reads the envelopes of one stream.
type decoder struct {
	r        *bufio.Reader
	lane     lane
	edges    []ir.Edge
	from, to string // classes
	limit    int64

	buffer []byte
	rest   []byte // of the envelope's header
}

// arrival is a message whose header has passed every check, and whose payload is yet to be read.
type arrival struct {
	message *ir.Message
	values  *pack.Layout
	header  int
	payload int64
}

// nextEnvelope reads a header, and gives the number of bytes that it took.
func (d *decoder) nextEnvelope() (int, error) {
	var prefix []byte
	for len(prefix) == 0 || prefix[len(prefix)-1] >= 0x80 && len(prefix) < binary.MaxVarintLen32 {
		b, err := d.r.ReadByte()
		if err != nil {
			return 0, err
		}
		prefix = append(prefix, b)
	}
	size, n := binary.Uvarint(prefix)
	if n <= 0 || size > maxHeader {
		return 0, violation{fmt.Errorf("an envelope's header has more than %d bytes", maxHeader)}
	}
	d.rest = slices.Grow(d.buffer[:0], int(size))[:size]
	if size <= maxSmall {
		d.buffer = d.rest // a larger one is not kept for an idle stream
	}
	_, err := io.ReadFull(d.r, d.rest)
	return n + int(size), err
}

// more reports whether the envelope has another message.
func (d *decoder) more() bool { return len(d.rest) > 0 }

// nextMessage checks the envelope's next message, before anything is allocated for its payload.
func (d *decoder) nextMessage() (arrival, error) {
	number, kind, n := protowire.ConsumeField(d.rest)
	if n < 0 || number != messagesField || kind != protowire.BytesType {
		return arrival{}, violation{errors.New("an envelope's header cannot be read")}
	}
	var header wirepb.Message
	_, _, tag := protowire.ConsumeTag(d.rest)
	body, _ := protowire.ConsumeBytes(d.rest[tag:])
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, Merge: true}).Unmarshal(body, &header); err != nil {
		return arrival{}, violation{fmt.Errorf("an envelope's header cannot be read: %w", err)}
	}
	d.rest = d.rest[n:]
	a := arrival{values: header.Values, header: n}
	if err := d.check(&header, &a); err != nil {
		return arrival{}, violation{err}
	}
	return a, nil
}

func (d *decoder) check(header *wirepb.Message, a *arrival) (err error) {
	switch {
	case header.Kind > uint32(ir.MessageCancel):
		return fmt.Errorf("a message is of the unknown kind %d", header.Kind)
	case len(header.Edges) > len(d.edges):
		return fmt.Errorf("a message has %d fills, but the program has %d edges", len(header.Edges), len(d.edges))
	case len(header.Reason) > maxReason:
		return fmt.Errorf("a refusal's reason has more than %d bytes", maxReason)
	}
	a.message = &ir.Message{
		Kind: ir.MessageKind(header.Kind), Incarnation: header.Incarnation, Sequence: header.Sequence,
		Request: ir.RequestID{Incarnation: header.RequestIncarnation, Sequence: header.RequestSequence},
		Timeout: time.Duration(header.Timeout), Floor: header.Floor, Reason: string(header.Reason),
	}
	values := ir.Type{Kind: ir.KindBundle}
	if a.values != nil {
		if values, a.payload, err = a.values.Check(); err != nil {
			return err
		}
	}
	if values.Kind != ir.KindBundle {
		return errors.New("a message's values are not a bundle")
	}
	if laneOf(a.message.Kind, int64(a.header)+a.payload) != d.lane {
		return fmt.Errorf("a %v of %d bytes came on the wrong lane", a.message.Kind, a.payload)
	}
	if err := checkSize(a.payload, d.limit); err != nil {
		return err
	}
	return d.checkFills(a.message, header.Edges, values.Fields)
}

// checkFills gives m its fills. Those that have a payload are left without a value.
func (d *decoder) checkFills(m *ir.Message, ids []uint32, values []ir.Field) error {
	m.Fills = slices.Grow(m.Fills, len(ids))
	for i, id := range ids {
		edge, err := edgeOf(d.edges, id, m.Kind)
		switch {
		case err != nil:
			return err
		case edge.From != d.from || edge.To != d.to:
			return fmt.Errorf("the edge %s leads from %s to %s, not from %s to %s", edge.Name, edge.From, edge.To, d.from, d.to)
		case slices.Contains(ids[:i], id):
			return fmt.Errorf("a message fills the edge %s twice", edge.Name)
		case edge.TriggerOnly:
			m.Fills = append(m.Fills, ir.Fill{Edge: id, Value: ir.Trigger{}})
			continue
		case len(values) == 0 || values[0].Type.Kind == ir.KindAny:
			return fmt.Errorf("a message has no value for the edge %s", edge.Name)
		}
		if err := edge.Type.Admits(values[0].Type); err != nil {
			return fmt.Errorf("the value on the edge %s is of the wrong type: %w", edge.Name, err)
		}
		m.Fills, values = append(m.Fills, ir.Fill{Edge: id}), values[1:]
	}
	if len(values) > 0 {
		return errors.New("a message has more values than edges to carry them")
	}
	return nil
}

// read completes the message with its payload.
func (a *arrival) read(payload io.Reader) error {
	if a.values == nil {
		return nil
	}
	value, err := a.values.Read(payload)
	if errors.Is(err, pack.ErrBool) {
		return violation{err}
	} else if err != nil {
		return err
	}
	values := value.(ir.Bundle)
	for i := range a.message.Fills {
		if fill := &a.message.Fills[i]; fill.Value == nil {
			fill.Value, values = values[0], values[1:]
		}
	}
	return nil
}
