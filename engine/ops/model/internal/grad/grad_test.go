package grad_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/ops/model/internal/fuse"
	"bbnode/engine/ops/model/internal/grad"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// example is a graph whose last node gives "y". Its inputs, all differentiated, are "a", "b", ...
type example struct {
	shapes [][]int
	nodes  []*ir.Node
	// positive keeps the inputs above zero.
	positive bool
}

// op writes a node as "y = Op a b". Its attributes, and the constants that it reads, come by name.
func op(text string, attrs ...any) []*ir.Node {
	outputs, call, _ := strings.Cut(text, " = ")
	words := strings.Fields(call)
	n := &ir.Node{Op: words[0], Inputs: words[1:], Outputs: strings.Fields(outputs), Attrs: ir.Attrs{}}
	var nodes []*ir.Node
	for pair := range slices.Chunk(attrs, 2) {
		name, value := pair[0].(string), pair[1]
		switch v := value.(type) {
		case int:
			value = int64(v)
		case float64:
			value = float32(v)
		case []int:
			value = tensor.ConvertInts[int64](v)
		}
		if i := slices.Index(n.Inputs, name); i < 0 {
			n.Attrs[name] = value
		} else {
			n.Inputs[i] = n.Outputs[0] + "." + name
			nodes = append(nodes, &ir.Node{Op: "Constant", Outputs: n.Inputs[i : i+1], Attrs: ir.Attrs{"value": asTensor(value)}})
		}
	}
	for i, name := range n.Inputs {
		if name == "-" {
			n.Inputs[i] = ""
		}
	}
	return append(nodes, n)
}

func asTensor(value any) *tensor.Tensor {
	switch v := value.(type) {
	case int64:
		return tensor.Scalar(v)
	case float32:
		return tensor.Scalar(v)
	case []int64:
		return tensor.Vector(v...)
	}
	return value.(*tensor.Tensor)
}

type shapes = [][]int

func of(inputs shapes, nodes ...[]*ir.Node) example {
	return example{shapes: inputs, nodes: slices.Concat(nodes...)}
}

func positive(e example) example {
	e.positive = true
	return e
}

func (e example) graph() *ir.Graph {
	g := &ir.Graph{Nodes: e.nodes, Outputs: []ir.ValueInfo{{Name: "y"}}}
	for i, shape := range e.shapes {
		g.Inputs = append(g.Inputs, ir.ValueInfo{Name: string(rune('a' + i)), Type: ir.TensorType(tensor.F32, ir.Dims(shape...))})
	}
	return g
}

// spread gives distinct numbers in a random order, so that no step of the differences meets a tie.
func spread(random *rand.Rand, shape []int, positive bool) *tensor.Tensor {
	data := make([]float32, tensor.Count(shape))
	offset := 0.2 + 0.6*random.Float32()
	for i, rank := range random.Perm(len(data)) {
		if data[i] = (float32(rank)+offset)/float32(len(data))*4 - 2; positive {
			data[i] = data[i]/2 + 1.5
		}
	}
	return tensor.Of(data, shape...)
}

func run(t *testing.T, g *ir.Graph, inputs []ir.Value) []ir.Value {
	t.Helper()
	plan, err := eval.Compile(g, cpu.Bind)
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := plan.Run(t.Context(), eval.Options{}, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

// differentiate gives the graph from the inputs and a seed to the output and the gradients.
func differentiate(g *ir.Graph, fused bool) (_ *ir.Graph, err error) {
	defer static.Catch(&err)
	s := static.NewScope(g)
	var inputs []*static.Value
	for _, in := range g.Inputs {
		inputs = append(inputs, s.Set(in.Name, s.Input(tensor.F32, ir.Sizes(in.Type.Shape))))
	}
	outputs := s.Graph(g)
	if fused {
		fuse.Forward(outputs)
	}
	seed := s.Input(tensor.F32, outputs[0].Shape)
	outputs = append(outputs, grad.Of(outputs, []*static.Value{seed}, inputs)...)
	if i := slices.Index(outputs, nil); i >= 0 {
		return nil, fmt.Errorf("input %d has no gradient", i-1)
	}
	if fused {
		fuse.All(outputs)
	}
	return static.Emit(append(inputs, seed), outputs), nil
}

// check compares the gradients with central differences of the graph as it was written, which
// also shows that lowering and fusion keep its meaning.
func check(t *testing.T, e example, fused bool) {
	const step, tolerance = 1e-3, 1e-2
	g, random := e.graph(), rand.New(rand.NewPCG(3, 4))
	both, err := differentiate(g, fused)
	if err != nil {
		t.Fatal(err)
	}
	var inputs []ir.Value
	for _, shape := range e.shapes {
		inputs = append(inputs, spread(random, shape, e.positive))
	}
	seed := spread(random, ir.Sizes(both.Outputs[0].Type.Shape), false)
	results := run(t, both, append(slices.Clone(inputs), seed))
	project := func(outputs []ir.Value) (sum float64) {
		for i, y := range tensor.As[float64](outputs[0].(*tensor.Tensor)) {
			sum += y * float64(tensor.Data[float32](seed)[i])
		}
		return sum
	}
	if got, want := project(results), project(run(t, g, inputs)); !(math.Abs(got-want) <= 1e-4*(1+math.Abs(want))) {
		t.Fatalf("the output sums to %g, but to %g as written", got, want)
	}
	for i, input := range inputs {
		data, gradient := tensor.Data[float32](input.(*tensor.Tensor)), results[1+i].(*tensor.Tensor)
		if !slices.Equal(gradient.Shape(), e.shapes[i]) {
			t.Fatalf("the gradient of input %d is %v", i, gradient)
		}
		got := slices.Clone(tensor.Data[float32](gradient))
		for j, x := range data {
			data[j] = x + step
			above := project(run(t, g, inputs))
			data[j] = x - step
			want := (above - project(run(t, g, inputs))) / (2 * step)
			if data[j] = x; !(math.Abs(float64(got[j])-want) <= tolerance*(1+math.Abs(want))) {
				t.Fatalf("input %d, element %d: the gradient is %g, the difference %g", i, j, got[j], want)
			}
		}
	}
}

func TestAgainstFiniteDifferences(t *testing.T) {
	for i, e := range examples() {
		t.Run(fmt.Sprintf("%d %s", i, e.nodes[len(e.nodes)-1].Op), func(t *testing.T) {
			check(t, e, false)
			check(t, e, true)
		})
	}
}

func TestEveryOpHasAnExample(t *testing.T) {
	// These give no floats, or none that depend smoothly on floats. Dropout is tested with the model.
	covered := strings.Fields("Constant ConstantOfShape Shape Size Range Equal Greater Less GreaterOrEqual LessOrEqual Not And Or Xor IsNaN ArgMax ArgMin Dropout")
	for _, e := range examples() {
		for _, n := range e.nodes {
			covered = append(covered, n.Op)
		}
	}
	for _, op := range catalog.All() {
		if op.Domain == "" && !slices.Contains(covered, op.Name) {
			t.Errorf("the gradient of %s is not checked", op.Name)
		}
	}
}

func TestRefusesWhatHasNoGradient(t *testing.T) {
	e := of(shapes{{3}, {1}}, op("y = ScatterElements a i b", "i", []int{1}, "reduction", "mul"))
	if _, err := differentiate(e.graph(), false); err == nil || !strings.Contains(err.Error(), "ScatterElements") {
		t.Errorf("got %v", err)
	}
}
