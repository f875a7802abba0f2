package ir_test

import (
	"bytes"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/encoding/protowire"

	"bbnode/ir"
	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

// program uses every feature of a file.
func program() *ir.Model {
	unknown := protowire.AppendString(protowire.AppendTag(nil, 900, protowire.BytesType), "kept")
	module := &ir.Graph{
		Name: "Body", Domain: ir.DomainModule, Meta: map[string]string{"phase": "body"}, Unknown: unknown,
		Attrs:   ir.Attrs{"gain": nil, "count": int64(3)},
		Outputs: []ir.ValueInfo{{Name: "out", Type: f32(2)}},
		Values:  []ir.ValueInfo{{Name: "sent", Type: ir.Type{Kind: ir.KindTrigger}}},
		Nodes: []*ir.Node{
			{Domain: ir.DomainSyscall, Op: "Idle"},
			{
				Domain: ir.DomainWire, Op: "Send", Name: "send", Inputs: []string{"in0", "", "in1"}, Outputs: []string{"sent", "out"},
				After: []string{"in2", "in3"}, Meta: map[string]string{"at": "main.go:1"}, Unknown: unknown,
				Attrs: ir.Attrs{
					"i": int64(0), "f": float32(0.5), "s": "", "is": []int64{}, "fs": []float32{1}, "ss": []string{"a"},
					"t": tensor.Vector(true, false), "ref": ir.AttrRef{Name: "gain", Type: onnx.AttributeProto_FLOAT},
				},
			},
		},
	}
	for i, typ := range everyType {
		module.Inputs = append(module.Inputs, ir.ValueInfo{Name: "in" + strconv.Itoa(i), Type: typ})
	}
	main := branching()
	main.Inputs, main.Unknown = append(main.Inputs, module.Inputs...), unknown
	return &ir.Model{Graph: main, Functions: []*ir.Graph{module}, Producer: "test", Meta: map[string]string{"a": "b"}, Unknown: unknown}
}

func encode(t testing.TB, m *ir.Model) []byte {
	t.Helper()
	data, err := ir.Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sameTensor(a, b *tensor.Tensor) bool {
	return a.String() == b.String() && bytes.Equal(a.Bytes(), b.Bytes())
}

func TestRoundTrip(t *testing.T) {
	data := encode(t, program())
	got, err := ir.Decode(data, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(program(), got, cmp.Comparer(sameTensor), cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(ir.Node{}, "Version"), cmpopts.IgnoreFields(ir.Model{}, "Opsets")); diff != "" {
		t.Error(diff)
	}
	if want := map[string]int{"": ir.Opset, ir.DomainModule: 1, ir.DomainWire: 1, ir.DomainSyscall: 1}; !maps.Equal(got.Opsets, want) {
		t.Errorf("the opsets are %v, want %v", got.Opsets, want)
	}
	if version := got.Graph.Nodes[0].Version; version != ir.Opset {
		t.Errorf("a standard node has the version %d", version)
	}
	if !bytes.Equal(encode(t, got), data) {
		t.Error("the decoded model encodes to other bytes")
	}
}

func TestEncodeRefusesMixedOpsets(t *testing.T) {
	_, err := ir.Encode(&ir.Model{Graph: &ir.Graph{Nodes: []*ir.Node{{Op: "Relu", Version: 11}, {Op: "Softmax", Version: 13}}}})
	if err == nil || !strings.Contains(err.Error(), "Softmax is written for opset 13") {
		t.Errorf("got %v", err)
	}
}
