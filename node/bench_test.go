package node_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
	"bbnode/node"
	"bbnode/node/config"
	"bbnode/node/nodetest"
)

// answerSize is the bytes of each reply.
const answerSize = 64

func BenchmarkLargeTensor(b *testing.B) { compare(b, 100<<20) }
func BenchmarkRoundTrip(b *testing.B)   { compare(b, answerSize) }

// compare times a request of size bytes and its reply, on a bare stream and between two daemons.
func compare(b *testing.B, size int) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as in a daemon with a small heap
	payload := tensor.New(tensor.U8, size)
	for i := range payload.Bytes() {
		payload.Bytes()[i] = byte(i)
	}
	b.Run("bare", func(b *testing.B) { bare(b, payload.Bytes()) })
	b.Run("daemons", func(b *testing.B) { daemons(b, payload) })
}

func check(b *testing.B, err error) {
	if b.Helper(); err != nil {
		b.Fatal(err)
	}
}

func bareHost(b *testing.B) host.Host {
	h, err := libp2p.New(libp2p.ListenAddrStrings(nodetest.Loopback), libp2p.Transport(tcp.NewTCPTransport),
		libp2p.Security(tls.ID, tls.New), libp2p.DisableMetrics())
	check(b, err)
	b.Cleanup(func() { _ = h.Close() })
	return h
}

func bare(b *testing.B, payload []byte) {
	from, to := bareHost(b), bareHost(b)
	to.SetStreamHandler("/bare", func(s network.Stream) {
		for buffer, err := make([]byte, len(payload)), error(nil); err == nil; {
			if _, err = io.ReadFull(s, buffer); err == nil {
				_, err = s.Write(buffer[:answerSize])
			}
		}
	})
	check(b, from.Connect(b.Context(), peer.AddrInfo{ID: to.ID(), Addrs: to.Addrs()}))
	s, err := from.NewStream(b.Context(), to.ID(), "/bare")
	check(b, err)
	answer := make([]byte, answerSize)
	measure(b, len(payload), func(times int) {
		for range times {
			_, err := s.Write(payload)
			check(b, err)
			_, err = io.ReadFull(s, answer)
			check(b, err)
		}
	})
}

// ask is a program that sends a payload to the other node so many times, each after the reply to
// the last. It reads both, since a value that nobody reads is not sent.
func ask(g *dsl.Graph) {
	var cpu dsl.Backend
	other := dsl.PeerSelector{Name: "other"}
	in := g.Port("peer", "ask",
		dsl.Field{Name: "payload", Type: ir.TensorType(tensor.U8, ir.Dims(-1))}, dsl.Field{Name: "times", Type: ir.ScalarType(tensor.I64)})
	g.On(other.Await(g, in[0], g.Int(2)), func() {
		peers := other.Sample(g, g.Int(1))
		turn := g.Repeat(peers, in[0])
		more, enough := g.When(cpu.Less(g, turn.Index, in[1]))
		g.On(more, func() {
			request := g.Request(peers, g.Int(1), g.Float(60), in[0])
			g.On(request.Sender, func() {
				head := g.Op("", "Slice", nil, 1, request.Data[0], g.Const(tensor.Vector[int64](0)), g.Const(tensor.Vector[int64](answerSize)))[0]
				reply := request.Reply(head)
				turn.Next(reply.Sender, reply.Data[0])
			})
		})
		turn.Break(enough, turn.State)
		g.Answer("reply", turn.Result)
	})
}

func daemons(b *testing.B, payload *tensor.Tensor) {
	dir := b.TempDir()
	check(b, dsl.WriteFile(filepath.Join(dir, "ask.onnx"), dsl.Func("ask", ask)))
	check(b, os.WriteFile(filepath.Join(dir, "job.toml"), []byte(`program = "ask.onnx"`), 0o600))
	start := func(c config.Config) *node.Node {
		c.State, c.Listen = b.TempDir(), []string{nodetest.Loopback}
		n, err := node.Start(b.Context(), node.Options{Config: c})
		check(b, err)
		b.Cleanup(n.Stop)
		return n
	}
	founder := start(config.Config{Job: filepath.Join(dir, "job.toml")})
	invitation, err := founder.Invite("peer", 0)
	check(b, err)
	start(config.Config{Join: invitation.Ticket})
	measure(b, payload.Len(), func(times int) {
		before := founder.Status().Wire
		_, err := founder.Invoke(b.Context(), "ask", map[string]ir.Value{"payload": payload, "times": tensor.Scalar(int64(times))})
		check(b, err)
		// The last envelope may be counted as sent only after its reply has come.
		if after := founder.Status().Wire; after.BytesSent-before.BytesSent < uint64((times-1)*payload.Len()) ||
			after.BytesReceived-before.BytesReceived < uint64(times*answerSize) {
			b.Fatalf("%d exchanges took the wire from %+v to %+v", times, before, after)
		}
	})
}

// measure times exchanges on streams that are open already.
func measure(b *testing.B, size int, exchange func(times int)) {
	exchange(2)
	b.SetBytes(int64(size))
	b.ResetTimer()
	exchange(b.N)
	b.StopTimer()
}
