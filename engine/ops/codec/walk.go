package codec

import (
	"errors"
	"fmt"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The functions here walk a type, a value and an encoding in the same order, and hand each tensor
// that is coded to the codec.

// carrierOf is the type of the encodings of t. While the solver knows little of t, it says as little.
func carrierOf(t ir.Type, coded func(shape []ir.Dim) ir.Type) ir.Type {
	switch {
	case t.IsTensor() && t.Elem == tensor.Undefined:
		return ir.Type{}
	case t.IsTensor() && t.Elem == tensor.F32:
		return coded(t.Shape)
	case t.Kind != ir.KindBundle && t.Kind != ir.KindParams:
		return t
	case t.Fields == nil:
		return ir.Type{Kind: ir.KindBundle}
	}
	parts := make([]ir.Type, len(t.Fields))
	for i, field := range t.Fields {
		if parts[i] = field.Type; field.Use != ir.Statistic {
			parts[i] = carrierOf(field.Type, coded)
		}
	}
	return bundleOf(parts...)
}

func encodeTensors(v ir.Value, encode func(*tensor.Tensor) (ir.Value, error)) (_ ir.Value, err error) {
	switch v := v.(type) {
	case *tensor.Tensor:
		if v.DType() == tensor.F32 {
			return encode(v)
		}
	case ir.Bundle:
		parts := make(ir.Bundle, len(v))
		for i, part := range v {
			if parts[i], err = encodeTensors(part, encode); err != nil {
				return nil, err
			}
		}
		return parts, nil
	case ir.Params:
		parts := make(ir.Bundle, len(v))
		for i, p := range v {
			if parts[i] = p.Tensor; p.Use == ir.Statistic {
				continue
			}
			if parts[i], err = encodeTensors(p.Tensor, encode); err != nil {
				return nil, fmt.Errorf("the tensor %q: %w", p.Name, err)
			}
		}
		return parts, nil
	}
	return v, nil
}

// codedTensors lists the tensors of v that a codec works on.
func codedTensors(v ir.Value) (tensors []*tensor.Tensor) {
	_, _ = encodeTensors(v, func(t *tensor.Tensor) (ir.Value, error) { // nothing here fails
		tensors = append(tensors, t)
		return nil, nil
	})
	return tensors
}

// decodeTensors gives a value of the type origin. Each part that decode gets is of the type that
// coded gives.
func decodeTensors(encoded ir.Value, origin ir.Type, coded func([]ir.Dim) ir.Type,
	decode func(ir.Value) (*tensor.Tensor, error),
) (ir.Value, error) {
	if err := expect(carrierOf(origin, coded), encoded); err != nil {
		return nil, err
	}
	value, err := rebuild(encoded, origin, decode)
	if err == nil {
		err = expect(origin, value)
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}

var errUnknownOrigin = errors.New("the type of the value to decode is not known; declare it in the program")

func rebuild(encoded ir.Value, origin ir.Type, decode func(ir.Value) (*tensor.Tensor, error)) (_ ir.Value, err error) {
	composite := origin.Kind == ir.KindBundle || origin.Kind == ir.KindParams
	switch {
	case origin.Kind == ir.KindAny, origin.IsTensor() && origin.Elem == tensor.Undefined, composite && origin.Fields == nil:
		return nil, errUnknownOrigin
	case origin.IsTensor() && origin.Elem == tensor.F32:
		return decode(encoded)
	case !composite:
		return encoded, nil
	}
	parts := make(ir.Bundle, len(origin.Fields))
	for i, part := range encoded.(ir.Bundle) {
		if parts[i] = part; origin.Fields[i].Use == ir.Statistic {
			continue
		}
		if parts[i], err = rebuild(part, origin.Fields[i].Type, decode); err != nil {
			return nil, err
		}
	}
	if origin.Kind == ir.KindBundle {
		return parts, nil
	}
	params := make(ir.Params, len(parts))
	for i, field := range origin.Fields {
		t, ok := parts[i].(*tensor.Tensor)
		if !ok {
			return nil, errUnknownOrigin
		}
		params[i] = ir.Param{Name: field.Name, Use: field.Use, Tensor: t}
	}
	return params, nil
}
