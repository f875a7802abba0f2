//go:build faults

package faults

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/encoding/protowire"

	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
	"bbnode/node/nodetest"
	"bbnode/node/p2p"
	"bbnode/wire"
)

// maxGrowth is the heap that one member may cost a daemon here: a full queue, and full small lanes.
const maxGrowth = 32 << 20

// member is an admitted peer that lives in the test, and does with the wire what the test likes.
type member struct {
	*p2p.Swarm
	t      testing.TB
	edges  []ir.Edge
	victim peer.ID
}

// join makes a member of the class that holds data. Prepare is called before the others hear of it.
func (s *swarm) join(name string, prepare func(*member)) *member {
	t := s.T
	t.Helper()
	swarm, err := p2p.Open(p2p.Config{
		Identity: p2p.IdentityFromSeed(name), Name: name, Listen: []string{nodetest.Loopback}, Save: func([]byte) error { return nil },
	})
	check(t, err)
	t.Cleanup(func() { _ = swarm.Close() })
	signed, err := swarm.Join(t.Context(), s.ticket)
	check(t, err)
	j, err := job.Decode(signed.Data, job.Options{})
	check(t, err)
	m := &member{Swarm: swarm, t: t, edges: j.Compiled.Edges}
	m.victim, err = peer.Decode(string(s.nodes[0].Status().PeerID))
	check(t, err)
	prepare(m)
	swarm.SetProgress(0, admin.Running)
	check(t, swarm.Run(signed, j.Compiled.EdgeHash(), 1))
	go m.keepUp()
	return m
}

// keepUp announces the round of the others, so that they send to the member and do not wait for it.
func (m *member) keepUp() {
	for {
		var round int64
		for _, other := range m.Peers() {
			round = max(round, other.Round)
		}
		m.SetProgress(round, admin.Running)
		select {
		case <-m.Changed():
		case <-m.t.Context().Done():
			return
		}
	}
}

// openWire gives the member a wire that reads everything, and passes on a message of a kind.
func (m *member) openWire(kind ir.MessageKind) (*wire.Wire, <-chan *ir.Message) {
	models, made := make(chan *ir.Message, 1), make(chan struct{})
	defer close(made)
	var w *wire.Wire
	w, err := wire.New(wire.Config{
		Host: m.Host(), Class: m.Class(), Edges: m.edges,
		ClassOf: func(id peer.ID) (string, bool) {
			class, err := m.ClassOf(m.t.Context(), id)
			return class, err == nil
		},
		Deliver: func(_ ir.PeerID, message *ir.Message) {
			<-made
			if w.Release(message); message.Kind == kind {
				select {
				case models <- message:
				default:
				}
			}
		},
	})
	check(m.t, err)
	m.t.Cleanup(func() { _ = w.Close() })
	return w, models
}

func (m *member) next(models <-chan *ir.Message) (model *ir.Message) {
	select {
	case model = <-models:
	case <-time.After(time.Minute):
		m.t.Fatal("no model was sent to the member")
	}
	return model
}

// write opens the lane of small answers to the victim, and writes until the victim resets it.
func (m *member) write(data []byte) {
	stream, err := m.Host().NewStream(m.t.Context(), m.victim, wire.Protocol)
	check(m.t, err)
	check(m.t, stream.SetDeadline(time.Now().Add(time.Minute)))
	_, err = stream.Write([]byte{1})
	check(m.t, err)
	_, err = io.ReadFull(stream, make([]byte, 1))
	check(m.t, err)
	_, _ = stream.Write(data) // the reset may come before its end
}

// field encodes a field of wire.proto that is a message, or a packed list of small numbers.
func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), bytes.Join(parts, nil))
}

func number(field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}

// envelope has one message of a kind. Values, if any, is an encoded layout.
func envelope(kind ir.MessageKind, sequence uint64, values ...[]byte) []byte {
	form := field(1, number(1, uint64(kind)), bytes.Join(values, nil))
	return protowire.AppendBytes(nil, field(1, form, number(2, 1), number(3, sequence)))
}

func writes(data func() []byte) func(*member, *wire.Wire, <-chan *ir.Message) {
	return func(m *member, _ *wire.Wire, _ <-chan *ir.Message) { m.write(data()) }
}

// sendsBack sends a model that the member was sent to the victim, many times over.
func sendsBack(times int, sequence func(i int) uint64) func(*member, *wire.Wire, <-chan *ir.Message) {
	return func(m *member, w *wire.Wire, models <-chan *ir.Message) {
		model := m.next(models)
		for i := range times {
			if i%300 == 0 { // its own queue is bounded too
				check(m.t, w.Flush(m.t.Context()))
			}
			w.Send(ir.Peers{ir.PeerID(m.victim.String())}, &ir.Message{Incarnation: 1, Sequence: sequence(i), Fills: model.Fills})
		}
	}
}

func TestAMemberThatMisbehavesIsCutOff(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "gossip", endless).startAll()
	s.advance(5)
	victim := s.nodes[0]
	heap, peak := resources(t, victim).HeapBytes, victim.Status().PeakRSSBytes

	for _, test := range []struct {
		name string
		do   func(*member, *wire.Wire, <-chan *ir.Message)
		// reason is empty for a member that is only held to the daemon's pace.
		reason string
	}{
		{"garbage", writes(func() []byte {
			noise := make([]byte, 1000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			return protowire.AppendBytes(nil, noise)
		}), "cannot be read"},
		{"an oversized header", writes(func() []byte { return binary.AppendUvarint(nil, 1<<30) }), "header has more than"},
		{"an oversized payload", writes(func() []byte {
			const bundle, ofBytes = 7, 6
			return envelope(ir.MessageReply, 1, field(3, field(1, binary.AppendUvarint([]byte{bundle, 1, ofBytes}, 1<<40))))
		}), "has 1099511627776 bytes"},
		{"an endless envelope", writes(func() []byte { return bytes.Repeat([]byte{0x80}, 64<<20) }), "header has more than"},
		{"a flood that never waits", writes(func() (flood []byte) {
			for sequence := range uint64(1_000_000) {
				flood = append(flood, envelope(ir.MessageRefusal, sequence+1)...)
			}
			return flood
		}), "without waiting"},
		{"a flood of one model", sendsBack(1100, func(int) uint64 { return 1 }), "repeated more than"},
		{"a flood such as a program could send", sendsBack(10_000, func(i int) uint64 { return uint64(i + 1) }), ""},
	} {
		var w *wire.Wire
		var models <-chan *ir.Message
		m := s.join(test.name, func(m *member) { w, models = m.openWire(ir.MessageSend) })
		test.do(m, w, models)
		if test.reason != "" {
			victim.Until("a warning of "+test.name, cutOff(test.name, test.reason))
		} else {
			check(t, w.Flush(t.Context()))
			if status := victim.Status(); cutOff(test.name, "")(status) || w.Stats().FillsSent < 10_000 {
				t.Errorf("%s: after %d fills the daemon warns of %q", test.name, w.Stats().FillsSent, status.Warnings)
			}
		}
		s.wantUnharmed(heap)
		check(t, m.Close())
	}
	grown := victim.Status().PeakRSSBytes - peak
	if t.Logf("the peak of resident memory grew by %d KiB", grown>>10); grown > 2*maxGrowth {
		t.Error("that is too much")
	}
	s.finish()
}

func TestAClientCannotSendOnTheServersEdge(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "fedavg", endless).startAll()
	var w *wire.Wire
	var requests <-chan *ir.Message
	m := s.join("impostor", func(m *member) { w, requests = m.openWire(ir.MessageRequest) })
	victim := s.nodes[1]
	w.Send(ir.Peers{victim.Status().PeerID}, m.next(requests))
	victim.Until("a warning", cutOff("impostor", "leads from server to client, not from client"))
	check(t, m.Close())
	s.finish()
}

// The cut comes after two minutes, so only the full form waits for it.
func TestAMemberThatNeverReadsCostsBoundedMemory(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "gossip", endless).startAll()
	s.Patience = 10 * time.Minute
	s.advance(5)
	victim := s.nodes[0]
	heap := resources(t, victim).HeapBytes
	streams := make(chan peer.ID, 100)
	m := s.join("deaf", func(m *member) {
		m.Host().SetStreamHandler(wire.Protocol, func(stream network.Stream) {
			_, _ = stream.Write([]byte{0}) // the acknowledgement of its first byte
			streams <- stream.Conn().RemotePeer()
		})
	})
	s.Eventually("a stream from the daemon", func() bool { return len(streams) > 0 && <-streams == m.victim })
	s.advance(300)
	most := s.wantUnharmed(heap)
	if isFull() {
		victim.Until("a warning", func(status admin.Status) bool {
			most = max(most, s.wantUnharmed(heap))
			return cutOff("deaf", "has read nothing")(status)
		})
	}
	t.Logf("the heap grew by %d KiB at most, and by %d KiB in the end", most>>10, s.wantUnharmed(heap)>>10)
	check(t, m.Close())
	s.finish()
}

func cutOff(name, reason string) func(admin.Status) bool {
	return warnsOf(name, "cut off", reason)
}

// wantUnharmed sees that the founder goes on with its rounds, in about the heap that it had.
func (s *swarm) wantUnharmed(heap int64) (grown int64) {
	s.T.Helper()
	s.advance(20)
	if grown = resources(s.T, s.nodes[0]).HeapBytes - heap; grown > maxGrowth {
		s.T.Fatalf("the heap has grown by %d MiB", grown>>20)
	}
	return grown
}
