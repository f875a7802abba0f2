package wire

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/ir"
)

func (b *budget) inUse() (arriving, held int64, waiting int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.arriving, b.held, len(b.line)
}

func (n *node) smallBudget(from peer.ID) *budget {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.links[ir.PeerID(from.String())].in[0].budget
}

func (n *node) spoolFiles() int {
	files, _ := os.ReadDir(n.config.SpoolDir)
	return len(files)
}

func TestMemoryIsFlatInTheNumberOfSenders(t *testing.T) {
	const senders, size = 5, 1 << 20
	for name, test := range map[string]struct {
		spool int64
		files int
	}{"by way of the disk": {0, senders - 1}, "with a full spool": {size, 1}} {
		t.Run(name, func(t *testing.T) {
			server := newNode(t, limits(Limits{Memory: size / 2, Patience: time.Nanosecond, Spool: test.spool}))
			var first *ir.Message
			for i := range senders {
				client := newNode(t)
				client.Send(client.to(server), message(edgeReply, uint64(i), size))
				if i == 0 {
					first = server.expect(t, message(edgeReply, 0, size))
				}
				eventually(t, "it waited in line", func() bool { _, _, waiting := server.inbox.answers.inUse(); return waiting == i })
			}
			if files := server.spoolFiles(); files != test.files {
				t.Errorf("%d messages are on disk", files)
			}
			for i, held := 1, first; i < senders; i++ {
				if _, bytes, _ := server.inbox.answers.inUse(); bytes > size*3/2 || len(server.delivered) > 0 {
					t.Fatalf("%d bytes are held", bytes)
				}
				server.Release(held)
				server.Release(held)
				held = server.expect(t, message(edgeReply, uint64(i), size))
			}
			if files, counted := server.spoolFiles(), server.inbox.spooled.Load(); files != 0 || counted != 0 {
				t.Errorf("%d files and %d bytes are left in the spool", files, counted)
			}
		})
	}
}

func TestALargePayloadWaitsWithItsSender(t *testing.T) {
	const size = 2 * maxUnasked
	server, client := newNode(t, limits(Limits{Memory: 1, Patience: time.Hour})), newNode(t)
	client.Send(client.to(server), message(edgeReply, 1, size))
	first := server.expect(t, message(edgeReply, 1, size))
	client.Send(client.to(server), message(edgeReply, 2, size))
	eventually(t, "its header arrived", func() bool { return len(server.Transfers()) == 1 })
	client.Send(client.to(server), message(edgeVector, 3, size)) // time for the second to move, if it would
	server.expect(t, message(edgeVector, 3, size))
	eventually(t, "it alone was under way, with nothing written", func() bool {
		transfers := client.Transfers()
		return len(transfers) == 1 && transfers[0].Done == 0
	})
	server.Release(first)
	server.expect(t, message(edgeReply, 2, size))
}

// stall has a member send half of a large reply.
func stall(t *testing.T, server *node) {
	t.Helper()
	data := envelope(t, message(edgeReply, 1, 1<<20))
	_, err := rawStream(t, server, laneLarge|laneAnswer).Write(data[:len(data)/8])
	check(t, err)
}

func TestAStalledSenderHoldsUpNoOther(t *testing.T) {
	server, client := newNode(t, limits(Limits{Memory: 1 << 20, Patience: time.Nanosecond})), newNode(t)
	stall(t, server)
	eventually(t, "it took the budget", func() bool { arriving, _, _ := server.inbox.answers.inUse(); return arriving > 0 })
	client.Send(client.to(server), message(edgeReply, 2, 1<<20))
	server.expect(t, message(edgeReply, 2, 1<<20))
	if transfers := server.Transfers(); len(transfers) != 1 || transfers[0].Sending || transfers[0].Total != 1<<20 {
		t.Errorf("under way are %v", transfers)
	}
}

func TestAStalledSenderLosesItsMemory(t *testing.T) {
	server := newNode(t, limits(Limits{Stall: 10 * time.Millisecond}))
	stall(t, server)
	eventually(t, "the memory came back", func() bool {
		arriving, held, _ := server.inbox.answers.inUse()
		return server.inbox.garbage.Load() > 0 && arriving+held == 0
	})
}

func TestASenderThatIsTooFastHoldsUpOnlyItself(t *testing.T) {
	server, client := newNode(t), newNode(t)
	flood, data := rawStream(t, server, 0), envelope(t, message(edgeRequest, 1, 4000))
	go func() {
		_, _ = flood.Write(bytes.Repeat(data, 2*smallMemory/len(data)))
	}()
	budget := server.smallBudget(flood.Conn().LocalPeer())
	eventually(t, "the flood was stopped", func() bool { _, _, waiting := budget.inUse(); return waiting == 1 })
	if got := len(server.delivered); got*4000 > smallMemory {
		t.Errorf("%d messages were let in", got)
	}
	for len(server.delivered) > 0 {
		<-server.delivered
	}
	client.Send(client.to(server), message(edgeVector, 2, 8))
	server.expect(t, message(edgeVector, 2, 8))
}

// smallDisk has room for a fixed number of bytes.
type smallDisk struct{ data []byte }

func (d *smallDisk) Write(p []byte) (n int, err error) {
	if n = min(len(p), cap(d.data)-len(d.data)); n < len(p) {
		err = errors.New("the disk is full")
	}
	d.data = append(d.data, p[:n]...)
	return n, err
}

func (d *smallDisk) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(d.data).ReadAt(p, offset)
}

func TestAFullDiskLosesNoMessage(t *testing.T) {
	payload := envelope(t, message(edgeVector, 1, 4*maxSmall))
	for _, room := range []int{0, maxSmall + 7, len(payload)} {
		r, err := spool(&smallDisk{make([]byte, 0, room)}, bytes.NewReader(payload))
		check(t, err)
		if got, err := io.ReadAll(r); !bytes.Equal(got, payload) {
			t.Errorf("with room for %d bytes, %d came back: %v", room, len(got), err)
		}
	}
}
