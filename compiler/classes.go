package compiler

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// soleClass is the class of a program that names none.
const soleClass = "peer"

// inferClasses finds the handler, and with it the home class, of every op.
//
// Going forward, an op belongs to the deepest handler among those of its inputs, which must lie on
// one line of descent; its event outputs begin new handlers. An op whose inputs follow from no event
// floats. Going backward, each floating op is put in the handlers that need it, or else in start.
func inferClasses(u *unit) {
	values := u.graph.CountDefined()
	u.places = &placement{
		classes: []string{founderClass(u.graph)}, handlers: map[string][]*handler{}, starts: map[string]*handler{},
		runsIn: make(map[*ir.Node][]*handler, len(u.graph.Nodes)), arrivesIn: map[*ir.Node]*handler{},
		aliases: map[string]string{}, home: make(map[string]*handler, values), producer: make(map[string]*ir.Node, values),
	}
	c := &classifier{
		unit: u, placement: u.places, floats: map[*ir.Node]bool{}, broken: map[string]bool{},
		peerClass: map[string]string{}, keptClass: map[string]string{}, arrivals: map[arrivalKey]*handler{},
	}
	for _, n := range u.graph.Nodes[u.bootstrapOps:] {
		if c.classify(n); len(c.classes) > maxClasses {
			u.blame(n, "the program has more than %d classes; let nodes that do the same share one", maxClasses)
			return
		}
	}
	if len(u.errs) > 0 {
		return
	}
	u.graph.Nodes = append(u.graph.Nodes[:u.bootstrapOps], c.body...)
	if c.sinkFloating(); len(u.errs) > 0 {
		return
	}
	u.placeBootstrap()
	u.stampPlaces()
}

func founderClass(g *ir.Graph) string {
	for _, n := range g.Nodes {
		if class := ir.Attr(n, "class", ""); class != "" && isSyscall(n, "Start", "HostInput") {
			return class
		}
	}
	return soleClass
}

type classifier struct {
	*unit
	*placement
	// body is the ops so far, with those that joins add.
	body   []*ir.Node
	floats map[*ir.Node]bool
	// broken values come from an op that was blamed; ops on them are not blamed again.
	broken map[string]bool
	// peerClass is the class of the peers in a value; keptClass, of those that a cell or loop keeps.
	peerClass, keptClass map[string]string
	arrivals             map[arrivalKey]*handler
}

func (c *classifier) classify(n *ir.Node) {
	errs, broken := len(c.errs), false
	eachRead(n, func(name string) { broken = broken || c.broken[name] })
	switch {
	case broken:
	case isSyscall(n, "Start"):
		c.pin(n, nil, c.start(ir.Attr(n, "class", "")))
	case isSyscall(n, "HostInput"):
		c.pin(n, nil, c.newHandler(c.orFounder(ir.Attr(n, "class", "")), ir.EventHost, nil, n))
	case isSyscall(n, "Collect"):
		c.placeCollect(n)
	case isSyscall(n, "Gate", "Barrier", "Any") && c.spansHandlers(n):
		c.placeJoin(n)
	default:
		c.place(n)
	}
	for _, name := range n.Outputs {
		if name != "" {
			c.producer[name] = n
			if broken || len(c.errs) > errs {
				c.broken[name] = true
			}
		}
	}
	if n.Is("", "Identity") {
		c.aliases[n.Outputs[0]], _ = c.origin(n.Inputs[0])
	}
	c.tagPeers(n)
	c.body = append(c.body, n)
}

// pin says that n runs in one handler, or in none if that is nil, and gives all its outputs a home.
func (c *classifier) pin(n *ir.Node, runsIn, outputs *handler) {
	if runsIn != nil {
		c.runsIn[n] = []*handler{runsIn}
	}
	for _, name := range n.Outputs {
		c.home[name] = outputs
	}
	delete(c.home, "")
}

func (c *classifier) place(n *ir.Node) {
	h, one, other := c.meet(n)
	if other != "" {
		c.blameMixing(n, one, other)
		return
	}
	op := c.opOf(n)
	if h == nil && !op.HasEvents() {
		c.floats[n] = true
		return
	}
	if h == nil {
		h = c.start("")
	}
	if h.depth >= maxHandlerDepth && op.HasEvents() {
		c.blame(n, "it follows %d waits, one after the other; use Repeat", maxHandlerDepth)
		return
	}
	c.pin(n, h, h)
	var last *handler
	for i, name := range n.Outputs {
		event := catalog.PortAt(op.Outputs, i).Event
		if event == "" {
			continue
		}
		if last == nil || last.event != event {
			if last = c.handlerOf(n, h, event); last == nil {
				return
			}
		}
		if name != "" {
			c.home[name] = last
		}
	}
}

func (c *classifier) handlerOf(n *ir.Node, h *handler, event ir.Event) *handler {
	switch event {
	case ir.EventSend, ir.EventRequest, ir.EventReply:
		return c.arrivalOf(n, h, event)
	case ir.EventFailure:
		return c.newHandler(h.class, event, nil, n)
	}
	return c.newHandler(h.class, event, h, n)
}

// meet is the handler that has all of n's inputs, or nil if they all float. If there can be none, it
// names two values that no execution has together.
func (c *classifier) meet(n *ir.Node) (deepest *handler, one, other string) {
	eachRead(n, func(name string) {
		switch h := c.home[name]; {
		case h == nil || h == deepest || other != "":
		case deepest == nil || commonAncestor(deepest, h) == deepest:
			deepest, one = h, name
		case commonAncestor(deepest, h) != h:
			other = name
		}
	})
	return deepest, one, other
}

func (c *classifier) blameMixing(n *ir.Node, one, other string) {
	a, b := c.home[one], c.home[other]
	if a.class != b.class {
		c.blame(n, "it mixes two classes: a value on %s, from %s, and one on %s, from %s; Send one of them to the other's class",
			a.class, c.producer[one].Where(), b.class, c.producer[other].Where())
		return
	}
	c.blame(n, "it mixes two handlers, whose values are never in one execution: %v, and %v; join them with Gate or Barrier, or keep one in a Cell", a, b)
}

func (c *classifier) sinkFloating() {
	copies := 0
	for _, n := range slices.Backward(c.body) {
		if c.floats[n] && c.runsIn[n] == nil && !n.Is("", "Constant") {
			c.runsIn[n] = []*handler{c.start("")}
		}
		slices.SortFunc(c.runsIn[n], func(a, b *handler) int { return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.index, b.index)) })
		handlers := slices.Compact(c.runsIn[n])
		if c.runsIn[n] = handlers; len(handlers) > 1 {
			c.checkRepeats(n, handlers)
		}
		eachRead(n, func(name string) {
			if from := c.producer[name]; c.floats[from] {
				c.runsIn[from] = append(c.runsIn[from], handlers...)
				copies += max(0, len(handlers)-1)
			}
		})
		if copies > maxOps {
			c.blame(n, "it follows from no event, so it would be repeated in too many handlers; compute it once, and keep it in a Cell")
			return
		}
	}
}

// checkRepeats refuses a floating op that would give one value to a handler, and another to a
// descendant that could as well have read the first: either may have been meant.
func (c *classifier) checkRepeats(n *ir.Node, handlers []*handler) {
	varies := false
	n.Walk(func(n *ir.Node) {
		varies = varies || catalog.KeptBy(n) != "" || isSyscall(n, "Clock", "Random", "Progress")
	})
	if !varies {
		return
	}
	runs := map[*handler]bool{}
	for _, h := range handlers { // a parent precedes its children
		for above := h.parent; above != nil; above = above.parent {
			if runs[above] {
				c.blame(n, "it would give one value in %v, and another in %v; record it inside On, once for each value that you want", above, h)
				return
			}
		}
		runs[h] = true
	}
}

func (u *unit) stampPlaces() {
	for _, n := range u.graph.Nodes {
		var indices []string
		for _, h := range u.places.runsIn[n] {
			indices = append(indices, strconv.Itoa(h.index))
		}
		if indices != nil {
			n.Meta[ir.MetaHomeClass] = strings.Join(u.places.classesOf(n), ",")
			n.Meta[ir.MetaHandler] = strings.Join(indices, ",")
		}
	}
}
