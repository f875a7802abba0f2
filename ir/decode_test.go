package ir_test

import (
	"bytes"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/infer"
	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

// file makes an ONNX file from its graph in protobuf's text form.
func file(t *testing.T, graph string) []byte {
	t.Helper()
	var m onnx.ModelProto
	if err := prototext.Unmarshal([]byte("opset_import {version: 20} graph {"+graph+"}"), &m); err != nil {
		t.Fatal(err)
	}
	data, err := proto.Marshal(&m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var sideFile = tensor.Vector[int32](1, 2, 3, 4).Bytes()

func readSideFile(location string) ([]byte, error) {
	switch location {
	case "w.data":
		return sideFile, nil
	case "pointer.data":
		return []byte("version https://git-lfs.github.com/spec/v1\n"), nil
	}
	return nil, fs.ErrNotExist
}

func externalTensor(location, more string) string {
	return `initializer {name: "w" data_type: 6 dims: 2 data_location: EXTERNAL external_data {key: "location" value: "` + location + `"}` + more + `}`
}

func TestStorageForms(t *testing.T) {
	const values = `values {name: "w" data_type: 7 dims: 2 int64_data: [5, 6]} dims: [2, 2]`
	for graph, want := range map[string]*tensor.Tensor{
		`initializer {name: "w" data_type: 1 float_data: 1.5}`:                                         tensor.Scalar[float32](1.5),
		`initializer {name: "w" data_type: 11 dims: 1 double_data: 2}`:                                 tensor.Vector(2.0),
		`initializer {name: "w" data_type: 3 dims: 1 int32_data: -3}`:                                  tensor.Vector[int8](-3),
		`initializer {name: "w" data_type: 12 dims: 1 uint64_data: 4294967295}`:                        tensor.Vector[uint32](1<<32 - 1),
		`initializer {name: "w" data_type: 10 dims: 1 int32_data: 48128}`:                              tensor.Vector[float32](-1).Cast(tensor.F16),
		`initializer {name: "w" data_type: 9 dims: 2 raw_data: "\x00\x07"}`:                            tensor.Vector(false, true),
		`initializer {name: "w" data_type: 1 dims: [0, 3]}`:                                            tensor.New(tensor.F32, 0, 3),
		externalTensor("w.data", `external_data {key: "offset" value: "8"}`):                           tensor.Vector[int32](3, 4),
		`sparse_initializer {` + values + ` indices {data_type: 7 dims: 2 int64_data: [1,2]}}`:         tensor.Of([]int64{0, 5, 6, 0}, 2, 2),
		`sparse_initializer {` + values + ` indices {data_type: 7 dims: [2,2] int64_data: [0,0,1,1]}}`: tensor.Of([]int64{5, 0, 0, 6}, 2, 2),
	} {
		m, err := ir.Decode(file(t, graph+` input {name: "w"}`), readSideFile)
		if err != nil {
			t.Errorf("%s: %v", graph, err)
		} else if !sameTensor(m.Graph.Initializers[0].Tensor, want) || len(m.Graph.Inputs) != 0 {
			t.Errorf("%s gives %v", graph, m.Graph)
		}
	}
}

func TestExternalWeightsAreNotCopied(t *testing.T) {
	m, err := ir.Decode(file(t, externalTensor("w.data", "")), readSideFile)
	if err != nil {
		t.Fatal(err)
	}
	if &m.Graph.Initializers[0].Tensor.Bytes()[0] != &sideFile[0] {
		t.Error("the tensor has a copy of the file's bytes")
	}
}

func nested(depth int) string {
	return strings.Repeat(`node {op_type: "If" attribute {name: "then_branch" type: GRAPH g {`, depth) + strings.Repeat("}}}", depth)
}

func TestBadFiles(t *testing.T) {
	emptyNodes := bytes.Repeat([]byte{0x0a, 0}, ir.MaxNodes+1)
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "the file is empty"},
		{[]byte("PK\x03\x04archive/data.pkl"), "torch.onnx.export"},
		{[]byte("\x80\x02\x8a\x0a"), "pickle"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
		{[]byte("\x40\x00\x00\x00\x00\x00\x00\x00{\"w\":{}}"), "safetensors"},
		{[]byte("label,x,y\n1,2,3\n"), "not an ONNX file"},
		{protowire.AppendBytes([]byte{0x3a}, emptyNodes), "more than 500000 ops"},
		{file(t, nested(ir.MaxGraphDepth+1)), "nested more than 32 deep"},
		{file(t, nested(1000)), "nested more than 32 deep"},
		{file(t, `node {op_type: "Neg" input: "a" output: "b"} node {op_type: "Neg" input: "b" output: "a"}`), "has a cycle"},
		{file(t, `node {op_type: "Neg" input: "a" output: "b"}`), `reads "a", which nothing produces`},
		{file(t, `input {name: "a"} node {op_type: "Neg" input: "a" output: "a"}`), `defines "a" a second time`},
		{file(t, `node {op_type: "ReluGrad" domain: "`+ir.DomainKernel+`"}`), "no file may hold them"},
		{file(t, `output {name: "y"}`), `nothing produces the output "y"`},
		{file(t, `node {op_type: "Op" domain: "com.example"}`), `no opset for the domain "com.example"`},
		{file(t, `initializer {name: "w" data_type: 1 dims: [1000000, 1000000]}`), "takes 4000000000000 bytes, but has 0"},
		{file(t, `initializer {name: "w" data_type: 1 dims: [4294967296, 4294967296]}`), "no tensor can have the shape"},
		{file(t, `initializer {name: "w" data_type: 1 dims: -1}`), "no tensor can have the shape"},
		{file(t, `sparse_initializer {dims: 1000000000 values {data_type: 1 dims: 0} indices {data_type: 7 dims: 0}}`), "store them dense"},
		{file(t, `initializer {name: "w" data_type: 22} node {op_type: "DequantizeLinear" input: "w"}`), "DequantizeLinear reads: the element type int4"},
		{file(t, externalTensor("../w.data", "")), "must be in the ONNX file's folder"},
		{file(t, externalTensor("gone.data", "")), "gone.data, which must stay beside the ONNX file"},
		{file(t, externalTensor("pointer.data", "")), "git lfs pull"},
		{file(t, externalTensor("w.data", `external_data {key: "offset" value: "12"}`)), "which has only 16"},
		{file(t, externalTensor("w.data", `external_data {key: "length" value: "4"}`)), "its length in w.data is 4"},
		{file(t, strings.Repeat(externalTensor("w.data", ""), 9)), "more than 4 times over"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ir.Decode(c.data, readSideFile)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%d bytes were allocated on the way to %q", allocated, c.want)
		}
	}
}

func TestDeepestGraphIsRead(t *testing.T) {
	if _, err := ir.Decode(file(t, nested(ir.MaxGraphDepth)), nil); err != nil {
		t.Error(err)
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	data := encode(t, &ir.Model{Graph: branching()})
	for size := range data {
		if _, err := ir.Decode(data[:size], nil); err == nil {
			t.Errorf("the first %d of %d bytes are accepted", size, len(data))
		}
	}
}

func TestUnsupportedTypesDoNotHideTheOp(t *testing.T) {
	m, err := ir.Decode(file(t, `
		input {name: "x" type {tensor_type {elem_type: 8}}}
		node {op_type: "StringSplit" input: "x" output: "y" attribute {name: "t" type: TENSOR t {data_type: 8}} attribute {name: "p" type: TYPE_PROTO}}
		value_info {name: "y" type {sequence_type {}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := infer.Solve(m.Graph, infer.Options{}); err == nil || err.Error() != `StringSplit (giving "y"): the op StringSplit is not supported` {
		t.Errorf("got %v", err)
	}
}

// FuzzDecode checks that whatever is accepted can be printed, solved, written and read again.
func FuzzDecode(f *testing.F) {
	f.Add(encode(f, program()))
	f.Add(encode(f, &ir.Model{Graph: branching()}))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ir.Decode(data, readSideFile)
		if err != nil {
			return
		}
		_, _ = infer.Solve(m.Graph.Clone(), infer.Options{})
		written, err := ir.Encode(m)
		if err != nil {
			return
		}
		again, err := ir.Decode(written, nil)
		if err != nil {
			t.Fatalf("%v\nis written as a file that is refused: %v", m.Graph, err)
		}
		if len(again.Graph.Nodes) != len(m.Graph.Nodes) {
			t.Fatalf("%v\nis read back as\n%v", m.Graph, again.Graph)
		}
	})
}
