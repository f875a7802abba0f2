package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Check reports the first value of g or its sub-graphs that is undefined, defined twice, or read
// before it is made, as one in a cycle must be.
func (g *Graph) Check() error { return checkGraph(g, nil, 0) }

// scope is the values that are defined so far in a graph and in those around it.
type scope struct {
	graph   *Graph
	defined map[string]bool
	outer   *scope
}

func checkGraph(g *Graph, outer *scope, depth int) error {
	if depth > MaxGraphDepth {
		return fmt.Errorf("graphs are nested more than %d deep", MaxGraphDepth)
	}
	s := &scope{g, make(map[string]bool, g.CountDefined()), outer}
	for _, in := range g.Inputs {
		if err := s.define(in.Name); err != nil {
			return fmt.Errorf("an input of graph %q %w", g.Name, err)
		}
	}
	for _, init := range g.Initializers {
		if err := s.define(init.Name); err != nil {
			return fmt.Errorf("an initializer of graph %q %w", g.Name, err)
		}
	}
	for _, n := range g.Nodes {
		if err := s.checkNode(n, depth); err != nil {
			return err
		}
	}
	for _, out := range g.Outputs {
		if !s.sees(out.Name) {
			return fmt.Errorf("nothing produces the output %q of graph %q", out.Name, g.Name)
		}
	}
	return nil
}

func (s *scope) checkNode(n *Node, depth int) error {
	for _, name := range append(slices.Clip(n.Inputs), n.After...) {
		switch {
		case name == "" || s.sees(name):
		case s.definesLater(name):
			return fmt.Errorf("%s reads %q before it is produced: the graph has a cycle, or its ops are out of order", n.Label(), name)
		default:
			return fmt.Errorf("%s reads %q, which nothing produces", n.Label(), name)
		}
	}
	for _, sub := range n.Subgraphs() {
		if err := checkGraph(sub, s, depth+1); err != nil {
			return err
		}
	}
	for _, name := range n.Outputs {
		if name == "" {
			continue
		}
		if s.sees(name) {
			return fmt.Errorf("%s defines %q a second time", n.Label(), name)
		}
		s.defined[name] = true
	}
	return nil
}

// define is for inputs and initializers, which may hide outer values.
func (s *scope) define(name string) error {
	switch {
	case name == "":
		return errors.New("has no name")
	case s.defined[name]:
		return fmt.Errorf("defines %q a second time", name)
	}
	s.defined[name] = true
	return nil
}

func (s *scope) sees(name string) bool {
	return s != nil && (s.defined[name] || s.outer.sees(name))
}

func (s *scope) definesLater(name string) bool {
	return s != nil && (slices.Contains(slices.Collect(s.graph.Defined()), name) || s.outer.definesLater(name))
}
