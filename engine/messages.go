package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// peer is what the engine remembers of the messages of another node's latest incarnation.
type peer struct {
	id          ir.PeerID
	incarnation uint64
	// recent are the sequence numbers of its latest sends.
	recent []uint64
	// floor is the sequence number below which all its requests are closed.
	floor  uint64
	served []*served
}

// Deliver takes a message from a member. The wire has checked its edges and their types.
func (e *Engine) Deliver(now time.Duration, from ir.PeerID, m *ir.Message) {
	e.now = now
	x, err := e.receive(from, m)
	if err != nil {
		e.report(Event{Kind: EventBadMessage, Text: fmt.Sprintf("dropped a %v from %s: %v", m.Kind, e.view.name(from), err), Warning: true, Peer: from})
	}
	if x == nil {
		e.consume(from, m)
		return
	}
	x.message, x.scope.sender = m, from
}

// receive gives the execution that a message begins, or nil for one that needs none.
func (e *Engine) receive(from ir.PeerID, m *ir.Message) (*Execution, error) {
	p := e.peers[from]
	if p == nil {
		p = &peer{id: from}
		e.peers[from] = p
	}
	if e.failure != nil && m.Kind == ir.MessageRequest { // its sender has yet to hear of the failure
		e.refuse(&served{peer: p, id: m.Request}, e.failure.Error())
	}
	if e.meet(p, m.Incarnation); e.halted || m.Incarnation < p.incarnation {
		return nil, nil
	}
	switch m.Kind {
	case ir.MessageRefusal:
		e.receiveRefusal(from, m)
		return nil, nil
	case ir.MessageCancel:
		e.receiveCancel(p, m)
		return nil, nil
	}

	h, event, err := e.unpack(from, m)
	switch {
	case err != nil:
		return nil, err
	case m.Kind == ir.MessageRequest:
		return e.receiveRequest(p, m, h, event), nil
	case m.Kind == ir.MessageReply:
		return e.receiveReply(from, m, h, event)
	case slices.Contains(p.recent, m.Sequence):
		return nil, nil
	}
	p.recent = append(p.recent[max(0, len(p.recent)+1-maxRecent):], m.Sequence)
	return e.fire(h, nil, event...), nil
}

// meet forgets a peer's earlier incarnation, which no longer waits for anything.
func (e *Engine) meet(p *peer, incarnation uint64) {
	if incarnation > p.incarnation {
		for _, s := range slices.Clone(p.served) {
			e.forget(s)
		}
		*p = peer{id: p.id, incarnation: incarnation}
	}
}

// unpack finds the handler of a message's fills, and lays them out as the values of its event.
func (e *Engine) unpack(from ir.PeerID, m *ir.Message) (*handler, []ir.Value, error) {
	var h *handler
	var event []ir.Value
	for _, fill := range m.Fills {
		if int64(fill.Edge) >= int64(len(e.config.Program.Edges)) {
			return nil, nil, fmt.Errorf("there is no edge %d", fill.Edge)
		}
		edge := &e.config.Program.Edges[fill.Edge]
		if edge.To != e.config.Class || edge.Kind != m.Kind || h != nil && h.index != edge.Handler {
			return nil, nil, fmt.Errorf("the edge %d does not belong in it", fill.Edge)
		}
		if h == nil {
			h = e.code.handlers[edge.Handler]
			event = make([]ir.Value, len(h.Graph.Inputs)-len(h.Captures), len(h.Graph.Inputs))
		}
		event[edge.Input] = fill.Value
	}
	if h == nil {
		return nil, nil, errors.New("it has no fills")
	}
	for _, recv := range h.Recvs {
		values := event[recv.Start:recv.End]
		payloads := values[catalog.RecvData:]
		if !slices.ContainsFunc(payloads, func(v ir.Value) bool { return v != nil }) {
			continue // that Send did not fire
		}
		if slices.ContainsFunc(payloads, func(v ir.Value) bool { return v == nil }) {
			return nil, nil, errors.New("it lacks some of its values")
		}
		values[catalog.RecvSender], values[catalog.RecvRequest] = from, m.Request
	}
	return h, event, nil
}

func (e *Engine) consume(from ir.PeerID, m *ir.Message) {
	if m != nil && from != e.config.Self {
		e.effects.Consumed = append(e.effects.Consumed, m)
	}
}

// Reconnected says that messages to or from a peer may have been lost, and can now cross again.
func (e *Engine) Reconnected(now time.Duration, peer ir.PeerID) {
	if e.now = now; !e.halted {
		e.resend(peer)
	}
}

// SendFailed says that a message did not leave for a peer. A request or a reply is tried again.
func (e *Engine) SendFailed(now time.Duration, peer ir.PeerID, m *ir.Message, _ error) {
	if e.now = now; e.halted {
		return
	}
	switch m.Kind {
	case ir.MessageSend:
		var failed []*ir.Node
		for _, fill := range m.Fills {
			failed = append(failed, e.code.senders[fill.Edge])
		}
		for _, n := range slices.Compact(failed) {
			if h := e.code.handlerOf(n.Name, ir.EventFailure); len(h.Graph.Nodes) > 0 {
				e.fire(h, nil, peer)
			}
		}
	case ir.MessageRequest:
		id := m.Request
		e.after(resendPause, func() {
			if _, live := e.view.find(peer); live && e.asking.find(id) != nil {
				e.askAgain(e.asking.find(id), peer)
			}
		})
	case ir.MessageReply, ir.MessageRefusal:
		id := m.Request
		e.after(resendPause, func() {
			if _, live := e.view.find(peer); live && e.peers[peer] != nil {
				e.answerAgain(e.peers[peer].find(id))
			}
		})
	}
}

func (e *Engine) resend(peer ir.PeerID) {
	for _, r := range e.asking.open {
		e.askAgain(r, peer)
	}
	if p := e.peers[peer]; p != nil {
		for _, s := range p.served {
			e.answerAgain(s)
		}
	}
}

func (e *Engine) newMessage(kind ir.MessageKind, request ir.RequestID) *ir.Message {
	e.asking.sequence++
	return &ir.Message{Kind: kind, Incarnation: e.config.Incarnation, Sequence: e.asking.sequence, Request: request}
}

// post sends a message. One to the node itself does not touch the wire, but takes its turn as a timer.
func (e *Engine) post(to ir.Peers, m *ir.Message) {
	if slices.Contains(to, e.config.Self) {
		to = remove(slices.Clone(to), e.config.Self)
		e.after(0, func() { e.Deliver(e.now, e.config.Self, m) })
	}
	if len(to) > 0 {
		e.effects.Send = append(e.effects.Send, Outgoing{to, m})
	}
}

func (e *Engine) fillsOf(a action) []ir.Fill {
	sender, _ := catalog.SenderOf(a.node)
	var fills []ir.Fill
	for i, id := range edgesOf(a.node) {
		fill := ir.Fill{Edge: uint32(id), Value: a.inputs[sender.FirstValue+i]}
		if e.config.Program.Edges[id].TriggerOnly {
			fill.Value = ir.Trigger{}
		}
		fills = append(fills, fill)
	}
	return fills
}

// destination is the peers in a value, ordered and each once.
func destination(v ir.Value) ir.Peers {
	if id, one := v.(ir.PeerID); one {
		return ir.Peers{id}
	}
	return slices.Compact(slices.Sorted(slices.Values(v.(ir.Peers))))
}

// mailbag gathers an execution's Sends and Replies: those that begin one execution at the far end
// make one message.
type mailbag []letter

type letter struct {
	first *ir.Edge
	to    ir.Value
	fills []ir.Fill
}

func (bag *mailbag) add(e *Engine, a action) {
	fills := e.fillsOf(a)
	if len(fills) == 0 {
		return // nobody consumes it
	}
	edge := &e.config.Program.Edges[fills[0].Edge]
	if i := slices.IndexFunc(*bag, func(l letter) bool { return l.first.To == edge.To && l.first.Handler == edge.Handler }); i >= 0 {
		(*bag)[i].fills = append((*bag)[i].fills, fills...)
		return
	}
	*bag = append(*bag, letter{edge, a.inputs[0], fills})
}

func (bag mailbag) send(e *Engine, s *scope) {
	for _, l := range bag {
		if l.first.Kind == ir.MessageReply {
			e.reply(s.find(func(s *scope) bool { return s.serves != nil }).serves, l.fills)
			continue
		}
		m := e.newMessage(ir.MessageSend, ir.RequestID{})
		m.Fills = l.fills
		e.post(destination(l.to), m)
	}
}
