package infer

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
)

// runLifted stands for all the relations of an op that also applies to parameters. It runs them on
// the node's values if those are tensors, and on each tensor in turn if they are parameters.
func runLifted(at *site, _ *catalog.Relation) (outcome, error) {
	operands := at.operands()
	if slices.ContainsFunc(operands, isParams) || isParams(valueAt(at.out, 0)) {
		return deferred, at.lift(operands)
	}
	if !at.plain && at.mayLift(operands) {
		if !at.waited {
			at.waited, at.solver.undecided = true, append(at.solver.undecided, &at.relations[0])
		}
		return deferred, nil
	}
	// The bounds go first for the kinds, and last for the elements that the relations have found.
	if _, err := runBounds(at, nil); err != nil {
		return deferred, err
	}
	result, err := at.runAll()
	if err != nil {
		return deferred, err
	}
	bounded, err := runBounds(at, nil)
	return result && bounded, err
}

func (at *site) runAll() (outcome, error) {
	result := satisfied
	for i := range at.op.Relations {
		one, err := runDeclared(at, &at.op.Relations[i])
		if err != nil {
			return deferred, err
		}
		result = result && one
	}
	return result, nil
}

// operands are the inputs that may be parameters: all but the optional ones, a reduction's axes.
func (at *site) operands() []*value {
	if i := slices.IndexFunc(at.op.Inputs, func(p catalog.Port) bool { return p.Optional }); i >= 0 {
		return at.in[:i]
	}
	return at.in
}

func isParams(v *value) bool  { return typeOf(v).Kind == ir.KindParams }
func isUnknown(v *value) bool { return typeOf(v).Kind == ir.KindAny }

// manyElements reports whether v is a tensor that is known not to be a single number.
func manyElements(v *value) bool { return !shape.Agree(v.count(), 1) }

func (at *site) mayLift(operands []*value) bool {
	return slices.ContainsFunc(operands, isUnknown) && isUnknown(valueAt(at.out, 0)) && !slices.ContainsFunc(operands, manyElements)
}

func (at *site) lift(operands []*value) error {
	// All the parameters among the operands have the same names and uses.
	layout := ir.Type{Kind: ir.KindParams}
	candidates := 0
	for i, v := range operands {
		var err error
		switch {
		case isParams(v):
			layout, err = ir.Meet(layout, mapFields(v.typ, func(ir.Type) ir.Type { return ir.Type{} }))
			candidates++
		case isUnknown(v):
			candidates++
		case !v.typ.IsTensor() || manyElements(v):
			err = errors.New("parameters combine only with parameters or with a single number")
		}
		if err != nil {
			return portError("input", at.op.Inputs, i, err)
		}
	}
	if candidates == 0 {
		return errors.New("its result is used as parameters, but none of its inputs is")
	}
	if i := slices.IndexFunc(operands, isUnknown); i >= 0 && candidates == 1 {
		return at.RefineIn(i, layout)
	}
	for i, field := range layout.Fields {
		one := at.forField(operands, i)
		if _, err := one.runAll(); err != nil {
			return fmt.Errorf("in the tensor %q, %w", field.Name, err)
		}
		layout.Fields[i].Type = one.Out(0)
	}
	return at.RefineOut(0, layout)
}

// forField is the node as it applies to one tensor of its parameters. A single number takes that
// tensor's element type.
func (at *site) forField(operands []*value, field int) *site {
	one := &site{solver: at.solver, node: at.node, op: at.op, in: slices.Clone(at.in), out: []*value{{typ: at.op.Outputs[0].Type}}}
	var number ir.Type
	for i, v := range operands {
		one.in[i] = &value{}
		if v.typ.Fields != nil {
			one.in[i].typ = v.typ.Fields[field].Type
			number = ir.TensorType(one.in[i].typ.Elem, ir.Dims())
		}
	}
	for i, v := range operands {
		if v.typ.IsTensor() {
			one.in[i].typ = number
		}
	}
	return one
}
