package programs

import "bbnode/ir/dsl"

// retryPause is the seconds between a node's tries to get the final model.
const retryPause = 1

// FinalModel makes the nodes of a class done: each pulls the final model from a member that is done.
// So it does not matter when a node joined, or whether it was there for the last round.
type FinalModel struct {
	Class string
	From  dsl.PeerSelector
	// Else are asked, in their order, while no member of From or of an earlier one is live.
	Else  []dsl.PeerSelector
	Model dsl.Model
	// Evaluate, if set, scores the model on arrival.
	Evaluate *Evaluate
}

// Name implements dsl.Module.
func (m FinalModel) Name() string { return "final_model_" + m.Class }

// Body implements dsl.Module.
func (m FinalModel) Body(g *dsl.Graph) {
	start := g.Start(m.Class)
	try := untilDone(g, start)
	m.pull(g, try, m.From.AwaitDone(g, try.Turn), m.From)

	better := []dsl.PeerSelector{m.From}
	for _, from := range m.Else {
		try := untilDone(g, start)
		g.On(from.NoticeDone(g, try.Turn), func() {
			_, done := g.Progress() // a better source may have served the node meanwhile
			others := g.Int(0)
			for _, source := range better {
				others = cpu.Add(g, others, g.Count(source.CurrentView(g)))
			}
			needless, needed := g.When(cpu.Or(g, done, cpu.Greater(g, others, g.Int(0))))
			try.Next(g.After(needless, g.Float(retryPause)), dsl.Value{})
			m.pull(g, try, needed, from)
		})
		better = append(better, from)
	}
}

// untilDone begins a loop whose Turn fires only while the node is not done.
func untilDone(g *dsl.Graph, start dsl.Value) dsl.Repeat {
	try := g.Repeat(start, dsl.Value{})
	g.On(try.Turn, func() {
		_, done := g.Progress()
		_, try.Turn = g.When(done)
	})
	return try
}

// pull asks one member that is done, and ends the try.
func (m FinalModel) pull(g *dsl.Graph, try dsl.Repeat, trigger dsl.Value, from dsl.PeerSelector) {
	g.On(trigger, func() {
		ask := g.Request(from.SampleDone(g, g.Int(1)), g.Int(0), g.Param(RoundTimeout))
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
		try.Next(g.After(failed, g.Float(retryPause)), dsl.Value{})
	})
}
