package wire

import (
	"io"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// bare times writing size bytes to a plain stream and reading answer bytes back.
func bare(b *testing.B, size, answer int) {
	from, to := testHost(b), testHost(b)
	to.SetStreamHandler("/bare", func(s network.Stream) {
		for buffer, err := make([]byte, size), error(nil); err == nil; {
			if _, err = io.ReadFull(s, buffer); err == nil {
				_, err = s.Write(buffer[:answer])
			}
		}
	})
	introduce(from, to)
	s, err := from.NewStream(b.Context(), to.ID(), "/bare")
	check(b, err)
	data := message(edgeVector, 0, size).Fills[0].Value.(*tensor.Tensor).Bytes()
	exchange := func() {
		_, err := s.Write(data)
		check(b, err)
		_, err = io.ReadFull(s, data[:answer])
		check(b, err)
	}
	exchange()
	b.SetBytes(int64(size))
	for b.Loop() {
		exchange()
	}
}

// wired times a request of size bytes and a reply of answer bytes.
func wired(b *testing.B, size, answer int) {
	request, reply := message(edgeRequest, 0, size), message(edgeReply, 0, answer)
	var server *node
	client := newNode(b)
	server = newNode(b, func(c *Config) {
		c.Deliver = func(from ir.PeerID, m *ir.Message) {
			server.Release(m)
			server.Send(ir.Peers{from}, reply)
		}
	})
	to := client.to(server)
	exchange := func() {
		request = &ir.Message{Kind: request.Kind, Sequence: request.Sequence + 1, Fills: request.Fills}
		client.Send(to, request)
		client.Release(<-client.delivered)
	}
	exchange()
	b.SetBytes(int64(size))
	for b.Loop() {
		exchange()
	}
}

func BenchmarkLargeTensor(b *testing.B) {
	b.Run("bare", func(b *testing.B) { bare(b, 100<<20, 4) })
	b.Run("wire", func(b *testing.B) { wired(b, 100<<20, 4) })
}

func BenchmarkRoundTrip(b *testing.B) {
	b.Run("bare", func(b *testing.B) { bare(b, 64, 64) })
	b.Run("wire", func(b *testing.B) { wired(b, 64, 64) })
}

// BenchmarkSmallSends moves 1,000 fills of 64 bytes in each turn.
func BenchmarkSmallSends(b *testing.B) {
	const count = 1000
	m := message(edgeVector, 1, 64)
	arrived := make(chan *ir.Message, count) // those that were waited for
	run := func(name string, prepare func(from, to *node) (send func())) {
		b.Run(name, func(b *testing.B) {
			from, to := newNode(b), newNode(b)
			send := prepare(from, to)
			for b.Loop() {
				for range count {
					send()
				}
				for range count {
					select {
					case m := <-to.delivered:
						to.Release(m)
					case m := <-arrived:
						to.Release(m)
					}
				}
			}
			b.ReportMetric(float64(to.Stats().FillsReceived)/float64(to.Stats().EnvelopesReceived), "fills/envelope")
		})
	}
	run("batched", func(from, to *node) func() {
		peers := from.to(to)
		return func() { from.Send(peers, m) }
	})
	run("an envelope each, in turn", func(from, to *node) func() {
		peers := from.to(to)
		return func() {
			from.Send(peers, m)
			arrived <- <-to.delivered
		}
	})
	run("an envelope each, back to back", func(_, to *node) func() {
		stream := rawStream(b, to, 0)
		return func() {
			_, err := stream.Write(envelope(b, m))
			check(b, err)
		}
	})
}
