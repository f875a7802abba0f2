package eval

import (
	"errors"
	"fmt"

	"bbnode/ir"
)

// leftOut is the slot that stands for every input without a name. It is always empty.
const leftOut = 0

// block is a graph or sub-graph whose values are indices into a frame's slots.
type block struct {
	inputs, outputs []int
	// reads tells, for each input, whether a node or an output refers to it.
	reads []bool
	steps []*step
	// unread are the inputs that die at once, and last the values that live to the block's end.
	unread, last []int
}

// step is a node.
type step struct {
	node *ir.Node
	// Either kernel or control is set.
	kernel  Kernel
	control func(*Frame, *step) error
	in, out []int
	// needs must be present for the step to fire; dead are dropped after it, fired or not.
	needs, dead []int
	wanted      []bool
	// keeps is set if the kernel may hold on to its values after it returns.
	keeps bool
	// index numbers the step in its plan, and firstOutput its outputs.
	index, firstOutput int
}

// scope is a graph while it is compiled.
type scope struct {
	outer *scope
	slots map[string]int
	// owned are the slots that the graph fills on each run.
	owned []int
}

type compiler struct {
	plan *Plan
	bind Binder
	// lastUse has, for each slot, the last step of the slot's own graph that makes or reads it.
	lastUse []*step
	read    []bool
}

// Compile prepares g, whose nodes must be in an order in which they can run. If and Loop are the
// evaluator's own; every other node, in their bodies too, is given to bind.
func Compile(g *ir.Graph, bind Binder) (*Plan, error) {
	c := &compiler{plan: &Plan{}, bind: bind}
	c.newSlot(nil) // leftOut
	root, err := c.graph(g, nil)
	if err != nil {
		return nil, err
	}
	c.plan.root = root
	return c.plan, nil
}

func (c *compiler) newSlot(initial ir.Value) int {
	c.plan.initial = append(c.plan.initial, slot{value: initial})
	c.lastUse = append(c.lastUse, nil)
	c.read = append(c.read, false)
	return len(c.read) - 1
}

// define gives a slot to a value that is made anew on each run.
func (c *compiler) define(sc *scope, name string, maker *step) int {
	index := c.newSlot(nil)
	c.lastUse[index] = maker
	sc.owned = append(sc.owned, index)
	if name != "" {
		sc.slots[name] = index
	}
	return index
}

// use finds the slot of a value that reader reads. A value of an outer graph is kept alive by the
// node that captures it, not by the reader.
func (c *compiler) use(sc *scope, name string, reader *step) (int, error) {
	for s := sc; s != nil; s = s.outer {
		if index, ok := s.slots[name]; ok {
			c.read[index] = true
			if s == sc {
				c.lastUse[index] = reader
			}
			return index, nil
		}
	}
	return 0, fmt.Errorf("the value %q is read before anything makes it", name)
}

func (c *compiler) graph(g *ir.Graph, outer *scope) (*block, error) {
	sc := &scope{outer: outer, slots: make(map[string]int, len(g.Nodes))}
	b := &block{steps: make([]*step, len(g.Nodes))}
	for _, initializer := range g.Initializers {
		sc.slots[initializer.Name] = c.newSlot(initializer.Tensor)
	}
	for _, input := range g.Inputs {
		b.inputs = append(b.inputs, c.define(sc, input.Name, nil))
	}
	for i, node := range g.Nodes {
		s, err := c.node(node, sc)
		if err != nil {
			return nil, blame(node, err)
		}
		b.steps[i] = s
	}
	for _, output := range g.Outputs {
		index, err := c.use(sc, output.Name, nil)
		if err != nil {
			return nil, fmt.Errorf("an output of the graph %q: %w", g.Name, err)
		}
		b.outputs = append(b.outputs, index)
	}
	c.planLifetimes(b, sc)
	return b, nil
}

func (c *compiler) planLifetimes(b *block, sc *scope) {
	for _, index := range sc.owned {
		switch s := c.lastUse[index]; {
		case s != nil:
			s.dead = append(s.dead, index)
		case c.read[index]:
			b.last = append(b.last, index)
		default:
			b.unread = append(b.unread, index)
		}
	}
	for _, index := range b.inputs {
		b.reads = append(b.reads, c.read[index])
	}
	for _, s := range b.steps {
		for _, index := range s.out {
			s.wanted = append(s.wanted, c.read[index])
		}
	}
}

func (c *compiler) node(n *ir.Node, sc *scope) (*step, error) {
	p := c.plan
	s := &step{node: n, index: p.steps, firstOutput: p.outputs, keeps: n.Domain != "" && n.Domain != ir.DomainKernel}
	p.steps++
	p.outputs += len(n.Outputs)
	p.ports = max(p.ports, len(n.Inputs), len(n.Outputs))
	if err := c.reads(s, sc); err != nil {
		return nil, err
	}
	var err error
	switch {
	case n.Domain == "" && n.Op == "If":
		s.control, err = c.branch(n, sc)
	case n.Domain == "" && n.Op == "Loop":
		s.control, err = c.loop(n, sc)
	default:
		s.kernel, err = c.bind(n)
	}
	for _, name := range n.Outputs {
		s.out = append(s.out, c.define(sc, name, s))
	}
	return s, err
}

// reads finds the slots that a step reads or waits for.
func (c *compiler) reads(s *step, sc *scope) error {
	n := s.node
	takesAbsent := n.Domain == ir.DomainSyscall && n.Op == "Any"
	s.in = make([]int, len(n.Inputs))
	for i, name := range n.Inputs {
		if name == "" {
			s.in[i] = leftOut
			continue
		}
		index, err := c.use(sc, name, s)
		if err != nil {
			return err
		}
		s.in[i] = index
		if !takesAbsent {
			s.needs = append(s.needs, index)
		}
	}
	for _, names := range [][]string{n.After, n.Captures()} {
		for _, name := range names {
			index, err := c.use(sc, name, s)
			if err != nil {
				return err
			}
			s.needs = append(s.needs, index)
		}
	}
	return nil
}

func (c *compiler) subgraph(n *ir.Node, attr string, sc *scope) (*block, error) {
	g := ir.Attr[*ir.Graph](n, attr, nil)
	if g == nil {
		return nil, fmt.Errorf("the graph attribute %s is missing", attr)
	}
	return c.graph(g, sc)
}

// blame attributes err to n, unless a node of a sub-graph has it already.
func blame(n *ir.Node, err error) error {
	if inner, ok := errors.AsType[*Error](err); ok && len(n.Subgraphs()) > 0 {
		return inner
	}
	return &Error{n, err}
}
