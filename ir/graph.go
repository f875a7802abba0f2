package ir

import (
	"cmp"
	"fmt"

	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

// The domains of ops. Standard ONNX ops have the empty domain.
const (
	Prefix        = "ai.bytesandbrains."
	DomainWire    = Prefix + "wire"
	DomainSyscall = Prefix + "syscall"
	DomainModule  = Prefix + "module"
	DomainRole    = Prefix + "role." // followed by the role's name
	// DomainKernel holds the ops that differentiation and fusion make. No file holds them.
	DomainKernel = Prefix + "kernel"
)

// Opset is the version of the standard ops that recorded programs use.
const Opset = 21

// Model is the content of an ONNX file: a network, or a recorded program.
type Model struct {
	Graph *Graph
	// Functions are the modules of a program, each a graph whose Name is the op that calls it in
	// DomainModule, or the local functions of a network.
	Functions []*Graph
	// Opsets has the version of each domain.
	Opsets   map[string]int
	Producer string
	Meta     map[string]string
	// Unknown, here and in graphs and nodes, is the fields of the file that bbnode does not read.
	// [Encode] writes them back.
	Unknown []byte
}

// Graph is ops in an order in which they can run, joined by the names of values. A graph that is
// an attribute of If or Loop may also read the values of the graphs around it.
type Graph struct {
	Name string
	// Domain is set for a function.
	Domain          string
	Inputs, Outputs []ValueInfo
	Initializers    []Initializer
	Nodes           []*Node
	// Values has the declared or solved types of inner values.
	Values []ValueInfo
	// ValueMeta has the metadata of a file's inner values, by name. It is read, but never written.
	ValueMeta map[string]map[string]string
	// Attrs are the attributes of a function with their defaults; nil for one that has none.
	Attrs   Attrs
	Meta    map[string]string
	Unknown []byte
}

// ValueInfo is a value's name and type.
type ValueInfo struct {
	Name string
	Type Type
}

// Initializer is a tensor that is stored with its graph.
type Initializer struct {
	Name   string
	Tensor *tensor.Tensor
}

// Node is one use of an op. An empty name in Inputs or Outputs leaves that port out.
type Node struct {
	Domain, Op, Name string
	// Version is the opset of Domain that the node was written for; 0 stands for [Opset].
	Version         int
	Inputs, Outputs []string
	// After names values that must be present for the node to fire, though it does not read them.
	// In a file it is the node's metadata Prefix+"after".
	After   []string
	Attrs   Attrs
	Meta    map[string]string
	Unknown []byte
}

// Attrs are a node's attributes. Each is an int64, float32, string, []int64, []float32, []string,
// *tensor.Tensor or *Graph; in a decoded file also an [AttrRef] or an [UnreadAttr].
type Attrs map[string]any

// AttrRef stands, in a function, for an attribute of the node that calls the function.
type AttrRef struct {
	Name string
	Type onnx.AttributeProto_AttributeType
}

// UnreadAttr stands for an attribute that bbnode has no Go type for, and says what it holds. Such
// an attribute mostly belongs to an unsupported op, which is the better thing to report.
type UnreadAttr string

// Attr is the attribute of that name, or fallback if there is none of type T.
func Attr[T any](n *Node, name string, fallback T) T {
	if v, ok := n.Attrs[name].(T); ok {
		return v
	}
	return fallback
}

// Is reports whether n is that op.
func (n *Node) Is(domain, op string) bool { return n.Op == op && n.Domain == domain }

// IsSet reports whether an attribute that is a switch is on.
func (n *Node) IsSet(attribute string) bool { return Attr(n, attribute, int64(0)) != 0 }

// Opset is the version of its domain that the node was written for.
func (n *Node) Opset() int { return cmp.Or(n.Version, Opset) }

// Label names the node in a message: by its op, and by its name or else its first output.
func (n *Node) Label() string {
	switch {
	case n.Name != "":
		return fmt.Sprintf("%s %q", n.Op, n.Name)
	case len(n.Outputs) > 0 && n.Outputs[0] != "":
		return fmt.Sprintf("%s (giving %q)", n.Op, n.Outputs[0])
	}
	return n.Op
}
