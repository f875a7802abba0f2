package model

import (
	"context"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/model/internal/loss"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// Predictor runs a network in inference mode on batches of examples, and scores the outputs. It is
// for one goroutine.
type Predictor struct {
	// Description has the types "input", "output" and "target", and the number of classes.
	Description catalog.Description

	batched    *batched
	net        plan.Network
	threads    int
	frames     byShape[*eval.Frame]
	arguments  []ir.Value
	evaluation loss.Evaluation
}

// Predictor prepares the network for batches. Of the settings, which may be nil, it reads the loss
// and its class weights.
func (n *Network) Predictor(s *Settings, threads int) (*Predictor, error) {
	b, err := n.batched()
	if err != nil {
		return nil, err
	}
	if s == nil {
		s = DefaultSettings()
	}
	l, err := b.loss(s)
	if err != nil {
		return nil, err
	}
	return newPredictor(b, plan.Network{Graph: b.graph}, l, threads), nil
}

func newPredictor(b *batched, net plan.Network, l loss.Loss, threads int) *Predictor {
	return &Predictor{
		Description: b.describe(l), batched: b, net: net, threads: threads,
		frames: byShape[*eval.Frame]{limit: maxPlans}, evaluation: loss.Evaluation{Loss: l},
	}
}

// Predict gives the network's output for a batch.
func (p *Predictor) Predict(ctx context.Context, x *tensor.Tensor) (*tensor.Tensor, error) {
	if err := p.batched.admit(x); err != nil {
		return nil, err
	}
	return p.run(ctx, nil, x)
}

func (p *Predictor) run(ctx context.Context, variables []ir.Value, x *tensor.Tensor) (*tensor.Tensor, error) {
	frame, err := p.frames.get(x.Shape(), func() (*eval.Frame, error) {
		program, err := p.net.Inference(ir.TypeOf(x))
		if err != nil {
			return nil, err
		}
		return program.NewFrame(), nil
	})
	if err != nil {
		return nil, err
	}
	p.arguments = append(append(p.arguments[:0], variables...), x)
	defer clear(p.arguments)
	outputs, err := frame.Run(ctx, eval.Options{Threads: p.threads}, p.arguments)
	if err != nil {
		return nil, err
	}
	return detach(outputs[0].(*tensor.Tensor), x), nil
}

// detach copies the output for the batch x out of a frame, which will reuse even its shape. It puts
// back the first dimension that squeeze() takes from a batch of one.
func detach(output, x *tensor.Tensor) *tensor.Tensor {
	shape := slices.Clone(output.Shape())
	if len(shape) == 0 || shape[0] != x.Shape()[0] && x.Shape()[0] == 1 {
		shape = append([]int{1}, shape...)
	}
	t := tensor.New(output.DType(), shape...)
	copy(t.Bytes(), output.Bytes())
	return t
}

// Score adds outputs and their targets to the metrics.
func (p *Predictor) Score(output, target *tensor.Tensor) error {
	return p.evaluation.Add(output, target)
}

// Choices gives the likeliest class of each row of outputs, or -1 for a row with a NaN. It is nil if
// the outputs do not choose a class.
func (p *Predictor) Choices(outputs *tensor.Tensor) (choices []int) {
	if l := p.evaluation.Loss; l.Classes() > 0 {
		for row := range slices.Chunk(tensor.Data[float32](l.Logits(outputs)), tensor.Count(outputs.Shape()[1:])) {
			choices = append(choices, loss.Choice(row))
		}
	}
	return choices
}

// Metrics gives f64 scalars, NaN where there is no figure, and begins anew.
func (p *Predictor) Metrics() ir.Params {
	metrics, _ := p.evaluation.Report()
	return metrics
}

// byShape keeps what was made for the shapes of batch that were used last.
type byShape[T any] struct {
	limit   int
	entries []shaped[T]
}

type shaped[T any] struct {
	shape []int
	value T
}

func (c *byShape[T]) get(shape []int, create func() (T, error)) (T, error) {
	i := slices.IndexFunc(c.entries, func(e shaped[T]) bool { return slices.Equal(e.shape, shape) })
	if i < 0 {
		value, err := create()
		if err != nil {
			return value, err
		}
		i = min(len(c.entries), c.limit-1)
		c.entries = append(c.entries[:i], shaped[T]{slices.Clone(shape), value})
	}
	entry := c.entries[i]
	copy(c.entries[1:], c.entries[:i])
	c.entries[0] = entry
	return entry.value, nil
}
