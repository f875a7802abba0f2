package cpu

import (
	"fmt"
	"math"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Relu": plain(typed{mapping(kernel.Relu), mapping(rectify[float64]), mapping(rectify[int64]), mapping(rectify[uint64])}.kernel(1)),
		"Gelu": bindGelu(
			onFloats(kernel.Gelu, through[float64](func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 })),
			onFloats(kernel.TanhGelu, through[float64](func(x float64) float64 {
				return x * (1 + math.Tanh(math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x))) / 2
			}))),
	})
	register(ir.DomainKernel, ops{
		"ReluGrad": plain(gradientBy(kernel.ReluGrad)),
		"GeluGrad": bindGelu(gradientBy(kernel.GeluGrad), gradientBy(kernel.TanhGeluGrad)),
	})
}

// gradientBy is the kernel that applies f to a gradient and a value of the same shape.
func gradientBy(f pairwise[float32, float32]) eval.Kernel {
	return inF32(1, func(c *eval.Call) error {
		dy, x := c.Tensor(0), c.Tensor(1)
		if err := requireShape("the gradient", dy, x.Shape()...); err != nil {
			return err
		}
		combine(c, f, c.Overwrite(0, 0), dy, x)
		return nil
	})
}

func bindGelu(exact, approximate eval.Kernel) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		switch how := ir.Attr(n, "approximate", "none"); how {
		case "none":
			return exact, nil
		case "tanh":
			return approximate, nil
		default:
			return nil, fmt.Errorf("approximate is %q, but must be none or tanh", how)
		}
	}
}

func rectify[T wide](dst, x []T) { clamp(dst, x, 0, highest[T](tensor.DTypeOf[T]())) }
