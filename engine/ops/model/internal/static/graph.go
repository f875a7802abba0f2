// Package static builds graphs in which every shape is known.
//
// A [Scope] imports a network for one shape of input. As each node is added, its shapes are solved,
// and it is replaced by a constant if its inputs allow that; so a network's shape arithmetic leaves
// no trace. Differentiation and fusion then work on the [Value]s, and [Emit] turns those that are
// wanted back into an ir.Graph. A node that no wanted value depends on costs nothing at run time.
//
// Building stops at the first failure by a panic, which [Catch] turns into an error.
package static

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/infer"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// The limits of the package.
const (
	// maxFolded is the most elements that a node may make while the graph is built.
	maxFolded = 1 << 16
	// maxNodes bounds a graph, and with that the unrolling of loops.
	maxNodes = 1 << 18
)

// Builder makes the values of one graph.
type Builder struct{ nodes int }

// Value is an input, a constant, or an output of a node.
type Value struct {
	DType tensor.DType
	Shape []int
	// Const is set for a constant, and Node for a node's output.
	Const *tensor.Tensor
	Node  *Node

	b *Builder
	// items are the tensors of a sequence, which exists only while the graph is built.
	items []*Value
}

// Node is one use of an op. The names of values in the embedded node are not used. An input that
// is left out is nil.
type Node struct {
	ir.Node
	In, Out []*Value

	serial int
}

type failure struct{ error }

// Failf stops the building of a graph.
func Failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func must[T any](v T, err error) T {
	if err != nil {
		Failf("%w", err)
	}
	return v
}

// Catch sets *err to the failure that stopped the building of a graph. It must be deferred.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.error
	default:
		panic(r)
	}
}

// Input makes a value that is given when the graph runs.
func (b *Builder) Input(dtype tensor.DType, shape []int) *Value {
	must(tensor.ByteSize(dtype, shape))
	return &Value{DType: dtype, Shape: shape, b: b}
}

// Constant makes a value that is always t.
func (b *Builder) Constant(t *tensor.Tensor) *Value {
	return &Value{DType: t.DType(), Shape: t.Shape(), Const: t, b: b}
}

// Add adds a standard op with that many outputs, and solves their shapes.
func (b *Builder) Add(op ir.Node, in []*Value, outputs int) []*Value {
	n := &Node{Node: op, In: in, Out: make([]*Value, outputs)}
	g := n.alone()
	types, err := infer.Solve(g, infer.Options{Permissive: true})
	if solverErrors, ok := errors.AsType[infer.Errors](err); ok {
		err = solverErrors[0].Err
	}
	if err != nil {
		Failf("%w", err)
	}
	for i, out := range g.Outputs {
		t := types[out.Name]
		if t.Elem != tensor.Undefined && t.Shape != nil && !slices.Contains(ir.Sizes(t.Shape), -1) {
			n.Out[i] = b.Input(t.Elem, ir.Sizes(t.Shape))
		} else if n.constant() {
			return b.fold(n)
		} else {
			Failf("the shape of its output depends on the data")
		}
	}
	return b.place(n)
}

// AddLike adds an op whose outputs have the element types and shapes of the values in like.
func (b *Builder) AddLike(op ir.Node, in []*Value, like ...*Value) []*Value {
	n := &Node{Node: op, In: in}
	for _, v := range like {
		n.Out = append(n.Out, b.Input(v.DType, v.Shape))
	}
	return b.place(n)
}

// Source adds an op without inputs whose output is not the same in every run.
func (b *Builder) Source(op ir.Node, dtype tensor.DType, shape []int) *Value {
	return b.link(&Node{Node: op, Out: []*Value{b.Input(dtype, shape)}})[0]
}

func (b *Builder) place(n *Node) []*Value {
	if n.constant() && (len(n.In) == 0 || len(n.Out) == 0 || n.Out[0].Len() <= maxFolded) {
		return b.fold(n)
	}
	return b.link(n)
}

func (b *Builder) link(n *Node) []*Value {
	b.count()
	n.serial = b.nodes
	for _, out := range n.Out {
		out.Node = n
	}
	return n.Out
}

func (b *Builder) count() {
	if b.nodes++; b.nodes > maxNodes {
		Failf("the network unrolls to more than %d ops", maxNodes)
	}
}

func (b *Builder) fold(n *Node) []*Value {
	b.count()
	plan, err := eval.Compile(n.alone(), cpu.Bind)
	var results []ir.Value
	if err == nil {
		results, err = plan.Run(context.Background(), eval.Options{}, nil)
	}
	if failed, ok := errors.AsType[*eval.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		Failf("%w", err)
	}
	out := make([]*Value, len(results))
	for i, result := range results {
		t, ok := result.(*tensor.Tensor)
		if !ok {
			Failf("its output %d is not a tensor", i)
		}
		out[i] = b.Constant(t)
	}
	return out
}

func (n *Node) constant() bool {
	return !slices.ContainsFunc(n.In, func(v *Value) bool { return v != nil && v.Const == nil })
}

// alone is a graph of nothing but n.
func (n *Node) alone() *ir.Graph {
	node := n.Node
	node.Inputs, node.Outputs = make([]string, len(n.In)), make([]string, len(n.Out))
	g := &ir.Graph{Nodes: []*ir.Node{&node}}
	for i, v := range n.In {
		if v == nil {
			continue
		}
		name := "input " + strconv.Itoa(i)
		node.Inputs[i] = name
		if v.Const != nil {
			g.Initializers = append(g.Initializers, ir.Initializer{Name: name, Tensor: v.Const})
		} else {
			g.Inputs = append(g.Inputs, ir.ValueInfo{Name: name, Type: v.Type()})
		}
	}
	for i := range n.Out {
		node.Outputs[i] = "output " + strconv.Itoa(i)
		g.Outputs = append(g.Outputs, ir.ValueInfo{Name: node.Outputs[i]})
	}
	return g
}

// Input is the i-th input, or nil if the node has none.
func (n *Node) Input(i int) *Value {
	if i >= len(n.In) {
		return nil
	}
	return n.In[i]
}

// Int is an integer attribute.
func (n *Node) Int(name string, fallback int) int {
	return int(ir.Attr(&n.Node, name, int64(fallback)))
}

// Float is a floating-point attribute.
func (n *Node) Float(name string, fallback float32) float64 {
	return float64(ir.Attr(&n.Node, name, fallback))
}

// Axis is the attribute "axis", counted from the front of the first input.
func (n *Node) Axis(fallback int) int { return n.In[0].Axis(n.Int("axis", fallback)) }

// Ints is a list that newer opsets give as the i-th input and older ones as an attribute, or nil.
func (n *Node) Ints(i int, attr string) []int {
	list := ir.Attr(&n.Node, attr, []int64(nil))
	if v := n.Input(i); v != nil {
		if v.Const == nil {
			Failf("its input %q depends on the data", attr)
		}
		list = tensor.As[int64](v.Const)
	}
	var ints []int
	for _, x := range list {
		ints = append(ints, int(x))
	}
	return ints
}

// Type is the exact type of v.
func (v *Value) Type() ir.Type { return ir.TensorType(v.DType, ir.Dims(v.Shape...)) }

// Rank is the number of dimensions.
func (v *Value) Rank() int { return len(v.Shape) }

// Len is the number of elements.
func (v *Value) Len() int { return tensor.Count(v.Shape) }

// Axis counts an axis of v, which may be negative, from the front.
func (v *Value) Axis(axis int) int {
	return must(shape.Axis(int64(axis), v.Rank()))
}

// From is the node that gives v as its first output, if its op is that one; else nil.
func (v *Value) From(op string) *Node {
	if v.Node == nil || v.Node.Op != op || v.Node.Out[0] != v {
		return nil
	}
	return v.Node
}

// Number is the one element of a constant that has only one.
func (v *Value) Number() (x float64, ok bool) {
	if v.Const == nil || v.Len() != 1 {
		return 0, false
	}
	return tensor.As[float64](v.Const)[0], true
}
