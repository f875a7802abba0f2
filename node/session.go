package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/engine"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/p2p"
	"bbnode/wire"
)

// session runs one generation of the job. A relay's has no driver and no wire.
type session struct {
	*prepared
	node       *Node
	swarm      *place
	generation uint64

	driver   *driver
	wire     *wire.Wire
	recorder *recorder
	calls    calls
	close    func() error
	// announced is closed once the swarm knows that the node runs this generation. Until then the
	// peers that it takes for the node's own are those of the last.
	announced chan struct{}
	// patience is until when the engine's start waits for members that run an older generation.
	patience time.Time
	begun    atomic.Bool

	mu    sync.Mutex
	phase phase
	// hasWaited is set once the journal has said why the node waits.
	hasWaited bool
}

// phase is what the swarm and the journal were last told.
type phase struct {
	state string
	round int64
	err   error
	// hasRun keeps the steady change between waiting and running out of the journal.
	hasRun bool
}

// launch begins the session of a job that is saved, from a checkpoint or from the start.
func (n *Node) launch(p *prepared, signed p2p.Job, from *ir.Checkpoint) error {
	f, swarm := n.folder.Load(), n.place.Load()
	incarnation, err := f.NextIncarnation()
	if err != nil {
		return err
	}
	e, err := p.newEngine(swarm.ID(), incarnation, signed.Generation, from)
	if err != nil {
		return err
	}
	s := &session{prepared: p, node: n, swarm: swarm, generation: signed.Generation, announced: make(chan struct{})}
	defer close(s.announced)
	s.close, s.patience = sync.OnceValue(s.release), time.Now().Add(followTimeout)
	time.AfterFunc(followTimeout, n.changed.raise)
	status := engine.Phase{State: admin.Running}
	if e != nil {
		s.driver = newDriver(e, s.carryOut)
		status = e.Phase()
		if err := s.openWire(); err != nil {
			return err
		}
	}
	s.recorder = newRecorder(f.Store, n.options.CheckpointEvery, from, s.saved)
	n.session.Store(s)
	n.journal.add(admin.Event{Kind: EventJob, Text: fmt.Sprintf("%s runs the program %s as a %s (job %.12s, generation %d)",
		swarm.name, p.job.Compiled.Name, swarm.class, signed.Digest, signed.Generation)})
	swarm.SetPacesetter(p.job.Compiled.ReadsRounds())
	s.observe(status)
	return swarm.Run(signed, p.job.Compiled.EdgeHash(), incarnation)
}

func (s *session) openWire() (err error) {
	d := s.driver
	s.wire, err = wire.New(wire.Config{
		Host: s.swarm.Host(), Class: s.swarm.class, Edges: s.job.Compiled.Edges,
		SpoolDir: filepath.Join(s.node.options.State, "spool"),
		ClassOf: func(id peer.ID) (string, bool) {
			<-s.announced
			class, err := s.swarm.ClassOf(d.ctx, id)
			return class, err == nil
		},
		Deliver: func(from ir.PeerID, m *ir.Message) {
			d.do(func(e *engine.Engine, now time.Duration) { e.Deliver(now, from, m) })
		},
		Reconnected: s.reconnected,
		SendFailed: func(to ir.PeerID, m *ir.Message, err error) {
			d.do(func(e *engine.Engine, now time.Duration) { e.SendFailed(now, to, m, err) })
		},
		Misbehaved: func(who ir.PeerID, reason error) {
			if id, err := peer.Decode(string(who)); err == nil {
				s.swarm.CutOff(id, reason)
			}
		},
	})
	return err
}

// laggards counts the live members that have yet to take up this generation of the job.
func (s *session) laggards() (n int) {
	for _, p := range s.swarm.Peers() {
		if p.Generation > 0 && p.Generation < s.generation && p.Health == "alive" && p.State != admin.Failed && p.Class != ir.ClassRelay {
			n++
		}
	}
	return n
}

// begin starts the engine, if it has not yet. After an update it first lets the members follow:
// they are out of view until they do, and a node that needs no quorum would finish without them.
func (s *session) begin() {
	if s.driver == nil || s.begun.Load() || time.Now().Before(s.patience) && s.laggards() > 0 {
		return
	}
	s.begun.Store(true)
	s.refreshView()
	s.recorder.startClock()
	s.driver.do((*engine.Engine).Start)
}

func (s *session) refreshView() {
	if s.driver != nil {
		view := s.swarm.View()
		s.driver.do(func(e *engine.Engine, now time.Duration) { e.SetView(now, view) })
	}
}

// drop forgets the wire's streams to a member that has gone. The news comes late, so the member may
// be back already, and what was on its way must then be sent again.
func (s *session) drop(id ir.PeerID) {
	s.wire.Drop(id)
	if slices.ContainsFunc(s.swarm.View(), func(m role.Member) bool { return m.ID == id }) {
		s.reconnected(id)
	}
}

func (s *session) reconnected(id ir.PeerID) {
	s.driver.do(func(e *engine.Engine, now time.Duration) { e.Reconnected(now, id) })
}

// carryOut runs under the driver's lock, so that messages leave in the order they were made.
// Nothing that it calls blocks.
func (s *session) carryOut(effects engine.Effects, status engine.Phase) {
	if len(effects.Send) > 0 {
		batch := make([]wire.Outgoing, len(effects.Send))
		for i, out := range effects.Send {
			batch[i] = wire.Outgoing(out)
		}
		s.wire.SendAll(batch)
	}
	if effects.HasWatch {
		s.swarm.Watch(effects.Watch)
	}
	for _, m := range effects.Consumed {
		s.wire.Release(m)
		for _, fill := range m.Fills {
			s.driver.letGo(fill.Value)
		}
	}
	for _, event := range effects.Events {
		s.node.journal.add(eventOf(event))
	}
	for _, end := range effects.Rounds {
		s.recorder.endRound(end)
		s.node.journal.add(admin.Event{Kind: EventRound, Text: fmt.Sprintf("finished round %d", end.Round), Round: end.Round, Metrics: finite(end.Metrics)})
	}
	for _, c := range effects.Checkpoints {
		c.Engine = stamp(c.Engine, s.generation)
		s.recorder.submit(c)
	}
	for _, answer := range effects.Answers {
		s.calls.answer(answer)
	}
	s.observe(status)
}

// saved hears of each checkpoint that is on disk, and of the first failure in a row.
func (s *session) saved(c *ir.Checkpoint, err error) {
	if err != nil {
		s.node.journal.add(admin.Event{Kind: EventStore, Text: saveWarning(err), Warning: true})
		return
	}
	for _, state := range c.Slots {
		s.driver.letGo(state)
	}
	s.driver.do(func(e *engine.Engine, now time.Duration) { e.Saved(now, c.ID) })
}

// observe passes a change of state or round on. The state failed is final.
func (s *session) observe(status engine.Phase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.phase
	if status.State == admin.Waiting && status.WaitingFor != "" && !s.hasWaited {
		s.hasWaited = true
		s.node.journal.add(admin.Event{Kind: EventState, Text: status.WaitingFor})
	}
	if before.err != nil || status.State == before.state && status.Round == before.round {
		return
	}
	if status.State == admin.Running && !before.hasRun {
		s.recorder.startClock() // the wait for the first peers is no part of a round
	}
	s.phase = phase{status.State, status.Round, status.Err, before.hasRun || status.State == admin.Running}
	s.swarm.SetProgress(status.Round, status.State)
	if status.State == before.state {
		return
	}
	switch {
	case status.Err != nil:
		s.node.journal.add(admin.Event{Kind: EventState, Text: "failed: " + status.Err.Error(), Warning: true})
	case status.State == admin.Done || status.State == admin.Running && !before.hasRun:
		s.node.journal.add(admin.Event{Kind: EventState, Text: status.State})
	}
	s.node.changed.raise()
}

func (s *session) current() phase {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.phase
}

func (s *session) state() string  { return s.current().state }
func (s *session) failure() error { return s.current().err }

// fail ends the session's work for a cause that the engine does not know of.
func (s *session) fail(cause error) {
	if s.driver != nil {
		s.driver.halt()
	}
	s.observe(engine.Phase{State: admin.Failed, Round: s.current().round, Err: cause})
}

// halt abandons the current round, and lets what has been sent arrive.
func (s *session) halt() {
	if s.driver == nil || s.driver.ctx.Err() != nil {
		return
	}
	s.driver.halt()
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = s.wire.Flush(ctx) // a peer that misses a message copes as with any other loss
}

// release writes the last checkpoint and closes the parts of a halted session.
func (s *session) release() error {
	if s.driver == nil {
		return s.recorder.Close()
	}
	err := errors.Join(s.wire.Close(), s.recorder.Close())
	if s.driver.drain() { // an execution that is still running may be using the slots
		err = errors.Join(err, s.slots.Close())
	}
	return err
}
