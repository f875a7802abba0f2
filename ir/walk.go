package ir

import (
	"iter"
	"maps"
	"slices"
)

// Subgraphs are the graphs among the node's attributes, ordered by the attribute's name.
func (n *Node) Subgraphs() []*Graph {
	if len(n.Attrs) == 0 {
		return nil // cheaper than beginning to range over a map
	}
	var names []string
	for name, value := range n.Attrs {
		if _, ok := value.(*Graph); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var graphs []*Graph
	for _, name := range names {
		graphs = append(graphs, n.Attrs[name].(*Graph))
	}
	return graphs
}

// Captures are the outer values that the node's sub-graphs read, wait for or give as outputs, in
// the order of first use.
func (n *Node) Captures() []string {
	graphs := n.Subgraphs()
	if len(graphs) == 0 {
		return nil
	}
	var captures []string
	captured := map[string]bool{}
	for _, g := range graphs {
		local := map[string]bool{"": true}
		for name := range g.Defined() {
			local[name] = true
		}
		use := func(names ...string) {
			for _, name := range names {
				if !local[name] && !captured[name] {
					captured[name] = true
					captures = append(captures, name)
				}
			}
		}
		for _, inner := range g.Nodes {
			use(inner.Inputs...)
			use(inner.After...)
			use(inner.Captures()...)
		}
		for _, out := range g.Outputs {
			use(out.Name)
		}
	}
	return captures
}

// Defined yields the names of the graph's own values: inputs, initializers and nodes' outputs.
func (g *Graph) Defined() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, in := range g.Inputs {
			if !yield(in.Name) {
				return
			}
		}
		for _, init := range g.Initializers {
			if !yield(init.Name) {
				return
			}
		}
		for _, n := range g.Nodes {
			for _, name := range n.Outputs {
				if name != "" && !yield(name) {
					return
				}
			}
		}
	}
}

// CountDefined is at least the number of names that [Graph.Defined] yields, to size a table by.
func (g *Graph) CountDefined() int {
	count := len(g.Inputs) + len(g.Initializers)
	for _, n := range g.Nodes {
		count += len(n.Outputs)
	}
	return count
}

// Walk calls visit for n and then for every node of its sub-graphs.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, g := range n.Subgraphs() {
		for _, inner := range g.Nodes {
			inner.Walk(visit)
		}
	}
}

// AllNodes yields the graph's nodes, each followed by those of its sub-graphs.
func (g *Graph) AllNodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { g.yieldNodes(yield) }
}

func (g *Graph) yieldNodes(yield func(*Node) bool) bool {
	for _, n := range g.Nodes {
		if !yield(n) {
			return false
		}
		for _, sub := range n.Subgraphs() {
			if !sub.yieldNodes(yield) {
				return false
			}
		}
	}
	return true
}

// Clone copies g and its sub-graphs. Tensors and types are immutable, and so are shared.
func (g *Graph) Clone() *Graph {
	c := *g
	c.Inputs, c.Outputs, c.Values = slices.Clone(g.Inputs), slices.Clone(g.Outputs), slices.Clone(g.Values)
	c.Initializers = slices.Clone(g.Initializers)
	c.Attrs, c.Meta = g.Attrs.clone(), maps.Clone(g.Meta)
	c.Nodes = slices.Clone(g.Nodes)
	for i, n := range c.Nodes {
		c.Nodes[i] = n.Clone()
	}
	return &c
}

// Clone copies n and its sub-graphs. Tensors are shared.
func (n *Node) Clone() *Node {
	c := *n
	c.Inputs, c.Outputs, c.After = slices.Clone(n.Inputs), slices.Clone(n.Outputs), slices.Clone(n.After)
	c.Attrs, c.Meta = n.Attrs.clone(), maps.Clone(n.Meta)
	return &c
}

func (a Attrs) clone() Attrs {
	c := maps.Clone(a)
	for name, value := range c {
		switch value := value.(type) {
		case *Graph:
			c[name] = value.Clone()
		case []int64:
			c[name] = slices.Clone(value)
		case []float32:
			c[name] = slices.Clone(value)
		case []string:
			c[name] = slices.Clone(value)
		}
	}
	return c
}
