package catalog

import (
	"fmt"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	declare(
		arithmeticOp("Add", 7, shape.Term.Add, "The sum of A and B."),
		arithmeticOp("Sub", 7, shape.Term.Sub, "A minus B."),
		arithmeticOp("Mul", 7, shape.Term.Mul, "The product of A and B."),
		arithmeticOp("Div", 7, shape.Term.Div, "A divided by B. Integers are rounded toward zero."),
		&Op{
			Name: "Mod", Since: 10, Doc: "The remainder of A by B, with the sign of B, or of A if fmod is 1.",
			Inputs: tensorPorts(Numbers, "A", "B"), Outputs: tensorPorts(Numbers, "C"), Attrs: []Attr{intAttr("fmod", 0)},
			Relations: []Relation{elemOf(0, 1), broadcastOf(0, 1)}, Lifts: true, Fold: foldMod,
		},
		&Op{
			Name: "Pow", Since: 7, Doc: "X to the power of Y, which may have another element type.",
			Inputs: tensorPorts(Numbers, "X", "Y"), Outputs: tensorPorts(Numbers, "Z"),
			Relations: []Relation{elemOf(0), broadcastOf(0, 1)}, Lifts: true,
		},
		variadicOp("Sum", shape.Term.Add, "The sum of the inputs."),
		variadicOp("Min", onNumbers(func(a, b int64) int64 { return min(a, b) }), "The least of the inputs, element by element."),
		variadicOp("Max", onNumbers(func(a, b int64) int64 { return max(a, b) }), "The greatest of the inputs, element by element."),

		unaryOp("Neg", 6, Numbers, "X with the other sign."),
		unaryOp("Abs", 6, Numbers, "The magnitude of X."),
		unaryOp("Sign", 9, Numbers, "-1, 0 or 1, by the sign of X."),
		unaryOp("Floor", 6, Floats, "X rounded down."),
		unaryOp("Reciprocal", 6, Floats, "1 divided by X."),
		unaryOp("Sqrt", 6, Floats, "The square root of X."),
		unaryOp("Exp", 6, Floats, "e to the power of X."),
		unaryOp("Log", 6, Floats, "The natural logarithm of X."),
		unaryOp("Sin", 7, Floats, "The sine of X."),
		unaryOp("Cos", 7, Floats, "The cosine of X."),
		unaryOp("Erf", 9, Numbers, "The error function of X."),

		activationOp("Relu", 6, Numbers, "X where it is positive, and else 0."),
		activationOp("LeakyRelu", 6, Floats, "X where it is positive, and else alpha times X.", floatAttr("alpha", 0.01)),
		activationOp("Elu", 6, Floats, "X where it is positive, and else alpha times (exp(X) - 1).", floatAttr("alpha", 1)),
		activationOp("Sigmoid", 6, Floats, "1 / (1 + exp(-X))."),
		activationOp("Tanh", 6, Floats, "The hyperbolic tangent of X."),
		activationOp("Softplus", 1, Floats, "log(1 + exp(X))."),
		activationOp("HardSigmoid", 6, Floats, "alpha times X plus beta, held between 0 and 1.", floatAttr("alpha", 0.2), floatAttr("beta", 0.5)),
		activationOp("HardSwish", 14, Floats, "X times (X/6 + 1/2), the latter held between 0 and 1."),
		&Op{
			Name: "Gelu", Since: 20, Doc: `X times the normal distribution function of X; exact, or approximated by "tanh".`,
			Inputs: tensorPorts(Floats, "X"), Outputs: tensorPorts(Floats, "Y"), Attrs: []Attr{stringAttr("approximate", "none")},
			Relations: []Relation{typeOfFirst, oneOf("approximate", "none", "tanh")},
		},
		&Op{
			Name: "Clip", Since: 11, Doc: "The input, held between min and max.",
			Inputs:    []Port{tensorPort("input", Numbers), tensorPort("min", Numbers).optional(), tensorPort("max", Numbers).optional()},
			Outputs:   tensorPorts(Numbers, "output"),
			Relations: []Relation{elemOf(0, 1, 2), shapeOfFirst(0), shapeRule(func(o *operands) error { return o.single(1, 2) })},
		},

		comparisonOp("Equal", 7, AllElems, shape.Term.Equal, "Whether A equals B."),
		comparisonOp("Greater", 7, Numbers, testNumbers(func(a, b int64) bool { return a > b }), "Whether A is greater than B."),
		comparisonOp("Less", 7, Numbers, testNumbers(func(a, b int64) bool { return a < b }), "Whether A is less than B."),
		comparisonOp("GreaterOrEqual", 12, Numbers, testNumbers(func(a, b int64) bool { return a >= b }), "Whether A is at least B."),
		comparisonOp("LessOrEqual", 12, Numbers, testNumbers(func(a, b int64) bool { return a <= b }), "Whether A is at most B."),
		&Op{
			Name: "IsNaN", Since: 9, Doc: "Whether X is not a number.",
			Inputs: tensorPorts(Floats, "X"), Outputs: []Port{elemPort("Y", tensor.Bool)}, Relations: []Relation{shapeOfFirst(0)},
		},
		logicOp("And", "Whether both A and B are true."),
		logicOp("Or", "Whether A or B is true."),
		&Op{
			Name: "Not", Since: 1, Doc: "Whether X is false.",
			Inputs: []Port{elemPort("X", tensor.Bool)}, Outputs: []Port{elemPort("Y", tensor.Bool)}, Relations: []Relation{typeOfFirst},
		},
		&Op{
			Name: "Where", Since: 9, Doc: "X where the condition is true, and else Y.",
			Inputs:  append([]Port{elemPort("condition", tensor.Bool)}, tensorPorts(AllElems, "X", "Y")...),
			Outputs: tensorPorts(AllElems, "output"), Relations: []Relation{elemOf(1, 2), broadcastOf(0, 1, 2)}, Fold: foldWhere,
		},

		&Op{
			Name: "Cast", Since: 6, Doc: "The input with the element type that ONNX numbers `to`.",
			Inputs: tensorPorts(AllElems, "input"), Outputs: tensorPorts(AllElems, "output"),
			Attrs:     append([]Attr{intAttr("to", 0).required()}, castAttrs...),
			Relations: []Relation{{Kind: Custom, Rule: castRule}, shapeOfFirst(0)}, Fold: foldCast,
		},
		&Op{
			Name: "CastLike", Since: 15, Doc: "The input with the element type of target_type.",
			Inputs: tensorPorts(AllElems, "input", "target_type"), Outputs: tensorPorts(AllElems, "output"), Attrs: castAttrs,
			Relations: []Relation{elemOf(1), shapeOfFirst(0)}, Fold: foldCast,
		},
	)
}

var (
	typeOfFirst = typeOf(0, 0)
	// castAttrs matter only for 8-bit floats, but exporters write them for every type.
	castAttrs = []Attr{intAttr("saturate", 1), stringAttr("round_mode", "up")}
)

func activationOp(name string, since int, elems Elems, doc string, attrs ...Attr) *Op {
	return &Op{
		Name: name, Since: since, Doc: doc, Inputs: tensorPorts(elems, "X"), Outputs: tensorPorts(elems, "Y"),
		Attrs: attrs, Relations: []Relation{typeOfFirst},
	}
}

func unaryOp(name string, since int, elems Elems, doc string) *Op {
	op := activationOp(name, since, elems, doc)
	op.Lifts = true
	return op
}

func arithmeticOp(name string, since int, fold termFunc, doc string) *Op {
	return &Op{
		Name: name, Since: since, Doc: doc, Inputs: tensorPorts(Numbers, "A", "B"), Outputs: tensorPorts(Numbers, "C"),
		Relations: []Relation{elemOf(0, 1), broadcastOf(0, 1)}, Lifts: true, Fold: foldEach(fold),
	}
}

func variadicOp(name string, fold termFunc, doc string) *Op {
	return &Op{
		Name: name, Since: 6, Doc: doc, Inputs: []Port{tensorPort("data", Numbers).variadic()}, Outputs: tensorPorts(Numbers, "result"),
		Relations: []Relation{elemOf(0), broadcastOf(0)}, Lifts: true, Fold: foldEach(fold),
	}
}

func comparisonOp(name string, since int, elems Elems, fold termFunc, doc string) *Op {
	return &Op{
		Name: name, Since: since, Doc: doc, Inputs: tensorPorts(elems, "A", "B"), Outputs: []Port{elemPort("C", tensor.Bool)},
		Relations: []Relation{{Kind: SameElementType, In: []int{0, 1}}, broadcastOf(0, 1)}, Lifts: true, Fold: foldEach(fold),
	}
}

func logicOp(name, doc string) *Op {
	return &Op{
		Name: name, Since: 7, Doc: doc, Inputs: []Port{elemPort("A", tensor.Bool), elemPort("B", tensor.Bool)},
		Outputs: []Port{elemPort("C", tensor.Bool)}, Relations: []Relation{broadcastOf(0, 1)},
	}
}

func castRule(s Site) error {
	to := ir.Attr(s.Node(), "to", int64(0))
	elem := tensor.DType(to)
	if int64(elem) != to || elem == tensor.Undefined {
		return fmt.Errorf("%d is no element type", to)
	}
	return s.RefineOut(0, ir.TensorType(elem, nil))
}
