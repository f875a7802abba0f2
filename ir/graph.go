package ir

import "bbnode/ir/tensor"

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
	Meta   map[string]string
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
	After []string
	Attrs Attrs
	Meta  map[string]string
}

// Attrs are a node's attributes. Each is an int64, float32, string, []int64, []float32, []string,
// *tensor.Tensor or *Graph.
type Attrs map[string]any

// Attr is the attribute of that name, or fallback if there is none of type T.
func Attr[T any](n *Node, name string, fallback T) T {
	if v, ok := n.Attrs[name].(T); ok {
		return v
	}
	return fallback
}
