package cpu

import (
	"fmt"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Relu": plain(widened(asWide, 1, reluOfAnyType)),
		"Gelu": bindGelu(ofFirst(kernel.Gelu), ofFirst(kernel.TanhGelu)),
	})
	register(ir.DomainKernel, ops{
		"ReluGrad": plain(widened(asF32, 1, ofBoth(kernel.ReluGrad))),
		"GeluGrad": bindGelu(ofBoth(kernel.GeluGrad), ofBoth(kernel.TanhGeluGrad)),
	})
}

// ofBoth is the kernel that applies f to its first and its last input, which have one shape.
func ofBoth(f func(dst, first, last []float32)) eval.Kernel {
	rows := func(dst, first, last []float32, _ int) { f(dst, first, last) }
	return func(c *eval.Call) error {
		first, last := c.Tensor(0), c.Tensor(len(c.In)-1)
		if err := requireShape("the gradient", first, last.Shape()...); err != nil {
			return err
		}
		rowsJob{rows, floatsOf(c.Overwrite(0, 0)), floatsOf(first), floatsOf(last), 1}.run(c.Threads)
		return nil
	}
}

func ofFirst(f func(dst, x []float32)) eval.Kernel {
	return ofBoth(func(dst, x, _ []float32) { f(dst, x) })
}

func bindGelu(exact, approximate eval.Kernel) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		switch how := ir.Attr(n, "approximate", "none"); how {
		case "none":
			return widened(asF32, 1, exact), nil
		case "tanh":
			return widened(asF32, 1, approximate), nil
		default:
			return nil, fmt.Errorf("approximate is %q, but must be none or tanh", how)
		}
	}
}

var reluOfFloats = ofFirst(kernel.Relu)

func reluOfAnyType(c *eval.Call) error {
	switch c.Tensor(0).DType() {
	case tensor.F32:
		return reluOfFloats(c)
	case tensor.F64:
		rectify[float64](c)
	case tensor.I64:
		rectify[int64](c)
	default:
		rectify[uint64](c)
	}
	return nil
}

func rectify[T wide](c *eval.Call) {
	y := tensor.Data[T](c.Overwrite(0, 0))
	for i, x := range tensor.Data[T](c.Tensor(0)) {
		y[i] = max(x, 0)
	}
}
