package compiler_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/programs"
	"bbnode/ir/tensor"
	"bbnode/node/sim/toy"
)

// nested is modules of which each calls the next so many times.
func nested(depth, calls int, innermost body) body {
	for i := range depth {
		inner := dsl.Func(fmt.Sprint("m", i), innermost)
		innermost = func(g *dsl.Graph) {
			for range calls {
				g.Call(inner)
			}
		}
	}
	return innermost
}

func repeated(times int, step func(g *dsl.Graph, i int)) body {
	return func(g *dsl.Graph) {
		for i := range times {
			step(g, i)
		}
	}
}

func clock(g *dsl.Graph) { g.Clock() }

func TestFilesPastALimitAreRefusedCheaply(t *testing.T) {
	file := func(b body, change func(*ir.Model)) []byte {
		program := record(t, b)
		if change != nil {
			change(program)
		}
		return must(ir.Encode(program))
	}
	for _, c := range []struct {
		want string
		file []byte
	}{
		{"the module calls itself", file(nested(3, 1, clock), func(m *ir.Model) { m.Functions[2].Nodes[0].Op = m.Functions[1].Name })},
		{"has no such module", file(nested(1, 1, clock), func(m *ir.Model) { m.Functions = m.Functions[:1] })},
		{"has a cycle", file(func(g *dsl.Graph) { cpu.Neg(g, cpu.Neg(g, g.Clock())) }, func(m *ir.Model) {
			m.Functions[0].Nodes[1].Inputs = m.Functions[0].Nodes[2].Outputs
		})},
		{"nested more than 64 deep", file(nested(500, 1, clock), nil)},
		{"more than 500000 ops", file(nested(60, 2, clock), nil)},
		{"take too much memory", file(nested(12, 2, func(g *dsl.Graph) { g.Call(dsl.Func(strings.Repeat("x", 1<<20), clock)) }), nil)},
		{"more than the limit of 2 GiB", file(func(g *dsl.Graph) { cpu.Ones(g, tensor.F32, 1<<40) }, nil)},
		{"takes more than", file(func(g *dsl.Graph) { g.Uniform(1<<31, 1<<31) }, nil)},
		{"more than 32 classes", file(repeated(100, func(g *dsl.Graph, i int) { g.Start(fmt.Sprint(i)) }), nil)},
		{"more than 256 ports", file(repeated(300, func(g *dsl.Graph, i int) { g.Port("", fmt.Sprint(i)) }), nil)},
		{"the limit is 64", file(repeated(65, func(g *dsl.Graph, i int) { dsl.Cell{Name: fmt.Sprint(i)}.Hold(g, g.Int(0)) }), nil)},
		{"the limit is 256 of each", file(repeated(257, func(g *dsl.Graph, i int) { dsl.Model{Name: fmt.Sprint(i)}.Step(g) }), nil)},
		{"follows 1000 waits", file(func(g *dsl.Graph) {
			for i, v := 0, g.Start(""); i < 2000; i++ {
				v = g.Then(v)
			}
		}, nil)},
		{"more than 200 cells or carried values", file(func(g *dsl.Graph) {
			x := batch(g)
			cpu.Loop(g, g.Int(1), slices.Repeat([]dsl.Value{ones(g, "", 1, 1)}, 300), func(_ dsl.Value, carried []dsl.Value) []dsl.Value {
				return append(carried[1:], x)
			})
		}, nil)},
		{"repeated in too many handlers", file(func(g *dsl.Graph) {
			floating := g.Clock()
			for range 1000 {
				floating = cpu.Neg(g, floating)
			}
			for range 1000 {
				g.Gate(floating, g.Then(g.Start("")))
			}
		}, nil)},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		program, err := ir.Decode(c.file, nil)
		if err == nil {
			_, err = toy.Compile(program, nil)
		}
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %.300v, want an error with %q", err, c.want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
			t.Errorf("%s: %d bytes were allocated for a file of %d", c.want, allocated, len(c.file))
		}
	}
}

func TestBranchesNestedPastTheLimitAreRefused(t *testing.T) {
	program := record(t, func(g *dsl.Graph) {
		inner := branch()
		for range ir.MaxGraphDepth + 1 {
			then := inner
			inner = func() []dsl.Value { return cpu.If(g, g.Const(tensor.Scalar(true)), then, branch()) }
		}
		inner()
	})
	if _, err := toy.Compile(program, nil); err == nil || !strings.Contains(err.Error(), "nested more than 32 deep") {
		t.Errorf("got %v", err)
	}
}

func TestFileThatIsCutShortIsRefused(t *testing.T) {
	file := must(ir.Encode(must(programs.Build("fedavg"))))
	for size := 0; size < len(file); size += 13 {
		if program, err := ir.Decode(file[:size], nil); err == nil {
			if _, err := toy.Compile(program, nil); err == nil {
				t.Errorf("the first %d of %d bytes compile", size, len(file))
			}
		}
	}
}
