package programs

import (
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
)

// Train makes local_epochs passes over the node's data, within one execution. Its outputs are
// "examples", the node's count of them, and "loss", the mean over the steps.
type Train struct {
	Model dsl.Model
	Data  dsl.DataSource
}

// Name implements dsl.Module.
func (Train) Name() string { return "train" }

// Body implements dsl.Module.
func (m Train) Body(g *dsl.Graph) {
	examples, batches := m.Data.OnDataLoaded(g)
	steps := cpu.Mul(g, g.Param(LocalEpochs), batches)
	m.Data.Reset(g, dsl.Value{})
	total := cpu.Loop(g, steps, []dsl.Value{g.Float(0)}, func(_ dsl.Value, total []dsl.Value) []dsl.Value {
		x, labels := m.Data.NextBatch(g)
		output := m.Model.Forward(g, x)
		loss, gradient := m.Model.ComputeLoss(g, output, labels)
		m.Model.Backward(g, gradient, output)
		m.Model.Step(g)
		return []dsl.Value{cpu.Add(g, total[0], loss)}
	})
	loss := cpu.Div(g, total[0], cpu.Cast(g, steps, tensor.F64))
	g.Metric("train_loss", loss)
	g.Output("loss", loss)
	g.Output("examples", examples)
}

// Evaluate scores a chain of models, usually of one, on the node's test data, and reports the test
// metrics. Its outputs are "examples" and "means", the metrics that can be averaged over sites.
type Evaluate struct {
	Models []dsl.Model
	Data   dsl.DataSource
}

// Name implements dsl.Module.
func (Evaluate) Name() string { return "evaluate" }

// Body implements dsl.Module.
func (m Evaluate) Body(g *dsl.Graph) {
	test, last := m.Data.Test(), m.Models[len(m.Models)-1]
	examples, batches := test.OnDataLoaded(g)
	test.Reset(g, dsl.Value{})
	cpu.Loop(g, batches, nil, func(dsl.Value, []dsl.Value) []dsl.Value {
		x, labels := test.NextBatch(g)
		for _, model := range m.Models {
			x = model.Infer(g, x)
		}
		last.Score(g, x, labels)
		return nil
	})
	metrics, means := last.Report(g)
	g.Metric("test_", metrics)
	g.Output("means", means)
	g.Output("examples", examples)
}

// EvaluationDue tells the rounds that are evaluated from those that are not: every eval_every
// rounds, and the last. It follows the trigger.
func EvaluationDue(g *dsl.Graph, trigger, number, last dsl.Value) (due, skipped dsl.Value) {
	every := g.Param(EvalEvery)
	every = cpu.Where(g, cpu.Equal(g, every, g.Int(0)), last, every)
	number = g.Gate(number, trigger)
	regular := cpu.Equal(g, g.Op("", "Mod", nil, 1, number, every)[0], g.Int(0))
	return g.When(cpu.Or(g, regular, cpu.Equal(g, number, last)))
}

// endRound evaluates where that is due, and ends the round.
func endRound(g *dsl.Graph, round dsl.Rounds, trigger, last dsl.Value, evaluate Evaluate) {
	due, skipped := EvaluationDue(g, trigger, round.Number, last)
	g.On(due, func() { round.End(g.Call(evaluate).Output("means")) })
	round.End(skipped)
}

// whenAny tells a list that has peers from an empty one.
func whenAny(g *dsl.Graph, peers dsl.Value) (some, none dsl.Value) {
	return g.When(cpu.Greater(g, g.Count(peers), g.Int(0)))
}
