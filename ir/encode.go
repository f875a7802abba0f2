package ir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

// irVersion is the first version of the ONNX format that has metadata on nodes and functions.
const irVersion = 10

// noPorts is the outputs in a file of a node that has no ports, which the ONNX checker would refuse.
var noPorts = []string{""}

// Encode writes m as an ONNX file with its weights inside. Equal models give equal bytes.
//
// The opsets that the model and each function import are those of their nodes. A node without a
// Version takes its domain's from the other nodes or from m.Opsets. The initializers of a function
// become Constant nodes, since ONNX gives a function none.
func Encode(m *Model) ([]byte, error) {
	if m.Graph == nil {
		return nil, errors.New("the model has no graph")
	}
	e := encoder{program: m.isProgram()}
	graph, err := e.graph(m.Graph, true)
	if err != nil {
		return nil, err
	}
	p := &onnx.ModelProto{
		IrVersion: new(int64(irVersion)), ProducerName: optional(m.Producer), Graph: graph, MetadataProps: encodeMeta(m.Meta),
	}
	p.ProtoReflect().SetUnknown(m.Unknown)
	opsets, err := opsetsOf(m.Graph, m.Opsets)
	if err != nil {
		return nil, err
	}
	addMissing(opsets, m.Opsets)
	for _, f := range m.Functions {
		pf, err := e.function(f, opsets)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", f.Name, err)
		}
		p.Functions = append(p.Functions, pf)
	}
	p.OpsetImport = encodeOpsets(opsets)
	if size := proto.Size(p); size > maxFileBytes {
		return nil, fmt.Errorf("the model takes %d bytes, but an ONNX file holds at most 2 GiB", size)
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(p)
}

func (m *Model) isProgram() bool {
	return slices.ContainsFunc(m.Functions, func(f *Graph) bool { return f.Domain == DomainModule }) ||
		slices.ContainsFunc(m.Graph.Nodes, func(n *Node) bool { return strings.HasPrefix(n.Domain, Prefix) })
}

// opsetsOf gives the version of the standard domain and of every other that g uses.
func opsetsOf(g *Graph, defaults map[string]int) (map[string]int, error) {
	opsets := map[string]int{"": 0}
	for n := range g.AllNodes() {
		version := opsets[n.Domain]
		if version != 0 && n.Version != 0 && version != n.Version {
			return nil, fmt.Errorf("%s is written for opset %d, but other ops of its graph for opset %d", n.Label(), n.Version, version)
		}
		opsets[n.Domain] = cmp.Or(version, n.Version)
	}
	opsets[""] = cmp.Or(opsets[""], defaults[""], Opset)
	for domain, version := range opsets {
		opsets[domain] = cmp.Or(version, defaults[domain], 1)
	}
	return opsets, nil
}

func addMissing(opsets, more map[string]int) {
	for domain, version := range more {
		opsets[domain] = cmp.Or(opsets[domain], version)
	}
}

type encoder struct{ program bool }

func (e encoder) graph(g *Graph, main bool) (*onnx.GraphProto, error) {
	nodes, err := e.nodes(g.Nodes)
	p := &onnx.GraphProto{
		Name: new(cmp.Or(g.Name, "graph")), Node: nodes, MetadataProps: encodeMeta(g.Meta),
		Input: e.values(g.Inputs, main), Output: e.values(g.Outputs, main), ValueInfo: e.values(g.Values, false),
	}
	if g.Domain == "" { // a function's fields have other numbers
		p.ProtoReflect().SetUnknown(g.Unknown)
	}
	for _, init := range g.Initializers {
		p.Initializer = append(p.Initializer, encodeTensor(init.Name, init.Tensor))
	}
	return p, err
}

// function adds the domains that f uses to the model's opsets.
func (e encoder) function(f *Graph, modelOpsets map[string]int) (*onnx.FunctionProto, error) {
	opsets, err := opsetsOf(f, modelOpsets)
	if err != nil {
		return nil, err
	}
	addMissing(modelOpsets, opsets)
	addMissing(modelOpsets, map[string]int{f.Domain: 1})
	var constants []*Node
	for _, init := range f.Initializers {
		constants = append(constants, &Node{Op: "Constant", Outputs: []string{init.Name}, Attrs: Attrs{"value": init.Tensor}})
	}
	p := &onnx.FunctionProto{
		Name: new(f.Name), Domain: new(f.Domain), Input: namesOf(f.Inputs), Output: namesOf(f.Outputs),
		OpsetImport: encodeOpsets(opsets), MetadataProps: encodeMeta(f.Meta),
	}
	p.ProtoReflect().SetUnknown(f.Unknown)
	if p.Node, err = e.nodes(append(constants, f.Nodes...)); err != nil {
		return nil, err
	}
	var typed []ValueInfo
	seen := map[string]bool{}
	for _, v := range slices.Concat(f.Inputs, f.Outputs, f.Values) {
		if v.Type.Kind != KindAny && !seen[v.Name] {
			typed, seen[v.Name] = append(typed, v), true
		}
	}
	p.ValueInfo = e.values(typed, false)
	defaults := Attrs{}
	for _, name := range slices.Sorted(maps.Keys(f.Attrs)) {
		if f.Attrs[name] == nil {
			p.Attribute = append(p.Attribute, name)
		} else {
			defaults[name] = f.Attrs[name]
		}
	}
	p.AttributeProto, err = e.attrs(defaults)
	return p, err
}

func (e encoder) nodes(nodes []*Node) ([]*onnx.NodeProto, error) {
	ps := make([]*onnx.NodeProto, len(nodes))
	for i, n := range nodes {
		attrs, err := e.attrs(n.Attrs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Label(), err)
		}
		p := &onnx.NodeProto{
			Domain: optional(n.Domain), OpType: new(n.Op), Name: optional(n.Name),
			Input: n.Inputs, Output: n.Outputs, Attribute: attrs, MetadataProps: encodeMeta(n.Meta),
		}
		p.ProtoReflect().SetUnknown(n.Unknown)
		if len(n.Inputs)+len(n.Outputs) == 0 {
			p.Output = noPorts
		}
		if len(n.After) > 0 {
			after, _ := json.Marshal(n.After) // strings always encode
			p.MetadataProps = append(p.MetadataProps, &onnx.StringStringEntryProto{Key: new(afterKey), Value: new(string(after))})
		}
		ps[i] = p
	}
	return ps, nil
}

func (e encoder) attrs(attrs Attrs) ([]*onnx.AttributeProto, error) {
	var ps []*onnx.AttributeProto
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		p := &onnx.AttributeProto{Name: new(name)}
		var err error
		switch v := attrs[name].(type) {
		case int64:
			p.Type, p.I = onnx.AttributeProto_INT.Enum(), &v
		case float32:
			p.Type, p.F = onnx.AttributeProto_FLOAT.Enum(), &v
		case string:
			p.Type, p.S = onnx.AttributeProto_STRING.Enum(), []byte(v)
		case []int64:
			p.Type, p.Ints = onnx.AttributeProto_INTS.Enum(), v
		case []float32:
			p.Type, p.Floats = onnx.AttributeProto_FLOATS.Enum(), v
		case []string:
			p.Type, p.Strings = onnx.AttributeProto_STRINGS.Enum(), v
		case *tensor.Tensor:
			p.Type, p.T = onnx.AttributeProto_TENSOR.Enum(), encodeTensor("", v)
		case *Graph:
			p.Type = onnx.AttributeProto_GRAPH.Enum()
			p.G, err = e.graph(v, false)
		case AttrRef:
			p.Type, p.RefAttrName = &v.Type, &v.Name
		default:
			err = fmt.Errorf("an ONNX file cannot hold the Go type %T", v)
		}
		if err != nil {
			return nil, fmt.Errorf("attribute %q: %w", name, err)
		}
		ps = append(ps, p)
	}
	return ps, nil
}

// values leaves out the type any, unless a type is required, as on the ports of the main graph.
func (e encoder) values(values []ValueInfo, required bool) []*onnx.ValueInfoProto {
	ps := make([]*onnx.ValueInfoProto, len(values))
	for i, v := range values {
		ps[i] = &onnx.ValueInfoProto{Name: new(v.Name)}
		if required || v.Type.Kind != KindAny {
			ps[i].Type = encodeType(v.Type, e.program)
		}
	}
	return ps
}

func encodeOpsets(opsets map[string]int) []*onnx.OperatorSetIdProto {
	var ps []*onnx.OperatorSetIdProto
	for _, domain := range slices.Sorted(maps.Keys(opsets)) {
		ps = append(ps, &onnx.OperatorSetIdProto{Domain: new(domain), Version: new(int64(opsets[domain]))})
	}
	return ps
}

func encodeMeta(meta map[string]string) []*onnx.StringStringEntryProto {
	var ps []*onnx.StringStringEntryProto
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		ps = append(ps, &onnx.StringStringEntryProto{Key: new(key), Value: new(meta[key])})
	}
	return ps
}

func namesOf(values []ValueInfo) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.Name
	}
	return names
}

// optional is a protobuf field that is left out when it is zero.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
