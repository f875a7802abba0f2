package ir

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"bbnode/ir/tensor"
)

var kindNames = [...]string{
	KindAny: "any", KindTensor: "tensor", KindScalar: "scalar", KindTrigger: "trigger",
	KindPeerID: "peer_id", KindPeers: "peers", KindRequestID: "request_id", KindBytes: "bytes",
	KindBundle: "bundle", KindParams: "params", KindLeaf: "leaf",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// String is the size, or the symbol, or "?".
func (d Dim) String() string {
	if d.Known() {
		return strconv.Itoa(d.Size)
	}
	return cmp.Or(d.Symbol, "?")
}

// String is the stable text form of a type, which leaves nothing out:
//
//	f32[batch,784]  f32[...]  tensor  tensor[?,3]    tensors, less and less known
//	i64  scalar                                      scalars
//	bundle(f32[2], trigger)  params{w: f32[2,3], mean: statistic f32[3]}
//	int8<f32[4]> as bytes                            a leaf, what it encodes, and its carrier
func (t Type) String() string {
	var b strings.Builder
	t.write(&b, false)
	return b.String()
}

// Brief is the text form for messages: it counts the tensors of parameters instead of listing them.
func (t Type) Brief() string {
	var b strings.Builder
	t.write(&b, true)
	return b.String()
}

// MarshalText gives the text form.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

func (t Type) write(b *strings.Builder, brief bool) {
	switch {
	case t.IsTensor():
		t.writeTensor(b)
	case t.Kind == KindLeaf:
		b.WriteString(t.Name)
		if t.Origin != nil {
			b.WriteByte('<')
			t.Origin.write(b, brief)
			b.WriteByte('>')
		}
		if t.Carrier != nil && !brief {
			b.WriteString(" as ")
			t.Carrier.write(b, brief)
		}
	case t.Fields == nil:
		b.WriteString(t.Kind.String())
	case t.Kind == KindParams && brief && len(t.Fields) > 2:
		fmt.Fprintf(b, "params{%d tensors}", len(t.Fields))
	case t.Kind == KindParams:
		t.writeFields(b, "params{", "}", brief)
	default:
		t.writeFields(b, "bundle(", ")", brief)
	}
}

func (t Type) writeTensor(b *strings.Builder) {
	if t.Elem == tensor.Undefined {
		b.WriteString(t.Kind.String())
	} else {
		b.WriteString(ElemName(t.Elem))
	}
	switch {
	case t.Kind == KindScalar:
	case t.Shape != nil:
		b.WriteString(ShapeString(t.Shape))
	case t.Elem != tensor.Undefined:
		b.WriteString("[...]")
	}
}

func (t Type) writeFields(b *strings.Builder, open, end string, brief bool) {
	b.WriteString(open)
	for i, f := range t.Fields {
		if i > 0 {
			b.WriteString(", ")
		}
		if f.Name != "" {
			b.WriteString(f.Name + ": ")
		}
		if f.Use != Trained {
			b.WriteString(useName(f.Use) + " ")
		}
		f.Type.write(b, brief)
	}
	b.WriteString(end)
}

// ShapeString is the text form of a shape, such as [batch,3,?].
func ShapeString(shape []Dim) string {
	dims := make([]string, len(shape))
	for i, d := range shape {
		dims[i] = d.String()
	}
	return "[" + strings.Join(dims, ",") + "]"
}

// foreignElems are the element types that ONNX has and bbnode has not.
var foreignElems = map[tensor.DType]string{
	8: "string", 14: "complex64", 15: "complex128", 17: "float8e4m3fn", 18: "float8e4m3fnuz",
	19: "float8e5m2", 20: "float8e5m2fnuz", 21: "uint4", 22: "int4", 23: "float4e2m1",
	24: "float8e8m0", 25: "uint2", 26: "int2",
}

// ElemName names an element type, also one that files may hold but bbnode does not support.
func ElemName(elem tensor.DType) string {
	if name, ok := foreignElems[elem]; ok {
		return name
	}
	return elem.String()
}

func useName(u Use) string {
	names := [...]string{Trained: "trained", Statistic: "statistic", Frozen: "frozen"}
	if int(u) >= len(names) {
		return fmt.Sprintf("use(%d)", uint8(u))
	}
	return names[u]
}
