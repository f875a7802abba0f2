package ir

import (
	"slices"

	"bbnode/ir/tensor"
)

// Kind is a branch of the tree of types.
type Kind uint8

// The kinds of type.
const (
	KindAny    Kind = iota
	KindTensor      // abstract until Elem is set
	KindScalar      // abstract until Elem is set; its values are tensors of rank 0
	KindTrigger
	KindPeerID
	KindPeers
	KindRequestID
	KindBytes
	KindBundle
	KindParams
	KindLeaf // added by a component, such as a codec's encoding
)

// Type is what is known of a value. The zero Type is any.
type Type struct {
	Kind Kind
	Elem tensor.DType
	// Shape is nil while the rank is unknown.
	Shape []Dim
	// Fields are the parts of a bundle or of parameters; nil while they are unknown.
	Fields []Field
	// Name tells one leaf from another.
	Name string
	// Carrier is the type of a leaf's values. Origin, if set, is the type that the leaf encodes.
	Carrier, Origin *Type
}

// Field is one part of a bundle or of parameters. The parts of a bundle have no names.
type Field struct {
	Name string
	Use  Use
	Type Type
}

// Dim is a dimension: a size, or, where Size is negative, an unknown size that may have a name.
type Dim struct {
	Size   int
	Symbol string
}

// Symbol is a dimension whose size is known only when the program runs. The name may be empty.
func Symbol(name string) Dim { return Dim{Size: -1, Symbol: name} }

// Dims makes a shape of sizes. A negative size is unknown.
func Dims(sizes ...int) []Dim {
	dims := make([]Dim, len(sizes))
	for i, size := range sizes {
		dims[i].Size = max(size, -1)
	}
	return dims
}

// TensorType is the type of tensors with these elements and this shape, which may be nil.
func TensorType(elem tensor.DType, shape []Dim) Type {
	return Type{Kind: KindTensor, Elem: elem, Shape: shape}
}

// ScalarType is the type of single numbers.
func ScalarType(elem tensor.DType) Type {
	return Type{Kind: KindScalar, Elem: elem, Shape: []Dim{}}
}

// TypeOf is the exact type of v.
func TypeOf(v Value) Type {
	switch v := v.(type) {
	case *tensor.Tensor:
		return TensorType(v.DType(), Dims(v.Shape()...))
	case Trigger:
		return Type{Kind: KindTrigger}
	case PeerID:
		return Type{Kind: KindPeerID}
	case Peers:
		return Type{Kind: KindPeers}
	case RequestID:
		return Type{Kind: KindRequestID}
	case Bytes:
		return Type{Kind: KindBytes}
	case Bundle:
		fields := make([]Field, len(v))
		for i, part := range v {
			fields[i].Type = TypeOf(part)
		}
		return Type{Kind: KindBundle, Fields: fields}
	case Params:
		fields := make([]Field, len(v))
		for i, param := range v {
			fields[i] = Field{param.Name, param.Use, TypeOf(param.Tensor)}
		}
		return Type{Kind: KindParams, Fields: fields}
	}
	return Type{}
}

// IsTensor reports whether the values of t are tensors, as scalars are too.
func (t Type) IsTensor() bool { return t.Kind == KindTensor || t.Kind == KindScalar }

// Resolved reports whether t is a leaf of the tree of types. Shapes, and the list of a bundle's or
// of parameters' parts, may still be unknown.
func (t Type) Resolved() bool {
	for i := range t.Fields {
		if !t.Fields[i].Type.Resolved() {
			return false
		}
	}
	return t.Kind != KindAny && (!t.IsTensor() || t.Elem != tensor.Undefined)
}

// Equal reports whether t and u say the same of a value.
func (t Type) Equal(u Type) bool {
	sameField := func(a, b Field) bool { return a.Name == b.Name && a.Use == b.Use && a.Type.Equal(b.Type) }
	return t.Kind == u.Kind && t.Elem == u.Elem && t.Name == u.Name &&
		(t.Shape == nil) == (u.Shape == nil) && slices.Equal(t.Shape, u.Shape) &&
		(t.Fields == nil) == (u.Fields == nil) && slices.EqualFunc(t.Fields, u.Fields, sameField) &&
		equalOptional(t.Carrier, u.Carrier) && equalOptional(t.Origin, u.Origin)
}

func equalOptional(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

// Known reports whether the size is known.
func (d Dim) Known() bool { return d.Size >= 0 }

// Sizes is the size of each dimension, -1 where it is unknown. It undoes [Dims].
func Sizes(shape []Dim) []int {
	sizes := make([]int, len(shape))
	for i, d := range shape {
		sizes[i] = max(d.Size, -1)
	}
	return sizes
}
