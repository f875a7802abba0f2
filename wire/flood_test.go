package wire

import (
	"strings"
	"testing"

	"bbnode/ir"
)

func TestAFloodIsCutOff(t *testing.T) {
	run := func(count int, each func(sequence uint64) []byte) (data []byte) {
		for i := range count {
			data = append(data, each(uint64(i+1))...)
		}
		return data
	}
	fresh := func(sequence uint64) []byte { return envelope(t, message(edgeTrigger, sequence, 0)) }
	for want, test := range map[string]struct {
		data      []byte
		delivered int
	}{
		"without waiting":  {run(window+1, fresh), window},
		"repeated":         {run(maxRepeats+2, func(uint64) []byte { return fresh(1) }), maxRepeats + 1},
		"did not wait for": {run(100, func(sequence uint64) []byte { return append(fresh(sequence), frame(nil)...) }), 1},
	} {
		t.Run(want, func(t *testing.T) {
			var server *node
			server = newNode(t, func(c *Config) {
				deliver := c.Deliver
				c.Deliver = func(from ir.PeerID, m *ir.Message) { server.Release(m); deliver(from, m) }
			})
			_, err := rawStream(t, server, 0).Write(test.data)
			check(t, err)
			if err := next(t, server.misbehaved); !strings.Contains(err.Error(), want) || len(server.delivered) != test.delivered {
				t.Errorf("after %d messages: %v", len(server.delivered), err)
			}
		})
	}
}

func TestNoProgramIsTakenForAFlood(t *testing.T) {
	const count = 2*window + 100
	for name, nth := range map[string]func(uint64) *ir.Message{
		"sends":           func(n uint64) *ir.Message { return message(edgeVector, n, 8) },
		"resent requests": func(uint64) *ir.Message { return message(edgeRequest, 1, 8) },
	} {
		t.Run(name, func(t *testing.T) {
			server, client := newNode(t), newNode(t)
			to := client.to(server)
			for n := range uint64(count) {
				client.Send(to, nth(n+1))
			}
			// The receiver is as slow as can be: it releases nothing until it has to stop reading.
			server.Release(server.expect(t, nth(1)))
			budget := server.smallBudget(client.host.ID())
			eventually(t, "the receiver was full", func() bool { _, _, waiting := budget.inUse(); return waiting == 1 })
			for n := uint64(2); n <= count; n++ {
				server.Release(server.expect(t, nth(n)))
			}
			check(t, client.Flush(t.Context()))
			if trouble := len(server.misbehaved) + len(client.misbehaved) + len(client.failed) + len(client.reconnected); trouble > 0 {
				t.Errorf("%d failures were reported", trouble)
			}
		})
	}
}
