package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"bbnode/ir"
)

// asking is the node's own requests.
type asking struct {
	// sequence numbers all its messages.
	sequence uint64
	// open is ordered by age.
	open []*request
}

func (a *asking) find(id ir.RequestID) *request {
	if i := slices.IndexFunc(a.open, func(r *request) bool { return r.message.Request == id }); i >= 0 {
		return a.open[i]
	}
	return nil
}

type request struct {
	scope   *scope
	node    *ir.Node
	message *ir.Message
	quorum  int
	opened  time.Duration
	// deadline has fired once expired is set. Replies that came before it are still handled.
	deadline *timer
	expired  bool
	// asked is ordered; stages runs beside it.
	asked     ir.Peers
	stages    []stage
	collected map[string][]part
	// cause is why a peer last failed to answer, if that is known.
	cause string
}

// stage is how far one peer has come with a request.
type stage uint8

const (
	awaited stage = iota
	handling
	answered
	declined
)

func (r *request) stageOf(id ir.PeerID) *stage {
	if i, asked := slices.BinarySearch(r.asked, id); asked {
		return &r.stages[i]
	}
	return nil
}

func (r *request) awaits(id ir.PeerID) bool {
	return r != nil && !r.expired && r.stageOf(id) != nil && *r.stageOf(id) == awaited
}

func (r *request) at(stages ...stage) ir.Peers {
	peers := ir.Peers{}
	for i, id := range r.asked {
		if slices.Contains(stages, r.stages[i]) {
			peers = append(peers, id)
		}
	}
	return peers
}

func (e *Engine) ask(s *scope, a action) {
	m := e.newMessage(ir.MessageRequest, ir.RequestID{})
	r := &request{
		scope: s, node: a.node, message: m, opened: e.now, asked: destination(a.inputs[0]),
		quorum: int(min(scalar[int64](a.inputs[1]), 1<<30)), collected: map[string][]part{},
	}
	r.stages = make([]stage, len(r.asked))
	s.hold()
	e.asking.open = append(e.asking.open, r)

	m.Request, m.Floor = ir.RequestID{Incarnation: m.Incarnation, Sequence: m.Sequence}, e.asking.open[0].message.Sequence
	m.Timeout, m.Fills = duration(scalar[float64](a.inputs[2])), e.fillsOf(a)
	r.deadline = e.after(m.Timeout, func() {
		r.expired = true
		e.closeIfSettled(r)
	})
	// A peer that is known to be gone is asked when it returns.
	e.post(slices.DeleteFunc(slices.Clone(r.asked), e.view.isLost), m)
	e.closeIfSettled(r)
}

func (e *Engine) askAgain(r *request, peer ir.PeerID) {
	if r.awaits(peer) {
		again := *r.message
		again.Timeout = r.deadline.due - e.now
		e.post(ir.Peers{peer}, &again)
	}
}

func (e *Engine) receiveReply(from ir.PeerID, m *ir.Message, h *handler, event []ir.Value) (*Execution, error) {
	r := e.asking.find(m.Request)
	if !r.awaits(from) {
		return nil, nil // late, a duplicate, or never asked for
	}
	if h.Source != r.node.Name {
		return nil, errors.New("it answers another kind of request")
	}
	*r.stageOf(from) = handling
	x := e.fire(h, r.scope, event...)
	x.scope.replyTo = r
	return x, nil
}

func (e *Engine) replyHandled(r *request, from ir.PeerID, err error) {
	if *r.stageOf(from) = answered; err != nil {
		*r.stageOf(from), r.cause = declined, fmt.Sprintf("on the reply of %s, %v", e.view.name(from), err)
	}
	e.closeIfSettled(r)
}

func (e *Engine) receiveRefusal(from ir.PeerID, m *ir.Message) {
	r := e.asking.find(m.Request)
	if !r.awaits(from) {
		return
	}
	if *r.stageOf(from) = declined; m.Reason != "" {
		r.cause = fmt.Sprintf("%s could not answer: %s", e.view.name(from), shorten(m.Reason))
		e.report(Event{Kind: EventRefused, Text: r.cause, Warning: true, Peer: from})
	}
	e.closeIfSettled(r)
}

// closeIfSettled closes a request that nothing more can change. Peers that are gone are written off
// only if the quorum is met without them; else they have until the deadline to return.
func (e *Engine) closeIfSettled(r *request) {
	var at [declined + 1]int
	for _, stage := range r.stages {
		at[stage]++
	}
	met, hopeless := at[answered] >= r.quorum, at[answered]+at[awaited] < r.quorum
	if at[handling] > 0 || !slices.Contains(e.asking.open, r) || !r.expired && !hopeless && (!met || e.awaitsALivePeer(r)) {
		return
	}

	if e.declineMisshapen(r) {
		e.closeIfSettled(r) // the quorum may no longer be met
		return
	}

	event := []ir.Value{ir.Trigger{}, ir.Trigger{}, nil, r.at(answered), r.at(awaited, declined)}
	if !met {
		event[1], event[2] = nil, ir.Trigger{}
	}
	if r.cause != "" {
		e.progress.missed = r.cause
		r.scope.find(func(s *scope) bool { return s.parent == nil }).cause = r.cause
	}
	if !met || at[awaited] > 0 {
		e.reportUnanswered(r, at[answered], met)
	}
	e.fire(e.code.handlerOf(r.node.Name, ir.EventClose), r.scope, event...).collected = r.collected
	e.withdraw(r)
}

func (e *Engine) awaitsALivePeer(r *request) bool {
	for i, id := range r.asked {
		if r.stages[i] != awaited {
			continue
		}
		if _, live := e.view.find(id); live || id == e.config.Self {
			return true
		}
	}
	return false
}

func (e *Engine) reportUnanswered(r *request, answers int, met bool) {
	text := fmt.Sprintf("%d of %d answered", answers, len(r.asked))
	if !met {
		text += fmt.Sprintf(", but the quorum is %d", r.quorum)
	}
	if silent := r.at(awaited); len(silent) > 0 && r.expired {
		text += fmt.Sprintf("; no answer from %s within the timeout of %v", e.view.names(silent), r.message.Timeout)
	} else if len(silent) > 0 && met {
		text += fmt.Sprintf("; %s left or cannot be reached", e.view.names(silent))
	}
	if r.cause != "" {
		text += "; " + r.cause
	}
	if !met {
		e.progress.missed = text
	}
	e.report(Event{Kind: EventUnanswered, Text: r.node.Where() + ": " + text, Warning: true})
}

// withdraw ends a request, and tells those who may still be working on it.
func (e *Engine) withdraw(r *request) {
	e.timers.stop(r.deadline)
	e.asking.open = remove(e.asking.open, r)
	if silent := slices.DeleteFunc(r.at(awaited), e.view.isLost); len(silent) > 0 {
		e.post(silent, e.newMessage(ir.MessageCancel, r.message.Request))
	}
	r.scope.release()
}
