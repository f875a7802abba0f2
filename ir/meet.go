package ir

import (
	"cmp"
	"fmt"
	"slices"
)

// Meet is the most specific type that says all that a and b say. A scalar and a tensor of rank 0
// meet as the scalar. A size wins over a symbol, and a's symbol over b's.
func Meet(a, b Type) (Type, error) {
	switch {
	case b.Kind == KindAny:
		return a, nil
	case a.Kind == KindAny:
		return b, nil
	case a.IsTensor() && b.IsTensor():
		return meetTensors(a, b)
	case a.Kind != b.Kind || a.Name != b.Name:
		return Type{}, mismatch(a, b)
	}
	var err error
	if a.Fields, err = meetFields(a, b); err != nil {
		return Type{}, err
	}
	if a.Carrier, err = meetOptional(a.Carrier, b.Carrier); err != nil {
		return Type{}, fmt.Errorf("in %s, %w", a.Name, err)
	}
	if a.Origin, err = meetOptional(a.Origin, b.Origin); err != nil {
		return Type{}, fmt.Errorf("in what %s encodes, %w", a.Name, err)
	}
	return a, nil
}

// meetDims is the dimension that is both a and b, and false if their sizes differ.
func meetDims(a, b Dim) (Dim, bool) {
	switch {
	case a.Known():
		return a, !b.Known() || a.Size == b.Size
	case b.Known() || a.Symbol == "":
		return b, true
	}
	return a, true
}

func mismatch(a, b Type) error { return fmt.Errorf("%s does not match %s", a.Brief(), b.Brief()) }

func meetTensors(a, b Type) (Type, error) {
	met := Type{Kind: max(a.Kind, b.Kind), Elem: cmp.Or(a.Elem, b.Elem)}
	shape, ok := meetShapes(a.Shape, b.Shape)
	if met.Kind == KindScalar {
		ok = ok && len(shape) == 0
		shape = []Dim{}
	}
	if !ok || b.Elem != 0 && b.Elem != met.Elem {
		return Type{}, mismatch(a, b)
	}
	met.Shape = shape
	return met, nil
}

// meetShapes gives a itself unless b adds to it, since the solver mostly learns nothing new.
func meetShapes(a, b []Dim) ([]Dim, bool) {
	if a == nil {
		return b, true
	}
	if b != nil && len(a) != len(b) {
		return nil, false
	}
	met := a
	for i := range b {
		d, ok := meetDims(a[i], b[i])
		if !ok {
			return nil, false
		}
		if d != a[i] {
			if &met[0] == &a[0] {
				met = slices.Clone(a)
			}
			met[i] = d
		}
	}
	return met, true
}

func meetFields(a, b Type) ([]Field, error) {
	if a.Fields == nil {
		return b.Fields, nil
	}
	if b.Fields == nil {
		return a.Fields, nil
	}
	if err := sameParts(a, b); err != nil {
		return nil, err
	}
	met := slices.Clone(a.Fields)
	for i := range met {
		var err error
		if met[i].Type, err = Meet(met[i].Type, b.Fields[i].Type); err != nil {
			return nil, fmt.Errorf("in %s, %w", a.partName(i), err)
		}
	}
	return met, nil
}

func meetOptional(a, b *Type) (*Type, error) {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b), nil
	}
	met, err := Meet(*a, *b)
	return &met, err
}

// Admits reports why a value whose exact type is actual does not belong to t, or nil if it does.
// A leaf admits what its carrier admits. It allocates only to fail.
func (t Type) Admits(actual Type) error {
	switch {
	case t.Kind == KindAny:
		return nil
	case t.Kind == KindLeaf && t.Carrier != nil:
		return t.Carrier.Admits(actual)
	case t.IsTensor() && t.admitsTensor(actual):
		return nil
	case t.IsTensor() || t.Kind != actual.Kind:
		return fmt.Errorf("expected %s, but got %s", t.Brief(), actual.Brief())
	case t.Fields == nil:
		return nil
	}
	if err := sameParts(t, actual); err != nil {
		return err
	}
	for i := range t.Fields {
		if err := t.Fields[i].Type.Admits(actual.Fields[i].Type); err != nil {
			return fmt.Errorf("%s: %w", t.partName(i), err)
		}
	}
	return nil
}

func (t Type) admitsTensor(actual Type) bool {
	fits := func(want, got Dim) bool { return !want.Known() || want.Size == got.Size }
	anyShape := t.Shape == nil && t.Kind == KindTensor
	return actual.IsTensor() && (t.Elem == 0 || t.Elem == actual.Elem) &&
		(anyShape || slices.EqualFunc(t.Shape, actual.Shape, fits))
}

// sameParts compares the number, names and uses of the parts of two bundles or two parameters.
func sameParts(want, got Type) error {
	shared := min(len(want.Fields), len(got.Fields))
	for i := range shared {
		switch w, g := &want.Fields[i], &got.Fields[i]; {
		case w.Name != g.Name:
			return fmt.Errorf("expected the tensor %q in place %d, but got %q", w.Name, i, g.Name)
		case w.Use != g.Use:
			return fmt.Errorf("expected %s to be %s, but it is %s", want.partName(i), useName(w.Use), useName(g.Use))
		}
	}
	switch {
	case len(want.Fields) > shared:
		return fmt.Errorf("expected %d parts, but got %d: %s is missing", len(want.Fields), shared, want.partName(shared))
	case len(got.Fields) > shared:
		return fmt.Errorf("expected %d parts, but got %d: %s is extra", shared, len(got.Fields), got.partName(shared))
	}
	return nil
}

func (t Type) partName(i int) string {
	if t.Kind == KindParams {
		return fmt.Sprintf("the tensor %q", t.Fields[i].Name)
	}
	return fmt.Sprintf("part %d", i)
}
