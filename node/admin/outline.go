package admin

import (
	"cmp"
	"slices"

	"bbnode/ir"
)

// Outline is a compiled program as a sequence for people to read.
type Outline struct {
	Name    string         `json:"name"`
	Classes []OutlineClass `json:"classes"`
	// Steps are the handlers of all classes. Each comes after the one that leads to it.
	Steps []Step `json:"steps"`
}

// OutlineClass is a class of an [Outline].
type OutlineClass struct {
	Name      string `json:"name"`
	HoldsData bool   `json:"holds_data"`
	SendsData bool   `json:"sends_data"`
}

// Step is a handler of an [Outline].
type Step struct {
	Class string   `json:"class"`
	Name  string   `json:"name"`
	Event ir.Event `json:"event"`
	// Source is the op whose event it is, if one is. Module is where that op, or else the
	// handler's first, was recorded.
	Source string `json:"source"`
	Module string `json:"module"`
	// Port is set for a host input.
	Port string `json:"port,omitempty"`
	// Ops are its role, wire and control ops, each once.
	Ops []StepOp `json:"ops"`
	// Arrivals are the wire edges that end in it.
	Arrivals []Arrival `json:"arrivals"`
}

// StepOp is an op of a [Step]. Only a role op has a slot.
type StepOp struct {
	Op   string `json:"op"`
	Slot string `json:"slot,omitempty"`
}

// Arrival is a wire edge, seen from its end.
type Arrival struct {
	From string `json:"from"`
	Name string `json:"name"`
	Type string `json:"type"`
	// Data is set if the value is, or was made from, a node's data.
	Data bool `json:"data"`
}

// OutlineOf walks the program depth first from the handlers that nothing leads to, along a
// handler's wire edges before its children, so that a request, its reply and its close read in
// that order. The outline of nil is empty.
func OutlineOf(program *ir.Compiled) Outline {
	o := outliner{Outline{Classes: []OutlineClass{}, Steps: []Step{}}, program, map[site][]Arrival{}, map[site]bool{}}
	if program == nil {
		return o.Outline
	}
	o.Name = program.Name
	for _, edge := range program.Edges {
		end := o.endOf(edge)
		o.arrivals[end] = append(o.arrivals[end], Arrival{edge.From, edge.Name, edge.Type.Brief(), edge.Data})
	}
	for _, p := range program.Partitions {
		o.Classes = append(o.Classes, OutlineClass{p.Class, p.HoldsData, p.SendsData})
		for i, h := range p.Handlers {
			if at := (site{p, i}); h.Parent < 0 && o.arrivals[at] == nil {
				o.visit(at)
			}
		}
	}
	return o.Outline
}

type site struct {
	partition *ir.Partition
	handler   int
}

type outliner struct {
	Outline
	program  *ir.Compiled
	arrivals map[site][]Arrival
	visited  map[site]bool
}

func (o *outliner) endOf(edge ir.Edge) site { return site{o.program.Partition(edge.To), edge.Handler} }

func (o *outliner) visit(at site) {
	if o.visited[at] {
		return
	}
	o.visited[at] = true
	o.Steps = append(o.Steps, stepOf(at, o.arrivals[at]))
	handlers := at.partition.Handlers
	for _, n := range handlers[at.handler].Graph.Nodes {
		for _, id := range ir.Attr(n, "edges", []int64{}) {
			o.visit(o.endOf(o.program.Edges[id]))
		}
	}
	for i, h := range handlers {
		if child := (site{at.partition, i}); h.Parent == at.handler && o.arrivals[child] == nil {
			o.visit(child)
		}
	}
}

func stepOf(at site, arrivals []Arrival) Step {
	h := at.partition.Handlers[at.handler]
	step := Step{Class: at.partition.Class, Name: h.Name, Event: h.Event, Ops: []StepOp{}, Arrivals: orEmpty(arrivals)}
	for _, n := range at.partition.Graph.Nodes {
		if h.Source != "" && n.Name == h.Source {
			step.Source, step.Module, step.Port = n.Op, n.Meta[ir.MetaInstance], ir.Attr(n, "port", "")
		}
	}
	for _, top := range h.Graph.Nodes {
		step.Module = cmp.Or(step.Module, top.Meta[ir.MetaInstance])
		top.Walk(func(n *ir.Node) {
			op := StepOp{n.Op, n.Meta[ir.MetaSlot]}
			if n.Domain != "" && !slices.Contains(step.Ops, op) {
				step.Ops = append(step.Ops, op)
			}
		})
	}
	return step
}
