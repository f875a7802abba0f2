package compiler

import (
	"maps"
	"slices"
	"strconv"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// synthesizeReceives puts a Recv after each sending op. The Recv takes over the values that live at
// the receiver, and with them their types and consumers; the sender keeps sentinels in their place.
// A Send that nobody consumes gets none. A Request or a Reply always does, as it counts for a quorum.
func synthesizeReceives(u *unit) {
	consumed := map[string]bool{}
	for _, n := range u.graph.Nodes {
		eachRead(n, func(name string) {
			if h := u.places.home[name]; h != nil && h.event == ir.EventSend {
				consumed[name] = true
			}
		})
	}

	u.recvs = map[*ir.Node]*ir.Node{}
	nodes := make([]*ir.Node, 0, len(u.graph.Nodes))
	for _, n := range u.graph.Nodes {
		nodes = append(nodes, n)
		sender, ok := catalog.SenderOf(n)
		if !ok {
			continue
		}
		if n.Attrs == nil {
			n.Attrs = ir.Attrs{} // shared with the copy in its handler, for its edges
		}
		far := n.Outputs[sender.FirstReceived:]
		if sender.Kind == ir.MessageSend && !slices.ContainsFunc(far, func(name string) bool { return consumed[name] }) {
			continue
		}
		recv := &ir.Node{Domain: ir.DomainWire, Op: "Recv", Name: n.Name + ".recv", Outputs: slices.Clone(far), Meta: maps.Clone(n.Meta)}
		arrival := u.places.arrivesIn[n]
		recv.Meta[ir.MetaFromSend] = n.Name
		recv.Meta[ir.MetaHomeClass], recv.Meta[ir.MetaHandler] = arrival.class, strconv.Itoa(arrival.index)
		for i, name := range far {
			if name != "" {
				far[i] = name + ".sent"
			}
		}
		u.recvs[n] = recv
		nodes = append(nodes, recv)
	}
	u.graph.Nodes = nodes
}
