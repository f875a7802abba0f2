package plan

import (
	"context"
	"maps"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/model/internal/fuse"
	"bbnode/engine/ops/model/internal/grad"
	"bbnode/engine/ops/model/internal/optim"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Training runs a network forward in training mode and then backward, on buffers of its own. What
// a method gives is valid until that method is next called.
type Training struct {
	// Random is set if Forward depends on its seed.
	Random bool

	forward, backward *eval.Frame
	hasLogits         bool
	seed              uint64
	// The arguments are kept so that a step allocates nothing. Backward's are the two gradients,
	// then the values that Forward saved.
	arguments, backwardArguments []ir.Value
	zeros                        *tensor.Tensor
	// These have an entry for each trained variable.
	factored  []*factored
	gradients []optim.Gradient
}

// Result is what a forward pass gives.
type Result struct {
	Output *tensor.Tensor
	// Logits is the input of the network's head, or nil.
	Logits *tensor.Tensor
	// Statistics has the new values of the variables that are statistics, in their order.
	Statistics []ir.Value
}

// differentiated is a network in training mode, with its gradients.
type differentiated struct {
	inputs         []*static.Value
	output, logits *static.Value
	statistics     []*static.Value
	// seeds are the gradients by the output and by the logits.
	seeds []*static.Value
	// gradients are those by the trained variables, and then by the input; nil where there is none.
	wrt, gradients []*static.Value
	random         bool
}

func (net Network) differentiate(input ir.Type, wantInput bool) *differentiated {
	s, inputs := net.begin(input)
	mode := trainingMode{Builder: s.Builder, latest: map[*static.Value]*static.Value{}, noDropout: net.NoDropout}
	d := &differentiated{inputs: inputs}
	for i, v := range net.Variables {
		if v.Use == ir.Statistic {
			mode.latest[inputs[i]] = inputs[i]
		} else {
			d.wrt = append(d.wrt, inputs[i])
		}
	}
	if wantInput {
		d.wrt = append(d.wrt, inputs[len(inputs)-1])
	}
	s.Override = mode.override
	d.output, d.random = s.Graph(net.Graph)[0], mode.masks > 0
	for _, v := range inputs {
		if latest, ok := mode.latest[v]; ok {
			d.statistics = append(d.statistics, latest)
		}
	}
	roots := []*static.Value{d.output}
	fuse.Forward(roots)
	if _, d.logits = headOf(d.output); d.logits != nil {
		roots = append(roots, d.logits)
	}
	d.seeds = []*static.Value{s.Input(d.output.DType, d.output.Shape), s.Input(d.output.DType, d.output.Shape)}
	d.gradients = grad.Of(roots, d.seeds, d.wrt)
	return d
}

// Unreached names the trained variables that get no gradient. It fails where the gradient of one
// would have to pass an op that has none.
func (net Network) Unreached(input ir.Type) (names []string, err error) {
	defer static.Catch(&err)
	gradients := net.differentiate(input, false).gradients
	for _, v := range net.Variables {
		if v.Use == ir.Trained {
			if gradients[0] == nil {
				names = append(names, v.Name)
			}
			gradients = gradients[1:]
		}
	}
	return names, nil
}

// Training plans both passes for an input of that exact type.
func (net Network) Training(input ir.Type, wantInput bool) (_ *Training, err error) {
	defer static.Catch(&err)
	d := net.differentiate(input, wantInput)
	for i, v := range d.wrt {
		if d.gradients[i] == nil {
			d.gradients[i] = v.Scalar(0).Expand(v.Shape...)
		}
	}
	results := append([]*static.Value{d.output}, d.statistics...)
	if d.logits != nil {
		results = append(results, d.logits)
	}
	fuse.All(slices.Concat(results, d.gradients))
	t := &Training{Random: d.random, hasLogits: d.logits != nil}
	var wanted []*static.Value
	for i, gradient := range d.gradients {
		if wantInput && i == len(d.gradients)-1 {
			wanted = append(wanted, gradient)
			break
		}
		values, f := factor(gradient)
		wanted, t.factored = append(wanted, values...), append(t.factored, f)
	}
	saved := d.saved(results)
	forward, err := eval.Compile(static.Emit(d.inputs, slices.Concat(results, saved)), bind)
	if err != nil {
		return nil, err
	}
	backward, err := eval.Compile(static.Emit(slices.Concat(d.seeds, saved), wanted), bind)
	if err != nil {
		return nil, err
	}
	t.forward, t.backward = forward.NewFrame(), backward.NewFrame()
	t.backwardArguments, t.gradients = make([]ir.Value, len(d.seeds)+len(saved)), make([]optim.Gradient, len(t.factored))
	return t, nil
}

// saved gives the values of the forward pass that the backward pass reads.
func (d *differentiated) saved(results []*static.Value) []*static.Value {
	known := map[*static.Value]bool{}
	for _, v := range d.inputs {
		known[v] = true
	}
	for _, n := range static.Order(results) {
		for _, v := range n.Out {
			known[v] = true
		}
	}
	var saved []*static.Value
	for _, n := range static.Order(d.gradients, slices.Collect(maps.Keys(known))...) {
		for _, v := range n.In {
			if known[v] {
				saved, known[v] = append(saved, v), false
			}
		}
	}
	return saved
}

// Forward runs the network on x. The seed decides what Dropout drops.
func (t *Training) Forward(ctx context.Context, threads int, variables []ir.Value, x *tensor.Tensor, seed uint64) (Result, error) {
	t.arguments, t.seed = append(append(t.arguments[:0], variables...), x), seed
	out, err := t.forward.Run(ctx, eval.Options{Env: &t.seed, Threads: threads}, t.arguments)
	if err != nil {
		return Result{}, err
	}
	saved := t.backwardArguments[2:]
	copy(saved, out[len(out)-len(saved):])
	r := Result{Output: out[0].(*tensor.Tensor), Statistics: out[1 : len(out)-len(saved)]}
	if last := len(r.Statistics) - 1; t.hasLogits {
		r.Logits, r.Statistics = r.Statistics[last].(*tensor.Tensor), r.Statistics[:last]
	}
	return r, nil
}

// Backward follows a Forward. From the gradient by the output, or else by the logits, it gives
// those by the trained variables and then, if it was planned, that by the input.
func (t *Training) Backward(ctx context.Context, threads int, gradient *tensor.Tensor, byLogits bool) (_ []optim.Gradient, byInput *tensor.Tensor, _ error) {
	if t.zeros == nil && t.hasLogits {
		t.zeros = tensor.New(gradient.DType(), gradient.Shape()...)
	}
	seeds := t.backwardArguments[:2]
	if seeds[0], seeds[1] = gradient, gradient; t.hasLogits && byLogits {
		seeds[0] = t.zeros
	} else if t.hasLogits {
		seeds[1] = t.zeros
	}
	out, err := t.backward.Run(ctx, eval.Options{Threads: threads}, t.backwardArguments)
	if err != nil {
		return nil, nil, err
	}
	if rest := t.collect(out); len(rest) > 0 {
		byInput = rest[0].(*tensor.Tensor)
	}
	return t.gradients, byInput, nil
}
