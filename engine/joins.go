package engine

import (
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// join is what has come to a Gate, Barrier or Any whose inputs are in different handlers. It lives
// in the execution that they all follow from, or in the engine if there is none.
type join struct {
	values []ir.Value
	fired  bool
}

func (e *Engine) arrive(s *scope, a action) {
	n, value := e.code.sources[ir.Attr(a.node, "join", "")], a.inputs[0]
	if n.Op == "Collect" {
		s.replyTo.collected[n.Name] = append(s.replyTo.collected[n.Name], part{s.sender, value.(*tensor.Tensor)})
		return
	}

	h := e.code.handlerOf(n.Name, ir.EventResume)
	ancestor := s.ancestor(h.Parent)
	j := e.joinIn(ancestor, n)
	if n.Op == "Any" {
		if !j.fired || ancestor == nil {
			j.fired = true
			e.fire(h, ancestor, value)
		}
		return
	}
	j.values[ir.Attr(a.node, "port", int64(0))] = value
	switch {
	case slices.ContainsFunc(j.values, func(v ir.Value) bool { return v == nil }):
	case n.Op == "Gate":
		e.fire(h, ancestor, j.values[0])
		j.values[1] = nil
	default:
		e.fire(h, ancestor, slices.Clone(j.values)...)
		clear(j.values)
	}
}

func (e *Engine) joinIn(s *scope, n *ir.Node) *join {
	joins := e.joins
	if s != nil {
		if s.joins == nil {
			s.joins = map[string]*join{}
		}
		joins = s.joins
	}
	if joins[n.Name] == nil {
		joins[n.Name] = &join{values: make([]ir.Value, len(n.Inputs))}
	}
	return joins[n.Name]
}
