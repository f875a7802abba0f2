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

// scope is an execution together with all that follows from it. It keeps the values that its
// descendants read, and it is settled once nothing is left of them. That is how the engine knows
// that a request will get no reply, that a host call is complete, or that a round is stuck.
type scope struct {
	handler *handler
	parent  *scope
	values  []ir.Value
	joins   map[string]*join
	// holds counts the execution itself, and the child scopes, waits, requests and loops below it.
	holds     int
	settled   func()
	cancelled bool

	// sender is the peer whose message began the execution. At most one of the others is set, and
	// says what the execution is there for.
	sender  ir.PeerID
	serves  *served
	call    *hostCall
	replyTo *request
	turnOf  *loop
}

func newScope(h *handler, parent *scope) *scope {
	parent.hold()
	return &scope{handler: h, parent: parent, holds: 1}
}

func (s *scope) hold() {
	if s != nil {
		s.holds++
	}
}

func (s *scope) release() {
	for ; s != nil; s = s.parent {
		if s.holds--; s.holds > 0 {
			return
		}
		if s.settled != nil {
			s.settled()
		}
	}
}

// find is the nearest of s and its ancestors that matches, or nil.
func (s *scope) find(match func(*scope) bool) *scope {
	for s != nil && !match(s) {
		s = s.parent
	}
	return s
}

func (s *scope) ancestor(handler int) *scope {
	return s.find(func(s *scope) bool { return s.handler.index == handler })
}

func (s *scope) isCancelled() bool { return s.find(func(s *scope) bool { return s.cancelled }) != nil }

// cancel gives up all that is left of a scope.
func (e *Engine) cancel(s *scope) {
	s.cancelled = true
	for _, x := range e.queue.waiting {
		if x.scope.isCancelled() {
			x.Cancel()
		}
	}
	for _, x := range e.queue.running {
		if x.scope.isCancelled() {
			e.effects.Cancel = append(e.effects.Cancel, x)
		}
	}
	for _, w := range slices.Clone(e.waits) {
		if w.scope.isCancelled() {
			e.endWait(w)
		}
	}
	for _, r := range slices.Clone(e.asking.open) {
		if r.scope.isCancelled() {
			e.withdraw(r)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.loops)) {
		// Ending a loop may have ended those around it.
		if l := e.loops[key]; l != nil && l.scope.isCancelled() {
			e.endLoop(l)
		}
	}
}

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
