// Package plan turns a network into programs for one shape of input: one for inference, or a
// forward and a backward one for training.
package plan

import (
	"slices"
	"strings"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/ops/model/internal/fuse"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
)

// Network is a graph in inference form.
type Network struct {
	Graph *ir.Graph
	// Variables are the initializers that change. A program takes them as its first inputs, and
	// holds all others as constants.
	Variables ir.Params
	// NoDropout leaves dropout off in training too.
	NoDropout bool
}

// begin gives a scope in which the network can be imported, and the inputs of a program: the
// variables, and then the network's own inputs, of those exact types.
func (net Network) begin(types ...ir.Type) (*static.Scope, []*static.Value) {
	s := static.NewScope(net.Graph)
	var inputs []*static.Value
	for _, v := range net.Variables {
		inputs = append(inputs, s.Set(v.Name, s.Input(v.Tensor.DType(), v.Tensor.Shape())))
	}
	for i, t := range types {
		inputs = append(inputs, s.Set(net.Graph.Inputs[i].Name, s.Input(t.Elem, ir.Sizes(t.Shape))))
	}
	return s, inputs
}

// Inference makes the program that gives the network's outputs for inputs of those exact types.
func (net Network) Inference(types ...ir.Type) (_ *eval.Plan, err error) {
	defer static.Catch(&err)
	s, inputs := net.begin(types...)
	outputs := s.Graph(net.Graph)
	fuse.Forward(outputs)
	fuse.All(outputs)
	return eval.Compile(static.Emit(inputs, outputs), bind)
}

// Outline is what a network makes of an input of one exact type.
type Outline struct {
	// Output is the type of the first output, and Head what that is.
	Output ir.Type
	Head   Head
	// Widest is the number of bytes in the largest value that depends on the input.
	Widest int
	// Mixes is set if an op reduces such a value along its first axis, as a batch's statistics do.
	Mixes bool
}

// Outline imports the network for an input of that exact type.
func (net Network) Outline(input ir.Type) (o Outline, err error) {
	defer static.Catch(&err)
	s, inputs := net.begin(input)
	output := s.Graph(net.Graph)[0]
	o.Output = output.Type()
	o.Head, _ = headOf(output)
	varies := map[*static.Value]bool{inputs[len(inputs)-1]: true}
	for _, n := range static.Order([]*static.Value{output}) {
		if slices.ContainsFunc(n.In, func(v *static.Value) bool { return varies[v] }) {
			if strings.HasPrefix(n.Op, "Reduce") {
				axes := n.Ints(1, "axes")
				o.Mixes = o.Mixes || axes == nil || slices.Contains(axes, 0) || slices.Contains(axes, -n.In[0].Rank())
			}
			for _, v := range n.Out {
				varies[v], o.Widest = true, max(o.Widest, v.Len()*v.DType.Size())
			}
		}
	}
	return o, nil
}

// Head is the op that made probabilities of a network's output, if there is one.
type Head string

// The heads.
const (
	Plain   Head = ""
	Softmax Head = "Softmax"
	Sigmoid Head = "Sigmoid"
)

// headOf also gives the head's input, shaped like the output, if nothing else lies between the two.
func headOf(output *static.Value) (head Head, logits *static.Value) {
	direct := true
	for v := output; v.Node != nil; v = v.Node.In[0] {
		switch n := v.Node; n.Op {
		case "Reshape":
		case "Clip", "Cast", "Slice", "Transpose", "ReduceMean", "GlobalAveragePool":
			direct = false
		case "Softmax", "Sigmoid":
			if direct && (n.Op == "Sigmoid" || overClasses(n, output)) {
				logits = n.In[0].Reshape(output.Shape...)
			}
			return Head(n.Op), logits
		default:
			return Plain, nil
		}
	}
	return Plain, nil
}

func overClasses(softmax *static.Node, output *static.Value) bool {
	return output.Rank() == 2 && softmax.Axis(-1) > 0 && softmax.In[0].Shape[softmax.Axis(-1)] == output.Shape[1]
}

func bind(n *ir.Node) (eval.Kernel, error) {
	if n.Domain == ir.DomainKernel && n.Op == maskOp {
		return bindMask(n), nil
	}
	return cpu.Bind(n)
}
