package main

import (
	"context"
	"errors"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// mass is a node's part of the swarm's total, and of a weight that adds up to 1. Nodes only ever pass
// mass on, so sum/weight comes to be the total everywhere (push-sum; Kempe, Dobra and Gehrke, 2003).
//
// No node is known to be the one that has the weight at first. So each begins with a weight of 1
// under its own name, and a weight is dropped wherever it meets one of a lower name.
type mass struct {
	sum, weight float64
	origin      ir.PeerID
}

var (
	realType = ir.ScalarType(tensor.F64)
	massType = ir.TypeOf(mass{}.value())

	component = role.Component{Role: ir.RoleProtocol, Name: "push_sum", Doc: "estimates a sum over the swarm", Describe: describe}
)

func describe(role.Binding) (*role.Spec, error) {
	count, share := catalog.Port{Name: "count", Type: ir.ScalarType(tensor.I64)}, catalog.Port{Name: "share", Type: massType}
	return &role.Spec{
		Description: catalog.Description{Role: ir.RoleProtocol, Ops: []*catalog.Op{
			{Name: "Begin", Doc: "Takes the node's own count.", Inputs: []catalog.Port{count}},
			{Name: "Divide", Doc: "Gives up one share for each of so many peers, and keeps one.", Inputs: []catalog.Port{count}, Outputs: []catalog.Port{share}},
			{Name: "Absorb", Doc: "Takes a share.", Inputs: []catalog.Port{share}},
			{Name: "Estimate", Doc: "The total, as this node sees it.", Outputs: []catalog.Port{{Name: "total", Type: realType}}, State: catalog.Reads},
		}},
		Open: func(context.Context, role.Site) (role.Instance, error) { return &mass{}, nil },
	}, nil
}

// Run implements role.Protocol. The inputs have the types that describe declares.
func (m *mass) Run(call *role.Call, node *ir.Node, inputs []ir.Value) ([]ir.Value, error) {
	switch node.Op {
	case "Begin":
		*m = mass{number(inputs[0]), 1, call.Self}
	case "Divide":
		parts := number(inputs[0]) + 1
		m.sum, m.weight = m.sum/parts, m.weight/parts
		return []ir.Value{m.value()}, nil
	case "Absorb":
		return nil, m.absorb(massOf(inputs[0]))
	case "Estimate":
		return []ir.Value{tensor.Scalar(m.sum / m.weight)}, nil
	}
	return nil, nil
}

func (m *mass) absorb(share mass) error {
	const huge = 1e300
	if !(share.sum >= 0 && share.sum < huge && share.weight > 0 && share.weight <= 1) { // NaN fails too
		return errors.New("the share's sum or weight is out of range")
	}
	m.sum += share.sum
	if share.origin < m.origin {
		m.weight, m.origin = 0, share.origin
	}
	if share.origin == m.origin {
		m.weight += share.weight
	}
	return nil
}

// State implements role.Instance.
func (m *mass) State() ir.Value { return m.value() }

// Restore implements role.Instance.
func (m *mass) Restore(state ir.Value) error {
	if err := massType.Admits(ir.TypeOf(state)); err != nil {
		return err
	}
	*m = massOf(state)
	return nil
}

func (m mass) value() ir.Value {
	return ir.Bundle{tensor.Scalar(m.sum), tensor.Scalar(m.weight), m.origin}
}

func massOf(v ir.Value) mass {
	parts := v.(ir.Bundle)
	return mass{number(parts[0]), number(parts[1]), parts[2].(ir.PeerID)}
}

func number(v ir.Value) float64 { return tensor.As[float64](v.(*tensor.Tensor))[0] }
