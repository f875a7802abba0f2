package static

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Scope imports the nodes of an ir.Graph, and knows their values by name.
type Scope struct {
	*Builder
	// Override, if set, is offered each node first. It gives the outputs, or nil to decline.
	Override func(*Node) []*Value

	values map[string]*Value
	outer  *Scope
}

// NewScope makes a scope in which the initializers of g are constants.
func NewScope(g *ir.Graph) *Scope {
	s := &Scope{Builder: new(Builder), values: map[string]*Value{}}
	s.store(g)
	return s
}

func (s *Scope) store(g *ir.Graph) {
	for _, init := range g.Initializers {
		s.Set(init.Name, s.Constant(init.Tensor))
	}
}

// Set gives a name to a value.
func (s *Scope) Set(name string, v *Value) *Value {
	if name != "" {
		s.values[name] = v
	}
	return v
}

// Get is the value of that name, or nil.
func (s *Scope) Get(name string) *Value {
	if v, ok := s.values[name]; ok || s.outer == nil {
		return v
	}
	return s.outer.Get(name)
}

// Graph imports the nodes of g, whose inputs must have been set, and gives its outputs.
func (s *Scope) Graph(g *ir.Graph) []*Value {
	for _, n := range g.Nodes {
		if err := s.Import(n); err != nil {
			Failf("%w", err)
		}
	}
	outputs := make([]*Value, len(g.Outputs))
	for i, out := range g.Outputs {
		if outputs[i] = s.Get(out.Name); outputs[i] == nil || outputs[i].items != nil {
			Failf("the output %q is not a tensor", out.Name)
		}
	}
	return outputs
}

// Import adds one node, whose inputs must have been set.
func (s *Scope) Import(source *ir.Node) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", source.Label(), err)
		}
	}()
	defer Catch(&err)
	n := &Node{Node: *source, Out: make([]*Value, len(source.Outputs))}
	for _, name := range source.Inputs {
		n.In = append(n.In, s.Get(name))
	}
	out := s.translate(n)
	if len(out) < len(source.Outputs) {
		Failf("it has %d outputs, but gives %d", len(source.Outputs), len(out))
	}
	for i, name := range source.Outputs {
		s.Set(name, out[i])
	}
	return nil
}

func (s *Scope) translate(n *Node) []*Value {
	switch {
	case n.Domain != "":
		Failf("ops of the domain %q are not supported", n.Domain)
	case n.Op == "If":
		return s.branch(n)
	case n.Op == "Loop":
		return s.unroll(n)
	}
	if e, ok := expansions[n.Op]; ok {
		if len(n.In) < e.inputs || slices.Contains(n.In[:e.inputs], nil) {
			Failf("it needs %d inputs", e.inputs)
		}
		return []*Value{e.expand(n)}
	}
	// Solving the node as it stands checks it, so what follows may trust its inputs and attributes.
	n.Out = s.Add(n.Node, n.In, len(n.Out))
	if s.Override != nil {
		if out := s.Override(n); out != nil {
			return out
		}
	}
	if len(n.Out) == 0 || n.Out[0].Const != nil {
		return n.Out
	}
	return lower(n)
}

func (s *Scope) inline(n *Node, attr string, inputs ...*Value) []*Value {
	g := ir.Attr[*ir.Graph](&n.Node, attr, nil)
	if g == nil || len(g.Inputs) != len(inputs) {
		Failf("its %s is missing, or does not take %d inputs", attr, len(inputs))
	}
	inner := &Scope{Builder: s.Builder, Override: s.Override, values: map[string]*Value{}, outer: s}
	inner.store(g)
	for i, in := range g.Inputs {
		inner.Set(in.Name, inputs[i])
	}
	return inner.Graph(g)
}

// branch inlines the branch that a constant condition takes. For any other condition it computes
// both, and selects.
func (s *Scope) branch(n *Node) []*Value {
	condition := n.Input(0)
	if condition == nil {
		Failf("it has no condition")
	}
	if x, known := condition.Number(); known && x != 0 {
		return s.inline(n, "then_branch")
	} else if known {
		return s.inline(n, "else_branch")
	}
	yes, no := s.inline(n, "then_branch"), s.inline(n, "else_branch")
	if !slices.EqualFunc(yes, no, func(a, b *Value) bool { return slices.Equal(a.Shape, b.Shape) }) {
		Failf("its condition depends on the data, and its branches differ in shape")
	}
	for i := range yes {
		yes[i] = condition.Reshape().Where(yes[i], no[i])
	}
	return yes
}

// unroll repeats the body of a Loop whose number of turns does not depend on the data.
func (s *Scope) unroll(n *Node) []*Value {
	number := func(v *Value) float64 {
		x, known := v.Number()
		if !known {
			Failf("its number of turns depends on the data")
		}
		return x
	}
	turns, condition := n.Input(0), n.Input(1)
	carried := n.In[min(2, len(n.In)):]
	scans := make([][]*Value, max(len(n.Out)-len(carried), 0))
	for turn := int64(0); (turns == nil || float64(turn) < number(turns)) && (condition == nil || number(condition) != 0); turn++ {
		s.count()
		out := s.inline(n, "body", append([]*Value{s.Constant(tensor.Scalar(turn)), s.Constant(tensor.Scalar(true))}, carried...)...)
		if len(out) < 1+len(carried)+len(scans) {
			Failf("its body gives too few outputs")
		}
		if condition != nil {
			condition = out[0]
		}
		carried = slices.Clip(out[1 : 1+len(carried)])
		for i := range scans {
			v := out[1+len(carried)+i]
			scans[i] = append(scans[i], v.Reshape(append([]int{1}, v.Shape...)...))
		}
	}
	for _, scan := range scans {
		if len(scan) == 0 {
			Failf("it takes no turn")
		}
		carried = append(carried, scan[0].Op("Concat", ir.Attrs{"axis": int64(0)}, scan[1:]...))
	}
	return carried
}
