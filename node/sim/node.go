package sim

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"bbnode/engine"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/peerselect/membership"
)

// Opener opens fresh components for a node's slots, each time that the node starts.
type Opener func() (map[string]role.Instance, error)

// Node is a simulated daemon.
type Node struct {
	Name, Class string
	// Work is how long each of its executions takes, at most; a millisecond if it is 0.
	Work time.Duration
	// Slots are the components of its current or last life.
	Slots map[string]role.Instance
	// Saved is the checkpoint on its disk.
	Saved *ir.Checkpoint
	// Rounds and Events are all that it has reported, in all its lives.
	Rounds []engine.RoundEnd
	Events []engine.Event

	swarm       *Swarm
	open        Opener
	incarnation uint64
	// side is the part of a split network that it is in.
	side int
	// life is nil while it is down.
	*life
	done    bool
	failure error
}

// life is what a crash destroys.
type life struct {
	engine  *engine.Engine
	started bool
	// unconsumed counts the deliveries of each message that the engine has not given back.
	unconsumed map[*ir.Message]int
	answers    map[uint64]engine.Answer
	calls      uint64
	wake       time.Duration
	// newest is the checkpoint that is written next.
	newest *ir.Checkpoint
	saving bool
	// cutOff are the peers that it lost messages to, in a split network.
	cutOff []*Node

	members   membership.Table[announcement]
	born      time.Duration
	round     int64
	announced uint64
	hasNews   bool
	viewStale bool
}

// Add starts a new node.
func (s *Swarm) Add(name, class string, open Opener) *Node {
	n := &Node{Name: name, Class: class, swarm: s, open: open}
	i, _ := s.search(name)
	s.nodes = slices.Insert(s.nodes, i, n)
	n.Restart()
	return n
}

// ID is the node's peer id.
func (n *Node) ID() ir.PeerID { return ir.PeerID(n.Name) }

// Up reports whether the node is running.
func (n *Node) Up() bool { return n.life != nil }

// Status is the engine's, or has the state "down".
func (n *Node) Status() engine.Status {
	if !n.Up() {
		return engine.Status{Phase: engine.Phase{State: "down"}}
	}
	return n.engine.Status(n.swarm.now)
}

// Crash ends the node at once. All that is not saved is lost.
func (n *Node) Crash() {
	if n.Up() {
		n.swarm.note("%s crashes", n.Name)
		n.life, n.done, n.failure = nil, false, nil
		n.swarm.breakLinksTo(n)
	}
}

// Restart starts the node from what it has saved, after a crash if it is up.
func (n *Node) Restart() {
	s := n.swarm
	if n.Crash(); n.incarnation > 0 {
		s.note("%s restarts", n.Name)
	}
	n.incarnation++
	name := fnv.New64()
	name.Write([]byte(n.Name))
	var e *engine.Engine
	var err error
	if n.Slots, err = n.open(); err == nil {
		e, err = engine.New(engine.Config{
			Program: s.program, Class: n.Class, Self: n.ID(), Incarnation: n.incarnation, Seed: s.seed ^ name.Sum64(),
			Threads: 1, Slots: n.Slots, Backend: cpu.Bind, Resume: n.Saved,
		})
	}
	if err != nil {
		s.breach("%s cannot start: %w", n.Name, err)
		return
	}
	n.life = &life{engine: e, unconsumed: map[*ir.Message]int{}, answers: map[uint64]engine.Answer{}, born: s.now, hasNews: true, wake: -1}
	if n.observe(); n.Saved != nil && (n.round != n.Saved.Round || n.done != n.Saved.Done) {
		s.breach("%s saved round %d, but resumed after round %d", n.Name, n.Saved.Round, n.round)
	}
}

// Invoke feeds a host input, and runs the swarm until the answer is there.
func (n *Node) Invoke(limit time.Duration, port string, fields map[string]ir.Value) (map[string]ir.Value, error) {
	l := n.life
	l.calls++
	call := l.calls
	if err := l.engine.Invoke(n.swarm.now, call, port, fields); err != nil {
		return nil, err
	}
	n.react()
	if err := n.swarm.RunUntil(limit, func() bool { return l.answers[call].Call == call }); err != nil {
		return nil, err
	}
	outputs := map[string]ir.Value{}
	for _, output := range l.answers[call].Outputs {
		outputs[output.Name] = output.Value
	}
	return outputs, l.answers[call].Err
}

// Unconsumed is the number of delivered messages that the engine still holds.
func (n *Node) Unconsumed() int { return len(n.unconsumed) }

// later does something to the engine after a delay, unless the node has crashed by then.
func (n *Node) later(delay time.Duration, do func()) {
	l := n.life
	n.swarm.After(delay, func() {
		if n.life == l {
			do()
			n.react()
		}
	})
}

// react carries out the engine's effects.
func (n *Node) react() {
	s, effects := n.swarm, n.engine.Effects()
	for _, x := range effects.Run {
		n.later(time.Microsecond+s.upTo(max(n.Work, time.Millisecond)), func() {
			x.Run(context.Background())
			n.engine.Finish(s.now, x)
		})
	}
	for _, x := range effects.Cancel {
		x.Cancel()
	}
	for _, m := range effects.Consumed {
		if n.unconsumed[m]--; n.unconsumed[m] < 0 {
			s.breach("%s gave a %v back twice", n.Name, m.Kind)
		} else if n.unconsumed[m] == 0 {
			delete(n.unconsumed, m)
		}
	}
	for _, out := range effects.Send {
		for _, to := range out.To {
			s.send(n, to, out.Message)
		}
	}
	for _, checkpoint := range effects.Checkpoints {
		n.newest = checkpoint
	}
	for _, answer := range effects.Answers {
		n.answers[answer.Call] = answer
	}
	if due := effects.Wake; effects.HasWake && (n.wake < 0 || due < n.wake) {
		n.wake = due
		n.later(max(0, due-s.now), func() {
			if n.wake == due {
				n.wake = -1
				n.engine.Tick(s.now)
			}
		})
	}
	n.record(effects)
	n.save()
	n.observe()
}

func (n *Node) record(effects engine.Effects) {
	n.Rounds, n.Events = append(n.Rounds, effects.Rounds...), append(n.Events, effects.Events...)
	for _, event := range effects.Events {
		n.swarm.note("%s reports %s: %s", n.Name, event.Kind, event.Text)
	}
	for _, end := range effects.Rounds {
		n.swarm.note("%s ends round %d", n.Name, end.Round)
	}
}

// save writes behind the running job, one checkpoint at a time, the newest winning.
func (n *Node) save() {
	const longestWrite = 50 * time.Millisecond
	if n.saving || n.newest == nil {
		return
	}
	checkpoint := n.newest
	n.newest, n.saving = nil, true
	n.later(n.swarm.upTo(longestWrite), func() {
		if n.Saved != nil && checkpoint.Round < n.Saved.Round {
			n.swarm.breach("%s overwrote round %d with round %d", n.Name, n.Saved.Round, checkpoint.Round)
		}
		n.Saved, n.saving = checkpoint, false
		n.engine.Saved(n.swarm.now, checkpoint.ID)
	})
}

func (n *Node) observe() {
	status := n.engine.Phase()
	done := status.State == engine.Done
	if done && (n.Saved == nil || !n.Saved.Done) {
		n.swarm.breach("%s is done, but has not saved that", n.Name)
	}
	n.hasNews = n.hasNews || status.Round != n.round || done != n.done
	n.round, n.done = status.Round, done
	if status.Err != nil && n.failure == nil {
		n.failure, n.hasNews = fmt.Errorf("after round %d: %w", status.Round, status.Err), true
	}
}
