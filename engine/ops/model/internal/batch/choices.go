package batch

import (
	"bytes"
	"slices"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// choices gives the lists of nodes that could stand for n, the likeliest first. There is at least one.
func (s *search) choices(n *ir.Node) [][]*ir.Node {
	var choices [][]*ir.Node
	switch {
	case n.Op == "Reshape" && s.batched(n.Inputs[0]) && s.baked(n.Inputs[1]):
		shape := s.small.Get(n.Outputs[0]).Shape
		// An axis that is just the batch comes first; then those that begin with it.
		for _, exact := range []bool{true, false} {
			for _, axis := range s.axesFor(n.Inputs[0], shape, exact) {
				choices = append(choices, withShape(n, with(shape, axis, -1)))
			}
		}
	case n.Op == "Expand" && s.baked(n.Inputs[1]):
		// Left at 1, the batch's axis keeps its size, or is broadcast by whatever reads it.
		shape, x := s.small.Get(n.Outputs[0]).Shape, s.small.Get(n.Inputs[0])
		if s.batched(n.Inputs[0]) {
			choices = append(choices, withShape(n, with(shape, len(shape)-x.Rank()+s.places[n.Inputs[0]].axis, 1)))
		} else if len(shape) > 0 && shape[0] == s.size && s.size > 1 {
			choices = append(choices, withShape(n, with(shape, 0, 1)), []*ir.Node{n})
		}
	case n.Op == "Concat":
		return [][]*ir.Node{s.repeated(n)}
	}
	if choices == nil {
		return [][]*ir.Node{{n}}
	}
	return choices
}

func (s *search) batched(name string) bool {
	_, ok := s.places[name]
	return ok
}

// baked reports whether a value is a constant that does not follow the batch size.
func (s *search) baked(name string) bool {
	small, large := s.small.Get(name).Const, s.large.Get(name).Const
	return small != nil && large != nil && bytes.Equal(small.Bytes(), large.Bytes())
}

func (s *search) axesFor(name string, shape []int, exact bool) []int {
	axes := slices.DeleteFunc(static.Axes(0, len(shape)), func(axis int) bool {
		return s.innerAt(name, shape, axis) == 0 || exact != (shape[axis] == s.size)
	})
	if !exact {
		slices.Reverse(axes)
	}
	return axes
}

// withShape gives n with another constant as its second input.
func withShape(n *ir.Node, shape []int) []*ir.Node {
	changed := n.Clone()
	changed.Inputs[1] = n.Outputs[0] + "/shape"
	return []*ir.Node{constant(changed.Inputs[1], n, shape), changed}
}

// repeated gives a Concat whose inputs that lack the batch, such as a class token, are repeated for
// each example.
func (s *search) repeated(n *ir.Node) []*ir.Node {
	first := slices.IndexFunc(n.Inputs, s.batched)
	if first < 0 || !slices.ContainsFunc(n.Inputs, func(name string) bool { return !s.batched(name) }) {
		return []*ir.Node{n}
	}
	like, prefix := n.Inputs[first], n.Outputs[0]+"/"
	ones := slices.Repeat([]int{1}, s.small.Get(like).Rank())
	node := func(op, output string, inputs ...string) *ir.Node {
		return &ir.Node{Op: op, Version: n.Version, Inputs: inputs, Outputs: []string{output}}
	}
	// repeats = shape * picked + others, which is 1 in every axis but the batch's.
	nodes := []*ir.Node{
		constant(prefix+"picked", n, with(make([]int, len(ones)), s.places[like].axis, 1)),
		constant(prefix+"others", n, with(ones, s.places[like].axis, 0)),
		node("Shape", prefix+"shape", like),
		node("Mul", prefix+"batch", prefix+"shape", prefix+"picked"),
		node("Add", prefix+"repeats", prefix+"batch", prefix+"others"),
	}
	changed := n.Clone()
	for i, name := range n.Inputs {
		if !s.batched(name) {
			changed.Inputs[i] = prefix + "repeated/" + name
			if slices.Contains(n.Inputs[:i], name) {
				continue
			}
			if row := repeatedRow(s.small.Get(name).Const); row != nil && s.places[like].axis == 0 {
				name = changed.Inputs[i] + "/row"
				nodes = append(nodes, constantOf(name, n, row))
			}
			nodes = append(nodes, node("Expand", changed.Inputs[i], name, prefix+"repeats"))
		}
	}
	return append(nodes, changed)
}

// repeatedRow is the first row of t, if t is several copies of it; else nil.
func repeatedRow(t *tensor.Tensor) *tensor.Tensor {
	if t == nil || t.Shape()[0] < 2 {
		return nil
	}
	row := tensor.New(t.DType(), with(t.Shape(), 0, 1)...)
	size := copy(row.Bytes(), t.Bytes())
	if !bytes.HasPrefix(t.Bytes(), t.Bytes()[size:]) {
		return nil
	}
	return row
}

func constant(name string, beside *ir.Node, list []int) *ir.Node {
	return constantOf(name, beside, tensor.Vector(tensor.ConvertInts[int64](list)...))
}

func constantOf(name string, beside *ir.Node, t *tensor.Tensor) *ir.Node {
	return &ir.Node{Op: "Constant", Version: beside.Version, Outputs: []string{name}, Attrs: ir.Attrs{"value": t}}
}
