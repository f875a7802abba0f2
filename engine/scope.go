package engine

import (
	"maps"
	"slices"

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
	// cause, in a scope without a parent, is why a peer last failed a request below it. It explains a
	// host call without outputs, and a peer's request that gets no reply.
	cause string

	// sender is the peer whose message began the execution. At most one of the others is set, and
	// says what the execution is there for.
	sender  ir.PeerID
	serves  *served
	call    *Answer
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
