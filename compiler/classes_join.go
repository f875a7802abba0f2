package compiler

import (
	"maps"
	"slices"
	"strconv"

	"bbnode/ir"
)

// spansHandlers reports whether a Gate, Barrier or Any must join several executions.
func (c *classifier) spansHandlers(n *ir.Node) bool {
	deepest, _, other := c.meet(n)
	if other != "" {
		return true
	}
	// An Any cannot wait for its deepest input: one in an ancestor may be the only one to come.
	return n.Op == "Any" && slices.ContainsFunc(n.Inputs, func(name string) bool {
		return c.home[name] != nil && c.home[name] != deepest
	})
}

// placeJoin hands each input over with an Arrive in its own handler. What follows the join is a new
// handler, below the deepest one that all the inputs follow from.
func (c *classifier) placeJoin(n *ir.Node) {
	_, first, _ := c.meet(n)
	class := c.home[first].class
	ancestor := c.home[first]
	for i := range n.Inputs {
		arrive := newArrive(n, i, n.After)
		h, one, other := c.meet(arrive)
		if h == nil && n.Op == "Barrier" { // from the start it would come only once
			h, arrive.After = c.home[first], []string{first}
		} else if h == nil {
			h = c.start(class)
		} else if other == "" && h.class != class {
			one, other = first, one
		}
		if other != "" {
			c.blameMixing(n, one, other)
			return
		}
		c.pin(arrive, h, nil)
		c.body = append(c.body, arrive)
		ancestor = commonAncestor(ancestor, h)
	}
	c.pin(n, nil, c.newHandler(class, ir.EventResume, ancestor, n))
}

// placeCollect hands the value over in the reply's handler, and runs the op at the request's close.
func (c *classifier) placeCollect(n *ir.Node) {
	h := c.home[n.Inputs[0]]
	if h == nil || h.event != ir.EventReply {
		c.blame(n, "its value does not come from the handler of a reply; give it a Reply's Data, or something made from it")
		return
	}
	arrive := newArrive(n, 0, nil)
	c.pin(arrive, h, nil)
	c.body = append(c.body, arrive)

	const closedPort = 1
	request := h.source
	n.Inputs[0], n.After = "", append(n.After, request.Outputs[closedPort])
	if c.place(n); c.runsIn[n] != nil && (c.runsIn[n][0].event != ir.EventClose || c.runsIn[n][0].source != request) {
		c.blame(n, "it must run at the close of %s; record it under On(Closed)", request.Where())
	}
	if class := c.arrivesIn[request].class; len(n.Inputs) == 1 || class == h.class {
		c.tag(n.Outputs, class)
	}
}

func newArrive(join *ir.Node, port int, after []string) *ir.Node {
	return &ir.Node{
		Domain: ir.DomainSyscall, Op: "Arrive", Name: join.Name + "." + strconv.Itoa(port),
		Inputs: []string{join.Inputs[port]}, After: after,
		Attrs: ir.Attrs{"join": join.Name, "op": join.Op, "port": int64(port)}, Meta: maps.Clone(join.Meta),
	}
}
