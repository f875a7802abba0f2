package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	// The statistics stay f32 whatever the input is, so only the first output is narrowed.
	register("", ops{"LayerNormalization": bindLayerNorm(1, layerNorm.forward)})
	register(ir.DomainKernel, ops{"LayerNormalizationGrad": bindLayerNorm(3, layerNorm.backward)})
}

// layerNorm is the attributes of a LayerNormalization node, which its gradient shares.
type layerNorm struct {
	axis    int64
	epsilon float32
}

func bindLayerNorm(outputs int, run func(layerNorm, *eval.Call) error) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		op := layerNorm{ir.Attr(n, "axis", int64(-1)), ir.Attr(n, "epsilon", defaultEpsilon)}
		return inF32(outputs, func(c *eval.Call) error { return run(op, c) }), nil
	}
}

// rowWeights is a scale or a bias that is broadcast over the normalized axes.
type rowWeights struct {
	tensor *tensor.Tensor
	row    []int
}

func (w rowWeights) check(name string) error {
	if w.tensor == nil {
		return nil
	}
	var buffer [tensor.MaxRank]int
	both, err := shape.Broadcast(buffer[:0], w.row, w.tensor.Shape())
	if err != nil || !slices.Equal(both[len(both)-len(w.row):], w.row) || tensor.Count(both) != tensor.Count(w.row) {
		return fmt.Errorf("the %s %v does not fit the normalized shape %v", name, w.tensor, w.row)
	}
	return nil
}

// source is the element of the tensor that the i-th of a row takes.
func (w rowWeights) source(i int) int {
	own, index, stride := w.tensor.Shape(), 0, 1
	for back := 1; back <= min(len(own), len(w.row)); back++ {
		size := w.row[len(w.row)-back]
		index += i % size % own[len(own)-back] * stride
		i, stride = i/size, stride*own[len(own)-back]
	}
	return index
}

// spread has a weight for each element of a row: zeros for a tensor that was left out.
func (w rowWeights) spread(c *eval.Call) []float32 {
	n := tensor.Count(w.row)
	if w.tensor != nil && w.tensor.Len() == n {
		return floatsOf(w.tensor)
	}
	spread := c.Scratch(n)
	clear(spread)
	for i := 0; w.tensor != nil && i < n; i++ {
		spread[i] = floatsOf(w.tensor)[w.source(i)]
	}
	return spread
}

// gather makes an output the gradient of the tensor, given that of its spread form.
func (w rowWeights) gather(c *eval.Call, output int, spread []float32) {
	gradient := floatsOrScratch(c, output, w.tensor.Shape()...)
	if len(gradient) == len(spread) {
		copy(gradient, spread)
		return
	}
	clear(gradient)
	for i, g := range spread {
		gradient[w.source(i)] += g
	}
}

func (op layerNorm) forward(c *eval.Call) error {
	x := c.Tensor(0)
	axis, err := shape.Axis(op.axis, x.Rank())
	if err != nil {
		return err
	}
	scale, bias := rowWeights{c.Tensor(1), x.Shape()[axis:]}, rowWeights{c.Tensor(2), x.Shape()[axis:]}
	if err := cmp.Or(scale.check("scale"), bias.check("bias")); err != nil {
		return err
	}
	var buffer [tensor.MaxRank]int
	statistics := shape.Reduce(buffer[:0], x.Shape(), ^shape.Set(0)<<axis, true)
	means, factors := floatsOrScratch(c, 1, statistics...), floatsOrScratch(c, 2, statistics...)
	if x.Len() == 0 {
		clear(means)
		clear(factors)
	}
	l := kernel.LayerNorm{Scale: scale.spread(c), Bias: bias.spread(c), Epsilon: op.epsilon}
	l.Forward(c.Threads, floatsOf(c.Overwrite(0, 0)), means, factors, floatsOf(x))
	return nil
}

func (op layerNorm) backward(c *eval.Call) error {
	dy, x := c.Tensor(0), c.Tensor(1)
	axis, err := shape.Axis(op.axis, x.Rank())
	if err != nil {
		return err
	}
	scale := rowWeights{c.Tensor(2), x.Shape()[axis:]}
	if err := cmp.Or(scale.check("scale"), requireShape("the gradient", dy, x.Shape()...)); err != nil {
		return err
	}
	l := kernel.LayerNorm{Scale: scale.spread(c), Epsilon: op.epsilon}
	dScale, dBias := c.Scratch(len(l.Scale)), c.Scratch(len(l.Scale))
	l.Backward(c.Threads, floatsOf(c.Overwrite(0, 0)), dScale, dBias, floatsOf(dy), floatsOf(x))
	scale.gather(c, 1, dScale)
	scale.gather(c, 2, dBias)
	return nil
}
