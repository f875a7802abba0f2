package infer

import (
	"slices"

	"bbnode/ir"
)

// mapFields is t with f applied to the type of each of its parts.
func mapFields(t ir.Type, f func(ir.Type) ir.Type) ir.Type {
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = f(t.Fields[i].Type)
	}
	return t
}

// mapShapes is t with f applied to every shape of a known rank, in its parts too.
func mapShapes(t ir.Type, f func([]ir.Dim) []ir.Dim) ir.Type {
	if t.Shape != nil {
		if t.Shape = f(t.Shape); t.Shape == nil {
			t.Kind = ir.KindTensor
		}
	}
	return mapFields(t, func(part ir.Type) ir.Type { return mapShapes(part, f) })
}

// shapeless is t without its shapes: what the branches of an If, and the turns of a Loop, share.
func shapeless(t ir.Type) ir.Type { return mapShapes(t, func([]ir.Dim) []ir.Dim { return nil }) }

// join is what is known of a value that has either type. But for their shapes, a and b must meet.
func join(a, b ir.Type) ir.Type {
	switch {
	case a.Kind == ir.KindAny || b.Kind == ir.KindAny:
		return ir.Type{}
	case a.IsTensor() && (a.Shape == nil || b.Shape == nil || len(a.Shape) != len(b.Shape)):
		return ir.TensorType(a.Elem, nil)
	case len(a.Fields) != len(b.Fields):
		return shapeless(a)
	}
	a.Shape, a.Fields = slices.Clone(a.Shape), slices.Clone(a.Fields)
	for i, d := range a.Shape {
		if d != b.Shape[i] {
			a.Shape[i] = ir.Symbol("")
		}
	}
	for i, f := range a.Fields {
		a.Fields[i].Type = join(f.Type, b.Fields[i].Type)
	}
	return a
}
