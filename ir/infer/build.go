package infer

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// scope is the values and nodes of one graph.
type scope struct {
	graph  *ir.Graph
	outer  *scope
	owner  *site // the If or Loop that holds the graph
	values map[string]*value
	// ordered is the values in the order of their definitions, which is that of errors.
	ordered []*value
	sites   []site
	// dead is set for a branch that a constant condition rules out, failed for a graph with an error.
	dead, failed bool
}

func (sc *scope) define(name string) *value {
	v := sc.values[name]
	if v == nil && name != "" {
		v = &value{name: name}
		sc.values[name], sc.ordered = v, append(sc.ordered, v)
	}
	return v
}

// find defines a value that no graph does, whose type its readers may then settle.
func (sc *scope) find(name string) *value {
	if v := sc.values[name]; v != nil || sc.outer == nil {
		return sc.define(name)
	}
	return sc.outer.find(name)
}

func (sc *scope) findAll(ports []ir.ValueInfo) []*value {
	values := make([]*value, len(ports))
	for i, port := range ports {
		values[i] = sc.find(port.Name)
	}
	return values
}

func (sc *scope) depth() int {
	if sc.outer == nil {
		return 0
	}
	return 1 + sc.outer.depth()
}

func (sc *scope) live() bool { return sc == nil || !sc.dead && sc.outer.live() }

// addGraph defines all values before it adds a node, so the order of the nodes does not matter.
func (s *solver) addGraph(g *ir.Graph, outer *scope, owner *site) *scope {
	sc := &scope{graph: g, outer: outer, owner: owner, values: make(map[string]*value, g.CountDefined()), sites: make([]site, len(g.Nodes))}
	s.scopes = append(s.scopes, sc)
	for name := range g.Defined() {
		sc.define(name)
	}
	for _, init := range g.Initializers {
		if v := sc.define(init.Name); v != nil {
			v.typ, v.constant = ir.TypeOf(init.Tensor), init.Tensor
		}
	}
	for i, n := range g.Nodes {
		sc.sites[i] = site{solver: s, scope: sc, node: n}
		sc.sites[i].connect()
	}
	for _, in := range g.Inputs {
		s.declare(sc, sc.define(in.Name), in.Type)
	}
	for _, declared := range slices.Concat(g.Values, g.Outputs) {
		v := sc.values[declared.Name] // nil for what is left of a value that is gone
		unnamed := mapShapes(declared.Type, func(dims []ir.Dim) []ir.Dim { return ir.Dims(ir.Sizes(dims)...) })
		s.declare(sc, v, unnamed)
		if !unnamed.Equal(declared.Type) {
			s.named = append(s.named, declaration{v, declared.Type})
		}
	}
	for i := range sc.sites {
		sc.sites[i].addRelations()
	}
	return sc
}

func (s *solver) declare(sc *scope, v *value, t ir.Type) {
	if err := s.refine(v, t); err != nil {
		s.failAt(sc, &Error{Kind: ConstraintFailed, Value: v.name, Err: fmt.Errorf("its declared type is wrong: %w", err)})
	}
}

func (at *site) connect() {
	n := at.node
	ports := make([]*value, len(n.Inputs)+len(n.Outputs))
	at.in, at.out = ports[:len(n.Inputs)], ports[len(n.Inputs):]
	for i, name := range n.Inputs {
		at.in[i] = at.scope.find(name)
	}
	for i, name := range n.Outputs {
		if at.out[i] = at.scope.define(name); at.out[i] != nil {
			at.out[i].producer = at
		}
	}
	at.watch(ports)
	if constant := catalog.ConstantValue(n); constant != nil && len(at.out) == 1 && at.out[0] != nil {
		at.out[0].constant = constant
	}
}

// watch has the node's relations run again when one of the values is refined.
func (at *site) watch(values []*value) {
	for _, v := range values {
		if v != nil {
			v.sites = append(v.sites, at)
		}
	}
}

func (at *site) addRelations() {
	at.op = at.solver.lookup(at.node)
	if kind, err := checkNode(at.node, at.op); err != nil {
		at.fail(kind, err)
	}
	// The sub-graphs of a wrong node are added too, for the unsupported ops that they may hold.
	graphs := map[*ir.Graph]*scope{}
	for _, g := range at.node.Subgraphs() {
		if at.scope.depth() >= ir.MaxGraphDepth {
			at.fail(ConstraintFailed, fmt.Errorf("graphs are nested more than %d deep", ir.MaxGraphDepth))
			break
		}
		graphs[g] = at.solver.addGraph(g, at.scope, at)
	}
	if at.failed {
		return
	}

	at.relations = make([]relation, 0, len(at.op.Relations)+2)
	if at.op.Lifts {
		at.add(nil, runLifted)
	} else {
		at.add(nil, runBounds)
		for i := range at.op.Relations {
			at.add(&at.op.Relations[i], runDeclared)
		}
	}
	if at.op.Fold != nil {
		at.add(nil, runFold)
	}
	if err := at.addControl(graphs); err != nil {
		at.fail(PortOutOfRange, err)
	}
	for i := range at.relations {
		at.solver.enqueue(&at.relations[i])
	}
}

func (at *site) add(declared *catalog.Relation, run func(*site, *catalog.Relation) (outcome, error)) {
	at.relations = append(at.relations, relation{site: at, declared: declared, run: run})
}
