// Package codec holds the components of the Codec role.
//
// A codec changes only f32 tensors, wherever they are in a value. Statistics, such as a running
// variance, and tensors of other types pass as they are. Parameters travel as a bundle, without
// their names, which the receiver has from the type. Decode trusts nothing in an encoding.
package codec

import (
	"context"
	"fmt"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// Components are the codecs. The first is the default.
func Components() []role.Component {
	return []role.Component{none(), f16(), bf16(), int8Blocks(), topK(), productQuantizer()}
}

// spec describes a codec whose encodings are carried by values of the type that carrier gives.
func spec(name string, carrier func(ir.Type) (ir.Type, error), open func(threads int) role.Codec) *role.Spec {
	return &role.Spec{
		Description: catalog.Description{
			Role: ir.RoleCodec,
			Encoded: func(origin ir.Type) (ir.Type, error) {
				t, err := carrier(origin)
				if err != nil {
					return ir.Type{}, err
				}
				return ir.Type{Kind: ir.KindLeaf, Name: "codec." + name, Carrier: &t, Origin: &origin}, nil
			},
		},
		Open: func(_ context.Context, site role.Site) (role.Instance, error) { return open(max(site.Threads, 1)), nil },
	}
}

// untrained is the Train of a codec that has nothing to learn.
type untrained struct{}

func (untrained) Train(*role.Call, ir.Value) error { return nil }

func none() role.Component {
	return role.Component{
		Role: ir.RoleCodec, Name: "none", Doc: "Sends values as they are.",
		Describe: func(role.Binding) (*role.Spec, error) {
			return spec("none", func(t ir.Type) (ir.Type, error) { return t, nil }, func(int) role.Codec { return identity{} }), nil
		},
	}
}

type identity struct {
	role.Stateless
	untrained
}

func (identity) Encode(_ *role.Call, value, _ ir.Value) (ir.Value, error) { return value, nil }

func (identity) Decode(_ *role.Call, encoded, _ ir.Value, origin ir.Type, _ bool) (ir.Value, error) {
	if err := expect(origin, encoded); err != nil {
		return nil, err
	}
	return encoded, nil
}

// expect fails unless a part of an encoding is of type t.
func expect(t ir.Type, v ir.Value) error {
	if err := t.Admits(ir.TypeOf(v)); err != nil {
		return fmt.Errorf("the encoding is malformed: %w", err)
	}
	return nil
}

func bundleOf(parts ...ir.Type) ir.Type {
	fields := make([]ir.Field, len(parts))
	for i, part := range parts {
		fields[i].Type = part
	}
	return ir.Type{Kind: ir.KindBundle, Fields: fields}
}
