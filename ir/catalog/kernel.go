package catalog

import (
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
)

func init() { declare(inDomain(ir.DomainKernel, slices.Concat(fusedOps(), gradientOps())...)...) }

func withRelu(attrs ...Attr) []Attr { return slices.Concat(attrs, []Attr{intAttr("relu", 0)}) }

// floatsThen is ports of floats, of which those after the first few are optional.
func floatsThen(required int, names ...string) []Port {
	ports := tensorPorts(Floats, names...)
	for i := required; i < len(ports); i++ {
		ports[i].Optional = true
	}
	return ports
}

func fusedOps() []*Op {
	y := tensorPorts(Floats, "Y")
	return []*Op{
		{
			Name: "FusedMatMul",
			Doc: "alpha times the MatMul of A and B, plus a bias for each column, through a Relu if asked. Each operand is first " +
				"transposed by its perm or flattened to its last axis, and then has its last two axes swapped by its trans; permY transposes the result.",
			Inputs: floatsThen(2, "A", "B", "bias"), Outputs: y,
			Attrs: withRelu(floatAttr("alpha", 1), intAttr("transA", 0), intAttr("transB", 0), intAttr("flatten", 0),
				intsAttr("permA"), intsAttr("permB"), intsAttr("permY")),
			Relations: []Relation{elemOf(0, 1, 2), shapeRule(fusedMatMulRule, 0, 1)},
		},
		{
			Name: "FusedConv", Doc: "Conv, through a Relu if asked.",
			Inputs: floatsThen(2, "X", "W", "B"), Outputs: y, Attrs: withRelu(convAttrs...),
			Relations: []Relation{elemOf(0, 1, 2), shapeRule(convRule, 0, 1)},
		},
		{
			Name:   "FusedBatchNormalization",
			Doc:    "BatchNormalization, plus a residual, through a Relu if asked. With unbiased, running_var follows the batch's unbiased variance.",
			Inputs: floatsThen(5, "X", "scale", "B", "input_mean", "input_var", "residual"), Outputs: floatsThen(1, "Y", "running_mean", "running_var"),
			Attrs:     append(withRelu(batchNormAttrs...), intAttr("unbiased", 0)),
			Relations: []Relation{typeOf(0, 0), typeOf(3, 1, 2), shapeRule(batchNormRule, 0)},
		},
	}
}

// gradientOp takes the gradient of an op's output and one of that op's values, whose type it gives.
func gradientOp(of, value string, attrs ...Attr) *Op {
	return &Op{
		Name: of + "Grad", Doc: "The gradient of the input of " + of + ".",
		Inputs: tensorPorts(Floats, "dY", value), Outputs: tensorPorts(Floats, "dX"),
		Attrs: attrs, Relations: []Relation{elemOf(0, 1), typeOf(1, 0)},
	}
}

func gradientOps() []*Op {
	maxPool := gradientOp("MaxPool", "X", withRelu(maxPoolAttrs...)...)
	maxPool.Doc += " With relu, it also goes back through a Relu that gave X."
	convInputs := tensorPorts(Floats, "dY", "X", "W")
	return []*Op{
		gradientOp("Relu", "Y"),
		gradientOp("Gelu", "X", stringAttr("approximate", "none")),
		gradientOp("Softmax", "Y", intAttr("axis", -1)),
		gradientOp("LogSoftmax", "Y", intAttr("axis", -1)),
		maxPool,
		gradientOp("AveragePool", "X", averagePoolAttrs...),
		gradientOp("GlobalAveragePool", "X"),
		gradientOp("GlobalMaxPool", "X"),
		{
			Name: "ConvGradInput", Doc: "The gradient of the input of Conv.",
			Inputs: convInputs, Outputs: tensorPorts(Floats, "dX"), Attrs: withRelu(convAttrs...),
			Relations: []Relation{elemOf(0, 1, 2), typeOf(1, 0)},
		},
		{
			Name: "ConvGradWeight", Doc: "The gradients of the weights and the bias of Conv.",
			Inputs: convInputs, Outputs: floatsThen(0, "dW", "dB"), Attrs: withRelu(convAttrs...),
			Relations: []Relation{elemOf(0, 1, 2), typeOf(2, 0), shapeRule(biasGradientRule, 2)},
		},
		{
			Name:   "BatchNormalizationGrad",
			Doc:    "The gradients of the inputs of FusedBatchNormalization. Y is its result if that came from a Relu.",
			Inputs: floatsThen(5, "dY", "X", "scale", "input_mean", "input_var", "Y"), Outputs: floatsThen(0, "dX", "dScale", "dB", "dResidual"),
			Attrs:     append(withRelu(batchNormAttrs...), intAttr("unbiased", 0)),
			Relations: []Relation{typeOf(1, 0, 3), typeOf(2, 1, 2)},
		},
		{
			Name: "LayerNormalizationGrad", Doc: "The gradients of the inputs of LayerNormalization.",
			Inputs: tensorPorts(Floats, "dY", "X", "Scale"), Outputs: floatsThen(0, "dX", "dScale", "dB"), Attrs: layerNormAttrs,
			Relations: []Relation{typeOf(1, 0), typeOf(2, 1, 2)},
		},
	}
}

func biasGradientRule(o *operands) error {
	weights := o.In(2)
	return o.RefineOut(1, ir.TensorType(weights.Elem, weights.Shape[:min(1, len(weights.Shape))]))
}

func fusedMatMulRule(o *operands) error {
	var viewed [2][]int
	for i, name := range []string{"A", "B"} {
		sizes, err := reordered(o.sizes(i), ir.Attr[[]int64](o.Node(), "perm"+name, nil))
		if err != nil {
			return err
		}
		if last := len(sizes) - 1; o.Node().IsSet("flatten") && last >= 0 && last != 1 {
			sizes = []int{shape.Count(sizes[:last]), sizes[last]}
		}
		if o.Node().IsSet("trans" + name) {
			slices.Reverse(sizes[max(len(sizes)-2, 0):])
		}
		viewed[i] = sizes
	}
	sizes, err := shape.MatMul(nil, viewed[0], viewed[1])
	if err != nil {
		return err
	}
	return o.give(reordered(sizes, ir.Attr[[]int64](o.Node(), "permY", nil)))
}

// reordered is sizes in the order of perm, or as they are if that is empty.
func reordered(sizes []int, perm []int64) ([]int, error) {
	if len(perm) == 0 {
		return sizes, nil
	}
	order, err := shape.Perm(nil, perm, len(sizes))
	return permuted(sizes, order), err
}
