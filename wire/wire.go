// Package wire carries messages between nodes, in envelopes on long-lived libp2p streams.
//
// An envelope is the length of its header as a varint, the header in protobuf, and the raw bytes of
// its messages' tensors. All that has queued while one envelope was written travels in the next.
//
// There are four lanes to a peer, each with a stream, a queue and a receive budget of its own: small
// and large messages travel apart, and so do answers (replies, refusals, cancellations) and the
// rest. Messages of one lane keep their order. A stream begins with the sender's byte for the lane,
// which the receiver acknowledges if the sender is a member. After that the receiver acknowledges
// each empty envelope, which is how a sender learns that all before it has arrived. It asks at a
// flush, after each window of messages, and when a lane falls idle after a request or a reply. It
// writes nothing until it has the answer; a peer that goes on regardless is flooding.
//
// The receiver also acknowledges that it begins to read a payload of more than 2 MiB, which the sender
// holds back until then. So the models of many peers wait with them, and not in this node's buffers.
//
// A message that a broken stream has cut short is written again, so it may arrive twice. One that was
// written whole may be lost with its stream; [Config.Reconnected] tells of that.
package wire

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"bbnode/ir"
)

// Protocol names the wire's streams.
const Protocol protocol.ID = "/bbnode/wire/2"

// The causes of a failed send that a caller may want to tell apart, with [errors.Is].
var (
	ErrQueueFull = errors.New("the queue to the peer is full: it reads more slowly than this node sends")
	ErrDropped   = errors.New("the peer is no longer a member")
	ErrClosed    = errors.New("this node is stopping")
)

// Config is what a wire needs of its node. The functions are called on the wire's own goroutines,
// several at once, never from within one of its methods, and may call any method but Close.
type Config struct {
	Host host.Host
	// Class is the node's own.
	Class string
	Edges []ir.Edge
	// SpoolDir is a folder for the wire alone, where large messages wait for memory. It is emptied.
	// Without one, they wait in the network.
	SpoolDir string
	Limits   Limits

	// ClassOf gives the class of a member. Any other peer's stream is refused, and it tries again.
	ClassOf func(peer.ID) (class string, ok bool)
	// Deliver is given each message, which counts against a budget until [Wire.Release].
	Deliver func(from ir.PeerID, m *ir.Message)

	// The rest may be nil.

	// Reconnected says that requests or replies to the peer may have been lost, and that a new stream
	// is up. The peer is told the same of its messages to this node.
	Reconnected func(ir.PeerID)
	// SendFailed says that a message will not be written to the peer.
	SendFailed func(to ir.PeerID, m *ir.Message, err error)
	// Misbehaved says that the peer broke the protocol, floods or never reads. Its stream has been reset.
	Misbehaved func(ir.PeerID, error)
}

// Wire is a node's end of all lanes. It is safe for concurrent use.
type Wire struct {
	config  Config
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   sync.WaitGroup
	watcher network.Notifiee
	total   counters
	inbox   *inbox

	// mu guards the links, with their lanes, and the failures. No IO is done under it.
	mu        sync.Mutex
	links     map[ir.PeerID]*link
	failures  []failure
	reporting bool // a goroutine is passing the failures on
}

// link is all that belongs to one peer.
type link struct {
	id     ir.PeerID
	peer   peer.ID
	ctx    context.Context // ends when the peer is dropped
	cancel context.CancelCauseFunc
	counts counters
	out    [lanes]*sender
	in     [lanes]*receiver
	lost   bool // a stream to the peer broke while it owed something, and Reconnected is due
}

// New starts to accept streams on the host.
func New(config Config) (*Wire, error) {
	config.Limits = config.Limits.withDefaults()
	inbox, err := newInbox(config.SpoolDir, config.Limits)
	if err != nil {
		return nil, err
	}
	w := &Wire{config: config, inbox: inbox, links: map[ir.PeerID]*link{}}
	w.ctx, w.cancel = context.WithCancelCause(context.Background())
	w.watcher = &network.NotifyBundle{ConnectedF: func(_ network.Network, c network.Conn) { w.reachable(c.RemotePeer()) }}
	config.Host.Network().Notify(w.watcher)
	config.Host.SetStreamHandler(Protocol, w.accept)
	return w, nil
}

// Release gives back the memory that a delivered message is charged with. The caller may keep its
// values. Releasing any other message does nothing.
func (w *Wire) Release(m *ir.Message) { w.inbox.release(m) }

// Drop resets the streams of a peer that has gone, fails what is queued for it, and forgets it.
func (w *Wire) Drop(id ir.PeerID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(id, ErrDropped)
}

func (w *Wire) drop(id ir.PeerID, cause error) {
	if l := w.links[id]; l != nil {
		delete(w.links, id)
		l.cancel(cause)
	}
}

// Close resets all streams, and returns when the last callback has: so do not hold a lock that they
// take. What is still queued is dropped without a report; see [Wire.Flush].
func (w *Wire) Close() error {
	w.mu.Lock()
	first := w.ctx.Err() == nil
	w.cancel(ErrClosed)
	w.mu.Unlock()
	if first {
		w.config.Host.RemoveStreamHandler(Protocol)
		w.config.Host.Network().StopNotify(w.watcher)
	}
	w.tasks.Wait()
	return nil
}

// link finds or makes a peer's link. The caller holds w.mu.
func (w *Wire) link(id ir.PeerID) (*link, error) {
	if w.ctx.Err() != nil {
		return nil, ErrClosed
	}
	if l := w.links[id]; l != nil {
		return l, nil
	}
	decoded, err := peer.Decode(string(id))
	if err != nil {
		return nil, fmt.Errorf("%.80q is not a peer id: %w", id, err)
	}
	l := &link{id: id, peer: decoded}
	l.ctx, l.cancel = context.WithCancelCause(w.ctx)
	for lane := range lanes {
		l.out[lane], l.in[lane] = newSender(w, l, lane), newReceiver(w, l, lane)
	}
	w.links[id] = l
	return l, nil
}

// reachable makes the lanes that are waiting for a peer try it at once.
func (w *Wire) reachable(id peer.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if l := w.links[ir.PeerID(id.String())]; l != nil {
		for _, s := range l.out {
			s.retryNow()
		}
	}
}

// spawn runs task on a goroutine that Close waits for, unless the wire is closed. The caller holds w.mu.
func (w *Wire) spawn(task func()) bool {
	if w.ctx.Err() != nil {
		return false
	}
	w.tasks.Go(task)
	return true
}

func (w *Wire) misbehaved(id ir.PeerID, err error) {
	if w.config.Misbehaved != nil {
		w.config.Misbehaved(id, err)
	}
}
