package cpu

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{"Conv": bindConv(1, (*convolution).forward)})
	register(ir.DomainKernel, ops{
		"FusedConv":      bindConv(1, (*convolution).forward),
		"ConvGradInput":  bindConv(1, (*convolution).gradInput),
		"ConvGradWeight": bindConv(2, (*convolution).gradWeights),
	})
}

// windowPlan keeps the plan of a sliding window for as long as a node's shapes stay the same.
type windowPlan[T any] struct {
	plan *T
	axes []shape.WindowAxis
	// input is the shape without the batch, and weights that of a convolution's weights.
	input, weights []int
	// output is the shape of the result.
	output []int
}

// update plans anew unless only the batch size has changed. Weights is nil for a pooling.
func (p *windowPlan[T]) update(w shape.Window, x, weights []int, plan func([]shape.WindowAxis) (*T, error)) (err error) {
	if p.plan == nil || !slices.Equal(p.input, x[1:]) || !slices.Equal(p.weights, weights) {
		p.plan, p.input, p.weights = nil, slices.Clone(x[1:]), slices.Clone(weights)
		channels, taps := x[1], []int(nil)
		if weights != nil {
			channels, taps = weights[0], weights[2:]
		}
		if p.axes, err = w.Axes(p.axes, x[2:], taps); err != nil {
			return err
		}
		p.output = append(p.output[:0], 0, channels)
		for _, a := range p.axes {
			p.output = append(p.output, a.Out)
		}
		if p.plan, err = plan(p.axes); err != nil {
			return err
		}
	}
	p.output[0] = x[0]
	return nil
}

// convolution is the attributes of a Conv node, which its gradients share.
type convolution struct {
	window shape.Window
	groups int
	relu   bool
}

func bindConv(outputs int, run func(*convolution, *eval.Call) error) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		window, err := shape.WindowOf(n)
		if err != nil {
			return nil, err
		}
		op := &convolution{window, intAttr(n, "group", 1), switchedOn(n, "relu")}
		if op.groups < 1 {
			return nil, fmt.Errorf("group is %d, but must be at least 1", op.groups)
		}
		return inF32(outputs, func(c *eval.Call) error { return run(op, c) }), nil
	}
}

// plan also checks the output's gradient, unless that is nil.
func (op *convolution) plan(c *eval.Call, x, w, dy *tensor.Tensor) (*windowPlan[kernel.Conv], error) {
	if err := errors.Join(requireRank("the input", x, 3), requireRank("the weight", w, 3)); err != nil {
		return nil, err
	}
	channels, filters, in := x.Shape()[1], w.Shape()[0], w.Shape()[1]
	if channels%op.groups != 0 || channels/op.groups != in || filters%op.groups != 0 {
		return nil, fmt.Errorf("the weights %v do not fit an input of %d channels in %d groups", w, channels, op.groups)
	}
	p := eval.State[windowPlan[kernel.Conv]](c)
	err := p.update(op.window, x.Shape(), w.Shape(), func(axes []shape.WindowAxis) (*kernel.Conv, error) {
		return kernel.NewConv(axes, op.groups, in, filters/op.groups)
	})
	if err != nil {
		return nil, err
	}
	return p, requireShape("the gradient", dy, p.output...)
}

func (op *convolution) forward(c *eval.Call) error {
	x, w, bias := c.Tensor(0), c.Tensor(1), c.Tensor(2)
	p, err := op.plan(c, x, w, nil)
	if err != nil {
		return err
	}
	if err := requireShape("the bias", bias, w.Shape()[0]); err != nil {
		return err
	}
	p.plan.Forward(c.Threads, p.output[0], allocFloats(c, 0, p.output...), floatsOf(x), floatsOf(w), floatsOf(bias), op.relu)
	return nil
}

func (op *convolution) gradInput(c *eval.Call) error {
	dy, x, w := c.Tensor(0), c.Tensor(1), c.Tensor(2)
	p, err := op.plan(c, x, w, dy)
	if err != nil {
		return err
	}
	p.plan.GradInput(c.Threads, p.output[0], allocFloats(c, 0, x.Shape()...), floatsOf(dy), floatsOf(w))
	return nil
}

func (op *convolution) gradWeights(c *eval.Call) error {
	dy, x, w := c.Tensor(0), c.Tensor(1), c.Tensor(2)
	p, err := op.plan(c, x, w, dy)
	if err != nil {
		return err
	}
	var dBias []float32
	if c.Wants(1) {
		dBias = allocFloats(c, 1, w.Shape()[0])
	}
	p.plan.GradWeights(c.Threads, p.output[0], floatsOrScratch(c, 0, w.Shape()...), dBias, floatsOf(dy), floatsOf(x))
	return nil
}
