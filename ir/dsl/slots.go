package dsl

import "bbnode/ir"

// Model is a slot for a network with its loss and optimizer.
type Model struct {
	Name string
	// Result marks a model that the job is run for, which export writes.
	Result bool
}

func (m Model) slot() ir.Slot { return ir.Slot{Name: m.Name, Role: ir.RoleModel, Result: m.Result} }

// Forward runs the network in training mode.
func (m Model) Forward(g *Graph, x Value) Value { return g.slotValue(m, "Forward", nil, x) }

// Infer runs the network in inference mode.
func (m Model) Infer(g *Graph, x Value) Value {
	return g.slotValue(m, "Forward", ir.Attrs{"inference": flag(true)}, x)
}

// ComputeLoss gives the mean loss of an output, and its gradient.
func (m Model) ComputeLoss(g *Graph, output, target Value) (loss, gradient Value) {
	return g.slotPair(m, "ComputeLoss", nil, output, target)
}

// Backward sets the gradients for the Forward that gave output. The gradient of that Forward's
// input is computed only if something uses it.
func (m Model) Backward(g *Graph, gradient, output Value) (handle, inputGradient Value) {
	return g.slotPair(m, "Backward", nil, gradient, output)
}

// Gradients are those of the last Backward. They count as data.
func (m Model) Gradients(g *Graph) Value { return g.slotValue(m, "Gradients", nil) }

// Step lets the optimizer apply the gradients.
func (m Model) Step(g *Graph) Value { return g.slotValue(m, "Step", nil) }

// CorrectedStep is Step with a correction added to the gradients.
func (m Model) CorrectedStep(g *Graph, correction Value) Value {
	return g.slotValue(m, "Step", nil, correction)
}

// Params is a snapshot of the parameters that are not frozen.
func (m Model) Params(g *Graph) Value { return g.slotValue(m, "Params", nil) }

// LoadParameters replaces the parameters, and restarts the optimizer.
func (m Model) LoadParameters(g *Graph, params Value) Value {
	return g.slotValue(m, "LoadParameters", nil, params)
}

// ReplaceParameters is LoadParameters for an optimizer that keeps its state.
func (m Model) ReplaceParameters(g *Graph, params Value) Value {
	return g.slotValue(m, "LoadParameters", ir.Attrs{"keep_optimizer": flag(true)}, params)
}

// ApplyDelta adds to the parameters.
func (m Model) ApplyDelta(g *Graph, delta Value) Value {
	return g.slotValue(m, "ApplyDelta", nil, delta)
}

// Score adds a batch to the running evaluation.
func (m Model) Score(g *Graph, output, target Value) Value {
	return g.slotValue(m, "Score", nil, output, target)
}

// Report ends the evaluation. Means are the metrics that can be averaged over sites.
func (m Model) Report(g *Graph) (metrics, means Value) { return g.slotPair(m, "Report", nil) }

// Aggregator is a slot that combines contributions.
type Aggregator struct {
	Name string
	// Model, if set, names the slot whose parameters are contributed.
	Model string
	// Contributors, if set, names the parameter that gives the fewest contributions to an Aggregate.
	Contributors string
}

func (a Aggregator) slot() ir.Slot {
	return ir.Slot{Name: a.Name, Role: ir.RoleAggregator, Needs: map[string]string{"model": a.Model}, Contributors: a.Contributors}
}

// Contribute adds a value. The stock aggregators' metadata is a count of examples.
func (a Aggregator) Contribute(g *Graph, value, metadata Value) Value {
	return g.slotValue(a, "Contribute", nil, value, metadata)
}

// Aggregate combines the contributions and begins anew. Base, which may be left out, is what the
// contributors started from.
func (a Aggregator) Aggregate(g *Graph, trigger, base Value) (value, metadata Value) {
	return g.slotPair(a, "Aggregate", nil, trigger, base)
}

// Discard forgets the contributions since the last Aggregate.
func (a Aggregator) Discard(g *Graph) Value { return g.slotValue(a, "Discard", nil) }

// DataSource is a slot for a node's own examples.
type DataSource struct {
	Name string
	// Input and Target name the models that take the batches and the labels, if any do.
	Input, Target string

	test bool
}

func (d DataSource) slot() ir.Slot {
	return ir.Slot{Name: d.Name, Role: ir.RoleDataSource, Needs: map[string]string{"input": d.Input, "target": d.Target}}
}

// Test is the same slot's test data. A node that has none has no examples.
func (d DataSource) Test() DataSource {
	d.test = true
	return d
}

func (d DataSource) part() ir.Attrs { return ir.Attrs{"test": flag(d.test)} }

// NextBatch gives the next examples, and begins a new pass after the last.
func (d DataSource) NextBatch(g *Graph) (batch, labels Value) {
	return g.slotPair(d, "NextBatch", d.part())
}

// Reset begins a new pass. The trigger may be left out.
func (d DataSource) Reset(g *Graph, trigger Value) Value {
	return g.slotValue(d, "Reset", d.part(), trigger)
}

// OnDataLoaded gives the number of examples, and of batches in a pass.
func (d DataSource) OnDataLoaded(g *Graph) (examples, batches Value) {
	return g.slotPair(d, "OnDataLoaded", d.part())
}

// Codec is a slot that makes values smaller for the wire. A base may always be left out.
type Codec struct{ Name string }

func (c Codec) slot() ir.Slot { return ir.Slot{Name: c.Name, Role: ir.RoleCodec} }

// Train lets the codec learn from samples.
func (c Codec) Train(g *Graph, samples Value) Value { return g.slotValue(c, "Train", nil, samples) }

// Encode encodes a value on its own.
func (c Codec) Encode(g *Graph, value Value) Value { return c.EncodeAgainst(g, value, Value{}) }

// Decode undoes Encode.
func (c Codec) Decode(g *Graph, encoded Value) Value { return c.DecodeAgainst(g, encoded, Value{}) }

// EncodeAgainst encodes a value for a receiver that has the base.
func (c Codec) EncodeAgainst(g *Graph, value, base Value) Value {
	return g.slotValue(c, "Encode", nil, value, base)
}

// DecodeAgainst undoes EncodeAgainst. It fails if the base is another.
func (c Codec) DecodeAgainst(g *Graph, encoded, base Value) Value {
	return g.slotValue(c, "Decode", nil, encoded, base)
}

// DecodeOver decodes without the sender's base: own fills in what the encoding left out.
func (c Codec) DecodeOver(g *Graph, encoded, own Value) Value {
	return g.slotValue(c, "Decode", ir.Attrs{"any_base": flag(true)}, encoded, own)
}

// Index is a slot that finds nearest vectors.
type Index struct{ Name string }

func (x Index) slot() ir.Slot { return ir.Slot{Name: x.Name, Role: ir.RoleIndex} }

// Train lets the index learn from samples.
func (x Index) Train(g *Graph, samples Value) Value { return g.slotValue(x, "Train", nil, samples) }

// Add stores vectors, and gives their ids. If ids are left out, the index chooses them.
func (x Index) Add(g *Graph, vectors, ids Value) Value {
	return g.slotValue(x, "Add", nil, vectors, ids)
}

// Remove removes vectors, and counts those that were there.
func (x Index) Remove(g *Graph, ids Value) Value { return g.slotValue(x, "Remove", nil, ids) }

// Search gives the k nearest vectors to each query, nearest first.
func (x Index) Search(g *Graph, queries, k Value) (ids, distances Value) {
	return g.slotPair(x, "Search", nil, queries, k)
}

// PeerSelector is a slot that chooses among the members of a class, by default the node's own.
type PeerSelector struct{ Name, Class string }

func (p PeerSelector) slot() ir.Slot {
	return ir.Slot{Name: p.Name, Role: ir.RolePeerSelector, Class: p.Class}
}

// Sample chooses n live members, or all if n is 0, and never the node itself.
func (p PeerSelector) Sample(g *Graph, n Value) Value { return g.slotValue(p, "Sample", nil, n) }

// SampleAt samples among the members that have finished that round.
func (p PeerSelector) SampleAt(g *Graph, n, round Value) Value {
	return g.slotValue(p, "Sample", nil, n, round)
}

// SampleDone samples among the members that are done.
func (p PeerSelector) SampleDone(g *Graph, n Value) Value {
	return g.slotValue(p, "Sample", ir.Attrs{"done": flag(true)}, n)
}

// CurrentView is all live members.
func (p PeerSelector) CurrentView(g *Graph) Value { return g.slotValue(p, "CurrentView", nil) }

// Everyone is all nodes of the class that this one has seen since it started, live or not, and itself.
func (p PeerSelector) Everyone(g *Graph) Value {
	return g.slotValue(p, "CurrentView", ir.Attrs{"everyone": flag(true)})
}

// Assigned is this node's share when the members are divided among owners.
func (p PeerSelector) Assigned(g *Graph, owners Value) Value {
	return g.slotValue(p, "Assigned", nil, owners)
}

// Await fires once the class has n live members, this node included.
func (p PeerSelector) Await(g *Graph, trigger, n Value) Value {
	return g.slotValue(p, "Await", nil, trigger, n)
}

// AwaitFirst is an Await that holds back only the swarm's first round.
func (p PeerSelector) AwaitFirst(g *Graph, trigger, n Value) Value {
	return g.slotValue(p, "Await", ir.Attrs{"first": flag(true)}, trigger, n)
}

// AwaitDone fires once another member is done.
func (p PeerSelector) AwaitDone(g *Graph, trigger Value) Value {
	return g.slotValue(p, "Await", ir.Attrs{"done": flag(true)}, trigger, g.Int(1))
}

// NoticeDone is an AwaitDone that the node may well do without, and so is not reported as waiting for.
func (p PeerSelector) NoticeDone(g *Graph, trigger Value) Value {
	return g.slotValue(p, "Await", ir.Attrs{"done": flag(true), "quiet": flag(true)}, trigger, g.Int(1))
}

// AwaitRound fires once each of the peers has finished that round or is gone, or at the timeout.
func (p PeerSelector) AwaitRound(g *Graph, trigger, peers, round, timeout Value) Value {
	return g.slotValue(p, "AwaitRound", nil, trigger, peers, round, timeout)
}

// Protocol is a slot for a component with ops of its own, which [Graph.SlotOp] records.
type Protocol struct {
	Name string
	// Use names the component for a job that names none.
	Use string
}

func (p Protocol) slot() ir.Slot { return ir.Slot{Name: p.Name, Role: ir.RoleProtocol, Use: p.Use} }
