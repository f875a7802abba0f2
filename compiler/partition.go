package compiler

import (
	"fmt"
	"slices"
	"strconv"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// partition makes one graph for each class, and within it one for each handler. A handler's graph
// takes the values of its event, and then those that it reads of its ancestors.
func partition(u *unit) {
	p := &partitioner{unit: u, built: map[*handler]*ir.Handler{}, captured: map[capture]bool{}, exported: map[string]int{}}
	for _, class := range u.places.classes {
		part := &ir.Partition{Class: class, Graph: &ir.Graph{Name: class}}
		for _, h := range u.places.handlers[class] {
			part.Handlers = append(part.Handlers, p.newHandler(h))
		}
		u.out.Partitions = append(u.out.Partitions, part)
	}
	for _, n := range u.graph.Nodes {
		p.addEvents(n)
	}
	for _, n := range u.graph.Nodes {
		p.addNode(n)
	}
	for _, part := range u.out.Partitions {
		p.describe(part)
	}
}

type partitioner struct {
	*unit
	built    map[*handler]*ir.Handler
	captured map[capture]bool
	// exported is a value's place among the outputs of its handler's graph.
	exported map[string]int
}

type capture struct {
	by    *handler
	value string
}

func (p *partitioner) newHandler(h *handler) *ir.Handler {
	built := &ir.Handler{Name: h.String(), Event: h.event, Parent: -1, Graph: &ir.Graph{Name: "handler" + strconv.Itoa(h.index)}}
	if h.parent != nil {
		built.Parent = h.parent.index
	}
	if h.source != nil {
		built.Source = h.source.Name
	}
	p.built[h] = built
	return built
}

func (p *partitioner) info(name string) ir.ValueInfo {
	return ir.ValueInfo{Name: name, Type: p.out.Types[name]}
}

// addEvents makes the outputs that n gives in later executions the inputs of their handlers.
func (p *partitioner) addEvents(n *ir.Node) {
	runsIn := p.places.runsIn[n]
	first := true
	for _, name := range n.Outputs {
		h := p.places.home[name]
		if h == nil || slices.Contains(runsIn, h) {
			continue
		}
		built := p.built[h]
		if start := len(built.Graph.Inputs); first && n.Is(ir.DomainWire, "Recv") {
			built.Recvs = append(built.Recvs, ir.Span{Start: start, End: start + len(n.Outputs)})
		}
		built.Graph.Inputs = append(built.Graph.Inputs, p.info(name))
		if first && runsIn == nil {
			graph := p.out.Partition(h.class).Graph
			graph.Nodes = append(graph.Nodes, n)
		}
		first = false
	}
}

func (p *partitioner) addNode(n *ir.Node) {
	local := n
	if op := p.opOf(n); op.HasEvents() {
		c := *n
		c.Outputs = nil
		if op.Outputs[0].Event == "" {
			c.Outputs = n.Outputs[:1]
		}
		local = &c
	}
	_, locked := p.stateOf(n)
	for _, h := range p.places.runsIn[n] {
		built := p.built[h]
		built.Graph.Nodes = append(built.Graph.Nodes, local)
		for _, lock := range locked {
			if !slices.Contains(built.Locks, lock) {
				built.Locks = append(built.Locks, lock)
			}
		}
		eachRead(n, func(name string) { p.capture(h, name) })
		if graph := p.out.Partition(h.class).Graph; len(graph.Nodes) == 0 || graph.Nodes[len(graph.Nodes)-1] != n {
			graph.Nodes = append(graph.Nodes, n)
		}
	}
}

func (p *partitioner) capture(h *handler, name string) {
	home := p.places.home[name]
	if home == nil || home == h || p.captured[capture{h, name}] {
		return
	}
	p.captured[capture{h, name}] = true
	output, ok := p.exported[name]
	if !ok {
		graph := p.built[home].Graph
		output, graph.Outputs = len(graph.Outputs), append(graph.Outputs, p.info(name))
		p.exported[name] = output
	}
	built := p.built[h]
	built.Graph.Inputs = append(built.Graph.Inputs, p.info(name))
	built.Captures = append(built.Captures, ir.Capture{Handler: home.index, Output: output})
}

// describe says what a node of the class needs, and what it offers.
func (p *partitioner) describe(part *ir.Partition) {
	used := map[string]bool{}
	for _, top := range part.Graph.Nodes {
		keepers, _ := p.stateOf(top)
		for _, keeper := range keepers {
			used[keeper] = true
		}
		top.Walk(func(n *ir.Node) {
			switch {
			case n.Domain == ir.RoleDataSource.Domain() && !n.IsSet("test"):
				part.HoldsData = true
			case isSyscall(n, "Rounds"):
				part.Rounds = p.roundCount(n)
			case isSyscall(n, "HostInput") && len(part.Ports) == maxPorts:
				p.blame(n, "the class %s has more than %d ports; give one port several fields", part.Class, maxPorts)
			case isSyscall(n, "HostInput"):
				p.addPort(part, n)
			}
		})
	}
	for _, slot := range p.out.Slots {
		if used[slot.Name] {
			part.Slots = append(part.Slots, slot)
		}
	}
	if len(used) > ir.MaxLocks {
		p.errs = append(p.errs, fmt.Errorf("the class %s uses %d slots and cells; the limit is %d, so keep values together with Bundle", part.Class, len(used), ir.MaxLocks))
	}
}

func (p *partitioner) roundCount(n *ir.Node) (count int64) {
	for _, input := range n.Inputs[1:] {
		_, from := p.places.origin(input)
		value := ir.Attr[*tensor.Tensor](from, "value", nil)
		if !from.Is("", "Constant") || value == nil {
			p.blame(n, "its count comes from %s, but must be a parameter or a constant; pass several to have them added", from.Where())
			return 0
		}
		count += max(0, tensor.As[int64](value)[0])
	}
	return count
}

func (p *partitioner) addPort(part *ir.Partition, n *ir.Node) {
	port := ir.Port{Name: ir.Attr(n, "port", "")}
	names, defaults := ir.Attr(n, "fields", []string{}), ir.Attr(n, "defaults", []string{})
	if slices.ContainsFunc(part.Ports, func(other ir.Port) bool { return other.Name == port.Name }) {
		p.blame(n, "the class %s has two ports named %q; give each a name of its own", part.Class, port.Name)
	}
	// A port without fields gives a trigger.
	if bare := len(names) == 0 && len(n.Outputs) == 1 && p.out.Types[n.Outputs[0]].Kind == ir.KindTrigger; !bare && len(names) != len(n.Outputs) {
		p.blame(n, "it names %d fields but gives %d values", len(names), len(n.Outputs))
		return
	}
	for i, name := range names {
		field := ir.PortField{Name: name, Type: p.out.Types[n.Outputs[i]]}
		if i < len(defaults) && defaults[i] != "" {
			number, err := strconv.ParseFloat(defaults[i], 64)
			if err != nil || field.Type.Elem == tensor.Undefined || len(field.Type.Shape) > 0 {
				p.blame(n, "the field %q cannot have the default %q; give a default only to a scalar, as a number", name, defaults[i])
				continue
			}
			field.Default = tensor.Scalar(number).Cast(field.Type.Elem)
		}
		port.Fields = append(port.Fields, field)
	}
	part.Ports = append(part.Ports, port)
}
