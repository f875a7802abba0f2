package compiler

import (
	"cmp"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// handler is an event of one class. Handlers form trees: an execution of one may read the values
// of the executions of its ancestors that led to it.
type handler struct {
	class  string
	event  ir.Event
	parent *handler
	depth  int
	// source is the op whose event it is; nil for start and bootstrap.
	source *ir.Node
	// arrivals are the sending ops whose values begin an execution together.
	arrivals []*ir.Node
	// index is its place among the handlers of its class.
	index int
}

func (h *handler) String() string {
	switch {
	case h.source == nil:
		return string(h.event)
	case h.arrivals != nil:
		return "the arrival of " + h.arrivals[0].Where()
	case h.event == ir.EventHost:
		return "the host input " + ir.Attr(h.source, "port", "")
	case h.event == ir.EventResume:
		return "what follows " + h.source.Where()
	}
	return "the " + string(h.event) + " of " + h.source.Where()
}

// commonAncestor is the deepest handler that both descend from, or nil.
func commonAncestor(a, b *handler) *handler {
	for a != b && a != nil && b != nil {
		if a.depth < b.depth {
			a, b = b, a
		}
		a = a.parent
	}
	if a != b {
		return nil
	}
	return a
}

// placement says where each op runs and where each value lives.
type placement struct {
	// classes has the founder's first.
	classes  []string
	handlers map[string][]*handler
	starts   map[string]*handler
	// runsIn has one handler for most ops. One that follows from no event runs in each handler that
	// needs it. A join of several handlers has none.
	runsIn map[*ir.Node][]*handler
	// home is the handler whose executions have a value, unless it follows from no event.
	home     map[string]*handler
	producer map[string]*ir.Node
	// aliases has, for the output of each Identity, the value that it goes back to.
	aliases map[string]string
	// arrivesIn is the handler at the far end of each sending op.
	arrivesIn map[*ir.Node]*handler
}

func (p *placement) newHandler(class string, event ir.Event, parent *handler, source *ir.Node) *handler {
	if !slices.Contains(p.classes, class) {
		p.classes = append(p.classes, class)
	}
	h := &handler{class: class, event: event, parent: parent, source: source, index: len(p.handlers[class])}
	if parent != nil {
		h.depth = parent.depth + 1
	}
	p.handlers[class] = append(p.handlers[class], h)
	return h
}

// start is the start handler of a class; that of the founder's class for an empty name.
func (p *placement) start(class string) *handler {
	class = p.orFounder(class)
	if p.starts[class] == nil {
		p.starts[class] = p.newHandler(class, ir.EventStart, nil, nil)
	}
	return p.starts[class]
}

func (p *placement) orFounder(class string) string {
	if class == "" {
		return p.classes[0]
	}
	return class
}

// classesOf is the classes that run n.
func (p *placement) classesOf(n *ir.Node) []string {
	var classes []string
	for _, h := range p.runsIn[n] {
		if !slices.Contains(classes, h.class) {
			classes = append(classes, h.class)
		}
	}
	return classes
}

// origin looks through the Identity ops that carry a value out of a module.
func (p *placement) origin(name string) (string, *ir.Node) {
	name = cmp.Or(p.aliases[name], name)
	return name, p.producer[name]
}

// stateOf names the slots and cells that n and its sub-graphs use, and those of them that it locks.
func (u *unit) stateOf(top *ir.Node) (used, locked []string) {
	top.Walk(func(n *ir.Node) {
		if keeper := catalog.KeptBy(n); keeper != "" && !isSyscall(n, "Repeat", "Next", "Break") {
			used = append(used, keeper)
			if u.opOf(n).State != catalog.Pure {
				locked = append(locked, keeper)
			}
		}
	})
	return used, locked
}
