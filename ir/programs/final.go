package programs

import "bbnode/ir/dsl"

// FinalModel makes the nodes of a class done: each pulls the final model from a member that is done.
// So it does not matter when a node joined, or whether it was there for the last round.
type FinalModel struct {
	Class string
	From  dsl.PeerSelector
	Model dsl.Model
	// Evaluate, if set, scores the model on arrival.
	Evaluate *Evaluate
}

// Name implements dsl.Module.
func (m FinalModel) Name() string { return "final_model_" + m.Class }

// Body implements dsl.Module.
func (m FinalModel) Body(g *dsl.Graph) {
	var try dsl.Repeat
	g.On(g.Start(m.Class), func() {
		_, done := g.Progress()
		_, unfinished := g.When(done)
		try = g.Repeat(unfinished, dsl.Value{})
	})
	g.On(m.From.AwaitDone(g, try.Turn), func() {
		ask := g.Request(m.From.SampleDone(g, g.Int(1)), g.Int(0), g.Param(RoundTimeout))
		g.On(ask.Sender, func() {
			finished, _ := g.Progress()
			reply := ask.Reply(m.Model.Params(g), finished)
			g.On(m.Model.LoadParameters(g, reply.Data[0]), func() {
				if m.Evaluate != nil {
					g.Call(*m.Evaluate)
				}
				g.LeaveRound(reply.Data[1])
				g.Done(reply.Sender)
			})
		})
		got, failed := whenAny(g, ask.Answered)
		try.Break(got, dsl.Value{})
		try.Next(g.After(failed, g.Float(1)), dsl.Value{})
	})
}
