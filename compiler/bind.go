package compiler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// bind checks each slot against its component and each op against its declaration, and turns
// parameters into constants.
func bind(u *unit) {
	params, err := u.out.Resolve(u.options.Params)
	if err != nil {
		u.errs = append(u.errs, err)
	}
	if u.checkSlots(); len(u.errs) > 0 {
		return
	}
	reported := map[string]bool{}
	for i, top := range u.graph.Nodes {
		top.Walk(func(n *ir.Node) {
			op := u.opOf(n)
			switch {
			case op == nil || n.Domain == ir.DomainKernel:
				if key := n.Domain + " " + n.Op; !reported[key] {
					reported[key] = true
					u.blame(n, "this op is not supported%s; docs/ops.md lists those that are", u.opHint(n))
				}
			case op.HasEvents() && catalog.Lookup(n.Domain, n.Op) == nil:
				u.blame(n, "its component declares an output with an Event, but a component's own op cannot wait; use After, Send or Request")
			case !mayHoldGraphs(n) && n.Subgraphs() != nil:
				u.blame(n, "it has a graph as an attribute, which only If and Loop may; call a module")
			case n.Is(ir.DomainWire, "Recv") || isSyscall(n, "Arrive"):
				u.blame(n, "only the compiler makes this op; use what Send returns")
			case n != top && (op.HasEvents() || isSyscall(n, "Collect")):
				u.blame(n, "it waits or sends, which cannot happen inside %s; use When or Repeat", top.Op)
			case i < u.bootstrapOps && (op.HasEvents() || isSyscall(n, "Collect", "Done", "End", "Retry")):
				u.blame(n, "a bootstrap is local and cannot wait, send or finish; move this op to the body, after Start")
			case (op.HasEvents() || isSyscall(n, "Gate", "Barrier", "Any")) && (len(n.Outputs) < len(op.Outputs) || slices.Contains(n.Outputs, "")):
				u.blame(n, "it must name all its outputs; record it with its own method")
			case !u.fitsItsSlot(n):
				u.blame(n, "the program declares no slot %q of this op's role; record the op with a slot's method or SlotOp", n.Meta[ir.MetaSlot])
			case isSyscall(n, "Hold", "Held", "Repeat", "Next", "Break") && catalog.KeptBy(n) == "":
				u.blame(n, "its cell or loop has no name; give a Cell a Name, and record a loop with Repeat")
			case isSyscall(n, "Parameter"):
				u.bindParameter(n, params)
			}
		})
	}
	u.checkCells()
	u.checkCodecsLearn()
}

func (u *unit) checkSlots() {
	for i, slot := range u.out.Slots {
		description, bound := u.options.Slots[slot.Name]
		if !bound {
			u.errs = append(u.errs, fmt.Errorf("the slot %q of %s is not bound; give the job a table [%s] that names a component of the role %s", slot.Name, u.out.Name, slot.Name, slot.Role))
		} else if description.Role != slot.Role {
			u.errs = append(u.errs, fmt.Errorf("the slot %q of %s needs a component of the role %s, but is bound to one of the role %s; change `use` in its table", slot.Name, u.out.Name, slot.Role, description.Role))
		}
		if (ir.Signature{Slots: u.out.Slots[:i]}).Slot(slot.Name) != nil {
			u.errs = append(u.errs, fmt.Errorf("the program has two slots named %q; record it again with dsl.Build", slot.Name))
		}
		for _, needed := range slices.Sorted(maps.Values(slot.Needs)) {
			if (ir.Signature{Slots: u.out.Slots[:i]}).Slot(needed) == nil {
				u.errs = append(u.errs, fmt.Errorf("the slot %q needs the slot %q, which is missing or needs it in turn", slot.Name, needed))
			}
		}
	}
}

func (u *unit) fitsItsSlot(n *ir.Node) bool {
	name := n.Meta[ir.MetaSlot]
	if name == "" {
		return !strings.HasPrefix(n.Domain, ir.DomainRole)
	}
	slot := u.out.Slot(name)
	return slot != nil && slot.Role.Domain() == n.Domain
}

func (u *unit) opHint(n *ir.Node) string {
	var names []string
	for _, op := range catalog.All() {
		if op.Domain == n.Domain {
			names = append(names, op.Name)
		}
	}
	for _, op := range u.options.Slots[n.Meta[ir.MetaSlot]].Ops {
		names = append(names, op.Name)
	}
	return suggest.Hint(n.Op, names)
}

func (u *unit) bindParameter(n *ir.Node, params map[string]any) {
	name := ir.Attr(n, "name", "")
	var value *tensor.Tensor
	switch v := params[name].(type) {
	case int64:
		value = tensor.Scalar(v)
	case float64:
		value = tensor.Scalar(v)
	case bool:
		value = tensor.Scalar(v)
	case time.Duration:
		value = tensor.Scalar(v.Seconds())
	default:
		u.blame(n, "the program declares no parameter %q; record it with Param", name)
		return
	}
	n.Domain, n.Op, n.Version, n.Attrs = "", "Constant", 0, ir.Attrs{"value": value}
}

// checkCells comes before the solver, which would only find that such a value has no type.
func (u *unit) checkCells() {
	held, first := map[string]bool{}, map[string]*ir.Node{}
	u.walk(func(n *ir.Node) {
		if !isSyscall(n, "Hold", "Held") {
			return
		}
		cell := catalog.KeptBy(n)
		if held[cell] = held[cell] || n.Op == "Hold"; first[cell] == nil {
			first[cell] = n
		} else if n.IsSet("transient") != first[cell].IsSet("transient") {
			u.blame(n, "it disagrees with %s on whether the %s is transient; share one Cell", first[cell].Where(), cell)
		}
	})
	if len(first) > maxClasses*ir.MaxLocks {
		u.errs = append(u.errs, fmt.Errorf("the program has %d cells, and a class may use %d; keep values together with Bundle", len(first), ir.MaxLocks))
	}
	u.walk(func(n *ir.Node) {
		if isSyscall(n, "Held") && !held[catalog.KeptBy(n)] {
			u.blame(n, "it can never fire, because nothing is ever put in the %s; add a Hold", catalog.KeptBy(n))
		}
	})
}

// checkCodecsLearn refuses a codec whose every Encode would fail, since nothing trains it.
func (u *unit) checkCodecsLearn() {
	trained := map[string]bool{}
	u.walk(func(n *ir.Node) {
		if n.Is(ir.RoleCodec.Domain(), "Train") {
			trained[n.Meta[ir.MetaSlot]] = true
		}
	})
	u.walk(func(n *ir.Node) {
		if slot := n.Meta[ir.MetaSlot]; n.Is(ir.RoleCodec.Domain(), "Encode") && u.options.Slots[slot].Learns && !trained[slot] {
			u.blame(n, "its codec must learn from samples first, and the program never calls Train; change `use` in the table [%s]", slot)
		}
	})
}
