// Package batch frees a network from the batch size that it was exported with.
//
// An exporter that is not told of a dynamic batch bakes its size into the shapes of Reshape nodes.
// With a size of 1 these do not even say which axis holds the batch: [28, 1, 64] may have become
// [28, 4, 16] with the batch in the first axis or in the second. So the network is imported twice in
// step, for the exported size and for another. Each such Reshape gets a -1 in an axis that could
// hold the batch, and the choice is undone if a later node does not fit it, or would mix examples.
// What is left computes for each example what the export computed.
package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// Symbol names the first dimension of a freed network's input and outputs.
const Symbol = "batch"

const (
	// factor is the other batch size over the exported one: a prime that few layers' sizes have.
	factor = 17
	// stepsPerNode bounds the search.
	stepsPerNode = 50
	// maxGuesses bounds the sizes that Baked gives.
	maxGuesses = 8
)

// place is where a value has the batch: an index along the axis is (outer*batch + example)*inner + i.
type place struct{ axis, inner int }

type search struct {
	g    *ir.Graph
	size int
	// small has the nodes as exported, and large those for the other batch size.
	small, large *static.Scope
	places       map[string]place
	nodes        []*ir.Node
	steps        int
	// failure is that of the furthest node that any choice reached.
	failure  error
	furthest int
}

// Free gives g, whose only input has an exact type but for a first dimension of any size. Sizes has
// that input's shape as exported. G is not changed.
func Free(g *ir.Graph, sizes []int) (_ *ir.Graph, err error) {
	defer static.Catch(&err)
	input := g.Inputs[0]
	s := &search{
		g: g, size: sizes[0], small: static.NewScope(g), large: static.NewScope(g),
		places: map[string]place{input.Name: {0, 1}}, steps: stepsPerNode * (len(g.Nodes) + 1),
	}
	s.small.Set(input.Name, s.small.Input(input.Type.Elem, sizes))
	s.large.Set(input.Name, s.large.Input(input.Type.Elem, append([]int{factor * s.size}, sizes[1:]...)))
	if !s.from(0) {
		return nil, s.failure
	}
	free := *g
	free.Nodes, free.Values = s.nodes, nil
	free.Inputs, free.Outputs = named(g.Inputs), named(g.Outputs)
	return &free, nil
}

// Baked gives the sizes that the batch may have had in an export whose input does not say.
func Baked(g *ir.Graph) []int {
	var sizes []int
	for _, n := range g.Nodes {
		if t := catalog.ConstantValue(n); t != nil && t.DType() == tensor.I64 && t.Rank() == 1 && t.Len() > 0 {
			if size := int(tensor.Data[int64](t)[0]); size > 0 && len(sizes) < maxGuesses && !slices.Contains(sizes, size) {
				sizes = append(sizes, size)
			}
		}
	}
	return sizes
}

func named(values []ir.ValueInfo) []ir.ValueInfo {
	values = slices.Clone(values)
	for i, v := range values {
		if len(v.Type.Shape) > 0 {
			values[i].Type.Shape = append([]ir.Dim{ir.Symbol(Symbol)}, v.Type.Shape[1:]...)
		}
	}
	return values
}

// from rewrites the nodes from the i-th on, and reports whether that worked out.
func (s *search) from(i int) bool {
	if i == len(s.g.Nodes) {
		for _, out := range s.g.Outputs {
			if s.places[out.Name] != (place{0, 1}) || s.small.Get(out.Name).Shape[0] != s.size {
				return s.fail(i, fmt.Errorf("the first dimension of the output %q is not the batch", out.Name))
			}
		}
		return true
	}
	n := s.g.Nodes[i]
	if s.steps--; s.steps < 0 {
		return false
	}
	if err := s.small.Import(n); err != nil {
		s.steps = 0
		return s.fail(len(s.g.Nodes), err)
	}
	done := len(s.nodes)
	for _, nodes := range s.choices(n) {
		s.nodes = append(s.nodes[:done], nodes...)
		if err := s.try(n, nodes); err != nil {
			s.fail(i, err)
		} else if s.from(i + 1) {
			return true
		}
	}
	return false
}

func (s *search) fail(i int, err error) bool {
	if s.failure == nil || i > s.furthest {
		s.failure, s.furthest = err, i
	}
	return false
}

// try imports nodes in place of n, and finds the batch in n's outputs.
func (s *search) try(n *ir.Node, nodes []*ir.Node) error {
	for _, node := range nodes {
		if err := s.large.Import(node); err != nil {
			return err
		}
	}
	for _, name := range n.Outputs {
		delete(s.places, name)
		if name == "" {
			continue
		}
		if err := s.locate(n, name); err != nil {
			return fmt.Errorf("%s: %w", n.Label(), err)
		}
	}
	return nil
}

var errMixes = errors.New("it mixes the examples of a batch")

func (s *search) locate(n *ir.Node, output string) error {
	small, large := s.small.Get(output), s.large.Get(output)
	var sources []string
	for _, name := range append(n.Captures(), n.Inputs...) {
		if _, ok := s.places[name]; ok {
			sources = append(sources, name)
		}
	}
	if n.Op == "CastLike" && !slices.Contains(sources, n.Inputs[0]) {
		sources = nil
	}
	switch {
	case n.Op == "SplitToSequence" && sources != nil:
		s.places[output] = s.places[sources[0]]
		return nil
	case slices.Equal(small.Shape, large.Shape) && (sources == nil || large.Const != nil):
		return nil
	}
	at := place{slices.IndexFunc(static.Axes(0, min(small.Rank(), large.Rank())), func(a int) bool { return small.Shape[a] != large.Shape[a] }), 1}
	if at.axis < 0 || !slices.Equal(large.Shape, with(small.Shape, at.axis, factor*small.Shape[at.axis])) {
		return errMixes
	}
	for i, name := range sources {
		inner := s.places[name].inner
		if reshapes(n) {
			inner = s.innerAt(name, small.Shape, at.axis)
		}
		if inner == 0 || i > 0 && inner != at.inner {
			return errMixes
		}
		at.inner = inner
	}
	if mixes(n, small.Rank(), at.axis) {
		return errMixes
	}
	s.places[output] = at
	return nil
}

func reshapes(n *ir.Node) bool {
	return slices.Contains([]string{"Reshape", "Flatten", "Squeeze", "Unsqueeze"}, n.Op)
}

// innerAt is the inner size of the batch if a value is viewed in that shape with the batch in that
// axis, or 0 if it cannot lie there.
func (s *search) innerAt(name string, shape []int, axis int) int {
	from := s.places[name]
	after, tail := from.inner*tensor.Count(s.small.Get(name).Shape[from.axis+1:]), tensor.Count(shape[axis+1:])
	if after == 0 || tail == 0 || after%tail != 0 || shape[axis]%(s.size*after/tail) != 0 {
		return 0
	}
	return after / tail
}

// mixes reports whether n, which keeps the size of the axis, computes along it.
func mixes(n *ir.Node, rank, axis int) bool {
	own := (int(ir.Attr(n, "axis", int64(-1))) + rank) % rank
	switch n.Op {
	case "Softmax", "LogSoftmax":
		return axis == own
	case "LayerNormalization":
		return axis >= own
	case "Trilu":
		return axis >= rank-2
	}
	return axis != 0 && (n.Op == "Conv" || strings.HasSuffix(n.Op, "Pool") || strings.HasSuffix(n.Op, "Normalization"))
}

func with(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}
