package catalog

import (
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	declare(inDomain(ir.RoleModel.Domain(), modelOps()...)...)
	declare(inDomain(ir.RoleAggregator.Domain(), aggregatorOps()...)...)
	declare(inDomain(ir.RoleDataSource.Domain(), dataSourceOps()...)...)
	declare(inDomain(ir.RoleCodec.Domain(), codecOps()...)...)
	declare(inDomain(ir.RoleIndex.Domain(), indexOps()...)...)
	declare(inDomain(ir.RolePeerSelector.Domain(), selectorOps()...)...)
}

// The model's own training passes data through it without marking its parameters; whatever else
// writes them does mark them.
func modelOps() []*Op {
	output := Port{Name: "output", Named: "output", Flow: FlowPassing}
	target := Port{Name: "target", Named: "target", Flow: FlowPassing}
	params := Port{Name: "params", Named: "params"}
	handle := []Port{handlePort}
	return []*Op{
		{
			Name: "Forward", Doc: "Runs the network, in training mode unless `inference` is set.",
			Inputs: []Port{{Name: "x", Named: "input", Flow: FlowPassing}}, Outputs: []Port{{Name: "output", Named: "output"}},
			Attrs: []Attr{switchAttr("inference")}, State: Writes,
		},
		{
			Name: "ComputeLoss", Doc: "The mean loss of an output, and its gradient.",
			Inputs:  []Port{output, target},
			Outputs: []Port{{Name: "loss", Type: aReal, Flow: FlowSummary}, {Name: "gradient", Named: "output"}}, State: Reads,
		},
		{
			Name: "Backward", Doc: "Sets the parameters' gradients for the Forward that gave `output`, in this execution or an earlier one.",
			Inputs:  []Port{{Name: "gradient", Named: "output", Flow: FlowPassing}, output},
			Outputs: []Port{handlePort, {Name: "input_gradient", Named: "input", Optional: true, Flow: FlowSource}}, State: Writes,
		},
		{
			Name: "Gradients", Doc: "The gradients of the last Backward. They count as data.",
			Outputs: []Port{{Name: "gradients", Named: "params", Flow: FlowSource}}, State: Reads,
		},
		{
			Name: "Step", Doc: "Lets the optimizer apply the gradients, plus a correction.",
			Inputs: []Port{{Name: "correction", Named: "params", Optional: true}}, Outputs: handle, State: Writes,
		},
		{Name: "Params", Doc: "A snapshot of the parameters that are not frozen.", Outputs: []Port{params}, State: Reads},
		{
			Name: "LoadParameters", Doc: "Replaces the parameters, and restarts the optimizer unless `keep_optimizer` is set.",
			Inputs: []Port{params}, Outputs: handle, Attrs: []Attr{switchAttr("keep_optimizer")}, State: Writes,
		},
		{Name: "ApplyDelta", Doc: "Adds to the parameters.", Inputs: []Port{{Name: "delta", Named: "params"}}, Outputs: handle, State: Writes},
		{Name: "Score", Doc: "Adds a batch to the running evaluation.", Inputs: []Port{output, target}, Outputs: handle, State: Writes},
		{
			Name: "Report", Doc: "Ends the evaluation. `means` are the metrics that can be averaged over sites.",
			Outputs: []Port{{Name: "metrics", Named: "metrics", Flow: FlowSummary}, {Name: "means", Named: "means", Flow: FlowSummary}}, State: Writes,
		},
	}
}

func aggregatorOps() []*Op {
	value, metadata := Port{Name: "value", Kept: true}, Port{Name: "metadata", Named: "metadata"}
	return []*Op{
		{Name: "Contribute", Doc: "Adds a value with its metadata.", Inputs: []Port{value, metadata}, Outputs: []Port{handlePort}, State: Writes},
		{
			Name: "Aggregate", Doc: "Combines the contributions and begins anew. `base` is what the contributors started from.",
			Inputs: []Port{triggerPort, {Name: "base", Kept: true, Optional: true}}, Outputs: []Port{value, metadata}, State: Writes,
		},
		{Name: "Discard", Doc: "Forgets the contributions since the last Aggregate.", Outputs: []Port{handlePort}, State: Writes},
	}
}

func dataSourceOps() []*Op {
	test := []Attr{switchAttr("test")}
	return []*Op{
		{
			Name: "NextBatch", Doc: "The next examples of the training data, or of the test data.",
			Outputs: []Port{{Name: "batch", Named: "batch", Flow: FlowSource}, {Name: "labels", Named: "labels", Flow: FlowSource}},
			Attrs:   test, State: Writes,
		},
		{
			Name: "Reset", Doc: "Begins a new pass.",
			Inputs: []Port{{Name: "trigger", Type: aTrigger, Optional: true}}, Outputs: []Port{handlePort}, Attrs: test, State: Writes,
		},
		{
			Name: "OnDataLoaded", Doc: "The number of examples, and of batches in a pass. A node loads its data before it starts.",
			Outputs: []Port{{Name: "examples", Type: aCount, Flow: FlowSummary}, {Name: "batches", Type: aCount, Flow: FlowSummary}},
			Attrs:   test, State: Reads,
		},
	}
}

// The compiler adds the relation between a value and its encoding, which the bound codec defines.
func codecOps() []*Op {
	base := Port{Name: "base", Optional: true}
	return []*Op{
		{Name: "Train", Doc: "Lets the codec learn from samples.", Inputs: []Port{{Name: "samples"}}, Outputs: []Port{handlePort}, State: Writes},
		{
			Name: "Encode", Doc: "Encodes a value, perhaps against a base that the receiver has too.",
			Inputs: []Port{{Name: "value"}, base}, Outputs: []Port{{Name: "encoded"}}, State: Writes,
			Relations: []Relation{{Kind: SameType, In: []int{0, 1}}},
		},
		{
			Name: "Decode", Doc: "Decodes a value. With `any_base` the base need not be the sender's, and only fills in what was left out.",
			Inputs: []Port{{Name: "encoded"}, base}, Outputs: []Port{{Name: "value"}}, Attrs: []Attr{switchAttr("any_base")}, State: Reads,
			Relations: []Relation{{Kind: SameType, In: []int{1}, Out: []int{0}}},
		},
	}
}

func indexOps() []*Op {
	ids := ir.TensorType(tensor.I64, ir.Dims(-1))
	return []*Op{
		{Name: "Train", Doc: "Lets the index learn from samples.", Inputs: []Port{{Name: "samples", Named: "vectors"}}, Outputs: []Port{handlePort}, State: Writes},
		{
			Name: "Add", Doc: "Stores vectors, under the given ids or new ones.",
			Inputs:  []Port{{Name: "vectors", Named: "vectors"}, {Name: "ids", Type: ids, Optional: true}},
			Outputs: []Port{{Name: "ids", Type: ids}}, State: Writes,
		},
		{
			Name: "Remove", Doc: "Removes vectors, and counts those that were there.",
			Inputs: []Port{{Name: "ids", Type: ids}}, Outputs: []Port{{Name: "removed", Type: aCount, Flow: FlowSummary}}, State: Writes,
		},
		{
			Name: "Search", Doc: "The k nearest vectors to each query, nearest first, padded with -1 and infinity.",
			Inputs: []Port{{Name: "queries", Named: "vectors"}, {Name: "k", Type: aCount}}, State: Reads,
			Outputs: []Port{
				{Name: "ids", Type: ir.TensorType(tensor.I64, ir.Dims(-1, -1))},
				{Name: "distances", Type: ir.TensorType(tensor.F32, ir.Dims(-1, -1))},
			},
		},
	}
}

func selectorOps() []*Op {
	peers := Port{Name: "peers", Type: aPeers}
	return []*Op{
		{
			Name: "Sample", Doc: "Chooses n live members, or all for 0: among those that have finished `round`, or are `done`, if that is given.",
			Inputs:  []Port{{Name: "n", Type: aCount}, {Name: "round", Type: aCount, Optional: true}},
			Outputs: []Port{peers}, Attrs: []Attr{switchAttr("done")}, State: Writes,
		},
		{
			Name: "CurrentView", Doc: "All live members; with `everyone`, also those that have left or failed, and the node itself.",
			Outputs: []Port{peers}, Attrs: []Attr{switchAttr("everyone")},
		},
		{
			Name: "Assigned", Doc: "The members that belong to this node when all are divided among `owners`. Only those of an owner that goes, move.",
			Inputs: []Port{{Name: "owners", Type: aPeers}}, Outputs: []Port{peers},
		},
		{
			Name: "Await", Doc: "Fires once the class has n live members, this node included; with `done`, n others that are done. With `first`, also once the swarm has finished a round. With `quiet`, the node does not count as waiting meanwhile.",
			Inputs: []Port{triggerPort, {Name: "n", Type: aCount}}, Outputs: []Port{resumes("ready")},
			Attrs: []Attr{switchAttr("first"), switchAttr("done"), switchAttr("quiet")},
		},
		{
			Name: "AwaitRound", Doc: "Fires once each of the peers has finished `round` or is gone, or after `timeout` seconds.",
			Inputs:  []Port{triggerPort, peers, {Name: "round", Type: aCount}, {Name: "timeout", Type: aReal}},
			Outputs: []Port{resumes("ready")},
		},
	}
}
