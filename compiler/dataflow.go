package compiler

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// mark says how a value, or a slot's state, depends on data.
type mark uint8

const (
	content  mark = 1 << iota // what it holds was made from data
	presence                  // whether it fires at all depends on data
)

// traceData marks the edges that carry data: what comes from a DataSource, through any op, slot,
// cell, condition or other node. Marks only grow, so sweeping the graph until none does ends.
func traceData(u *unit) {
	t := &tracer{unit: u, marks: map[string]mark{}, grew: true}
	for sweeps := 0; t.grew; sweeps++ {
		if sweeps > maxSweeps {
			u.errs = append(u.errs, fmt.Errorf("data goes back through more than %d cells or carried values, one after the other; keep them together with Bundle", maxSweeps))
			return
		}
		t.grew = false
		for _, n := range u.graph.Nodes {
			t.trace(n, n, 0)
		}
	}
	for _, n := range u.graph.Nodes {
		recv := u.recvs[n]
		if recv == nil {
			continue
		}
		for i, id := range ir.Attr(recv, "edges", []int64{}) {
			edge, m := &u.out.Edges[id], t.marks[recv.Outputs[catalog.RecvData+i]]
			if m&presence != 0 || m != 0 && !edge.TriggerOnly {
				edge.Data, u.out.Partition(edge.From).SendsData = true, true
			}
		}
	}
	for _, p := range u.out.Partitions {
		if t.marks[p.Class+" "+progress] != 0 && len(u.out.Edges) > 0 {
			p.SendsData = true // a node announces its round to the swarm
		}
	}
}

// progress stands for the state that the ops on rounds share.
const progress = "count of rounds"

type tracer struct {
	*unit
	// marks are those of values, of joins by their name, and of state by class and keeper.
	marks map[string]mark
	grew  bool
}

func (t *tracer) add(name string, m mark) {
	if m != 0 && name != "" && t.marks[name]&m != m {
		t.marks[name] |= m
		t.grew = true
	}
}

// trace passes marks through n, which is top or lies in one of its sub-graphs. Control is presence
// if a condition around n depends on data.
func (t *tracer) trace(n, top *ir.Node, control mark) {
	if len(t.marks) == 0 && n.Domain == "" && !mayHoldGraphs(n) {
		return
	}
	eachRead(n, func(name string) { control |= t.marks[name] & presence })
	if sender, ok := catalog.SenderOf(n); ok {
		t.traceSend(n, sender, control)
		return
	}
	if mayHoldGraphs(n) {
		t.traceSubgraphs(n, top, control)
		return
	}

	op := t.opOf(n)
	var read, stored mark
	for i, name := range n.Inputs {
		if m := t.marks[name] & content; m != 0 && !t.takesTrigger(n, i) {
			port := catalog.PortAt(op.Inputs, i)
			if read |= m; port.Flow != catalog.FlowPassing {
				stored |= m
			}
			if isSyscall(n, "When") || op.HasEvents() && !port.Kept {
				control |= presence
			}
		}
	}
	switch {
	case isSyscall(n, "Arrive"):
		t.add("join "+ir.Attr(n, "join", ""), read|control)
	case isSyscall(n, "Collect"):
		read |= asContent(t.marks["join "+n.Name])
	case isSyscall(n, "End", "Retry", "EnterRound", "LeaveRound", "Done"):
		t.traceState(top, progress, stored|control)
	case isSyscall(n, "Rounds", "Progress"):
		if t.traceState(top, progress, 0) != 0 {
			read, control = content, presence
		}
	case op.State != catalog.Pure:
		if stored |= control; op.State != catalog.Writes {
			stored = 0
		}
		state := t.traceState(top, catalog.KeptBy(n), stored)
		if read |= asContent(state); isSyscall(n, "Held", "Repeat") {
			control |= state & presence // these fire only as far as the ops that write their state do
		}
	}
	for i, name := range n.Outputs {
		switch catalog.PortAt(op.Outputs, i).Flow {
		case catalog.FlowSource:
			t.add(name, content|control)
		case catalog.FlowSummary:
			t.add(name, control)
		default:
			t.add(name, read|control)
		}
	}
}

// traceState adds a mark to a state on each class that runs top, and gives the marks that it has.
func (t *tracer) traceState(top *ir.Node, keeper string, stored mark) (read mark) {
	for _, class := range t.places.classesOf(top) {
		state := class + " " + keeper
		t.add(state, stored)
		read |= t.marks[state]
	}
	return read
}

func (t *tracer) traceSend(n *ir.Node, sender catalog.Sender, control mark) {
	if t.any(n.Inputs[:sender.FirstValue]) {
		control = presence
	}
	for _, name := range n.Outputs[:sender.FirstReceived] {
		t.add(name, control)
	}
	if sender.Kind == ir.MessageReply { // the request's close tells who answered
		request := t.places.arrivesIn[n].source
		asker, _ := catalog.SenderOf(request)
		for _, name := range request.Outputs[1:asker.FirstReceived] {
			t.add(name, control)
		}
	}
	if recv := t.recvs[n]; recv != nil {
		for _, name := range recv.Outputs {
			t.add(name, control)
		}
		for i, name := range n.Inputs[sender.FirstValue:] {
			t.add(recv.Outputs[catalog.RecvData+i], t.marks[name])
		}
	}
}

// traceSubgraphs handles If and Loop. A Loop's first two inputs, and its body's first output, decide
// how often the body runs; the others are carried.
func (t *tracer) traceSubgraphs(n, top *ir.Node, control mark) {
	conditions, skipped := n.Inputs, 0
	if n.Op == "Loop" {
		body := n.Subgraphs()[0]
		conditions, skipped = append(slices.Clone(n.Inputs[:min(2, len(n.Inputs))]), body.Outputs[0].Name), 1
		for i := 2; i < len(n.Inputs); i++ {
			t.add(body.Inputs[i].Name, asContent(t.marks[n.Inputs[i]]|t.marks[body.Outputs[i-1].Name]))
			if i-2 < len(n.Outputs) {
				t.add(n.Outputs[i-2], t.marks[n.Inputs[i]])
			}
		}
	}
	inner := control
	if t.any(conditions) {
		inner = presence
	}
	for _, g := range n.Subgraphs() {
		for _, node := range g.Nodes {
			t.trace(node, top, inner)
		}
		for i, name := range n.Outputs {
			t.add(name, asContent(t.marks[g.Outputs[skipped+i].Name]|inner)|control)
		}
	}
}

func (t *tracer) any(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return t.marks[name] != 0 })
}

// asContent is the mark of something that records whether, or with what, a marked value came.
func asContent(m mark) mark {
	if m != 0 {
		return content
	}
	return 0
}
