// Package infer solves the types and shapes of a graph's values.
//
// Values and relations form a bipartite graph: each node brings the relations that the catalog
// declares for its op. Declared types and the bounds of ports seed the values, and every relation is
// queued in the order of the nodes. A relation that runs
//
//   - refines a value, which queues that value's relations again,
//   - is satisfied, and retires,
//   - defers, since it knows too little, or
//   - fails, which retires all the relations of its node, so that one mistake gives one error.
//
// A type only ever gets more specific, and can do so only a few times, so the work is linear in the
// size of the graph, and a cycle among values does no harm.
//
// Dimensions may be symbols and products such as 4*batch. The elements of small integer tensors are
// followed too, so that a shape which passes from Shape to Reshape stays known.
package infer

import (
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// The solver's limits.
const (
	// maxTerms is the most elements of a tensor whose values are followed.
	maxTerms = 64
	// maxTypeDepth and maxTypeParts stop a bundle that holds itself, or doubles at every op.
	maxTypeDepth = 16
	maxTypeParts = 1 << 16
	// maxAttempts is how often a graph is solved to find which shapes its loops change.
	maxAttempts = 6
)

// Options change how a graph is solved. The zero value is strict, and knows the catalog's ops.
type Options struct {
	// Lookup gives a node's op, or nil if there is none. If it is nil, [catalog.Lookup] is used.
	Lookup func(*ir.Node) *catalog.Op
	// Permissive accepts a solution in which some types stay unresolved.
	Permissive bool
}

// Solve gives the type of every value of g and of its sub-graphs, by name; where graphs share a
// name, that of the outermost or first. It also checks each node's ports, attributes and opset.
//
// On success the Values of each graph are set to the types of its nodes' outputs. Otherwise the
// error is [Errors], and the types are those found so far.
func Solve(g *ir.Graph, o Options) (map[string]ir.Type, error) {
	if o.Lookup == nil {
		o.Lookup = func(n *ir.Node) *catalog.Op { return catalog.Lookup(n.Domain, n.Op) }
	}
	shapes := &loopShapes{}
	var s *solver
	for attempt := 1; ; attempt++ {
		shapes.forgetAll = attempt == maxAttempts
		s = &solver{lookup: o.Lookup, loopShapes: shapes}
		s.addGraph(g, nil, nil)
		s.solve()
		if shapes.forgetAll || !shapes.loosen(s.carried) {
			break
		}
	}
	types := make(map[string]ir.Type, len(s.scopes[0].values))
	for i := range s.scopes {
		for name, v := range s.scopes[len(s.scopes)-1-i].values {
			types[name] = v.typ
		}
	}
	if errs := s.report(o.Permissive); len(errs) > 0 {
		return types, errs
	}
	for _, sc := range s.scopes {
		sc.stamp()
	}
	return types, nil
}

func (sc *scope) stamp() {
	values := make([]ir.ValueInfo, 0, len(sc.ordered))
	for i := range sc.sites {
		for _, v := range sc.sites[i].out {
			if v != nil && v.typ.Kind != ir.KindAny {
				values = append(values, ir.ValueInfo{Name: v.name, Type: v.typ})
			}
		}
	}
	sc.graph.Values = values
}
