package ir

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"bbnode/ir/tensor"
)

// maxShownElements is the size above which the text form gives a tensor's checksum for its elements.
const maxShownElements = 8

// String is the stable text form of a graph, for dumps and golden tests:
//
//	graph main(x: f32[batch,2]) -> (y: f32[batch,2]) {
//	  const w = f32[2]{1 2}
//	  y: f32[batch,2] = Mul(x, w)
//	}
//
// Metadata other than an op's slot is left out, as it holds source positions that any edit would move.
func (g *Graph) String() string {
	var p printer
	p.graph(g, "")
	return p.String() + "\n"
}

// String is the node's line in the text form of its graph.
func (n *Node) String() string {
	var p printer
	p.node(n, nil, "")
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) graph(g *Graph, indent string) {
	types := map[string]Type{}
	for _, v := range slices.Concat(g.Outputs, g.Values) {
		types[v.Name] = v.Type
	}
	fmt.Fprintf(p, "graph %s(%s) -> (%s) {\n", qualified(g.Domain, g.Name), typedNames(g.Inputs), typedNames(g.Outputs))
	for _, init := range g.Initializers {
		fmt.Fprintf(p, "%s  const %s = %s\n", indent, init.Name, tensorText(init.Tensor))
	}
	for _, n := range g.Nodes {
		p.WriteString(indent + "  ")
		p.node(n, types, indent+"  ")
		p.WriteByte('\n')
	}
	p.WriteString(indent + "}")
}

func (p *printer) node(n *Node, types map[string]Type, indent string) {
	if len(n.Outputs) > 0 {
		p.WriteString(typedNames(withTypes(n.Outputs, types)) + " = ")
	}
	fmt.Fprintf(p, "%s(%s)", qualified(n.Domain, n.Op), typedNames(withTypes(n.Inputs, nil)))
	if slot := n.Meta[MetaSlot]; slot != "" {
		fmt.Fprintf(p, " on(%s)", slot)
	}
	if len(n.After) > 0 {
		fmt.Fprintf(p, " after(%s)", strings.Join(n.After, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		p.WriteString(" " + name + "=")
		switch value := n.Attrs[name].(type) {
		case *Graph:
			p.graph(value, indent)
		case *tensor.Tensor:
			p.WriteString(tensorText(value))
		case string, []string:
			fmt.Fprintf(p, "%q", value)
		case AttrRef:
			p.WriteString("@" + value.Name)
		default:
			fmt.Fprint(p, value)
		}
	}
}

func qualified(domain, name string) string {
	if domain == "" {
		return name
	}
	return strings.TrimPrefix(domain, Prefix) + "." + name
}

func withTypes(names []string, types map[string]Type) []ValueInfo {
	values := make([]ValueInfo, len(names))
	for i, name := range names {
		values[i] = ValueInfo{name, types[name]}
	}
	return values
}

func typedNames(values []ValueInfo) string {
	texts := make([]string, len(values))
	for i, v := range values {
		switch {
		case v.Name == "":
			texts[i] = "_"
		case v.Type.Kind == KindAny:
			texts[i] = v.Name
		default:
			texts[i] = v.Name + ": " + v.Type.String()
		}
	}
	return strings.Join(texts, ", ")
}

func tensorText(t *tensor.Tensor) string {
	var elements string
	switch {
	case t.Len() > maxShownElements:
		return fmt.Sprintf("%v#%08x", TypeOf(t), crc32.ChecksumIEEE(t.Bytes()))
	case t.DType() == tensor.F64:
		elements = fmt.Sprint(tensor.Data[float64](t))
	case t.DType().IsFloat():
		elements = fmt.Sprint(tensor.As[float32](t))
	case t.DType() == tensor.U64:
		elements = fmt.Sprint(tensor.Data[uint64](t))
	default:
		elements = fmt.Sprint(tensor.As[int64](t))
	}
	return fmt.Sprintf("%v{%s}", TypeOf(t), strings.Trim(elements, "[]"))
}
