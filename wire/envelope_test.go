package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/ir/tensor"
	"bbnode/wire/internal/wirepb"
)

func frame(header []byte, payload ...[]byte) []byte {
	return append(append(binary.AppendUvarint(nil, uint64(len(header))), header...), bytes.Join(payload, nil)...)
}

func envelope(t testing.TB, m *ir.Message) []byte {
	t.Helper()
	p, err := encode(m, testEdges, 1<<30)
	check(t, err)
	return frame(p.header, p.segments...)
}

// forged is an envelope that no sender of ours would write.
func forged(form *wirepb.Form, payload ...byte) []byte {
	return framed(&wirepb.Message{Form: form}, payload...)
}

func framed(m *wirepb.Message, payload ...byte) []byte {
	header, _ := proto.Marshal(&wirepb.Header{Messages: []*wirepb.Message{m}})
	return frame(header, payload)
}

// claim is the layout of one vector.
func claim(dtype tensor.DType, length uint64) *pack.Layout {
	layout, _, _ := pack.Split(ir.Bundle{tensor.New(dtype, 0)})
	layout.Words[len(layout.Words)-1] = length
	return layout
}

func decodeAll(data []byte, l lane) (messages []*ir.Message, err error) {
	d := &decoder{r: bufio.NewReader(bytes.NewReader(data)), lane: l, edges: testEdges, from: "peer", to: "peer", limit: 1 << 20}
	for {
		if _, err := d.nextEnvelope(); err != nil {
			return messages, err
		}
		for d.more() {
			a, err := d.nextMessage()
			if err == nil {
				err = a.read(d.r)
			}
			if err != nil {
				return messages, err
			}
			messages = append(messages, a.message)
		}
	}
}

type forgery struct {
	lane lane
	data []byte
}

// forgeries are keyed by a part of the reason for refusing them. But for one, they come without the
// payload that they claim: it must not be waited for.
func forgeries() map[string]forgery {
	on := func(edge uint32, values *pack.Layout) []byte {
		return forged(&wirepb.Form{Edges: []uint32{edge}, Values: values})
	}
	return map[string]forgery{
		"header has more":  {0, bytes.Repeat([]byte{0xff}, 100)},
		"cannot be read":   {0, frame([]byte("garbage"))},
		"unknown kind":     {laneAnswer, forged(&wirepb.Form{Kind: 256})},
		"reason":           {laneAnswer, framed(&wirepb.Message{Form: &wirepb.Form{Kind: 3}, Reason: make([]byte, maxReason+1)})},
		"has 100 fills":    {0, forged(&wirepb.Form{Edges: make([]uint32, 100)})},
		"twice":            {0, forged(&wirepb.Form{Edges: []uint32{edgeTrigger, edgeTrigger}})},
		"no edge 99":       {0, on(99, claim(tensor.F32, 1))},
		"not from peer":    {0, on(edgeServer, claim(tensor.F32, 1))},
		"is for a reply":   {0, on(edgeReply, claim(tensor.F32, 1))},
		"f64":              {0, on(edgeVector, claim(tensor.F64, 1))},
		"edge pair":        {0, on(edgePair, claim(tensor.F32, 3))},
		"no value":         {0, on(edgeVector, nil)},
		"more values":      {0, on(edgeTrigger, claim(tensor.F32, 1))},
		"not a bundle":     {0, on(edgeVector, &pack.Layout{Words: []uint64{2}})},
		"wrong lane":       {0, on(edgeVector, claim(tensor.F32, maxSmall))},
		"limit is 1048576": {laneLarge, on(edgeVector, claim(tensor.F32, 1<<28))},
		"other than 0":     {0, forged(&wirepb.Form{Edges: []uint32{edgeFlags}, Values: claim(tensor.Bool, 1)}, 2)},
	}
}

func TestForgeriesAreRefused(t *testing.T) {
	for want, f := range forgeries() {
		messages, err := decodeAll(f.data, f.lane)
		if messages != nil || !errors.As(err, new(violation)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want a violation with %q", messages, err, want)
		}
	}
}

func TestHeadersAreThoseOfTheSchema(t *testing.T) {
	m := &ir.Message{
		Kind: ir.MessageRefusal, Incarnation: 1 << 40, Sequence: 2, Request: ir.RequestID{Incarnation: 3, Sequence: 4},
		Timeout: -5, Floor: 6, Reason: "why",
	}
	want := framed(&wirepb.Message{
		Form: &wirepb.Form{Kind: 3}, Incarnation: 1 << 40, Sequence: 2, RequestIncarnation: 3, RequestSequence: 4,
		Timeout: -5, Floor: 6, Reason: []byte("why"),
	})
	if got := envelope(t, m); !bytes.Equal(got, want) {
		t.Errorf("wrote %x, want %x", got, want)
	}
	if got, err := decodeAll(want, laneAnswer); !reflect.DeepEqual(got, []*ir.Message{m}) {
		t.Errorf("read %+v, %v", got, err)
	}

	value := ir.Params{{Name: strings.Repeat("long", 100), Tensor: tensor.Vector[uint8](9)}}
	layout, _, err := pack.Split(ir.Bundle{value})
	check(t, err)
	want = forged(&wirepb.Form{Edges: []uint32{edgeTrigger, edgeVector}, Values: layout}, 9)
	if got := envelope(t, &ir.Message{Fills: []ir.Fill{{Edge: edgeTrigger}, {Edge: edgeVector, Value: value}}}); !bytes.Equal(got, want) {
		t.Errorf("wrote %x, want %x", got, want)
	}
}

func TestMoreFormsThanAreRememberedCross(t *testing.T) {
	var data []byte
	var want []*ir.Message
	for i := range 8 * maxKeptForms {
		want = append(want, message(edgeVector, uint64(i), 4*(i/2%(2*maxKeptForms))))
		data = append(data, envelope(t, want[i])...)
	}
	if got, err := decodeAll(data, 0); !reflect.DeepEqual(got, want) {
		t.Errorf("%d of %d came, or others: %v", len(got), len(want), err)
	}
}

func TestAMemberThatSendsGarbageIsReportedAndOthersCarryOn(t *testing.T) {
	server, client := newNode(t), newNode(t)
	stream := rawStream(t, server, 0)
	_, err := stream.Write(forgeries()["not from peer"].data)
	check(t, err)
	if err := next(t, server.misbehaved); !strings.Contains(err.Error(), "server's") {
		t.Errorf("got %v", err)
	}
	if _, err := stream.Read(make([]byte, 1)); err == nil {
		t.Error("its stream is still open")
	}
	client.Send(client.to(server), message(edgeVector, 1, 8))
	server.expect(t, message(edgeVector, 1, 8))
}

func FuzzEnvelope(f *testing.F) {
	for _, forgery := range forgeries() {
		f.Add(forgery.data, uint8(forgery.lane))
	}
	f.Add(append(envelope(f, message(edgePair, 1, 8)), envelope(f, message(edgeTrigger, 2, 8))...), uint8(0))
	f.Add(envelope(f, message(edgeReply, 1, 40)), uint8(laneAnswer))
	f.Fuzz(func(t *testing.T, data []byte, l uint8) {
		messages, _ := decodeAll(data, lane(l)%lanes)
		for _, m := range messages {
			for _, fill := range m.Fills {
				if edge := testEdges[fill.Edge]; edge.From != "peer" || !edge.TriggerOnly && edge.Type.Admits(ir.TypeOf(fill.Value)) != nil {
					t.Fatalf("%v was let in on the edge %s", fill.Value, edge.Name)
				}
			}
			p, err := encode(m, testEdges, 1<<30)
			check(t, err)
			if again, err := decodeAll(envelope(t, m), laneOf(m.Kind, p.size())); !reflect.DeepEqual(again, []*ir.Message{m}) {
				t.Fatalf("%+v came back as %+v, %v", m, again, err)
			}
		}
	})
}
