package dsl

import (
	"cmp"

	"bbnode/ir"
)

// MatMul is the matrix product of the last two axes of a and b.
func (Backend) MatMul(g *Graph, a, b Value) Value { return g.standard("MatMul", nil, a, b) }

// GemmOptions change a [Backend.Gemm]. An Alpha or Beta of 0 stands for 1.
type GemmOptions struct {
	Alpha, Beta    float32
	TransA, TransB bool
}

// Gemm is Alpha times the product of the matrices a and b, plus Beta times c, which may be left out.
func (Backend) Gemm(g *Graph, a, b, c Value, o GemmOptions) Value {
	attrs := ir.Attrs{"alpha": cmp.Or(o.Alpha, 1), "beta": cmp.Or(o.Beta, 1), "transA": flag(o.TransA), "transB": flag(o.TransB)}
	return g.standard("Gemm", attrs, a, b, c)
}

// Dot is the sum of x * y over the last axis.
func (b Backend) Dot(g *Graph, x, y Value) Value { return b.ReduceSum(g, b.Mul(g, x, y), -1) }

// Relu is x where it is positive, and else 0.
func (Backend) Relu(g *Graph, x Value) Value { return g.standard("Relu", nil, x) }

// LeakyRelu is x where it is positive, and else alpha * x.
func (Backend) LeakyRelu(g *Graph, x Value, alpha float32) Value {
	return g.standard("LeakyRelu", ir.Attrs{"alpha": alpha}, x)
}

// Sigmoid is 1 / (1 + exp(-x)).
func (Backend) Sigmoid(g *Graph, x Value) Value { return g.standard("Sigmoid", nil, x) }

// Tanh is the hyperbolic tangent of x.
func (Backend) Tanh(g *Graph, x Value) Value { return g.standard("Tanh", nil, x) }

// Gelu is x times the normal distribution function of x.
func (Backend) Gelu(g *Graph, x Value) Value { return g.standard("Gelu", nil, x) }

// Softmax is exp(x), scaled to sum to 1 along an axis.
func (Backend) Softmax(g *Graph, x Value, axis int64) Value {
	return g.standard("Softmax", ir.Attrs{"axis": axis}, x)
}

// BatchNormalization normalizes each channel of x by the given statistics, then scales and shifts it.
func (Backend) BatchNormalization(g *Graph, x, scale, bias, mean, variance Value, epsilon float32) Value {
	return g.standard("BatchNormalization", ir.Attrs{"epsilon": epsilon}, x, scale, bias, mean, variance)
}

// LayerNormalization normalizes x over the axes from axis on, then scales and shifts it. The bias
// may be left out.
func (Backend) LayerNormalization(g *Graph, x, scale, bias Value, axis int64, epsilon float32) Value {
	return g.standard("LayerNormalization", ir.Attrs{"axis": axis, "epsilon": epsilon}, x, scale, bias)
}

// Window says how a convolution or a pooling slides over the spatial axes of its input, which are
// those after batch and channels. Strides and Dilations are 1 unless they are given.
type Window struct {
	// Kernel is the window's sizes. A convolution may leave it to its weights.
	Kernel             []int64
	Strides, Dilations []int64
	// Pads has the padding before each axis, and then that after each.
	Pads []int64
}

func (w Window) attrs() ir.Attrs {
	return listAttrs(map[string][]int64{"kernel_shape": w.Kernel, "strides": w.Strides, "dilations": w.Dilations, "pads": w.Pads})
}

// Conv is the convolution of x with weights of the shape [maps, channels/groups, ...], plus a bias
// that may be left out.
func (Backend) Conv(g *Graph, x, weights, bias Value, groups int64, w Window) Value {
	attrs := w.attrs()
	attrs["group"] = groups
	return g.standard("Conv", attrs, x, weights, bias)
}

// MaxPool is the greatest element of each window of x.
func (Backend) MaxPool(g *Graph, x Value, w Window) Value { return g.standard("MaxPool", w.attrs(), x) }

// AveragePool is the mean of each window of x, in which padding does not count.
func (Backend) AveragePool(g *Graph, x Value, w Window) Value {
	return g.standard("AveragePool", w.attrs(), x)
}

// GlobalAveragePool is the mean of each channel of x.
func (Backend) GlobalAveragePool(g *Graph, x Value) Value {
	return g.standard("GlobalAveragePool", nil, x)
}
