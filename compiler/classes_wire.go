package compiler

import (
	"cmp"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// ownClass tags peers of the class that holds the value, until that is known.
const ownClass = "@self"

// arrivalKey is what Sends, or Replies, must share to arrive in one execution.
type arrivalKey struct {
	from *handler
	to   string
}

// arrivalOf is the handler at the far end of n, which runs in h; or nil if n was blamed.
func (c *classifier) arrivalOf(n *ir.Node, h *handler, event ir.Event) *handler {
	to, opener := c.origin(n.Inputs[0])
	key := arrivalKey{h, to}
	arrival := c.arrivals[key]
	switch class := c.classIn(n.Inputs[0], h); {
	case event == ir.EventReply && !opensRequest(opener, to):
		c.blame(n, "it replies to no request: its first input must come straight from a Request; use that request's Reply, or Send to a Sender")
		return nil
	case event == ir.EventReply && arrival == nil:
		asker := c.runsIn[opener][0]
		arrival = c.newHandler(asker.class, event, asker, opener)
	case event != ir.EventReply && class == "":
		c.blame(n, "the class of its destination is unknown; take it from a PeerSelector or a Sender, and record a cell's Hold before its Held")
		return nil
	case event == ir.EventRequest || arrival == nil:
		arrival = c.newHandler(class, event, nil, n)
	}
	if event != ir.EventRequest {
		c.arrivals[key] = arrival
	}
	arrival.arrivals = append(arrival.arrivals, n)
	c.arrivesIn[n] = arrival
	return arrival
}

func opensRequest(n *ir.Node, value string) bool {
	if n == nil {
		return false
	}
	sender, ok := catalog.SenderOf(n)
	return ok && sender.Kind == ir.MessageRequest && n.Outputs[sender.FirstReceived+catalog.RecvRequest] == value
}

// classIn is the class of the peers in a value that h has, or empty.
func (c *classifier) classIn(value string, h *handler) string {
	if class := c.peerClass[value]; class != ownClass {
		return class
	}
	return h.class
}

// orHome is the class, or for ownClass that which runs n.
func (c *classifier) orHome(class string, n *ir.Node) string {
	if class == ownClass && c.runsIn[n] != nil {
		return c.runsIn[n][0].class
	}
	return class
}

// tagPeers gives each output of n that holds peers the class of those peers.
func (c *classifier) tagPeers(n *ir.Node) {
	if sender, ok := catalog.SenderOf(n); ok && c.arrivesIn[n] != nil {
		h, far := c.runsIn[n][0], n.Outputs[sender.FirstReceived:]
		c.tag(n.Outputs[:sender.FirstReceived], c.arrivesIn[n].class)
		c.tag(far[:catalog.RecvData], h.class)
		for i, value := range n.Inputs[sender.FirstValue:] {
			c.tag(far[catalog.RecvData+i:][:1], c.classIn(value, h))
		}
		return
	}
	keeper := catalog.KeptBy(n)
	switch {
	case keeper != "" && n.Domain == ir.RolePeerSelector.Domain():
		class := cmp.Or(c.out.Slot(keeper).Class, ownClass)
		n.Meta[ir.MetaPeerClass] = class
		c.tag(n.Outputs, class)
	case isSyscall(n, "Self"):
		c.tag(n.Outputs, ownClass)
	case isSyscall(n, "Barrier"):
		for i, value := range n.Inputs {
			c.tag(n.Outputs[i:i+1], c.peerClass[value])
		}
	case len(c.peerClass) > 0:
		class := c.inheritedClass(n)
		if keeper != "" && n.Domain == ir.DomainSyscall {
			kept := c.keptClass[keeper]
			if class != "" && kept != "" && c.orHome(class, n) != c.orHome(kept, n) {
				c.blame(n, "it keeps peers of the class %s in a cell or loop that also keeps those of the class %s; use one for each class", c.orHome(class, n), c.orHome(kept, n))
			}
			class = cmp.Or(class, kept)
			c.keptClass[keeper] = class
		}
		c.tag(n.Outputs, class)
	}
}

// inheritedClass is the one class of all the peers that n reads; empty if there are none or several.
func (c *classifier) inheritedClass(n *ir.Node) string {
	var classes []string
	for i, value := range append(slices.Clip(n.Inputs), captures(n)...) {
		if class := c.peerClass[value]; class != "" && !c.takesTrigger(n, i) {
			classes = append(classes, class)
		}
	}
	if classes = slices.Compact(classes); len(classes) != 1 {
		return ""
	}
	return classes[0]
}

func (c *classifier) tag(values []string, class string) {
	if class == "" {
		return
	}
	for _, value := range values {
		if kind := c.out.Types[value].Kind; kind == ir.KindPeerID || kind == ir.KindPeers || kind == ir.KindBundle {
			c.peerClass[value] = class
		}
	}
}

// takesTrigger reports whether n only waits for its i-th input, and does not read it.
func (u *unit) takesTrigger(n *ir.Node, i int) bool {
	port := catalog.PortAt(u.opOf(n).Inputs, i)
	return i < len(n.Inputs) && port != nil && port.Type.Kind == ir.KindTrigger
}
