package wire

import (
	"runtime/debug"
	"testing"

	"bbnode/ir"
)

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
