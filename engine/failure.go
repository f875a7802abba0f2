package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/role"
	"bbnode/ir"
)

// handleFailure lets a failed op end what its execution was there for: a reply, a request that it
// served, a host call. Where that is the node's own program, nothing would follow, so the node fails.
func (e *Engine) handleFailure(x *Execution) {
	if failed, ok := errors.AsType[*eval.Error](x.err); ok {
		x.err = fmt.Errorf("%s failed: %w", failed.Node.Where(), failed.Err)
	}
	s := x.scope.find(func(s *scope) bool {
		return s.parent == nil || s.replyTo != nil || s.handler.Event == ir.EventTick
	})
	// What looks like the node's own fault may be that of the data which a peer sent.
	if role.IsFault(x.err) && !s.handler.hasData || s.handler.Event == ir.EventStart || s.handler.Event == ir.EventBootstrap {
		e.fail(x.err)
		return
	}
	if role.IsFault(x.err) {
		e.noteDoubt(s.sender, x.err)
	}

	text := x.err.Error()
	if s.sender != "" {
		text = fmt.Sprintf("on a message from %s, %s", e.view.name(s.sender), text)
	}
	e.report(Event{Kind: EventOpFailed, Text: text, Warning: true, Peer: s.sender})
	switch {
	case s.serves != nil:
		e.refuse(s.serves, x.err.Error())
		e.cancel(s)
	case s.call != nil:
		s.call.Err = x.err
		e.cancel(s)
	}
}

// fail ends the node with a lasting fault, and tells all who wait for it.
func (e *Engine) fail(err error) {
	if e.halted {
		return
	}
	e.failure, e.halted = err, true
	e.effects.Cancel = append(e.effects.Cancel, e.queue.running...)
	for _, x := range e.queue.waiting {
		e.consume(x.scope.sender, x.message)
	}
	e.queue.waiting = nil
	for _, id := range slices.Sorted(maps.Keys(e.peers)) {
		for _, s := range e.peers[id].served {
			e.refuse(s, err.Error())
		}
	}
	for _, call := range slices.Sorted(maps.Keys(e.calls)) {
		e.effects.Answers = append(e.effects.Answers, Answer{Call: call, Err: err})
	}
	clear(e.calls)
}

// doubt is the faults of this round, over all its tries, that came on peers' data. Each may be the
// peer's or the node's own.
type doubt struct {
	// class is that of the peers.
	class string
	peers map[ir.PeerID]bool
	// latest is the last fault of the current try, and spoiled counts the tries in a row that had one.
	latest  error
	spoiled int
}

func (e *Engine) noteDoubt(sender ir.PeerID, fault error) {
	m, live := e.view.find(sender)
	if !live {
		return
	}
	d := &e.progress.doubt
	if d.class != m.Class {
		*d = doubt{class: m.Class, peers: map[ir.PeerID]bool{}}
	}
	d.peers[sender], d.latest = true, fault
}

// settleDoubt is called when a try of the round is given up. A fault that comes in try after try,
// and on the data of most peers, is the node's own: it is returned.
func (e *Engine) settleDoubt() error {
	d := &e.progress.doubt
	fault := d.latest
	if d.latest, d.spoiled = nil, d.spoiled+1; fault == nil {
		d.spoiled = 0
	}
	blamed, peers := 0, 0
	for _, m := range e.view.members {
		if m.Class == d.class {
			if peers++; d.peers[m.ID] {
				blamed++
			}
		}
	}
	if d.spoiled < maxSpoiledTries || 2*blamed <= peers {
		return nil
	}
	return fmt.Errorf("round %d failed %d times in a row, on the data of %d of %d %ss: %w", e.progress.round+1, d.spoiled, blamed, peers, d.class, fault)
}
