package programs

import "bbnode/ir/dsl"

// Split is split learning: clients hold the lower part of a network and the server the upper. For
// each batch, activations and labels go up and a gradient comes down. Clients work side by side,
// and their lower parts are averaged at each round's end (SplitFed; Thapa et al., 2022).
type Split struct {
	Lower, Upper    dsl.Model
	Data            dsl.DataSource
	Aggregator      dsl.Aggregator
	Codec           dsl.Codec
	Clients, Server dsl.PeerSelector
}

// Name implements dsl.Module.
func (Split) Name() string { return "split" }

// Body implements dsl.Module.
func (m Split) Body(g *dsl.Graph) {
	rounds := g.Param(Rounds)
	round := g.Rounds("server", rounds)
	joined := m.Clients.AwaitFirst(g, round.Begun, g.Param(MinPeers("client")))
	g.On(m.Clients.Await(g, joined, g.Param(Quorum)), func() {
		upper, lower := m.Upper.Params(g), m.Lower.Params(g)
		ask := g.Request(m.Clients.Sample(g, g.Param(Sample)), g.Param(Quorum), g.Param(RoundTimeout), lower, round.Number)
		g.On(ask.Sender, func() { // on each client
			g.EnterRound(ask.Data[1])
			m.Lower.ReplaceParameters(g, ask.Data[0])
			examples, batches := m.Data.OnDataLoaded(g)
			step := g.Repeat(m.Data.Reset(g, ask.Sender), dsl.Value{})
			more, enough := g.When(cpu.Less(g, step.Index, cpu.Mul(g, g.Param(LocalEpochs), batches)))
			g.On(more, func() { step.Next(m.step(g, ask.Sender), dsl.Value{}) })
			step.Break(enough, dsl.Value{})
			g.On(step.Done, func() {
				reply := ask.Reply(m.Lower.Params(g), examples)
				g.LeaveRound(ask.Data[1], m.Lower)
				m.Aggregator.Contribute(g, reply.Data[0], reply.Data[1])
			})
		})
		g.On(ask.Met, func() {
			params, _ := m.Aggregator.Aggregate(g, ask.Met, lower)
			endRound(g, round, m.Lower.LoadParameters(g, params), rounds, Evaluate{[]dsl.Model{m.Lower, m.Upper}, m.Data})
		})
		g.On(ask.Missed, func() {
			m.Upper.LoadParameters(g, upper) // a round that does not count leaves no trace
			round.Retry(m.Aggregator.Discard(g))
		})
	})
	g.Done(round.Finished)
	g.Call(FinalModel{Class: "client", From: m.Server, Model: m.Lower})
}

// step trains both parts on one batch, and fires when it has.
func (m Split) step(g *dsl.Graph, server dsl.Value) dsl.Value {
	x, labels := m.Data.NextBatch(g)
	activations := m.Lower.Forward(g, x)
	up := g.Request(server, g.Int(1), g.Param(RoundTimeout), m.Codec.Encode(g, activations), labels)
	g.On(up.Sender, func() { // on the server
		output := m.Upper.Forward(g, m.Codec.Decode(g, up.Data[0]))
		loss, gradient := m.Upper.ComputeLoss(g, output, up.Data[1])
		_, gradient = m.Upper.Backward(g, gradient, output)
		m.Upper.Step(g)
		g.MeanMetric("train_loss", loss, g.Int(1))
		down := up.Reply(m.Codec.Encode(g, gradient))
		g.On(down.Sender, func() { // on the client
			m.Lower.Backward(g, m.Codec.Decode(g, down.Data[0]), activations)
			m.Lower.Step(g)
		})
	})
	return up.Met
}
