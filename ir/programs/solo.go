package programs

import "bbnode/ir/dsl"

// Solo trains on one node, with no network.
type Solo struct {
	Model dsl.Model
	Data  dsl.DataSource
}

// Name implements dsl.Module.
func (Solo) Name() string { return "solo" }

// Body implements dsl.Module.
func (m Solo) Body(g *dsl.Graph) {
	rounds := g.Param(Rounds)
	round := g.Rounds("peer", rounds)
	g.On(round.Begun, func() {
		trained := g.Call(Train(m)).Output("loss")
		endRound(g, round, trained, rounds, Evaluate{[]dsl.Model{m.Model}, m.Data})
	})
	g.Done(round.Finished)
}
