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
		"Relu": plain(typed{mapping(kernel.Relu), mapping(rectify[float64]), mapping(rectify[int64]), mapping(rectify[uint64])}.kernel(1)),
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

func rectify[T wide](dst, x []T) { clamp(dst, x, 0, highest[T](tensor.DTypeOf[T]())) }
