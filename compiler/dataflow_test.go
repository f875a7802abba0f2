package compiler_test

import (
	"slices"
	"testing"

	"bbnode/compiler"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/dsl"
	"bbnode/ir/programs"
	"bbnode/ir/tensor"
	"bbnode/node/sim/toy"
)

// route makes, from a value x, the one that is sent.
type route = func(g *dsl.Graph, x dsl.Value) dsl.Value

func positive(g *dsl.Graph, x dsl.Value) dsl.Value {
	return cpu.Greater(g, cpu.ReduceSum(g, x), g.Const(tensor.Scalar[float32](0)))
}

func toCount(g *dsl.Graph, x dsl.Value) dsl.Value {
	return cpu.Cast(g, cpu.ReduceSum(g, x), tensor.I64)
}

func scaledParams(g *dsl.Graph, x dsl.Value) dsl.Value {
	return cpu.Mul(g, model.Params(g), cpu.ReduceSum(g, x))
}

// later gives a value from a handler that shares nothing but state with the caller's.
func later(g *dsl.Graph, read func() dsl.Value) (v dsl.Value) {
	g.On(g.Interval(g.Start("client"), g.Float(1)), func() { v = read() })
	return v
}

func laterParams(g *dsl.Graph) dsl.Value {
	return later(g, func() dsl.Value { return model.Params(g) })
}

func branch(values ...dsl.Value) func() []dsl.Value { return func() []dsl.Value { return values } }

var routes = map[string]route{
	"directly":   func(_ *dsl.Graph, x dsl.Value) dsl.Value { return x },
	"arithmetic": func(g *dsl.Graph, x dsl.Value) dsl.Value { return cpu.ReduceMean(g, cpu.Tanh(g, x)) },
	"a codec":    func(g *dsl.Graph, x dsl.Value) dsl.Value { return codec.Encode(g, x) },
	"a call": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		return g.Call(double, dsl.With("value", x)).Output("doubled")
	},
	"a bundle":  func(g *dsl.Graph, x dsl.Value) dsl.Value { return g.Bundle(g.Int(1), x) },
	"a network": func(g *dsl.Graph, x dsl.Value) dsl.Value { return model.Forward(g, x) },
	"a trained codec": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		codec.Train(g, x)
		return later(g, func() dsl.Value { return codec.Encode(g, model.Params(g)) })
	},
	"a held value that is read first": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		held := later(g, func() dsl.Value { return cell.Held(g) })
		cell.Hold(g, x)
		return held
	},
	"a cell that is filled on a condition": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		then, _ := g.When(positive(g, x))
		g.On(then, func() { cell.Hold(g, g.Int(1)) })
		return later(g, func() dsl.Value { return g.Gate(g.Int(1), cell.Held(g)) })
	},
	"a join": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		return g.Gate(x, g.Interval(g.Start("client"), g.Float(1)))
	},
	"When": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		then, _ := g.When(positive(g, x))
		return then
	},
	"If": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		return cpu.If(g, positive(g, x), branch(g.Int(1)), branch(g.Int(0)))[0]
	},
	"a step inside If": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		cpu.If(g, positive(g, x), func() []dsl.Value { model.Step(g); return nil }, branch())
		return laterParams(g)
	},
	"what a Loop carries": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		zero := g.Int(0)
		return cpu.Loop(g, g.Int(2), []dsl.Value{zero, zero}, func(_ dsl.Value, carried []dsl.Value) []dsl.Value {
			return []dsl.Value{carried[1], toCount(g, x)}
		})[0]
	},
	"how often a Loop turns": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		return cpu.Loop(g, toCount(g, x), []dsl.Value{g.Int(0)}, func(turn dsl.Value, _ []dsl.Value) []dsl.Value {
			return []dsl.Value{turn}
		})[0]
	},
	"how often a Repeat turns": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		loop := g.Repeat(x, none)
		more, _ := g.When(cpu.Less(g, g.Int(0), g.Gate(toCount(g, x), loop.Turn)))
		loop.Next(more, none)
		return loop.Turn
	},
	"the length of a wait": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		return g.After(x, cpu.Cast(g, toCount(g, x), tensor.F64))
	},
	"the number of the round": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		g.LeaveRound(toCount(g, x))
		return later(g, func() dsl.Value { finished, _ := g.Progress(); return finished })
	},
	"an Index": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		index.Add(g, x, none)
		return later(g, func() dsl.Value {
			_, distances := index.Search(g, cpu.Ones(g, tensor.F32, 1, 1), g.Int(1))
			return distances
		})
	},
	"an Aggregator": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		aggregator.Contribute(g, x, g.Int(1))
		return later(g, func() dsl.Value { mean, _ := aggregator.Aggregate(g, g.Clock(), none); return mean })
	},
	"ApplyDelta": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		model.ApplyDelta(g, scaledParams(g, x))
		return laterParams(g)
	},
	"LoadParameters": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		model.LoadParameters(g, scaledParams(g, x))
		return laterParams(g)
	},
	"the correction of a step": func(g *dsl.Graph, x dsl.Value) dsl.Value {
		model.CorrectedStep(g, scaledParams(g, x))
		return laterParams(g)
	},
}

// sending has the clients send the server what a route makes of a source's value.
func sending(source func(*dsl.Graph) dsl.Value, r route) body {
	return func(g *dsl.Graph) {
		var x dsl.Value
		g.On(g.Start("client"), func() { x = source(g) })
		g.Emit("got", g.Send(servers.CurrentView(g), r(g, x)).Data[0])
	}
}

func batch(g *dsl.Graph) dsl.Value {
	x, _ := data.NextBatch(g)
	return x
}

func TestDataStaysMarked(t *testing.T) {
	constant := func(g *dsl.Graph) dsl.Value { return cpu.Ones(g, tensor.F32, 1, 1) }
	for name, r := range routes {
		if job := compile(t, record(t, sending(batch, r))); !job.Edges[0].Data || !job.Partition("client").SendsData {
			t.Errorf("a batch that is sent by way of %s is not marked", name)
		}
		if job := compile(t, record(t, sending(constant, r))); job.Edges[0].Data || job.Partition("client").SendsData {
			t.Errorf("a constant that is sent by way of %s is marked", name)
		}
	}
}

func TestWhatTrainingMaySend(t *testing.T) {
	for name, marked := range map[string]bool{"params": false, "loss": false, "examples": false, "gradients": true, "input gradient": true, "labels": true} {
		job := compile(t, record(t, sending(func(g *dsl.Graph) dsl.Value {
			x, labels := data.NextBatch(g)
			output := model.Forward(g, x)
			loss, gradient := model.ComputeLoss(g, output, labels)
			_, inputGradient := model.Backward(g, gradient, output)
			model.Step(g)
			examples, _ := data.OnDataLoaded(g)
			return map[string]dsl.Value{
				"params": model.Params(g), "loss": loss, "examples": examples,
				"gradients": model.Gradients(g), "input gradient": inputGradient, "labels": labels,
			}[name]
		}, routes["directly"])))
		if job.Edges[0].Data != marked {
			t.Errorf("%s: marked is %v, want %v", name, job.Edges[0].Data, marked)
		}
	}
}

func TestAnEdgeWithoutPayloadCarriesNoBatch(t *testing.T) {
	job := compile(t, record(t, func(g *dsl.Graph) {
		g.On(g.Start("client"), func() { g.Done(g.Send(servers.CurrentView(g), batch(g)).Data[0]) })
	}))
	if edge := job.Edges[0]; !edge.TriggerOnly || edge.Data {
		t.Errorf("%v is marked: %v", edge, edge.Data)
	}
}

func TestOwnOpsAreMarkedUnlessTheySayOtherwise(t *testing.T) {
	rows := catalog.Port{Name: "rows", Type: ir.TensorType(tensor.F32, ir.Dims(-1, 1))}
	own := dsl.Protocol{Name: "own"}
	slots := must(toy.Bind(record(t, sending(batch, routes["directly"])), nil)).Options.Slots
	source := slots["data"]
	source.Ops = []*catalog.Op{{Name: "Rows", Outputs: []catalog.Port{rows}}}
	slots["data"], slots["own"] = source, catalog.Description{Role: ir.RoleProtocol, Ops: []*catalog.Op{
		{Name: "Put", Inputs: []catalog.Port{rows}}, {Name: "Get", Outputs: []catalog.Port{rows}},
	}}
	for name, b := range map[string]body{
		"a data source's": sending(func(g *dsl.Graph) dsl.Value { return g.SlotOp(data, "Rows", nil, 1)[0] }, routes["directly"]),
		"a protocol's": sending(batch, func(g *dsl.Graph, x dsl.Value) dsl.Value {
			g.SlotOp(own, "Put", nil, 0, x)
			return later(g, func() dsl.Value { return g.SlotOp(own, "Get", nil, 1)[0] })
		}),
	} {
		if compiled := must(compiler.Compile(record(t, b), compiler.Options{Slots: slots})); !compiled.Edges[0].Data {
			t.Errorf("what %s op gives is not marked", name)
		}
	}
}

func TestWhichStockProgramsSendData(t *testing.T) {
	want := map[string][]string{"split": {"server", "client"}, "search": {"peer"}}
	for _, name := range programs.Names() {
		var got []string
		for _, p := range compile(t, must(programs.Build(name))).Partitions {
			if p.SendsData {
				got = append(got, p.Class)
			}
		}
		if !slices.Equal(got, want[name]) {
			t.Errorf("in %s the classes %q send data, want %q", name, got, want[name])
		}
	}
}
