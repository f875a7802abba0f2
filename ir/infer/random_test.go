package infer_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/infer"
	"bbnode/ir/tensor"
)

// TestRandomNodes gives every standard op odd shapes, constants and attributes. The solver must not
// panic, and must accept its own solution when that is declared.
func TestRandomNodes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, op := range catalog.All() {
		if op.Domain != "" {
			continue
		}
		for range 1000 {
			g := randomUse(r, op)
			if _, err := infer.Solve(g, infer.Options{Permissive: true}); err != nil {
				continue
			}
			if _, err := infer.Solve(g, infer.Options{Permissive: true}); err != nil {
				t.Fatalf("%v\nis refused once it is stamped: %v", g, err)
			}
		}
	}
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomInts(r *rand.Rand, count int) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = pick[int64](r, 0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 17, 1<<40, math.MaxInt64, math.MinInt64)
	}
	return numbers
}

func randomUse(r *rand.Rand, op *catalog.Op) *ir.Graph {
	var b builder
	var inputs []string
	for _, port := range op.Inputs {
		for range pick(r, 1, 1, 2) {
			if inputs = append(inputs, randomValue(r, &b, port)); !port.Variadic {
				break
			}
		}
	}
	attrs := ir.Attrs{}
	for _, attr := range op.Attrs {
		if !attr.Required && r.IntN(3) > 0 {
			continue
		}
		switch attr.Default.(type) {
		case int64:
			attrs[attr.Name] = randomInts(r, 1)[0]
		case []int64:
			attrs[attr.Name] = randomInts(r, r.IntN(3))
		case *ir.Graph:
			attrs[attr.Name] = subgraph("inner.", func(b *builder) []string {
				for range pick(r, 0, 2, 3) {
					b.input(ir.Type{})
				}
				return []string{"inner.in1", pick(r, inputs...)}[r.IntN(3):]
			})
		}
	}
	b.with(op.Name, attrs, inputs...)
	for len(b.Nodes[0].Outputs) < len(op.Outputs) {
		b.Nodes[0].Outputs = append(b.Nodes[0].Outputs, op.Outputs[len(b.Nodes[0].Outputs)].Name)
	}
	return &b.Graph
}

func randomValue(r *rand.Rand, b *builder, port catalog.Port) string {
	sizes := make([]int, pick(r, 0, 1, 1, 1, 2, 2, 3, 4))
	dims := make([]any, len(sizes))
	for i := range sizes {
		sizes[i], dims[i] = pick(r, 0, 1, 1, 2, 2, 3), pick[any](r, 0, 1, 2, 2, 3, "n", "2*n", "", math.MaxInt)
	}
	switch choice := r.IntN(10); {
	case choice == 0:
		return b.input(pick(r, ir.Type{}, weights, count, ir.TensorType(tensor.I64, ir.Dims(2))))
	case choice == 1 && port.Optional:
		return ""
	case port.Type.Elem == tensor.Bool:
		return b.constant(tensor.New(tensor.Bool, sizes...))
	case port.Type.Elem == tensor.I64 || port.Elems == catalog.Indices || port.Elems != catalog.Floats && choice < 7:
		return b.constant(tensor.Of(randomInts(r, tensor.Count(sizes)), sizes...))
	}
	return b.input(f32(dims...))
}
