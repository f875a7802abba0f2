package wire

import (
	"cmp"
	"math"
	"time"
)

// Limits bound what peers can cost a node. A field that is zero takes its default.
type Limits struct {
	// Message is the most bytes of payload in one message: 2 GiB.
	Message int64
	// Memory is the bytes of large messages, from all peers, that are held until they are released:
	// 128 MiB for replies and as much for the rest. One message is always let in, whatever its size.
	Memory int64
	// Spool is the bytes of messages that may wait on disk for memory: 8 GiB.
	Spool int64
	// Queue is the bytes that may wait to be sent on one large lane to one peer: 256 MiB. A small
	// lane has a sixteenth of that. An empty queue takes any message.
	Queue int64
	// Batch is the most messages in one envelope: 16,384.
	Batch int
	// Patience is how long no memory may change hands before a waiting message goes to disk: 1 s.
	Patience time.Duration
	// Quiet is how long a lane is idle before it has its requests and replies confirmed: 1 s.
	Quiet time.Duration
	// Connect is how long a peer may be unreachable before what is queued for it fails: 30 s.
	Connect time.Duration
	// Stall is how long a peer may pause within a large message, or read nothing while its queue is
	// full: 2 min.
	Stall time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Message:  min(cmp.Or(l.Message, 2<<30), math.MaxInt),
		Memory:   cmp.Or(l.Memory, 128<<20),
		Spool:    cmp.Or(l.Spool, 8<<30),
		Queue:    cmp.Or(l.Queue, 256<<20),
		Batch:    cmp.Or(l.Batch, window),
		Patience: cmp.Or(l.Patience, time.Second),
		Quiet:    cmp.Or(l.Quiet, time.Second),
		Connect:  cmp.Or(l.Connect, 30*time.Second),
		Stall:    cmp.Or(l.Stall, 2*time.Minute),
	}
}

// The limits that are part of the protocol.
const (
	maxHeader = 1 << 20  // bytes in an envelope's header
	maxSmall  = 64 << 10 // bytes in a message of a small lane, its header included
	// maxUnasked is the largest payload that is written before the receiver is ready for it. It is
	// above maxBatch, so a larger one is the last of its envelope.
	maxUnasked = 2 << 20
	maxReason  = 4 << 10 // bytes in the reason of a refusal; a longer one is cut

	window     = 1 << 14 // messages that a lane may carry before its sender waits for an acknowledgement
	maxRepeats = 1 << 10 // sends and cancellations on one stream whose sequence numbers do not rise
)

// The limits that are each node's own.
const (
	smallMemory = 4 << 20  // held for one small lane of one peer, until released
	maxBatch    = 1 << 20  // an envelope takes no further message beyond this size
	maxAttempts = 5        // streams that may break under one message
	maxPatience = 30       // times Limits.Patience, the most that a message waits for memory
	chunk       = 1 << 20  // progress is noted after this many bytes
	maxGarbage  = 64 << 20 // bytes of released messages that may await collection

	maxKeptForms = 32  // checked forms that a stream remembers
	maxKeptForm  = 256 // bytes in one of them

	minBackoff = 20 * time.Millisecond
	maxBackoff = 2 * time.Second
)

// cost is about the memory that a decoded message takes: a word of its header becomes a part of a value.
func cost(header int, payload int64) int64 { return 256 + 8*int64(header) + payload }
