package programs

import "bbnode/ir/dsl"

// FedAvg is federated averaging (McMahan et al., 2017). In each round the server sends its model to
// a sample of the clients, and averages what they make of it by their counts of examples.
type FedAvg struct {
	Model           dsl.Model
	Data            dsl.DataSource
	Aggregator      dsl.Aggregator
	Codec           dsl.Codec
	Clients, Server dsl.PeerSelector
}

// Name implements dsl.Module.
func (FedAvg) Name() string { return "fedavg" }

// Body implements dsl.Module.
func (m FedAvg) Body(g *dsl.Graph) {
	evaluate := Evaluate{[]dsl.Model{m.Model}, m.Data}
	rounds := g.Param(Rounds)
	round := g.Rounds("server", rounds)
	joined := m.Clients.AwaitFirst(g, round.Begun, g.Param(MinPeers("client")))
	g.On(m.Clients.Await(g, joined, g.Param(Quorum)), func() {
		global := m.Model.Params(g)
		cohort := m.Clients.Sample(g, g.Param(Sample))
		ask := clientRound{m.Model, m.Data, m.Aggregator, m.Codec}.ask(g, cohort, g.Param(Quorum), g.Param(RoundTimeout), m.Codec.Encode(g, global), round.Number)
		g.On(ask.Met, func() {
			params, _ := m.Aggregator.Aggregate(g, ask.Met, global)
			due, skipped := EvaluationDue(g, m.Model.LoadParameters(g, params), round.Number, rounds)
			round.End(skipped)
			g.On(due, func() {
				g.Call(evaluate)
				round.End(g.Call(FederatedEvaluation{evaluate, m.Codec}, dsl.With("clients", ask.Answered)).Output("scored"))
			})
		})
		g.On(ask.Missed, func() { round.Retry(m.Aggregator.Discard(g)) })
	})
	g.Done(round.Finished)
	g.Call(FinalModel{Class: "client", From: m.Server, Model: m.Model, Evaluate: &evaluate})
}

// clientRound is the exchange between clients and the node that averages them.
type clientRound struct {
	model      dsl.Model
	data       dsl.DataSource
	aggregator dsl.Aggregator
	codec      dsl.Codec
}

// ask has the clients train an encoded model, and contributes each reply.
func (m clientRound) ask(g *dsl.Graph, clients, quorum, timeout, encoded, number dsl.Value) dsl.Request {
	base := m.codec.Decode(g, encoded) // exactly what the clients get
	ask := g.Request(clients, quorum, timeout, encoded, number)
	g.On(ask.Sender, func() { // on each client
		received := m.codec.Decode(g, ask.Data[0])
		g.EnterRound(ask.Data[1])
		m.model.LoadParameters(g, received)
		train := g.Call(Train{m.model, m.data})
		reply := ask.Reply(m.codec.EncodeAgainst(g, m.model.Params(g), received), train.Output("examples"), train.Output("loss"))
		g.LeaveRound(ask.Data[1], m.model)

		// Back at the asker, for each reply.
		m.aggregator.Contribute(g, m.codec.DecodeAgainst(g, reply.Data[0], base), reply.Data[1])
		g.MeanMetric("train_loss", reply.Data[2], reply.Data[1])
	})
	return ask
}

// FederatedEvaluation has the "clients" that hold test data score the caller's model, and reports
// their metrics, weighted by their examples. Its output "scored" fires when they have.
type FederatedEvaluation struct {
	Evaluate Evaluate
	Codec    dsl.Codec
}

// Name implements dsl.Module.
func (FederatedEvaluation) Name() string { return "federated_evaluation" }

// Body implements dsl.Module.
func (m FederatedEvaluation) Body(g *dsl.Graph) {
	model := m.Evaluate.Models[0]

	// Asking first who has test data spares the others a copy of the model.
	census := g.Request(g.Input("clients"), g.Int(0), g.Param(RoundTimeout))
	g.On(census.Sender, func() {
		examples, _ := m.Evaluate.Data.Test().OnDataLoaded(g)
		has, _ := g.When(cpu.Greater(g, examples, g.Int(0)))
		g.On(has, func() { census.Reply() })
	})
	some, none := whenAny(g, census.Answered)
	g.On(some, func() {
		ask := g.Request(census.Answered, g.Int(0), g.Param(RoundTimeout), m.Codec.Encode(g, model.Params(g)))
		g.On(ask.Sender, func() {
			model.LoadParameters(g, m.Codec.Decode(g, ask.Data[0]))
			score := g.Call(m.Evaluate)
			reply := ask.Reply(score.Output("means"), score.Output("examples"))
			g.MeanMetric("federated_", reply.Data[0], reply.Data[1])
		})
		some = ask.Closed
	})
	g.Output("scored", g.Any(some, none))
}
