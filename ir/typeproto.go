package ir

import (
	"slices"
	"strings"

	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

const (
	scalarDenotation = "bb."              // followed by the element type
	tensorDenotation = Prefix + "tensor." // likewise
)

// denotations are those of the kinds. A leaf's own name is the name of its opaque type.
var denotations = []string{
	KindAny: Prefix + "opaque", KindTensor: Prefix + "tensor", KindScalar: "bb.scalar",
	KindTrigger: "bb.trigger", KindPeerID: "bb.peer_id", KindPeers: "bb.peer_id_vec",
	KindRequestID: "bb.wire_req_id", KindBytes: "bb.bytes", KindBundle: "bb.bundle",
	KindParams: "bb.params", KindLeaf: "bb.leaf",
}

// Denotation is the name under which files declare the type, such as bb.f32 or bb.trigger.
func (t Type) Denotation() string {
	switch {
	case t.Kind == KindTensor && t.Elem != tensor.Undefined:
		return tensorDenotation + ElemName(t.Elem)
	case t.Kind == KindScalar && t.Elem != tensor.Undefined:
		return scalarDenotation + ElemName(t.Elem)
	}
	return denotations[t.Kind]
}

// encodeType gives a tensor type where ONNX has one, and else an opaque type. A program's tensors
// of unknown rank are opaque too, as the ONNX checker wants a shape on the ports of a file.
func encodeType(t Type, program bool) *onnx.TypeProto {
	if t.IsTensor() && t.Elem != tensor.Undefined && (t.Shape != nil || !program) {
		p := &onnx.TypeProto{TensorType: encodeTensorType(t)}
		if program || t.Kind == KindScalar {
			p.Denotation = new(t.Denotation())
		}
		return p
	}
	opaque := &onnx.TypeProto_Opaque{Domain: new(strings.TrimSuffix(Prefix, ".")), Name: new(t.Kind.String())}
	if t.IsTensor() {
		opaque.Tensor = encodeTensorType(t)
	}
	if t.Kind == KindLeaf {
		opaque.Name = new(t.Name)
	}
	if t.Fields != nil {
		opaque.Fields = &onnx.TypeProto_Fields{}
	}
	for _, f := range t.Fields {
		field := &onnx.TypeProto_Field{Name: optional(f.Name), Use: optional(uint32(f.Use)), Type: encodeType(f.Type, program)}
		opaque.Fields.Field = append(opaque.Fields.Field, field)
	}
	if t.Carrier != nil {
		opaque.Carrier = encodeType(*t.Carrier, program)
	}
	if t.Origin != nil {
		opaque.Origin = encodeType(*t.Origin, program)
	}
	return &onnx.TypeProto{OpaqueType: opaque, Denotation: new(t.Denotation())}
}

func encodeTensorType(t Type) *onnx.TypeProto_Tensor {
	p := &onnx.TypeProto_Tensor{ElemType: new(int32(t.Elem))}
	if t.Shape != nil {
		p.Shape = &onnx.TensorShapeProto{}
	}
	for _, d := range t.Shape {
		dim := &onnx.TensorShapeProto_Dimension{}
		if d.Known() {
			dim.DimValue = new(int64(d.Size))
		} else {
			dim.DimParam = optional(d.Symbol)
		}
		p.Shape.Dim = append(p.Shape.Dim, dim)
	}
	return p
}

// decodeType never fails: an unsupported type is mostly that of an unsupported op's output, and the
// op is the thing to report. Such a type becomes a leaf, or keeps its element type's number.
func decodeType(p *onnx.TypeProto) Type {
	switch {
	case p == nil:
		return Type{}
	case p.TensorType != nil:
		return decodeTensorType(p.TensorType, p.GetDenotation())
	case p.OpaqueType != nil:
		return decodeOpaque(p.OpaqueType, p.GetDenotation())
	case p.SequenceType != nil:
		return Type{Kind: KindLeaf, Name: "sequence"}
	case p.MapType != nil:
		return Type{Kind: KindLeaf, Name: "map"}
	case p.OptionalType != nil:
		return Type{Kind: KindLeaf, Name: "optional"}
	case p.SparseTensorType != nil:
		return Type{Kind: KindLeaf, Name: "sparse_tensor"}
	}
	return Type{}
}

func decodeTensorType(p *onnx.TypeProto_Tensor, denotation string) Type {
	t := TensorType(decodeElem(p.GetElemType()), nil)
	dims := p.GetShape().GetDim()
	if strings.HasPrefix(denotation, scalarDenotation) && len(dims) == 0 {
		return ScalarType(t.Elem)
	}
	if p.GetShape() != nil {
		t.Shape = make([]Dim, len(dims))
	}
	for i, d := range dims {
		if d.DimValue != nil && d.GetDimValue() >= 0 {
			t.Shape[i].Size = int(d.GetDimValue())
		} else {
			t.Shape[i] = Symbol(d.GetDimParam())
		}
	}
	return t
}

func decodeOpaque(p *onnx.TypeProto_Opaque, denotation string) Type {
	kind := Kind(slices.Index(denotations, denotation))
	switch {
	case p.Tensor != nil || kind == KindTensor || kind == KindScalar:
		return decodeTensorType(p.Tensor, denotation)
	case kind == KindBundle || kind == KindParams:
		return Type{Kind: kind, Fields: decodeFields(p.Fields)}
	case kind < KindLeaf:
		return Type{Kind: kind}
	}
	leaf := Type{Kind: KindLeaf, Name: p.GetName()}
	if p.Carrier != nil {
		leaf.Carrier = new(decodeType(p.Carrier))
	}
	if p.Origin != nil {
		leaf.Origin = new(decodeType(p.Origin))
	}
	return leaf
}

func decodeFields(p *onnx.TypeProto_Fields) []Field {
	if p == nil {
		return nil
	}
	fields := make([]Field, len(p.Field))
	for i, f := range p.Field {
		fields[i] = Field{f.GetName(), Use(f.GetUse()), decodeType(f.Type)}
	}
	return fields
}
