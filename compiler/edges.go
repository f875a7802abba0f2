package compiler

import (
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// analyzeWireEdges gives each value that crosses the wire an id, a batch group and a destination
// site, decides whether it needs its payload, and stamps both ends.
func analyzeWireEdges(u *unit) {
	read, names := u.payloadsRead(), newNamer(u)
	sites := map[string]int{}
	for _, p := range u.out.Partitions {
		for _, h := range p.Handlers {
			if h.Recvs != nil {
				for i, input := range h.Graph.Inputs[:len(h.Graph.Inputs)-len(h.Captures)] {
					sites[input.Name] = i
				}
			}
		}
	}
	u.out.Edges = slices.Grow(u.out.Edges, len(u.recvs))
	var groups [][2]string
	for _, n := range u.graph.Nodes {
		recv := u.recvs[n]
		if recv == nil {
			continue
		}
		sender, _ := catalog.SenderOf(n)
		arrival := u.places.arrivesIn[n]
		classes := [2]string{u.places.runsIn[n][0].class, arrival.class}
		if !slices.Contains(groups, classes) {
			groups = append(groups, classes)
		}
		group := slices.Index(groups, classes)

		var ids []int64
		var transports []string
		for i, value := range recv.Outputs[catalog.RecvData:] {
			edge := ir.Edge{
				ID: uint32(len(u.out.Edges)), Name: names.ofEdge(n, n.Inputs[sender.FirstValue+i], read[value]),
				From: classes[0], To: classes[1], Kind: sender.Kind, Group: group, Type: u.out.Types[value],
				Handler: arrival.index, Input: sites[value],
			}
			if !read[value] || edge.Type.Kind == ir.KindTrigger {
				edge.TriggerOnly, edge.Type = true, ir.Type{Kind: ir.KindTrigger}
			}
			u.out.Edges = append(u.out.Edges, edge)
			ids, transports = append(ids, int64(edge.ID)), append(transports, edge.Transport())
		}
		n.Attrs["edges"], recv.Attrs = ids, ir.Attrs{"edges": ids}
		for _, end := range []*ir.Node{n, recv} {
			end.Meta[ir.MetaTransport], end.Meta[ir.MetaGroup] = strings.Join(transports, ","), strconv.Itoa(group)
		}
	}
}

// payloadsRead is the received values that some port reads, and does not only wait for.
func (u *unit) payloadsRead() map[string]bool {
	read := map[string]bool{}
	for _, n := range u.graph.Nodes {
		if isSyscall(n, "Arrive") && ir.Attr(n, "op", "") != "Collect" {
			continue // the join's own ports say what it needs
		}
		for i, name := range append(slices.Clip(n.Inputs), captures(n)...) {
			if h := u.places.home[name]; h != nil && h.arrivals != nil && !u.takesTrigger(n, i) {
				read[name] = true
			}
		}
	}
	return read
}
