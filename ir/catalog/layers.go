package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// The attributes that a standard op shares with its fused form and its gradient.
var (
	windowAttrs      = []Attr{stringAttr("auto_pad", "NOTSET"), intsAttr("dilations"), intsAttr("pads"), intsAttr("strides")}
	convAttrs        = slices.Concat([]Attr{intAttr("group", 1), intsAttr("kernel_shape")}, windowAttrs)
	poolAttrs        = slices.Concat([]Attr{intsAttr("kernel_shape").required(), intAttr("ceil_mode", 0)}, windowAttrs)
	maxPoolAttrs     = slices.Concat(poolAttrs, []Attr{intAttr("storage_order", 0)})
	averagePoolAttrs = slices.Concat(poolAttrs, []Attr{intAttr("count_include_pad", 0)})
	batchNormAttrs   = []Attr{floatAttr("epsilon", 1e-5), floatAttr("momentum", 0.9), intAttr("training_mode", 0)}
	layerNormAttrs   = []Attr{intAttr("axis", -1), floatAttr("epsilon", 1e-5), intAttr("stash_type", int64(tensor.F32))}
)

func init() {
	x, y := tensorPorts(Floats, "X"), tensorPorts(Floats, "Y")
	globalPool := []Relation{elemOf(0), shapeRule(globalPoolRule, 0)}
	declare(
		&Op{
			Name: "MatMul", Since: 1, Doc: "The matrix product of the last two axes of A and B; the axes before them broadcast.",
			Inputs: tensorPorts(Numbers, "A", "B"), Outputs: tensorPorts(Numbers, "Y"),
			Relations: []Relation{elemOf(0, 1), shapeRule(matMulRule, 0, 1)},
		},
		&Op{
			Name: "Gemm", Since: 7, Doc: "alpha times the product of the matrices A and B, either transposed, plus beta times C.",
			Inputs: append(tensorPorts(Numbers, "A", "B"), tensorPort("C", Numbers).optional()), Outputs: tensorPorts(Numbers, "Y"),
			Attrs:     []Attr{floatAttr("alpha", 1), floatAttr("beta", 1), intAttr("transA", 0), intAttr("transB", 0)},
			Relations: []Relation{elemOf(0, 1, 2), shapeRule(gemmRule)},
		},
		&Op{
			Name: "Conv", Since: 1, Doc: "The convolution of X [batch, channels, ...] with W [maps, channels/group, ...], plus B.",
			Inputs: append(tensorPorts(Floats, "X", "W"), tensorPort("B", Floats).optional()), Outputs: y,
			Attrs:     convAttrs,
			Relations: []Relation{elemOf(0, 1, 2), shapeRule(convRule, 0, 1)},
		},
		&Op{
			Name: "MaxPool", Since: 1, Doc: "The greatest element of each window of X [batch, channels, ...], and its index in X.",
			Inputs: tensorPorts(Numbers, "X"), Outputs: []Port{tensorPort("Y", Numbers), elemPort("Indices", tensor.I64).optional()},
			Attrs:     maxPoolAttrs,
			Relations: []Relation{elemOf(0), shapeRule(poolRule, 0)},
		},
		&Op{
			Name: "AveragePool", Since: 1, Doc: "The mean of each window of X [batch, channels, ...].", Inputs: x, Outputs: y,
			Attrs:     averagePoolAttrs,
			Relations: []Relation{elemOf(0), shapeRule(poolRule, 0)},
		},
		&Op{Name: "GlobalAveragePool", Since: 1, Doc: "The mean of each channel of X [batch, channels, ...].", Inputs: x, Outputs: y, Relations: globalPool},
		&Op{Name: "GlobalMaxPool", Since: 1, Doc: "The greatest element of each channel of X [batch, channels, ...].", Inputs: x, Outputs: y, Relations: globalPool},
		&Op{
			Name: "BatchNormalization", Since: 9,
			Doc:    "X normalized by channel, scaled and shifted. In training_mode it uses the batch's statistics, and gives new running ones.",
			Inputs: tensorPorts(Floats, "X", "scale", "B", "input_mean", "input_var"),
			Outputs: []Port{
				y[0], tensorPort("running_mean", Floats).optional(), tensorPort("running_var", Floats).optional(),
				tensorPort("saved_mean", Floats).optional(), tensorPort("saved_var", Floats).optional(), // before opset 14
			},
			Attrs: batchNormAttrs,
			Relations: []Relation{
				typeOfFirst, {Kind: SameElementType, In: []int{1, 2}}, shapeRule(batchNormRule, 0),
				{Kind: SameType, In: []int{3, 4}, Out: []int{1, 2, 3, 4}},
			},
		},
		&Op{
			Name: "LayerNormalization", Since: 17, Doc: "X normalized over the axes from axis on, scaled and shifted.",
			Inputs:    append(tensorPorts(Floats, "X", "Scale"), tensorPort("B", Floats).optional()),
			Outputs:   []Port{y[0], tensorPort("Mean", Floats).optional(), tensorPort("InvStdDev", Floats).optional()},
			Attrs:     layerNormAttrs,
			Relations: []Relation{elemOf(0, 1, 2), shapeOfFirst(0), shapeRule(layerNormRule)},
		},
		&Op{
			Name: "Dropout", Since: 10,
			Doc:       "In training_mode, data with a random share ratio of its elements zeroed and the rest scaled up; else data. Before opset 12, ratio is an attribute.",
			Inputs:    []Port{tensorPort("data", Floats), tensorPort("ratio", Floats).optional(), elemPort("training_mode", tensor.Bool).optional()},
			Outputs:   []Port{tensorPort("output", Floats), elemPort("mask", tensor.Bool).optional()},
			Attrs:     []Attr{intAttr("seed", 0), floatAttr("ratio", 0.5)},
			Relations: []Relation{elemOf(0), shapeOfFirst(0, 1), shapeRule(func(o *operands) error { return o.single(1, 2) })},
		},
	)
}

func matMulRule(o *operands) error { return o.give(shape.MatMul(nil, o.sizes(0), o.sizes(1))) }

func gemmRule(o *operands) error {
	var matrices [2][]int
	for i, transposed := range []string{"transA", "transB"} {
		if err := o.RefineIn(i, ir.TensorType(tensor.Undefined, ir.Dims(-1, -1))); err != nil {
			return err
		}
		if matrices[i] = o.sizes(i); o.Node().IsSet(transposed) {
			slices.Reverse(matrices[i])
		}
	}
	sizes, err := shape.MatMul(nil, matrices[0], matrices[1])
	if err != nil {
		return err
	}
	return o.give(sizes, o.broadcastsTo(2, sizes))
}

var errNoSpatialAxes = errors.New("the input must have the axes batch and channels, and at least one more")

// windowed is the shape that a window leaves of the first input, with the input's channels.
func (o *operands) windowed(kernel []int) ([]int, error) {
	sizes := o.sizes(0)
	if len(sizes) < 3 {
		return nil, errNoSpatialAxes
	}
	window, err := shape.WindowOf(o.Node())
	if err != nil {
		return nil, err
	}
	axes, err := window.Axes(nil, sizes[2:], kernel)
	for i, a := range axes {
		sizes[2+i] = a.Out
	}
	return sizes, err
}

func convRule(o *operands) error {
	weights := o.sizes(1)
	if len(weights) != o.rank(0) {
		return fmt.Errorf("the input has rank %d, but the weights have rank %d", o.rank(0), len(weights))
	}
	sizes, err := o.windowed(weights[min(2, len(weights)):])
	if err != nil {
		return err
	}
	maps, group := weights[0], int(ir.Attr(o.Node(), "group", int64(1)))
	if group < 1 || maps > 0 && maps%group != 0 {
		return fmt.Errorf("the feature maps of the weights cannot form %d groups", group)
	}
	if !shape.Agree(sizes[1], weights[1]*group) {
		return fmt.Errorf("the input has %d channels, but the weights are for %d", sizes[1], weights[1]*group)
	}
	sizes[1] = maps
	return o.give(sizes, o.RefineIn(2, ir.TensorType(tensor.Undefined, ir.Dims(maps))))
}

func poolRule(o *operands) error {
	if err := o.give(o.windowed(nil)); err != nil {
		return err
	}
	return o.giveDims(1, o.Out(0).Shape)
}

func globalPoolRule(o *operands) error {
	if o.rank(0) < 3 {
		return errNoSpatialAxes
	}
	return o.give(shape.Reduce(nil, o.sizes(0), axesFrom(2), true), nil)
}

func axesFrom(axis int) shape.Set { return ^shape.Set(0) << axis }

func batchNormRule(o *operands) error {
	channels := ir.Dims(1)
	if o.rank(0) > 1 {
		channels[0] = o.In(0).Shape[1]
	}
	for i := 1; i <= 4; i++ {
		if err := o.RefineIn(i, ir.TensorType(tensor.Undefined, channels)); err != nil {
			return err
		}
	}
	return nil
}

func layerNormRule(o *operands) error {
	statistics := ir.TensorType(tensor.DType(ir.Attr(o.Node(), "stash_type", int64(tensor.F32))), nil)
	if sizes := o.sizes(0); sizes != nil {
		axis, err := o.axis(-1)
		if err := cmp.Or(err, o.broadcastsTo(1, sizes), o.broadcastsTo(2, sizes)); err != nil {
			return err
		}
		statistics.Shape = o.table.Dims(shape.Reduce(nil, sizes, axesFrom(axis), true))
	}
	if err := o.RefineOut(1, statistics); err != nil {
		return err
	}
	return o.RefineOut(2, statistics)
}
