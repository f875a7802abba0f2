package compiler_test

import (
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
)

var double = dsl.Func("double", func(g *dsl.Graph) {
	x := g.Input("value")
	g.Output("doubled", cpu.Add(g, x, x))
})

var wrongRecordings = []wrongProgram{
	{"an empty body", func(*dsl.Graph) {}},
	{"a recursive module", func(g *dsl.Graph) {
		var inner dsl.Module
		outer := dsl.Func("outer", func(g *dsl.Graph) { g.Call(inner); g.Clock() })
		inner = dsl.Func("inner", func(g *dsl.Graph) { g.Call(outer); g.Clock() })
		g.Call(outer)
	}},
	{"two modules of one name", func(g *dsl.Graph) {
		g.Call(dsl.Func("step", func(g *dsl.Graph) { g.Clock() }))
		g.Call(dsl.Func("step", func(g *dsl.Graph) { g.Self() }))
	}},
	{"two modules of one name, on different slots", func(g *dsl.Graph) {
		g.Call(dsl.Func("step", func(g *dsl.Graph) { dsl.Model{Name: "teacher"}.Step(g) }))
		g.Call(dsl.Func("step", func(g *dsl.Graph) { dsl.Model{Name: "student"}.Step(g) }))
	}},
	{"an output that nothing produced", func(g *dsl.Graph) {
		g.Output("result", none)
		g.Clock()
	}},
	{"ports that are declared twice", func(g *dsl.Graph) {
		g.Output("y", g.Input("x"))
		g.Output("y", g.Input("x"))
	}},
	{"misspelt ports of a call", func(g *dsl.Graph) {
		g.Call(double, dsl.With("valeu", g.Int(1))).Output("double")
	}},
	{"a value of another module", func(g *dsl.Graph) {
		now := g.Clock()
		g.Call(dsl.Func("child", func(g *dsl.Graph) { g.Emit("now", now) }))
	}},
	{"a bootstrap that a body calls", func(g *dsl.Graph) {
		g.CallBootstrap(booted{double, func(g *dsl.Graph) { g.Clock() }})
	}},
	{"On without a value", func(g *dsl.Graph) {
		g.On(none, func() {})
		g.Clock()
	}},
	{"On inside a Loop", func(g *dsl.Graph) {
		cpu.Loop(g, g.Int(2), nil, func(turn dsl.Value, _ []dsl.Value) []dsl.Value {
			g.On(turn, func() {})
			return nil
		})
	}},
	{"a value that escapes a Loop", func(g *dsl.Graph) {
		var last dsl.Value
		cpu.Loop(g, g.Int(2), nil, func(turn dsl.Value, _ []dsl.Value) []dsl.Value { last = turn; return nil })
		g.Emit("last", last)
	}},
	{"a Loop that drops a value", func(g *dsl.Graph) {
		cpu.Loop(g, g.Int(2), []dsl.Value{g.Int(0)}, func(dsl.Value, []dsl.Value) []dsl.Value { return nil })
	}},
	{"branches of unequal length", func(g *dsl.Graph) {
		cpu.If(g, g.Const(tensor.Scalar(true)), func() []dsl.Value { return []dsl.Value{g.Int(1)} }, func() []dsl.Value { return nil })
	}},
	{"wrong parameters", func(g *dsl.Graph) {
		g.Param(ir.Parameter{Name: "rate"})
		g.Param(ir.Parameter{Name: "rate", Kind: ir.ParameterFloat})
		g.Param(ir.Parameter{Name: "rounds", Kind: ir.ParameterInt, Min: 1})
	}},
	{"a slot without a name", func(g *dsl.Graph) {
		dsl.Model{}.Params(g)
	}},
	{"two slots of one name", func(g *dsl.Graph) {
		dsl.Codec{Name: "model"}.Encode(g, model.Params(g))
	}},
	{"a slot that needs a missing one", func(g *dsl.Graph) {
		dsl.DataSource{Name: "data", Input: "net"}.NextBatch(g)
	}},
}

var wrongTypes = []wrongProgram{
	{"unsupported ops, all at once", func(g *dsl.Graph) {
		x := ones(g, "peer", 2)
		g.Op("", "Einsum", nil, 1, x)
		g.Op("", "Sofmax", nil, 1, x)
		g.Op("", "Einsum", nil, 1, x)
		g.SlotOp(model, "Froward", nil, 1, x)
	}},
	{"a misspelt attribute", func(g *dsl.Graph) {
		g.Op("", "Softmax", ir.Attrs{"axes": int64(0)}, 1, ones(g, "peer", 2))
	}},
	{"too many inputs", func(g *dsl.Graph) {
		g.Op("", "Neg", nil, 1, g.Int(1), g.Int(2))
	}},
	{"an input that is left out", func(g *dsl.Graph) {
		aggregator.Contribute(g, model.Params(g), none)
	}},
	{"two element types", func(g *dsl.Graph) {
		cpu.Add(g, ones(g, "peer", 2), g.Float(1))
	}},
	{"shapes that differ across the wire", func(g *dsl.Graph) {
		sent := g.Send(clients.CurrentView(g), ones(g, "server", 2, 3))
		cpu.MatMul(g, sent.Data[0], cpu.Ones(g, tensor.F32, 4, 5))
	}},
	{"encoded but not decoded", func(g *dsl.Graph) {
		sent := g.Send(clients.CurrentView(g), codec.Encode(g, model.Params(g)))
		model.LoadParameters(g, sent.Data[0])
	}},
	{"decoded but not encoded", func(g *dsl.Graph) {
		sent := g.Send(clients.CurrentView(g), model.Params(g))
		model.LoadParameters(g, codec.Decode(g, sent.Data[0]))
	}},
	{"a destination that is no peer", func(g *dsl.Graph) {
		g.Send(g.Int(3), g.Int(1))
	}},
	{"a reply to a peer", func(g *dsl.Graph) {
		sent := g.Send(clients.CurrentView(g))
		g.Op(ir.DomainWire, "Reply", nil, 4, sent.Sender, g.Int(1))
	}},
	{"a condition that is a number", func(g *dsl.Graph) {
		g.When(g.Int(1))
	}},
	{"a whole number of seconds", func(g *dsl.Graph) {
		g.After(g.Start("peer"), g.Int(5))
	}},
	{"a cell with two types", func(g *dsl.Graph) {
		cell.Hold(g, g.Int(1))
		cell.Hold(g, g.Float(1))
	}},
	{"a cell without a name", func(g *dsl.Graph) {
		dsl.Cell{}.Hold(g, g.Int(1))
	}},
	{"a cell that is and is not transient", func(g *dsl.Graph) {
		cell.Hold(g, g.Int(1))
		dsl.Cell{Name: cell.Name, Transient: true}.Held(g)
	}},
	{"a bundle of other parts", func(g *dsl.Graph) {
		g.Unbundle(g.Bundle(g.Int(1), g.Int(2)), 3)
	}},
	{"a metric of many numbers", func(g *dsl.Graph) {
		g.Metric("weights", ones(g, "peer", 3))
	}},
	{"a host input of no type", func(g *dsl.Graph) {
		g.Output("echo", g.Input("value"))
	}},
	{"a default for a tensor", func(g *dsl.Graph) {
		g.Port("peer", "add", dsl.Field{Name: "x", Type: ir.TensorType(tensor.F32, ir.Dims(2)), Default: "1"})
	}},
	{"a huge tensor", func(g *dsl.Graph) {
		cpu.Neg(g, cpu.Zeros(g, tensor.F32, 1<<20, 1<<20))
	}},
}

var wrongFlows = []wrongProgram{
	{"two classes mixed", func(g *dsl.Graph) {
		own := g.Gate(g.Int(1), g.Start("server"))
		sent := g.Send(clients.CurrentView(g), own)
		cpu.Add(g, own, sent.Data[0])
	}},
	{"two classes in a join", func(g *dsl.Graph) {
		g.Barrier(g.Start("server"), g.Start("client"))
	}},
	{"two handlers mixed", func(g *dsl.Graph) {
		early := g.Gate(g.Int(1), g.After(g.Start("peer"), g.Float(1)))
		late := g.Gate(g.Int(2), g.After(g.Start("peer"), g.Float(2)))
		cpu.Add(g, early, late)
	}},
	{"Sends to different peers mixed", func(g *dsl.Graph) {
		one := g.Send(clients.Sample(g, g.Int(1)), g.Int(1))
		other := g.Send(clients.Sample(g, g.Int(1)), g.Int(2))
		cpu.Add(g, one.Data[0], other.Data[0])
	}},
	{"one random value that would be drawn twice", func(g *dsl.Graph) {
		noise := g.Normal(2)
		ask := g.Request(clients.CurrentView(g), g.Int(1), g.Float(1), noise)
		cpu.Sub(g, ask.Reply(ask.Data[0]).Data[0], noise)
	}},
	{"both outcomes of a condition", func(g *dsl.Graph) {
		then, otherwise := g.When(cpu.Less(g, g.Clock(), g.Float(1)))
		g.On(then, func() { g.Emit("never", otherwise) })
	}},
	{"a request that is met and missed", func(g *dsl.Graph) {
		ask := g.Request(clients.CurrentView(g), g.Int(1), g.Float(1))
		g.Barrier(ask.Met, ask.Missed)
	}},
	{"a cell that is never filled", func(g *dsl.Graph) {
		g.Emit("never", cell.Held(g))
	}},
	{"a cell that another class fills", func(g *dsl.Graph) {
		cell.Hold(g, g.Gate(g.Int(1), g.Start("server")))
		g.On(g.Start("client"), func() { cell.Held(g) })
	}},
	{"a cell with peers of two classes", func(g *dsl.Graph) {
		g.On(g.Start("server"), func() { cell.Hold(g, clients.CurrentView(g)) })
		g.On(g.Start("client"), func() { cell.Hold(g, servers.CurrentView(g)) })
	}},
	{"a reply to no request", func(g *dsl.Graph) {
		arrival := g.Op(ir.DomainWire, "Send", nil, 5, clients.CurrentView(g), g.Int(1))
		g.Op(ir.DomainWire, "Reply", nil, 4, arrival[3], g.Int(1))
	}},
	{"a Collect of no reply", func(g *dsl.Graph) {
		g.Collect(ones(g, "peer", 2), none)
	}},
	{"a Recv that is written out", func(g *dsl.Graph) {
		g.Op(ir.DomainWire, "Recv", nil, 3)
	}},
	{"a Send inside a Loop", func(g *dsl.Graph) {
		cpu.Loop(g, g.Int(2), nil, func(turn dsl.Value, _ []dsl.Value) []dsl.Value {
			g.Send(clients.CurrentView(g), turn)
			return nil
		})
	}},
	{"a destination of no known class", func(g *dsl.Graph) {
		g.Send(g.TypedInput("to", ir.Type{Kind: ir.KindPeers}))
	}},
	{"a misspelt class", func(g *dsl.Graph) {
		g.On(g.Start("server"), func() { g.Metric("n", g.Count(clients.CurrentView(g))) })
		g.Start("clients")
	}},
	{"the class relay", func(g *dsl.Graph) {
		g.Start("relay")
	}},
	{"rounds that never end", func(g *dsl.Graph) {
		g.Rounds("peer", g.Int(3))
	}},
	{"a round that another class ends", func(g *dsl.Graph) {
		round := g.Rounds("server", g.Int(3))
		round.End(g.Send(clients.CurrentView(g), round.Number).Sender)
	}},
	{"two Rounds on one class", func(g *dsl.Graph) {
		first := g.Rounds("peer", g.Int(3))
		second := g.Rounds("peer", g.Int(3))
		first.End(first.Begun)
		second.End(second.Begun)
	}},
	{"a computed count of rounds", func(g *dsl.Graph) {
		round := g.Rounds("peer", cpu.Add(g, g.Int(1), g.Int(2)))
		round.End(round.Begun)
	}},
	{"a Repeat that never ends", func(g *dsl.Graph) {
		loop := g.Repeat(g.Start("peer"), none)
		loop.Next(loop.Turn, none)
		g.Done(loop.Done)
	}},
	{"a turn that another class ends", func(g *dsl.Graph) {
		loop := g.Repeat(g.Start("server"), none)
		loop.Next(g.Send(clients.CurrentView(g), loop.Index).Sender, none)
	}},
	{"two ports of one name", func(g *dsl.Graph) {
		g.Port("peer", "ask")
		g.Port("peer", "ask")
	}},
}
