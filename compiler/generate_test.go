package compiler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
)

var randomClasses = []string{"a", "b", "c"}

// generator records a random program for one node of each class. The port "go" begins it, every op
// fires at most once, and every value is emitted under a name of its own.
type generator struct {
	*rand.Rand
	steps, names int
}

// place is a point in a program: all its values, each an f32[2], can be read once at has fired.
type place struct {
	*dsl.Graph
	class  string
	at     dsl.Value
	values []dsl.Value
}

func (p place) then(at dsl.Value, values ...dsl.Value) place {
	p.at, p.values = at, slices.Concat(p.values, values)
	return p
}

// result is the place's latest value, which comes only once the place is reached.
func (p place) result() dsl.Value { return p.Gate(p.values[len(p.values)-1], p.at) }

func randomProgram(seed uint64) body {
	return func(g *dsl.Graph) {
		r := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), steps: 40}
		for _, class := range randomClasses {
			g.Start(class)
		}
		x := g.Port("a", "go", dsl.Field{Name: "x", Type: ir.TensorType(tensor.F32, ir.Dims(2))})
		for p := (place{g, "a", x[0], x}); r.steps > 0; {
			p = r.block(p)
		}
	}
}

func (r *generator) name() string {
	r.names++
	return fmt.Sprint("n", r.names)
}

func (r *generator) pick(p place) dsl.Value {
	if r.IntN(6) == 0 {
		return p.Const(tensor.Vector(r.Float32()-0.5, r.Float32()-0.5))
	}
	return p.values[max(r.IntN(len(p.values)), r.IntN(len(p.values)))]
}

// block records some steps, and gives a place that is reached whenever p is.
func (r *generator) block(p place) place {
	steps := []func(place) place{r.arithmetic, r.arithmetic, r.wait, r.when, r.fork, r.send, r.request, r.hold, r.call, r.control}
	for range 1 + r.IntN(3) {
		if r.steps--; r.steps >= 0 {
			p.On(p.at, func() { p = steps[r.IntN(len(steps))](p) })
			p.Emit(r.name(), p.result())
		}
	}
	return p
}

func (r *generator) arithmetic(p place) place {
	op := []func(*dsl.Graph, dsl.Value, dsl.Value) dsl.Value{cpu.Add, cpu.Sub, cpu.Mul}[r.IntN(3)]
	return p.then(p.at, op(p.Graph, r.pick(p), cpu.Tanh(p.Graph, r.pick(p))))
}

func (r *generator) wait(p place) place {
	switch r.IntN(3) {
	case 0:
		return p.then(p.Then(p.at))
	case 1:
		return p.then(p.Save(p.at))
	}
	return p.then(p.After(p.at, p.Float(r.Float64())))
}

func (r *generator) when(p place) place {
	then, otherwise := p.When(positive(p.Graph, r.pick(p)))
	merged := p.Any(r.block(p.then(then)).result(), r.block(p.then(otherwise)).result())
	return p.then(merged, merged)
}

func (r *generator) fork(p place) place {
	left, right := r.block(p).result(), r.block(p).result()
	if r.IntN(2) == 0 {
		passed := p.Gate(left, right)
		return p.then(passed, passed)
	}
	both := p.Barrier(left, right)
	return p.then(both[0], both...)
}

func (r *generator) destination(p place) (string, dsl.Value) {
	class := randomClasses[r.IntN(len(randomClasses))]
	if class == p.class {
		return class, p.Self()
	}
	return class, dsl.PeerSelector{Name: class, Class: class}.CurrentView(p.Graph)
}

func (r *generator) send(p place) place {
	class, to := r.destination(p)
	first, second := p.Send(to, r.pick(p), r.pick(p)), p.Send(to, r.pick(p))
	far := r.block(place{p.Graph, class, first.Sender, slices.Concat(first.Data, second.Data)})
	if r.IntN(2) == 0 {
		both := p.Barrier(p.Send(second.Sender, far.result()).Data[0], p.result())
		r.block(place{p.Graph, p.class, both[0], both})
	}
	return p
}

func (r *generator) request(p place) place {
	class, to := r.destination(p)
	ask := p.Request(to, p.Int(1), p.Float(600), r.pick(p), r.pick(p))
	reply := ask.Reply(r.block(place{p.Graph, class, ask.Sender, ask.Data}).result())
	if r.IntN(2) == 0 {
		return p.then(reply.Sender, reply.Data[0])
	}
	stacked, _ := p.Collect(reply.Data[0], none)
	return p.then(ask.Met, cpu.ReduceSum(p.Graph, stacked, 0))
}

func (r *generator) hold(p place) place {
	c := dsl.Cell{Name: r.name()}
	p = r.block(p.then(c.Hold(p.Graph, r.pick(p))))
	p.On(p.at, func() { p = p.then(p.at, c.Held(p.Graph)) })
	return p
}

func (r *generator) call(p place) place {
	callee := dsl.Func(r.name(), func(g *dsl.Graph) {
		x, y := g.Input("x"), g.Input("y")
		g.Output("z", r.block(place{g, p.class, cpu.Add(g, x, y), []dsl.Value{x, y}}).result())
	})
	z := p.Call(callee, dsl.With("x", r.pick(p)), dsl.With("y", r.pick(p))).Output("z")
	return p.then(z, z)
}

func (r *generator) control(p place) place {
	inner := func(carried ...dsl.Value) []dsl.Value {
		return []dsl.Value{r.arithmetic(p.then(p.at, carried...)).result()}
	}
	if r.IntN(2) == 0 {
		arm := func() []dsl.Value { return inner() }
		return p.then(p.at, cpu.If(p.Graph, positive(p.Graph, r.pick(p)), arm, arm)...)
	}
	return p.then(p.at, cpu.Loop(p.Graph, p.Int(r.Int64N(4)), []dsl.Value{r.pick(p)}, func(_ dsl.Value, carried []dsl.Value) []dsl.Value {
		return inner(carried...)
	})...)
}
