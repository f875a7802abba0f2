package catalog

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	declare(
		reductionOp("ReduceSum", Numbers, 13, "The sum"),
		reductionOp("ReduceMean", Numbers, 18, "The mean"),
		reductionOp("ReduceMax", AllElems, 18, "The greatest element"),
		reductionOp("ReduceMin", AllElems, 18, "The least element"),
		reductionOp("ReduceL2", Numbers, 18, "The root of the sum of squares"),
		&Op{
			Name: "ArgMax", Since: 1, Doc: "The index of the greatest element along an axis: the first, unless select_last_index.",
			Inputs: tensorPorts(Numbers, "data"), Outputs: []Port{elemPort("reduced", tensor.I64)},
			Attrs:     []Attr{intAttr("axis", 0), intAttr("keepdims", 1), intAttr("select_last_index", 0)},
			Relations: []Relation{shapeRule(argMaxRule, 0)},
		},
		&Op{
			Name: "TopK", Since: 10, Doc: "The K largest, or smallest, elements along an axis, and their indices.",
			Inputs:    []Port{tensorPort("X", Numbers), elemPort("K", tensor.I64)},
			Outputs:   []Port{tensorPort("Values", Numbers), elemPort("Indices", tensor.I64)},
			Attrs:     []Attr{intAttr("axis", -1), intAttr("largest", 1), intAttr("sorted", 1)},
			Relations: []Relation{elemOf(0), shapeRule(topKRule, 0)},
		},
		softmaxOp("Softmax", "exp(X), scaled to sum to 1 along an axis."),
		softmaxOp("LogSoftmax", "The logarithm of Softmax."),
	)
}

func reductionOp(name string, elems Elems, axesInputSince int, what string) *Op {
	return &Op{
		Name: name, Since: 1,
		Doc:    fmt.Sprintf("%s over the given axes, or over all. Before opset %d, axes is an attribute.", what, axesInputSince),
		Inputs: []Port{tensorPort("data", elems), listPort("axes").optional()}, Outputs: tensorPorts(elems, "reduced"),
		Attrs:     []Attr{intAttr("keepdims", 1), intAttr("noop_with_empty_axes", 0), intsAttr("axes")},
		Relations: []Relation{elemOf(0), {Kind: ReduceOver, In: firstPort, Out: firstPort}}, Lifts: true,
	}
}

func softmaxOp(name, doc string) *Op {
	op := activationOp(name, 1, Floats, doc+" Before opset 13 it runs over all axes from axis on, by default 1.", intAttr("axis", -1))
	op.Relations = append(op.Relations, shapeRule(func(o *operands) error {
		_, err := o.axis(-1)
		return err
	}, 0))
	return op
}

func argMaxRule(o *operands) error {
	axis, err := o.axis(0)
	return o.give(shape.Reduce(nil, o.sizes(0), 1<<axis, ir.Attr(o.Node(), "keepdims", int64(1)) != 0), err)
}

func topKRule(o *operands) error {
	axis, err := o.axis(-1)
	if err != nil {
		return err
	}
	if err := o.single(1); err != nil {
		return err
	}
	k, err := dimsOf(o.Terms(1))
	if err != nil {
		return err
	}
	dims := slices.Clone(o.In(0).Shape)
	if k == nil {
		k = ir.Dims(shape.Unknown)
	}
	if dims[axis].Known() && k[0].Size > dims[axis].Size {
		return fmt.Errorf("it takes %v elements, but axis %d has only %v", k[0], axis, dims[axis])
	}
	dims[axis] = k[0]
	if err := o.giveDims(0, dims); err != nil {
		return err
	}
	return o.giveDims(1, dims)
}
