package role

import (
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Model is a network with its loss and optimizer. The tensors that it returns are immutable like
// any others; those that it is given it may keep, but not change.
type Model interface {
	Instance
	// Forward runs the network. In training mode it keeps what Backward will need.
	Forward(c *Call, x *tensor.Tensor, training bool) (*tensor.Tensor, error)
	// ComputeLoss gives the mean loss of an output of Forward, and its gradient by that output.
	ComputeLoss(c *Call, output, target *tensor.Tensor) (loss float64, gradient *tensor.Tensor, err error)
	// Backward sets the gradients of the parameters, for the Forward that gave output, which may
	// have run in an earlier execution. If asked, it gives the gradient of that Forward's input.
	Backward(c *Call, gradient, output *tensor.Tensor, wantInput bool) (*tensor.Tensor, error)
	// Gradients are those of the last Backward, laid out like Params; those of statistics are zero.
	Gradients(c *Call) (ir.Params, error)
	// Step lets the optimizer apply the gradients, with correction added to them unless it is nil.
	Step(c *Call, correction ir.Params) error
	// Params is a snapshot of the parameters that are not frozen.
	Params(c *Call) (ir.Params, error)
	// LoadParameters replaces them, and restarts the optimizer unless told to keep it.
	LoadParameters(c *Call, params ir.Params, keepOptimizer bool) error
	// ApplyDelta adds to them.
	ApplyDelta(c *Call, delta ir.Params) error
	// Score adds a batch of outputs and targets to the running evaluation.
	Score(c *Call, output, target *tensor.Tensor) error
	// Report ends the evaluation. Both results hold f64 scalars, NaN where there is no figure.
	// Means has those metrics that can be averaged over sites by example count: "loss", and
	// "accuracy" or "mean_error".
	Report(c *Call) (metrics, means ir.Params, err error)
}

// Aggregator combines the contributions of peers. A value is parameters or a tensor.
type Aggregator interface {
	Instance
	// Contribute adds a value. If it fails, the aggregator is as it was.
	Contribute(c *Call, value, metadata ir.Value) error
	// Aggregate gives the combination and its metadata, and begins anew. Base is what the
	// contributors started from, or nil; it is the result where nothing of weight was contributed.
	Aggregate(c *Call, base ir.Value) (value, metadata ir.Value, err error)
	// Discard forgets the contributions since the last Aggregate.
	Discard(c *Call)
}

// Part is the training or the test part of a node's data.
type Part string

// The parts of the data.
const (
	Train Part = "train"
	Test  Part = "test"
)

// DataSource is a node's own examples.
type DataSource interface {
	Instance
	// Size is the number of examples in a part, and of the batches in one pass over it.
	Size(part Part) (examples, batches int)
	// Reset begins a new pass.
	Reset(c *Call, part Part)
	// NextBatch gives the next examples, and begins a new pass after the last. Where no model takes
	// the labels, examples come in the order of the file, and their row numbers there are the labels.
	NextBatch(c *Call, part Part) (batch, labels *tensor.Tensor, err error)
}

// Codec makes values smaller for the wire. A base, which may be nil, is a value of the same type
// that both sides have; an encoding that depends on its base names it.
type Codec interface {
	Instance
	Train(c *Call, samples ir.Value) error
	Encode(c *Call, value, base ir.Value) (ir.Value, error)
	// Decode gives a value of the type origin. It refuses another base than the encoding names,
	// unless anyBase is set: then the base only fills in what the encoding left out.
	Decode(c *Call, encoded, base ir.Value, origin ir.Type, anyBase bool) (ir.Value, error)
}

// Index finds the nearest of its vectors. Vectors and queries are f32[n, d]; ids are i64[n].
type Index interface {
	Instance
	Train(c *Call, samples *tensor.Tensor) error
	// Add stores vectors under ids, replacing those that had them. Given nil it chooses new ids.
	Add(c *Call, vectors, ids *tensor.Tensor) (*tensor.Tensor, error)
	// Remove gives the number of vectors that it found and removed.
	Remove(c *Call, ids *tensor.Tensor) (int, error)
	// Search gives i64[n, k] and f32[n, k], nearest first, padded with -1 and infinity.
	Search(c *Call, queries *tensor.Tensor, k int) (ids, distances *tensor.Tensor, err error)
}

// PeerSelector chooses among the live members of a class, which never include the node itself.
type PeerSelector interface {
	Instance
	// Eligible reports whether the selector would ever choose m. It must depend on nothing but m
	// and the settings: the scheduler calls it at any time.
	Eligible(m Member) bool
	// Sample chooses n of the candidates, or all if there are no more. They are ordered by id.
	Sample(c *Call, candidates []Member, n int) ir.Peers
}

// Protocol is a component with ops of its own, which its description declares. A component of any
// other role that has such ops implements it too.
type Protocol interface {
	Instance
	Run(c *Call, node *ir.Node, inputs []ir.Value) ([]ir.Value, error)
}
