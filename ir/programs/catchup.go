package programs

import "bbnode/ir/dsl"

// slack is the rounds, beyond max_lead, that a node may fall behind by not being sampled before it
// gives up its own model for a peer's.
const slack = 3

// CatchUp takes the model of a peer if the node is far behind, so that a late joiner never drags the
// swarm toward untrained weights. Its inputs are the "number" of the round that is about to begin,
// and that of the "last". One output fires: "level" if the node is not behind, "round" with the
// rounds that the new model has finished, or "failed" if the peer did not answer or has lost its lead.
type CatchUp struct {
	Model dsl.Model
	Peers dsl.PeerSelector
	// Latest is a bundle of three that begins with a node's model and its finished rounds.
	Latest dsl.Cell
}

// Name implements dsl.Module.
func (CatchUp) Name() string { return "catch_up" }

// Body implements dsl.Module.
func (m CatchUp) Body(g *dsl.Graph) {
	number, last := g.Input("number"), g.Input("last")

	// An untrained node is behind anyone who has trained. Any other is behind those who are far
	// ahead, and, unless this is its last round, those who have finished theirs.
	farAhead := cpu.Add(g, number, cpu.Add(g, g.Param(maxLead), g.Int(slack-1)))
	ahead := cpu.Min(g, farAhead, cpu.Max(g, last, cpu.Add(g, number, g.Int(1))))
	ahead = cpu.Where(g, cpu.Equal(g, number, g.Int(1)), number, ahead)

	source := m.Peers.SampleAt(g, g.Int(1), ahead)
	behind, level := whenAny(g, source)
	g.Output("level", level)

	ask := g.Request(g.Gate(source, behind), g.Int(0), g.Param(RoundTimeout), ahead)
	var reply dsl.Received
	g.On(ask.Sender, func() {
		// A source that has restarted since it was chosen may have lost its lead, or all its training.
		held := g.Unbundle(m.Latest.Held(g), 3)
		_, leads := g.When(cpu.Less(g, held[1], ask.Data[0]))
		g.On(leads, func() { reply = ask.Reply(held[:2]...) })
	})
	g.Output("round", g.Gate(reply.Data[1], m.Model.LoadParameters(g, reply.Data[0])))
	_, failed := whenAny(g, ask.Answered)
	g.Output("failed", failed)
}
