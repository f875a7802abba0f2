package compiler

import (
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

type slotOp struct{ slot, op string }

// ownOps are the ops that the bound components declare. Where a declaration is silent it errs on the
// safe side: the op writes its slot, and what a data source gives is data.
func ownOps(slots map[string]catalog.Description) map[slotOp]*catalog.Op {
	ops := map[slotOp]*catalog.Op{}
	for slot, description := range slots {
		for _, declared := range description.Ops {
			op := *declared
			op.Domain, op.Outputs = description.Role.Domain(), slices.Clone(op.Outputs)
			if op.State == catalog.Pure {
				op.State = catalog.Writes
			}
			for i := range op.Outputs {
				if port := &op.Outputs[i]; description.Role == ir.RoleDataSource && port.Flow != catalog.FlowSummary {
					port.Flow = catalog.FlowSource
				}
			}
			ops[slotOp{slot, op.Name}] = &op
		}
	}
	return ops
}

// opOf is the declaration of n's op, in the catalog or by the component in its slot; or nil.
func (u *unit) opOf(n *ir.Node) *catalog.Op {
	if op := catalog.Lookup(n.Domain, n.Op); op != nil {
		return op
	}
	if op := u.ownOps[slotOp{n.Meta[ir.MetaSlot], n.Op}]; op != nil && op.Domain == n.Domain {
		return op
	}
	return nil
}
