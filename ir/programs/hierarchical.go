package programs

import (
	"bbnode/ir"
	"bbnode/ir/dsl"
)

var minEdges = ir.Parameter{Name: "min_edges", Kind: ir.ParameterInt, Default: 1, Min: 1, NodesOf: "edge", Doc: "edges to wait for before round 1"}

// edgeShare is the part of a round's time that an edge gives its clients, so that it can still answer.
const edgeShare = 0.8

// Hierarchical is FedAvg in two tiers: edges average their clients, and the root averages the edges
// by the examples behind each. The root names the live edges in each round, and they divide the
// clients among themselves by that list; so a client has one edge, and moves when that one dies.
type Hierarchical struct {
	Model                      dsl.Model
	Data                       dsl.DataSource
	Aggregator, EdgeAggregator dsl.Aggregator
	Codec                      dsl.Codec
	Clients, Edges, Root       dsl.PeerSelector
}

// Name implements dsl.Module.
func (Hierarchical) Name() string { return "hierarchical" }

// Body implements dsl.Module.
func (m Hierarchical) Body(g *dsl.Graph) {
	evaluate := Evaluate{[]dsl.Model{m.Model}, m.Data}
	rounds, minPeers, quorum := g.Param(Rounds), g.Param(MinPeers("client")), g.Param(Quorum)
	round := g.Rounds("root", rounds)
	joined := m.Edges.AwaitFirst(g, m.Clients.AwaitFirst(g, round.Begun, minPeers), g.Param(minEdges))
	g.On(m.Edges.Await(g, m.Clients.Await(g, joined, quorum), g.Int(1)), func() {
		global, edges := m.Model.Params(g), m.Edges.CurrentView(g)
		encoded := m.Codec.Encode(g, global)
		base := m.Codec.Decode(g, encoded)
		ask := g.Request(edges, g.Int(0), g.Param(RoundTimeout), encoded, round.Number, edges)

		var reply dsl.Received
		g.On(m.Clients.AwaitFirst(g, ask.Sender, minPeers), func() { reply = m.edge(g, ask) })
		m.Aggregator.Contribute(g, m.Codec.DecodeAgainst(g, reply.Data[0], base), reply.Data[1])

		clients, _ := g.Collect(reply.Data[2], g.Int(0))
		missed, met := g.When(cpu.Less(g, cpu.ReduceSum(g, clients), quorum))
		g.On(met, func() {
			params, _ := m.Aggregator.Aggregate(g, met, global)
			endRound(g, round, m.Model.LoadParameters(g, params), rounds, evaluate)
		})
		g.On(missed, func() {
			g.Emit("fewer clients than the quorum answered their edges", dsl.Value{})
			round.Retry(m.Aggregator.Discard(g))
		})
	})
	g.Done(round.Finished)
	g.Call(FinalModel{Class: "edge", From: m.Root, Else: []dsl.PeerSelector{m.Edges}, Model: m.Model, Evaluate: &evaluate})
	g.Call(FinalModel{Class: "client", From: m.Edges, Else: []dsl.PeerSelector{m.Root, m.Clients}, Model: m.Model, Evaluate: &evaluate})
}

// edge answers the root with the average of its own clients, their examples and their number. An
// edge that has no clients declines.
func (m Hierarchical) edge(g *dsl.Graph, root dsl.Request) (reply dsl.Received) {
	encoded, number, edges := root.Data[0], root.Data[1], root.Data[2]
	g.EnterRound(number)
	m.EdgeAggregator.Discard(g) // of a round that the root gave up
	timeout := cpu.Mul(g, g.Param(RoundTimeout), g.Float(edgeShare))
	ask := clientRound{m.Model, m.Data, m.EdgeAggregator, m.Codec}.ask(g, m.Clients.Assigned(g, edges), g.Int(0), timeout, encoded, number)
	answered, _ := whenAny(g, ask.Answered)
	g.On(answered, func() {
		base := m.Codec.Decode(g, encoded)
		params, examples := m.EdgeAggregator.Aggregate(g, answered, base)
		reply = root.Reply(m.Codec.EncodeAgainst(g, params, base), examples, g.Count(ask.Answered))
		g.LeaveRound(number, m.Model)
	})
	return reply
}
