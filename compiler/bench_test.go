package compiler_test

import (
	"fmt"
	"testing"

	"bbnode/compiler"
	"bbnode/ir/dsl"
	"bbnode/node/sim/toy"
)

// shapes are programs that stress different passes. Each step adds about so many ops.
var shapes = []struct {
	name string
	ops  int
	step func(g *dsl.Graph, first, last dsl.Value) dsl.Value
}{
	{"chain", 1, func(g *dsl.Graph, first, last dsl.Value) dsl.Value { return cpu.Add(g, first, last) }},
	{"calls", 2, func(g *dsl.Graph, _, last dsl.Value) dsl.Value {
		return g.Call(double, dsl.With("value", last)).Output("doubled")
	}},
	{"handlers", 3, func(g *dsl.Graph, first, _ dsl.Value) dsl.Value {
		return cpu.Neg(g, g.Gate(first, g.Then(first)))
	}},
	{"branches", 7, func(g *dsl.Graph, first, last dsl.Value) dsl.Value {
		then, _ := g.When(positive(g, last))
		return cpu.Add(g, first, g.Gate(cpu.Neg(g, last), then))
	}},
	{"requests", 6, func(g *dsl.Graph, first, _ dsl.Value) dsl.Value {
		ask := g.Request(clients.CurrentView(g), g.Int(1), g.Float(1), first)
		return ask.Reply(cpu.Neg(g, ask.Data[0])).Data[0]
	}},
	{"hops", 3, func(g *dsl.Graph, _, last dsl.Value) dsl.Value {
		return cpu.Neg(g, g.Send(clients.CurrentView(g), last).Data[0])
	}},
	{"loops", 6, func(g *dsl.Graph, first, last dsl.Value) dsl.Value {
		return cpu.Loop(g, g.Int(2), []dsl.Value{last}, func(_ dsl.Value, carried []dsl.Value) []dsl.Value {
			return []dsl.Value{cpu.Add(g, first, carried[0])}
		})[0]
	}},
}

func BenchmarkCompile(b *testing.B) {
	for _, shape := range shapes {
		for _, ops := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape.name, "/", ops), func(b *testing.B) {
				program := record(b, func(g *dsl.Graph) {
					first := g.Gate(batch(g), g.Start("server"))
					for i, last := 0, first; i < ops; i += shape.ops {
						last = shape.step(g, first, last)
					}
				})
				options := must(toy.Bind(program, nil)).Options
				b.ReportAllocs()
				for b.Loop() {
					must(compiler.Compile(program, options))
				}
			})
		}
	}
}
