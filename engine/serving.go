package engine

import (
	"slices"
	"strings"
	"time"

	"bbnode/ir"
)

// served is a peer's request. It is remembered with its answer until it is known to be closed, so
// that it runs once however often it comes, and so that a lost answer can be sent again.
type served struct {
	peer     *peer
	id       ir.RequestID
	deadline *timer
	// scope is set while the program works on it.
	scope  *scope
	answer *ir.Message
}

func (p *peer) find(id ir.RequestID) *served {
	if i := slices.IndexFunc(p.served, func(s *served) bool { return s.id == id }); i >= 0 {
		return p.served[i]
	}
	return nil
}

func (e *Engine) receiveRequest(p *peer, m *ir.Message, h *handler, event []ir.Value) *Execution {
	p.floor = max(p.floor, m.Floor)
	for _, s := range slices.Clone(p.served) {
		if s.id.Sequence < p.floor {
			e.forget(s)
		}
	}
	if s := p.find(m.Request); s != nil || m.Request.Sequence < p.floor {
		e.answerAgain(s)
		return nil
	}
	s := e.remember(p, m.Request, min(m.Timeout, maxWait))
	if s == nil {
		e.refuse(&served{peer: p, id: m.Request}, "it is serving too many requests")
		return nil
	}
	e.progress.atWork = true
	x := e.fire(h, nil, event...)
	s.scope, x.scope.serves = x.scope, s
	x.scope.settled = func() {
		if !s.scope.cancelled {
			e.refuse(s, s.scope.cause)
		}
		s.scope = nil
	}
	return x
}

// remember makes room by forgetting the oldest request that is no longer worked on. It gives nil if
// there is none.
func (e *Engine) remember(p *peer, id ir.RequestID, timeout time.Duration) *served {
	if len(p.served) >= maxServed {
		i := slices.IndexFunc(p.served, func(s *served) bool { return s.scope == nil })
		if i < 0 {
			return nil
		}
		e.forget(p.served[i])
	}
	s := &served{peer: p, id: id}
	s.deadline = e.after(timeout, func() { e.forget(s) })
	p.served = append(p.served, s)
	return s
}

func (e *Engine) forget(s *served) {
	e.timers.stop(s.deadline)
	s.peer.served = remove(s.peer.served, s)
	e.abandon(s)
}

// abandon stops the work on an answer. What a program goes on to do after its reply is left to run.
func (e *Engine) abandon(s *served) {
	if s.scope != nil && s.answer == nil {
		e.cancel(s.scope)
	}
}

// receiveCancel keeps the request's id: being small, a cancellation can overtake its request.
func (e *Engine) receiveCancel(p *peer, m *ir.Message) {
	if s := p.find(m.Request); s != nil {
		e.abandon(s)
	} else if m.Request.Sequence >= p.floor {
		e.remember(p, m.Request, cancelMemory)
	}
}

func (e *Engine) reply(s *served, fills []ir.Fill) {
	if s.answer == nil {
		s.answer = e.newMessage(ir.MessageReply, s.id)
		s.answer.Fills = fills
		e.answerAgain(s)
	}
}

func (e *Engine) refuse(s *served, reason string) {
	if s.answer == nil {
		s.answer = e.newMessage(ir.MessageRefusal, s.id)
		s.answer.Reason = shorten(reason)
		e.answerAgain(s)
	}
}

func (e *Engine) answerAgain(s *served) {
	if s != nil && s.answer != nil {
		e.post(ir.Peers{s.peer.id}, s.answer)
	}
}

func shorten(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
}
