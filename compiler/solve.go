package compiler

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/infer"
)

// solveTypes runs the solver on the whole program, so that types cross the wire. A role op is given
// the types of its component. What a slot, cell or loop keeps between executions is, while the
// solver runs, one more value that every op on it takes as a last input.
func solveTypes(u *unit) {
	bound := map[*ir.Node]*catalog.Op{}
	inputs := map[*ir.Node][]string{}
	kept := map[string]bool{}
	u.walk(func(n *ir.Node) {
		keeper := catalog.KeptBy(n)
		if keeper == "" {
			return
		}
		op := specialize(u.opOf(n), u.options.Slots[keeper])
		if ports := len(op.Inputs); len(n.Inputs) <= ports && addKeptPort(op) {
			name := keptValue(n)
			inputs[n] = n.Inputs
			n.Inputs = slices.Concat(n.Inputs, make([]string, ports-len(n.Inputs)), []string{name})
			if !kept[name] {
				kept[name] = true
				u.graph.Inputs = append(u.graph.Inputs, ir.ValueInfo{Name: name})
			}
		}
		bound[n] = op
	})

	lookup := func(n *ir.Node) *catalog.Op {
		if op := bound[n]; op != nil {
			return op
		}
		return catalog.Lookup(n.Domain, n.Op)
	}
	var err error
	u.out.Types, err = infer.Solve(u.graph, infer.Options{Permissive: u.options.Permissive, Lookup: lookup})
	u.graph.Inputs = nil
	for n, own := range inputs {
		n.Inputs = own
	}
	if err != nil {
		u.reportTypeErrors(err, lookup)
		return
	}
	u.walk(u.checkSize)
}

// checkSize refuses a tensor that is known, before the program runs, to be too large to make.
func (u *unit) checkSize(n *ir.Node) {
	tooLarge := func(name string) bool {
		t := u.out.Types[name]
		bytes := float64(t.Elem.Size())
		for _, d := range t.Shape {
			if d.Known() {
				bytes *= float64(d.Size)
			}
		}
		return bytes > ir.MaxTensorBytes
	}
	if i := slices.IndexFunc(n.Outputs, tooLarge); i >= 0 && !slices.ContainsFunc(n.Inputs, tooLarge) {
		u.blame(n, "it would make %s, which takes more than the limit of %d GiB; work on it in parts", u.out.Types[n.Outputs[i]].Brief(), ir.MaxTensorBytes>>30)
	}
}

func keptValue(n *ir.Node) string { return "the value kept by " + catalog.KeptBy(n) }

// specialize copies a declaration, with the types of the component that is described.
func specialize(declared *catalog.Op, description catalog.Description) *catalog.Op {
	op := *declared
	op.Inputs, op.Outputs, op.Relations = slices.Clone(op.Inputs), slices.Clone(op.Outputs), slices.Clip(op.Relations)
	for _, ports := range [][]catalog.Port{op.Inputs, op.Outputs} {
		for i := range ports {
			if t, ok := description.Types[ports[i].Named]; ok {
				ports[i].Type = t
			}
		}
	}
	if op.Domain == ir.RoleCodec.Domain() && description.Encoded != nil {
		if rule := codecRule(op.Name, description.Encoded); rule != nil {
			op.Relations = append(op.Relations, catalog.Relation{Kind: catalog.Custom, Rule: rule})
		}
	}
	return &op
}

// addKeptPort adds a last input with the type of op's kept ports, if it has any.
func addKeptPort(op *catalog.Op) bool {
	keptAmong := func(ports []catalog.Port) (indices []int) {
		for i, port := range ports {
			if port.Kept {
				indices = append(indices, i)
			}
		}
		return indices
	}
	in, out := keptAmong(op.Inputs), keptAmong(op.Outputs)
	if in == nil && out == nil {
		return false
	}
	op.Relations = append(op.Relations, catalog.Relation{Kind: catalog.SameType, In: append(in, len(op.Inputs)), Out: out})
	op.Inputs = append(op.Inputs, catalog.Port{Name: "kept"})
	return true
}

func codecRule(op string, encoded func(ir.Type) (ir.Type, error)) func(catalog.Site) error {
	switch op {
	case "Encode":
		return func(s catalog.Site) error {
			if !s.In(0).Resolved() {
				return nil
			}
			t, err := encoded(s.In(0))
			if err != nil {
				return err
			}
			return s.RefineOut(0, t)
		}
	case "Decode":
		return func(s catalog.Site) error {
			given := s.In(0)
			if given.Kind == ir.KindAny {
				return nil
			}
			if given.Origin == nil {
				return fmt.Errorf("its input is %s, which is not encoded; Encode it before it is sent", given.Brief())
			}
			if own, err := encoded(*given.Origin); err != nil || own.Name != given.Name {
				return fmt.Errorf("its input was encoded as %s by another codec; use one slot on both sides", given.Name)
			}
			return s.RefineOut(0, *given.Origin)
		}
	}
	return nil
}
