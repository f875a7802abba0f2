package engine

import (
	"fmt"
	"slices"
	"time"

	"bbnode/engine/role"
	"bbnode/ir"
)

// wait is an op whose event is yet to come: when it is ready, or at its timer.
type wait struct {
	scope *scope
	node  *ir.Node
	timer *timer
	since time.Duration
	ready func() bool
	// blocker is why the node can do nothing until then, if that is so. Ready keeps it up to date.
	blocker string
	// behind gives the peers that an AwaitRound still waits for.
	behind func() ir.Peers
}

const noTimeout time.Duration = -1

func (e *Engine) beginWait(w *wait, timeout time.Duration) {
	w.since = e.now
	w.scope.hold()
	e.waits = append(e.waits, w)
	if w.ready != nil && w.ready() {
		e.resume(w)
		return
	}
	if timeout != noTimeout {
		w.timer = e.after(timeout, func() { e.resume(w) })
	}
	e.rewatch(w)
}

func (e *Engine) resume(w *wait) {
	e.progress.atWork = e.progress.atWork || w.node.Op == "Await"
	e.fire(e.code.handlerOf(w.node.Name, ir.EventResume), w.scope, ir.Trigger{})
	e.endWait(w)
}

func (e *Engine) endWait(w *wait) {
	e.timers.stop(w.timer)
	e.waits = remove(e.waits, w)
	e.rewatch(w)
	w.scope.release()
}

// rewatch tells the host whom to watch, if that may have changed with a wait.
func (e *Engine) rewatch(changed *wait) {
	if changed.behind == nil {
		return
	}
	var peers ir.Peers
	for _, w := range e.waits {
		if w.behind != nil {
			peers = append(peers, w.behind()...)
		}
	}
	e.effects.Watch, e.effects.HasWatch = peers[:min(len(peers), maxWatched)], true
}

func (e *Engine) pollWaits() {
	for _, w := range slices.Clone(e.waits) {
		if w.ready != nil && w.ready() {
			e.resume(w)
		} else {
			e.rewatch(w)
		}
	}
}

// beginInterval sets one going for good, or in a loop for the rest of the turn.
func (e *Engine) beginInterval(s *scope, a action) {
	if s.outlivesTurn() {
		return
	}
	period := max(duration(scalar[float64](a.inputs[1])), minInterval)
	w, handling := &wait{scope: s, node: a.node}, false
	var tick func()
	tick = func() {
		if !handling {
			handling = true
			e.fire(e.code.handlerOf(a.node.Name, ir.EventTick), s, ir.Trigger{}).scope.settled = func() { handling = false }
		}
		w.timer = e.after(period, tick)
	}
	e.beginWait(w, noTimeout)
	w.timer = e.after(period, tick)
}

func (e *Engine) endIntervalsOfPastTurns() {
	isPast := func(w *wait) bool { return w.node.Op == "Interval" && w.scope.outlivesTurn() }
	// Ending one may end loops, and so others.
	for i := slices.IndexFunc(e.waits, isPast); i >= 0; i = slices.IndexFunc(e.waits, isPast) {
		e.endWait(e.waits[i])
	}
}

func (e *Engine) awaitMembers(s *scope, a action) {
	slot := *e.config.Program.Slot(a.node.Meta[ir.MetaSlot])
	choice := newChoice(slot, e.config.Slots[slot.Name], e.config.Class)
	first, done := a.node.IsSet("first"), a.node.IsSet("done")
	w := &wait{scope: s, node: a.node}
	w.ready = func() bool {
		lacking := scalar[int64](a.inputs[1]) - int64(len(choice.among(e.view.members, 0, done)))
		if !done && choice.class == e.config.Class {
			lacking--
		}
		if !a.node.IsSet("quiet") {
			w.blocker = e.whyBlocked(choice, lacking, done)
		}
		return lacking <= 0 || first && e.swarmHasBegun()
	}
	e.beginWait(w, noTimeout)
}

// whyBlocked explains an Await. One that waits for members to be done leaves the node at work for them.
func (e *Engine) whyBlocked(choice choice, lacking int64, done bool) string {
	switch {
	case !done && lacking == 1:
		return "waiting for 1 more " + choice.class
	case !done:
		return fmt.Sprintf("waiting for %d more %ss", lacking, choice.class)
	case len(choice.among(e.view.members, 0, false)) == 0:
		return fmt.Sprintf("waiting for a node of the class %s: none is left in the swarm, or none can be reached", choice.class)
	case !e.swarmHasBegun():
		return "waiting for the " + choice.class + " to ask for work"
	}
	return ""
}

func (e *Engine) swarmHasBegun() bool {
	return e.progress.round > 0 || slices.ContainsFunc(e.view.members, func(m role.Member) bool { return m.Round > 0 || m.Done })
}

func (e *Engine) awaitRound(s *scope, a action) {
	peers, round := a.inputs[1].(ir.Peers), scalar[int64](a.inputs[2])
	isBehind := func(id ir.PeerID) bool {
		m, live := e.view.find(id)
		return live && !m.Done && m.Round < round
	}
	w := &wait{scope: s, node: a.node, ready: func() bool { return !slices.ContainsFunc(peers, isBehind) }}
	w.behind = func() ir.Peers {
		return slices.DeleteFunc(slices.Clone(peers), func(id ir.PeerID) bool { return !isBehind(id) })
	}
	e.beginWait(w, duration(scalar[float64](a.inputs[3])))
}
