// Package node is the daemon: it joins a job, a state folder, the swarm, the wire and an engine.
//
// A [Node] lasts from [New] to the end of [Node.Run]. It enters its swarm (enter.go), and then runs
// one session for each generation of the job (session.go), whose engine is driven by whichever
// goroutine has an event for it (driver.go). A program that wants a node in its own process calls
// [Start].
package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"bbnode/engine/role"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
	"bbnode/node/p2p"
)

// Options are what a node is made of.
type Options struct {
	config.Config
	// Loaded, if set, takes the place of the job file that Config.Job names.
	Loaded *job.Job
	// Components are offered to the job besides the stock ones.
	Components []role.Component
	// Identity is for a fresh state folder; nil makes a random one.
	Identity p2p.Identity
	// Log is told every event. It may be nil.
	Log *slog.Logger
}

// Node is one member of a swarm. Its methods are safe for concurrent use.
type Node struct {
	options Options
	journal *journal
	tasks   tasks
	// changed is raised when the node's state may have.
	changed beacon

	// Run alone sets these, once the node has them.
	place   atomic.Pointer[place]
	folder  atomic.Pointer[folder]
	session atomic.Pointer[session]

	updates chan updateRequest
	// These are closed in turn: once the node has its job, has let go of its folder, and has given
	// its last answer and log line.
	entered, released, ended chan struct{}
	stopping                 context.Context
	stop                     context.CancelFunc
	// outcome is Run's result, once released is closed.
	outcome error
}

// place is a node's swarm, and who it is there.
type place struct {
	*p2p.Swarm
	name, class string
}

var _ admin.Node = (*Node)(nil)

// New makes a node, and does no IO.
func New(options Options) *Node {
	n := &Node{
		options: options, journal: new(journal), updates: make(chan updateRequest),
		entered: make(chan struct{}), released: make(chan struct{}), ended: make(chan struct{}),
	}
	n.options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	n.stopping, n.stop = context.WithCancel(context.Background())
	return n
}

// Start runs a node in the background, until ctx ends or [Node.Stop] is called. It returns once the
// node is a member and has checked its job and data.
func Start(ctx context.Context, options Options) (*Node, error) {
	n := New(options)
	go n.Run(ctx) //nolint:errcheck // Wait gives the same
	select {
	case <-n.entered:
		return n, nil
	case <-n.ended:
		return nil, cmp.Or(n.outcome, ctx.Err(), errStopped)
	}
}

var errStopped = errors.New("the node has stopped")

// Run is the node's life; it is called once. It returns when ctx ends or the node is stopped, and
// with ExitWhenDone when the swarm has finished or the node has failed. The error is what kept the
// node from starting, or the cause of the state failed.
func (n *Node) Run(ctx context.Context) error {
	defer close(n.ended)
	defer context.AfterFunc(ctx, n.stop)()
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		n.journal.logTo(n.options.Log)
	}()

	var socket adminSocket
	err := n.enter(n.stopping, &socket)
	if err == nil {
		close(n.entered)
		err = n.serve(n.stopping)
	} else if n.stopping.Err() != nil {
		err = nil // being stopped while joining is no failure
	}
	n.outcome = errors.Join(err, n.leave())
	socket.stopListening()
	n.journal.close()
	close(n.released)
	socket.finish()
	<-logged
	return n.outcome
}

// Stop makes the node leave its swarm, and returns once it has let go of its state folder.
func (n *Node) Stop() {
	n.stop()
	<-n.released
}

// Wait gives the result of [Node.Run], once there is one.
func (n *Node) Wait() error {
	<-n.ended
	return n.outcome
}

// serve keeps the session in step with the swarm.
func (n *Node) serve(ctx context.Context) error {
	swarm := n.place.Load()
	ready, hasView := swarm.Ready(), false
	for {
		changed, s := n.changed.next(), n.session.Load()
		if err := swarm.Err(); err != nil {
			s.fail(err)
		}
		if hasView {
			s.begin()
		}
		if n.options.ExitWhenDone && n.finished(s) {
			return s.failure()
		}
		select {
		case <-ctx.Done():
			return s.failure()
		case <-ready:
			ready, hasView = nil, true
		case <-changed:
		case <-swarm.Changed():
			s.refreshView()
		case signed := <-swarm.Updates():
			n.follow(ctx, signed)
		case request := <-n.updates:
			request.answer(n.lead(ctx, request))
		}
	}
}

// finished reports whether the node has failed, or nobody needs it any more.
func (n *Node) finished(s *session) bool {
	swarm, state := n.place.Load(), s.state()
	if swarm.class == p2p.RelayClass && slices.ContainsFunc(swarm.Peers(), func(p p2p.Peer) bool { return p.State == admin.Done }) {
		state = admin.Done
	}
	return state == admin.Failed || state == admin.Done && swarm.Settled()
}

// leave closes what enter and serve have opened. The swarm saves once more as it closes, so the
// folder comes last.
func (n *Node) leave() error {
	var errs []error
	s := n.session.Load()
	if s != nil {
		s.halt()
	}
	if swarm := n.place.Load(); swarm != nil {
		errs = append(errs, swarm.Close())
	}
	if s != nil {
		errs = append(errs, s.close())
	}
	if f := n.folder.Load(); f != nil {
		errs = append(errs, f.Close())
	}
	return errors.Join(errs...)
}
