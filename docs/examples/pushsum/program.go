package main

import (
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/programs"
)

var rounds = ir.Parameter{Name: "rounds", Kind: ir.ParameterInt, Default: 40, Min: 1, Doc: "shares that each node sends"}

// census lets every node estimate the swarm's total count of examples, with no coordinator. A share
// is sent again if the network loses it, but a crash loses mass, and the estimate is then off.
type census struct {
	Sum   dsl.Protocol
	Data  dsl.DataSource
	Peers dsl.PeerSelector
}

func newCensus() census {
	return census{dsl.Protocol{Name: "sum", Use: component.Name}, dsl.DataSource{Name: "data"}, dsl.PeerSelector{Name: "peers"}}
}

// Name implements dsl.Module.
func (census) Name() string { return "census" }

// Bootstrap implements dsl.Bootstrapper.
func (m census) Bootstrap(g *dsl.Graph) {
	examples, _ := m.Data.OnDataLoaded(g)
	g.SlotOp(m.Sum, "Begin", nil, 0, examples)
}

// Body implements dsl.Module.
func (m census) Body(g *dsl.Graph) {
	var cpu dsl.Backend
	estimate := func() dsl.Value { return g.SlotOp(m.Sum, "Estimate", nil, 1)[0] }

	round := g.Rounds("peer", g.Param(rounds))
	g.On(m.Peers.AwaitFirst(g, round.Begun, g.Param(programs.MinPeers("peer"))), func() {
		to := m.Peers.Sample(g, g.Int(1))
		share := g.SlotOp(m.Sum, "Divide", nil, 1, g.Count(to))[0]
		ask := g.Request(to, g.Int(0), g.Param(programs.RoundTimeout), share)
		g.On(ask.Sender, func() { // on the peer
			g.SlotOp(m.Sum, "Absorb", nil, 0, ask.Data[0])
			ask.Reply()
		})

		// Mass mixes only while all nodes send, so none may run ahead of the others.
		previous := cpu.Sub(g, round.Number, g.Int(1))
		g.On(m.Peers.AwaitRound(g, ask.Closed, m.Peers.CurrentView(g), previous, g.Param(programs.RoundTimeout)), func() {
			round.End(g.Metric("total_examples", estimate()))
		})
	})
	g.Done(round.Finished)

	g.On(g.Port("peer", "estimate")[0], func() { g.Answer("total_examples", estimate()) })
}
