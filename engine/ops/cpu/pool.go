package cpu

import (
	"math"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"MaxPool":           bindPool(maxPool),
		"AveragePool":       bindPool(averagePool),
		"GlobalAveragePool": globalPool(func(x []float32) float32 { return kernel.Sum(x) / float32(len(x)) }),
		"GlobalMaxPool":     globalPool(greatestOf),
	})
	register(ir.DomainKernel, ops{
		"MaxPoolGrad":     bindPool(maxPoolGrad),
		"AveragePoolGrad": bindPool(averagePoolGrad),
		"GlobalAveragePoolGrad": globalPoolGrad(func(dx, _ []float32, dy float32) {
			kernel.Fill(dx, dy/float32(len(dx)))
		}),
		"GlobalMaxPoolGrad": globalPoolGrad(func(dx, x []float32, dy float32) {
			clear(dx)
			dx[max(slices.Index(x, greatestOf(x)), 0)] = dy
		}),
	})
}

// pooling is one call of a pooling op or of its gradient, which shares its attributes.
type pooling struct {
	*windowPlan[kernel.Pool]
	x *tensor.Tensor
	// planes is the number of channels in the whole batch.
	planes            int
	relu, columnMajor bool
}

func bindPool(run func(*eval.Call, pooling)) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		window, err := shape.WindowOf(n)
		if err != nil {
			return nil, err
		}
		countPadding := switchedOn(n, "count_include_pad")
		plan := func(axes []shape.WindowAxis) (*kernel.Pool, error) { return kernel.NewPool(axes, countPadding) }
		attrs := pooling{relu: switchedOn(n, "relu"), columnMajor: switchedOn(n, "storage_order")}
		return inF32(1, func(c *eval.Call) error {
			p := attrs
			p.windowPlan, p.x = eval.State[windowPlan[kernel.Pool]](c), c.Tensor(0)
			var dy *tensor.Tensor
			if n.Domain == ir.DomainKernel {
				dy, p.x = p.x, c.Tensor(1)
			}
			if err := requireRank("the input", p.x, 3); err != nil {
				return err
			}
			if err := p.update(window, p.x.Shape(), nil, plan); err != nil {
				return err
			}
			if err := requireShape("the gradient", dy, p.output...); err != nil {
				return err
			}
			p.planes = tensor.Count(p.output[:2])
			run(c, p)
			return nil
		}), nil
	}
}

func averagePool(c *eval.Call, p pooling) {
	p.plan.Average(c.Threads, p.planes, allocFloats(c, 0, p.output...), floatsOf(p.x))
}

func averagePoolGrad(c *eval.Call, p pooling) {
	p.plan.AverageGrad(c.Threads, p.planes, allocFloats(c, 0, p.x.Shape()...), floatsOf(c.Tensor(0)))
}

func maxPoolGrad(c *eval.Call, p pooling) {
	p.plan.MaxGrad(c.Threads, p.planes, allocFloats(c, 0, p.x.Shape()...), floatsOf(c.Tensor(0)), floatsOf(p.x), p.relu)
}

func maxPool(c *eval.Call, p pooling) {
	y := allocFloats(c, 0, p.output...)
	p.plan.Max(c.Threads, p.planes, y, floatsOf(p.x))
	if !c.Wants(1) {
		return
	}
	indices := tensor.Data[int64](c.Alloc(1, tensor.I64, p.output...))
	p.plan.ArgMax(p.planes, indices, y, floatsOf(p.x))
	for i := 0; p.columnMajor && i < len(indices); i++ {
		if indices[i] >= 0 {
			indices[i] = toColumnMajor(indices[i], p.x.Shape()[2:])
		}
	}
}

// toColumnMajor reverses the order of the spatial axes in an index.
func toColumnMajor(index int64, spatial []int) int64 {
	var within int64
	for _, size := range slices.Backward(spatial) {
		within, index = within*int64(size)+index%int64(size), index/int64(size)
	}
	return index*int64(tensor.Count(spatial)) + within
}

func greatestOf(x []float32) float32 {
	if len(x) == 0 {
		return float32(math.Inf(-1))
	}
	return slices.Max(x)
}

// pooledShape is the shape of x with a size of 1 on each spatial axis.
func pooledShape(dst []int, x *tensor.Tensor) []int {
	const spatialAxes = ^shape.Set(0b11)
	return shape.Reduce(dst, x.Shape(), spatialAxes, true)
}

// globalPool reduces each channel of each example to one number.
func globalPool(reduce func(plane []float32) float32) eval.Binder {
	return plain(inF32(1, func(c *eval.Call) error {
		x := c.Tensor(0)
		if err := requireRank("the input", x, 2); err != nil {
			return err
		}
		var buffer [tensor.MaxRank]int
		y, planes, size := allocFloats(c, 0, pooledShape(buffer[:0], x)...), floatsOf(x), tensor.Count(x.Shape()[2:])
		for i := range y {
			y[i] = reduce(planes[i*size:][:size])
		}
		return nil
	}))
}

func globalPoolGrad(spread func(dx, x []float32, dy float32)) eval.Binder {
	return plain(inF32(1, func(c *eval.Call) error {
		dy, x := c.Tensor(0), c.Tensor(1)
		var buffer [tensor.MaxRank]int
		if err := requireShape("the gradient", dy, pooledShape(buffer[:0], x)...); err != nil {
			return err
		}
		if dx, planes := allocFloats(c, 0, x.Shape()...), floatsOf(x); len(dx) > 0 {
			size := len(dx) / dy.Len()
			for i, g := range floatsOf(dy) {
				spread(dx[i*size:][:size], planes[i*size:][:size], g)
			}
		}
		return nil
	}))
}
