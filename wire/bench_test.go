package wire

import (
	"io"
	"runtime/debug"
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

// BenchmarkSmallSends moves 10,000 messages of 64 bytes in each turn, with a call of Send for each.
// All three use the same code: "back to back" differs only in the limit on an envelope's messages,
// and "in turn" also lets each arrive before the next is sent.
func BenchmarkSmallSends(b *testing.B) {
	const count = 10_000
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as in a daemon with a small heap
	run := func(name string, batch int, inFlight uint64) {
		b.Run(name, func(b *testing.B) {
			arrived := make(chan struct{}, 1)
			var to *node
			to = newNode(b, func(c *Config) {
				c.Deliver = func(_ ir.PeerID, m *ir.Message) {
					if to.Release(m); m.Sequence%inFlight == 0 {
						arrived <- struct{}{}
					}
				}
			})
			from := newNode(b, limits(Limits{Batch: batch}))
			peers, fills, messages := from.to(to), message(edgeVector, 1, 64).Fills, make([]ir.Message, count)
			var sequence uint64
			for b.Loop() {
				for i := range messages {
					sequence++
					messages[i] = ir.Message{Sequence: sequence, Fills: fills}
					if from.Send(peers, &messages[i]); sequence%inFlight == 0 {
						<-arrived
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(sequence), "ns/message")
			b.ReportMetric(float64(to.Stats().FillsReceived)/float64(to.Stats().EnvelopesReceived), "fills/envelope")
		})
	}
	run("batched", 0, count)
	run("an envelope each, back to back", 1, count)
	run("an envelope each, in turn", 1, 1)
}
