package catalog

import (
	"fmt"

	"bbnode/ir"
)

// Sender says where the ports of Send, Request and Reply lie. The first input is the destination.
type Sender struct {
	Kind ir.MessageKind
	// FirstValue is the input of the first payload. FirstReceived is the first of the outputs that
	// are at the receiver: those of a Recv.
	FirstValue, FirstReceived int
}

// The outputs of a Recv: the sender, the request, and from RecvData on the payloads.
const (
	RecvSender = iota
	RecvRequest
	RecvData
)

var senders = map[string]Sender{
	"Send":    {ir.MessageSend, 1, 2},
	"Request": {ir.MessageRequest, 3, 6},
	"Reply":   {ir.MessageReply, 1, 1},
}

// SenderOf reports whether n sends, and how.
func SenderOf(n *ir.Node) (Sender, bool) {
	if n.Domain != ir.DomainWire {
		return Sender{}, false
	}
	sender, ok := senders[n.Op]
	return sender, ok
}

func init() {
	values := Port{Name: "values", Variadic: true}
	name := []Attr{{Name: "name", Default: ""}}
	declare(inDomain(ir.DomainWire,
		&Op{
			Name: "Send", Doc: "Sends values to a peer or to peers, at most once. `failed` fires for each peer that they did not reach.",
			Inputs:  []Port{{Name: "peers"}, values},
			Outputs: received(ir.EventSend, handlePort, Port{Name: "failed", Type: aPeer, Event: ir.EventFailure}),
			Attrs:   name, Relations: ruledBy(crossWire),
		},
		&Op{
			Name: "Request", Doc: "Asks peers, and closes when all have answered or are written off, or after `timeout` seconds. It is met if `quorum` have answered.",
			Inputs: []Port{{Name: "peers"}, {Name: "quorum", Type: aCount}, {Name: "timeout", Type: aReal}, values},
			Outputs: received(ir.EventRequest, handlePort,
				Port{Name: "closed", Type: aTrigger, Event: ir.EventClose},
				Port{Name: "met", Type: aTrigger, Event: ir.EventClose},
				Port{Name: "missed", Type: aTrigger, Event: ir.EventClose},
				Port{Name: "answered", Type: aPeers, Event: ir.EventClose},
				Port{Name: "missing", Type: aPeers, Event: ir.EventClose}),
			Attrs: name, Relations: ruledBy(crossWire),
		},
		&Op{
			Name: "Reply", Doc: "Answers a request. A request that no execution answers is declined.",
			Inputs:  []Port{{Name: "request", Type: aRequest}, values},
			Outputs: received(ir.EventReply, handlePort),
			Attrs:   name, Relations: ruledBy(crossWire),
		},
		&Op{
			Name: "Recv", Doc: "The receiving end of a Send, Request or Reply. Only the compiler makes it.",
			Outputs: received(ir.EventSend),
		},
	)...)
}

func received(event ir.Event, atSender ...Port) []Port {
	return append(atSender,
		Port{Name: "sender", Type: aPeer, Event: event},
		Port{Name: "request", Type: aRequest, Event: event, Optional: true},
		Port{Name: "data", Event: event, Variadic: true})
}

func crossWire(s Site) error {
	sender, _ := SenderOf(s.Node())
	switch to := s.In(0); to.Kind {
	case ir.KindAny, ir.KindPeerID, ir.KindPeers:
	default:
		if sender.Kind != ir.MessageReply {
			return fmt.Errorf("its destination is %v; give it a selector's Sample or a message's Sender", to)
		}
	}
	return carryOver(s, sender.FirstValue, sender.FirstReceived+RecvData)
}
