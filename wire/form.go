package wire

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/wire/internal/wirepb"
)

// form is what all messages with the same edges and shapes share, once it has passed every check.
type form struct {
	kind ir.MessageKind
	// fills are without a value where the payload has it.
	fills   []ir.Fill
	values  *pack.Layout
	payload int64
}

// formOf checks an encoded wirepb.Form, unless the stream has lately brought the very same.
func (d *decoder) formOf(encoded []byte) (*form, error) {
	if f := d.forms[string(encoded)]; f != nil {
		return f, nil
	}
	f, err := d.checkForm(encoded)
	if err == nil && len(encoded) <= maxKeptForm {
		if d.forms == nil || len(d.forms) == maxKeptForms {
			d.forms = map[string]*form{}
		}
		d.forms[string(encoded)] = f
	}
	return f, err
}

func (d *decoder) checkForm(encoded []byte) (*form, error) {
	var claimed wirepb.Form
	err := proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(encoded, &claimed)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errHeader, err)
	case claimed.Kind > uint32(ir.MessageCancel):
		return nil, fmt.Errorf("a message is of the unknown kind %d", claimed.Kind)
	case len(claimed.Edges) > len(d.edges):
		return nil, fmt.Errorf("a message has %d fills, but the program has %d edges", len(claimed.Edges), len(d.edges))
	}
	f := &form{kind: ir.MessageKind(claimed.Kind), values: claimed.Values}
	values := ir.Type{Kind: ir.KindBundle}
	if f.values != nil {
		if values, f.payload, err = f.values.Check(); err != nil {
			return nil, err
		}
	}
	if values.Kind != ir.KindBundle {
		return nil, errors.New("a message's values are not a bundle")
	}
	if err := checkSize(f.payload, d.limit); err != nil {
		return nil, err
	}
	return f, d.checkFills(f, claimed.Edges, values.Fields)
}

func (d *decoder) checkFills(f *form, ids []uint32, values []ir.Field) error {
	for i, id := range ids {
		edge, err := edgeOf(d.edges, id, f.kind)
		switch {
		case err != nil:
			return err
		case edge.From != d.from || edge.To != d.to:
			return fmt.Errorf("the edge %s leads from %s to %s, not from %s to %s", edge.Name, edge.From, edge.To, d.from, d.to)
		case slices.Contains(ids[:i], id):
			return fmt.Errorf("a message fills the edge %s twice", edge.Name)
		case edge.TriggerOnly:
			f.fills = append(f.fills, ir.Fill{Edge: id, Value: ir.Trigger{}})
			continue
		case len(values) == 0 || values[0].Type.Kind == ir.KindAny:
			return fmt.Errorf("a message has no value for the edge %s", edge.Name)
		}
		if err := edge.Type.Admits(values[0].Type); err != nil {
			return fmt.Errorf("the value on the edge %s is of the wrong type: %w", edge.Name, err)
		}
		f.fills, values = append(f.fills, ir.Fill{Edge: id}), values[1:]
	}
	if len(values) > 0 {
		return errors.New("a message has more values than edges to carry them")
	}
	return nil
}
