package ir

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"bbnode/ir/onnx"
)

// afterKey is the metadata that holds [Node.After] in a file, as a JSON list.
const afterKey = Prefix + "after"

// Decode reads an ONNX file, and checks it with [Graph.Check]. Whether its ops are supported is for
// the solver to say.
//
// external gives the content of a file that holds weights, by its path relative to the ONNX file.
// It is called once for each such file, and may be nil if there can be none. The model keeps those
// bytes, but not data.
//
// An input that has an initializer, as in old files, becomes an initializer only.
func Decode(data []byte, external func(location string) ([]byte, error)) (*Model, error) {
	if err := identify(data); err != nil {
		return nil, err
	}
	var p onnx.ModelProto
	if err := unmarshal(data, &p); err != nil {
		return nil, err
	}
	if p.Graph == nil || len(p.OpsetImport) == 0 {
		return nil, fmt.Errorf("%w: it lacks a graph or its opsets", errDamaged)
	}
	m := &Model{Producer: p.GetProducerName(), Meta: decodeMeta(p.MetadataProps), Unknown: p.ProtoReflect().GetUnknown()}
	var err error
	if m.Opsets, err = decodeOpsets(p.OpsetImport); err != nil {
		return nil, err
	}
	d := decoder{tensors: &tensorReader{external: external}, opsets: m.Opsets}
	if m.Graph, err = d.graph(p.Graph); err != nil {
		return nil, err
	}
	if err := m.Graph.Check(); err != nil {
		return nil, err
	}
	seen := map[[2]string]bool{}
	for _, pf := range p.Functions {
		f, err := d.function(pf)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", pf.GetName(), err)
		}
		key := [2]string{f.Domain, f.Name}
		if seen[key] {
			return nil, fmt.Errorf("the function %q is defined twice", f.Name)
		}
		seen[key] = true
		m.Functions = append(m.Functions, f)
	}
	return m, nil
}

type decoder struct {
	tensors *tensorReader
	// opsets are the model's imports, and local those of the function that is being read.
	opsets, local map[string]int
}

func (d decoder) graph(p *onnx.GraphProto) (*Graph, error) {
	g := &Graph{
		Name: p.GetName(), Inputs: decodeValues(p.Input), Outputs: decodeValues(p.Output),
		Values: decodeValues(p.ValueInfo), Meta: decodeMeta(p.MetadataProps), Unknown: p.ProtoReflect().GetUnknown(),
	}
	for _, v := range p.ValueInfo {
		if meta := decodeMeta(v.MetadataProps); meta != nil {
			if g.ValueMeta == nil {
				g.ValueMeta = map[string]map[string]string{}
			}
			g.ValueMeta[v.GetName()] = meta
		}
	}
	stored := map[string]bool{}
	for _, pt := range p.Initializer {
		t, err := d.tensors.dense(pt)
		if err != nil {
			return nil, initializerError(p, pt.GetName(), err)
		}
		g.Initializers = append(g.Initializers, Initializer{pt.GetName(), t})
	}
	for _, pt := range p.SparseInitializer {
		t, err := d.tensors.sparse(pt)
		if err != nil {
			return nil, initializerError(p, pt.GetValues().GetName(), err)
		}
		g.Initializers = append(g.Initializers, Initializer{pt.GetValues().GetName(), t})
	}
	for _, init := range g.Initializers {
		stored[init.Name] = true
	}
	g.Inputs = slices.DeleteFunc(g.Inputs, func(in ValueInfo) bool { return stored[in.Name] })
	var err error
	g.Nodes, err = d.nodes(p.Node)
	return g, err
}

// initializerError names the op that reads a tensor of an unsupported type, as that op is the cause.
func initializerError(p *onnx.GraphProto, name string, err error) error {
	reader := slices.IndexFunc(p.Node, func(n *onnx.NodeProto) bool { return slices.Contains(n.Input, name) })
	if reader >= 0 && errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("the tensor %q, which the op %s reads: %w", name, p.Node[reader].GetOpType(), err)
	}
	return fmt.Errorf("the tensor %q: %w", name, err)
}

func (d decoder) function(p *onnx.FunctionProto) (*Graph, error) {
	f := &Graph{
		Name: overloaded(p.GetName(), p.GetOverload()), Domain: decodeDomain(p.GetDomain()),
		Meta: decodeMeta(p.MetadataProps), Unknown: p.ProtoReflect().GetUnknown(),
	}
	var err error
	if d.local, err = decodeOpsets(p.OpsetImport); err != nil {
		return nil, err
	}
	if f.Nodes, err = d.nodes(p.Node); err != nil {
		return nil, err
	}
	if f.Attrs, err = d.attrs(p.AttributeProto); err != nil {
		return nil, err
	}
	if f.Attrs == nil && len(p.Attribute) > 0 {
		f.Attrs = Attrs{}
	}
	for _, name := range p.Attribute {
		f.Attrs[name] = nil
	}

	// A function's ports are bare names; their types are among those of its values.
	f.Values = decodeValues(p.ValueInfo)
	types := map[string]Type{}
	for _, v := range f.Values {
		types[v.Name] = v.Type
	}
	f.Inputs, f.Outputs = withTypes(p.Input, types), withTypes(p.Output, types)
	inner := maps.Clone(types)
	for _, name := range slices.Concat(p.Input, p.Output) {
		delete(inner, name)
	}
	f.Values = slices.DeleteFunc(f.Values, func(v ValueInfo) bool { _, ok := inner[v.Name]; return !ok })
	return f, f.Check()
}

func (d decoder) nodes(ps []*onnx.NodeProto) ([]*Node, error) {
	nodes := make([]*Node, len(ps))
	for i, p := range ps {
		n := &Node{
			Domain: decodeDomain(p.GetDomain()), Op: overloaded(p.GetOpType(), p.GetOverload()), Name: p.GetName(),
			Inputs: p.Input, Outputs: p.Output, Meta: decodeMeta(p.MetadataProps), Unknown: p.ProtoReflect().GetUnknown(),
		}
		if err := d.finishNode(n, p); err != nil {
			return nil, fmt.Errorf("%s: %w", n.Label(), err)
		}
		nodes[i] = n
	}
	return nodes, nil
}

func (d decoder) finishNode(n *Node, p *onnx.NodeProto) (err error) {
	if n.Op == "" {
		return errors.New("a node names no op")
	}
	if n.Domain == DomainKernel {
		return fmt.Errorf("the ops of %s are internal, and no file may hold them", DomainKernel)
	}
	if n.Version = d.local[n.Domain]; n.Version == 0 {
		n.Version = d.opsets[n.Domain]
	}
	if n.Version == 0 {
		return fmt.Errorf("the file imports no opset for the domain %q", n.Domain)
	}
	if len(n.Inputs) == 0 && slices.Equal(n.Outputs, noPorts) {
		n.Outputs = nil
	}
	if after, ok := n.Meta[afterKey]; ok {
		if err := json.Unmarshal([]byte(after), &n.After); err != nil {
			return fmt.Errorf("the metadata %s is not a list of names: %w", afterKey, err)
		}
		delete(n.Meta, afterKey)
	}
	n.Attrs, err = d.attrs(p.Attribute)
	return err
}

func (d decoder) attrs(ps []*onnx.AttributeProto) (Attrs, error) {
	if len(ps) == 0 {
		return nil, nil
	}
	attrs := Attrs{}
	for _, p := range ps {
		if _, ok := attrs[p.GetName()]; ok {
			return nil, fmt.Errorf("the attribute %q is given twice", p.GetName())
		}
		value, err := d.attr(p)
		if unsupported, ok := err.(elemError); ok { //nolint:errorlint // a wrapped one is from deeper in a sub-graph
			value, err = UnreadAttr("a tensor of "+string(unsupported)), nil
		}
		if err != nil {
			return nil, fmt.Errorf("attribute %q: %w", p.GetName(), err)
		}
		attrs[p.GetName()] = value
	}
	return attrs, nil
}

func (d decoder) attr(p *onnx.AttributeProto) (any, error) {
	if ref := p.GetRefAttrName(); ref != "" {
		return AttrRef{ref, p.GetType()}, nil
	}
	switch p.GetType() {
	case onnx.AttributeProto_INT:
		return p.GetI(), nil
	case onnx.AttributeProto_FLOAT:
		return p.GetF(), nil
	case onnx.AttributeProto_STRING:
		return string(p.S), nil
	case onnx.AttributeProto_INTS:
		return append([]int64{}, p.Ints...), nil
	case onnx.AttributeProto_FLOATS:
		return append([]float32{}, p.Floats...), nil
	case onnx.AttributeProto_STRINGS:
		return append([]string{}, p.Strings...), nil
	case onnx.AttributeProto_TENSOR:
		return d.tensors.dense(p.T)
	case onnx.AttributeProto_SPARSE_TENSOR:
		return d.tensors.sparse(p.SparseTensor)
	case onnx.AttributeProto_GRAPH:
		if p.G == nil {
			return nil, errors.New("the graph is missing")
		}
		return d.graph(p.G)
	}
	return UnreadAttr("a value of type " + p.GetType().String()), nil
}

func decodeOpsets(ps []*onnx.OperatorSetIdProto) (map[string]int, error) {
	opsets := map[string]int{}
	for _, p := range ps {
		if p.GetVersion() < 1 || p.GetVersion() > math.MaxInt32 {
			return nil, fmt.Errorf("%d is no opset of the domain %q", p.GetVersion(), p.GetDomain())
		}
		opsets[decodeDomain(p.GetDomain())] = int(p.GetVersion())
	}
	return opsets, nil
}

func decodeDomain(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

// overloaded gives each overload of a function, and its callers, a name of its own.
func overloaded(name, overload string) string {
	if overload == "" {
		return name
	}
	return name + "__" + overload
}

func decodeMeta(ps []*onnx.StringStringEntryProto) map[string]string {
	if len(ps) == 0 {
		return nil
	}
	meta := make(map[string]string, len(ps))
	for _, p := range ps {
		meta[p.GetKey()] = p.GetValue()
	}
	return meta
}

func decodeValues(ps []*onnx.ValueInfoProto) []ValueInfo {
	var values []ValueInfo
	for _, p := range ps {
		values = append(values, ValueInfo{p.GetName(), decodeType(p.Type)})
	}
	return values
}
