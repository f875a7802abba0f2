package cpu

import (
	"cmp"
	"errors"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{"BatchNormalization": bindBatchNorm((*batchNorm).forward)})
	register(ir.DomainKernel, ops{
		"FusedBatchNormalization": bindBatchNorm((*batchNorm).forward),
		"BatchNormalizationGrad":  bindBatchNorm((*batchNorm).backward),
	})
}

// defaultEpsilon is what ONNX's normalizations add to a variance.
const defaultEpsilon float32 = 1e-5

// batchNorm is the attributes of a BatchNormalization node, which its gradient shares.
type batchNorm struct {
	epsilon, momentum        float32
	training, relu, unbiased bool
}

func bindBatchNorm(run func(*batchNorm, *eval.Call) error) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		if intAttr(n, "spatial", 1) != 1 {
			return nil, errors.New("spatial must be 1: statistics are kept for each channel only")
		}
		op := &batchNorm{
			epsilon: ir.Attr(n, "epsilon", defaultEpsilon), momentum: ir.Attr(n, "momentum", float32(0.9)),
			relu: switchedOn(n, "relu"), unbiased: switchedOn(n, "unbiased"),
			// Before opset 14, asking for the statistics is what selects training.
			training: switchedOn(n, "training_mode") || n.Domain == "" && n.Opset() < 14 && len(n.Outputs) > 1,
		}
		return inF32(len(n.Outputs), func(c *eval.Call) error { return run(op, c) }), nil
	}
}

// layout checks the inputs. A tensor of rank 1 is a batch with one channel.
func (op *batchNorm) layout(x, scale, bias, mean, variance *tensor.Tensor) (kernel.BatchNorm, error) {
	if err := requireRank("the input", x, 1); err != nil {
		return kernel.BatchNorm{}, err
	}
	leading := min(x.Rank(), 2)
	channels := tensor.Count(x.Shape()[1:leading])
	b := kernel.BatchNorm{
		Batch: x.Shape()[0], Size: tensor.Count(x.Shape()[leading:]), Training: op.training, Epsilon: op.epsilon,
		Scale: floatsOf(scale), Bias: floatsOf(bias), Mean: floatsOf(mean), Variance: floatsOf(variance),
	}
	return b, cmp.Or(requireShape("the scale", scale, channels), requireShape("the bias", bias, channels),
		requireShape("the mean", mean, channels), requireShape("the variance", variance, channels))
}

func (op *batchNorm) forward(c *eval.Call) error {
	x, residual := c.Tensor(0), c.Tensor(5)
	b, err := op.layout(x, c.Tensor(1), c.Tensor(2), c.Tensor(3), c.Tensor(4))
	if err := cmp.Or(err, requireShape("the residual", residual, x.Shape()...)); err != nil {
		return err
	}
	channels, running := len(b.Scale), [2][]float32{b.Mean, b.Variance}
	if op.training {
		b.Mean, b.Variance = floatsOrScratch(c, 3, channels), floatsOrScratch(c, 4, channels)
		// An empty batch has no statistics, and leaves the running ones as they are.
		copy(b.Mean, running[0])
		copy(b.Variance, running[1])
	}
	b.Forward(c.Threads, floatsOf(c.Overwrite(0, 0)), floatsOf(x), floatsOf(residual), op.relu)

	gains := [2]float32{1 - op.momentum, 1 - op.momentum}
	if count := float32(b.Batch * b.Size); op.training && op.unbiased && count > 1 {
		gains[1] *= count / (count - 1)
	}
	for i, latest := range [2][]float32{b.Mean, b.Variance} {
		if c.Wants(1 + i) {
			next := allocFloats(c, 1+i, channels)
			kernel.Scale(next, running[i], op.momentum)
			kernel.Axpy(next, latest, gains[i])
		}
	}
	return nil
}

func (op *batchNorm) backward(c *eval.Call) error {
	dy, x, y := c.Tensor(0), c.Tensor(1), c.Tensor(5)
	b, err := op.layout(x, c.Tensor(2), nil, c.Tensor(3), c.Tensor(4))
	if err := cmp.Or(err, requireShape("the gradient", dy, x.Shape()...), requireShape("the output", y, x.Shape()...)); err != nil {
		return err
	}
	d := kernel.BatchNormGrad{Scale: floatsOrScratch(c, 1, len(b.Scale)), Bias: floatsOrScratch(c, 2, len(b.Scale))}
	// The gradient's buffer can hold one of the results, which saves fetching another.
	if c.Wants(3) {
		d.X, d.Residual = floatsOrScratch(c, 0, x.Shape()...), floatsOf(c.Overwrite(3, 0))
	} else {
		d.X = floatsOf(c.Overwrite(0, 0))
	}
	b.Backward(c.Threads, d, floatsOf(dy), floatsOf(x), floatsOf(y))
	return nil
}
