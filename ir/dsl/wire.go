package dsl

import (
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// Received is the far end of a Send, a Request or a Reply.
type Received struct {
	// Sender is the node that sent it. On(Sender) is the handler of its arrival.
	Sender Value
	// Data has one entry for each value that was sent.
	Data []Value
}

// Sent is a recorded Send.
type Sent struct {
	Received
	// Handle is at the sender. Failed fires there for each peer that the values did not reach.
	Handle, Failed Value
}

// Send sends values to a peer or to peers, at most once; with no values it sends a trigger. Sends of
// one execution to the same peers arrive in one execution.
func (g *Graph) Send(peers Value, values ...Value) Sent { return g.NetOut("", peers, values...) }

// NetOut is a Send whose edges have a name.
func (g *Graph) NetOut(name string, peers Value, values ...Value) Sent {
	out, received, _ := g.send("Send", name, []Value{peers}, values)
	return Sent{received, out[0], out[1]}
}

// Request is a recorded request. Its reply and close handlers may read the values of the execution
// that opened it.
type Request struct {
	Received
	Handle Value
	// Closed fires at the requester after the handlers of all replies, and with it Met or Missed.
	Closed, Met, Missed Value
	// Answered and Missing divide the peers that were asked.
	Answered, Missing Value

	graph *Graph
	id    Value
}

// Request asks peers. It is met if a quorum of them answer within the timeout, in seconds. With a
// quorum of 0 it waits for no peer that is gone.
func (g *Graph) Request(peers, quorum, timeout Value, values ...Value) Request {
	out, received, id := g.send("Request", "", []Value{peers, quorum, timeout}, values)
	return Request{received, out[0], out[1], out[2], out[3], out[4], out[5], g, id}
}

// Reply answers the request. What it returns is back at the requester, once for each reply.
func (r Request) Reply(values ...Value) Received {
	_, received, _ := r.graph.send("Reply", "", []Value{r.id}, values)
	return received
}

// Collect gives, at the request's close, one tensor from each reply stacked along a new first axis,
// and the node behind each. Own, which may be left out, comes first as the node's own part.
func (g *Graph) Collect(reply, own Value) (stacked, owners Value) {
	out := g.Op(ir.DomainSyscall, "Collect", nil, 2, reply, own)
	return out[0], out[1]
}

func (g *Graph) send(op, name string, head, values []Value) (out []Value, received Received, request Value) {
	given := len(values)
	if given == 0 {
		values = head[:1] // nothing reads it, so its edge carries no payload
	}
	n := &ir.Node{Domain: ir.DomainWire, Op: op}
	if name != "" {
		n.Attrs = ir.Attrs{"name": name}
	}
	sender, _ := catalog.SenderOf(n)
	out = g.record(n, sender.FirstReceived+catalog.RecvData+len(values), append(head, values...))
	far := out[sender.FirstReceived:]
	return out, Received{far[catalog.RecvSender], far[catalog.RecvData:][:given]}, far[catalog.RecvRequest]
}

// Self is the node itself.
func (g *Graph) Self() Value { return g.syscall("Self", nil) }

// Count is the number of peers in a list.
func (g *Graph) Count(peers Value) Value { return g.syscall("Count", nil, peers) }

// Pick is the peer at each index, in row-major order.
func (g *Graph) Pick(peers, indices Value) Value { return g.syscall("Pick", nil, peers, indices) }
