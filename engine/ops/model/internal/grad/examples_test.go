package grad_test

import (
	"math"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

func examples() []example {
	return slices.Concat(elementwise(), layout(), layers(), fusions(), control())
}

func elementwise() []example {
	one, two := shapes{{3, 4}}, shapes{{2, 1, 4}, {3, 1}}
	list := []example{
		positive(of(two, op("y = Div a b"))),
		positive(of(two, op("y = Pow a b"))),
		positive(of(two, op("y = Mod a b", "fmod", 1))),
		of(one, op("y = Pow a e", "e", 2.0)),
		of(one, op("y = Pow a e", "e", 3)),
		of(one, op("y = Gelu a", "approximate", "tanh")),
		of(one, op("y = LeakyRelu a", "alpha", 0.3)),
		of(one, op("y = Elu a", "alpha", 0.7)),
		of(one, op("y = HardSigmoid a", "alpha", 0.6)),
		of(one, op("x = Mul a k", "k", 2.5), op("y = HardSwish x")),
		of(one, op("y = Clip a low high", "low", -0.5, "high", 1.1)),
		of(shapes{{3, 4}, {}}, op("y = Clip a - b")),
		of(one, op("x = Cast a", "to", int(tensor.F64)), op("y = CastLike x a")),
		of(one, op("y = Trilu a k", "k", 1, "upper", 0)),
		of(two, op("c = Greater a b"), op("y = Where c a b")),
		of(one, op("y = Mul a a")),
	}
	for name := range strings.FieldsSeq("Sign Floor Neg Abs Exp Sin Cos Erf Relu Sigmoid Tanh Gelu Softplus HardSigmoid Identity Trilu") {
		list = append(list, of(one, op("y = "+name+" a")))
	}
	for name := range strings.FieldsSeq("Sqrt Log Reciprocal") {
		list = append(list, positive(of(one, op("y = "+name+" a"))))
	}
	for name := range strings.FieldsSeq("Add Sub Mul") {
		list = append(list, of(two, op("y = "+name+" a b")))
	}
	for name := range strings.FieldsSeq("Min Max Sum") {
		list = append(list, of(append(two, []int{}), op("y = "+name+" a b c")))
	}
	return list
}

func layout() []example {
	cube, indices := shapes{{2, 3, 4}}, tensor.Of([]int64{2, 0, -1, 1}, 2, 2)
	list := []example{
		of(cube, op("y = Reshape a s", "s", []int{0, -1})),
		of(cube, op("y = Flatten a", "axis", 2)),
		of(cube, op("x = Unsqueeze a i", "i", []int{0, 2}), op("y = Squeeze x i", "i", []int{2})),
		of(cube, op("y = Transpose a")),
		of(cube, op("x = Transpose a", "perm", []int{2, 0, 1}), op("y = Reshape x s", "s", []int{2, 2, 1, 6})),
		of(cube, op("x = Transpose a", "perm", []int{1, 0, 2}), op("y = Reshape x s", "s", []int{6, 4})),
		of(cube, op("x = Transpose a", "perm", []int{2, 0, 1}), op("y = Gather x i", "i", -1)),
		of(shapes{{3, 1}}, op("y = Expand a s", "s", []int{2, 1, 4})),
		of(cube, op("y = Tile a r", "r", []int{2, 1, 3})),
		of(shapes{{2, 1}, {2, 3}}, op("y = Concat a b a", "axis", -1)),
		of(cube, op("p q = Split a s", "s", []int{1, 3}, "axis", 2), op("y = Mul q p")),
		of(cube, op("p q r = Split a", "num_outputs", 3, "axis", 1), op("y = Mul p r")),
		of(cube, op("y = Slice a s e i", "s", []int{1, -3}, "e", []int{9, -1}, "i", []int{1, -1})),
		of(cube, op("y = Slice a s e i k", "s", []int{-1}, "e", []int{-9}, "i", []int{2}, "k", []int{-2})),
		of(cube, op("y = Pad a p v", "p", []int{0, 1, -1, 1, 0, 2}, "v", 3.0)),
		of(cube, op("y = Gather a i", "i", indices, "axis", 1)),
		of(shapes{{2, 3}}, op("y = GatherElements a i", "i", indices, "axis", 1)),
		of(shapes{{2, 3}, {2, 2}}, op("y = ScatterElements a i b", "i", indices, "axis", 1)),
		of(shapes{{3, 2}, {2, 2}}, op("y = ScatterElements a i b", "i", indices, "reduction", "add")),
		of(cube, op("y i = TopK a k", "k", []int{2}, "axis", 1)),
	}
	for mode := range strings.FieldsSeq("reflect edge wrap") {
		list = append(list, of(cube, op("y = Pad a p - i", "p", []int{2, 1}, "i", []int{-1}, "mode", mode)))
	}
	for name := range strings.FieldsSeq("ReduceSum ReduceMean ReduceMax ReduceMin ReduceL2") {
		list = append(list, of(cube, op("y = "+name+" a")), of(cube, op("y = "+name+" a i", "i", []int{0, -1}, "keepdims", 0)))
	}
	return list
}

// statistics are the running mean and variance of two channels.
var statistics = []any{"m", tensor.Vector[float32](0.1, -0.2), "v", tensor.Vector[float32](0.5, 2)}

func layers() []example {
	image, normalised := []int{2, 2, 4, 5}, shapes{{3, 2, 2}, {2}, {2}}
	return []example{
		of(shapes{{3, 4}, {4, 2}}, op("y = MatMul a b")),
		of(shapes{{2, 3, 4}, {4, 2}}, op("y = MatMul a b")),
		of(shapes{{3, 4}, {2, 4, 2}}, op("y = MatMul a b")),
		of(shapes{{2, 1, 3, 2}, {3, 2, 2}}, op("y = MatMul a b")),
		of(shapes{{4}, {2, 4, 3}}, op("y = MatMul a b")),
		of(shapes{{3, 4}, {4}}, op("y = MatMul a b")),
		of(shapes{{4, 3}, {2, 4}, {3, 1}}, op("y = Gemm a b c", "transA", 1, "transB", 1, "alpha", 0.5, "beta", 2.0)),
		of(shapes{image, {3, 2, 2, 3}, {3}}, op("y = Conv a b c", "strides", []int{2, 1}, "pads", []int{1, 0, 0, 1})),
		of(shapes{image, {4, 1, 2, 2}}, op("y = Conv a b", "group", 2, "dilations", []int{2, 2})),
		of(shapes{{2, 2, 6}, {2, 2, 3}}, op("y = Conv a b", "auto_pad", "SAME_UPPER")),
		of(shapes{image}, op("y = MaxPool a", "kernel_shape", []int{2, 3}, "strides", []int{1, 2}, "pads", []int{1, 1, 0, 0})),
		of(shapes{image}, op("y = AveragePool a", "kernel_shape", []int{2, 2}, "strides", []int{2, 2}, "ceil_mode", 1)),
		of(shapes{image}, op("y = GlobalAveragePool a")),
		of(shapes{image}, op("y = GlobalMaxPool a")),
		of(shapes{{2, 3, 2}}, op("y = Softmax a", "axis", 1)),
		of(shapes{{2, 3, 2}}, op("y = LogSoftmax a")),
		of(shapes{{2, 3, 2}, {3, 2}, {3, 2}}, op("y = LayerNormalization a b c", "axis", 1)),
		of(shapes{{2, 4}, {4}}, op("y = LayerNormalization a b")),
		of(normalised, op("y = BatchNormalization a b c m v", statistics...)),
		of(normalised, op("y p q = BatchNormalization a b c m v", append(statistics, "training_mode", 1)...)),
		of(normalised, op("m = Neg b"), op("v = Exp c"), op("y = BatchNormalization a b c m v")),
	}
}

func fusions() []example {
	return []example{
		of(shapes{{3, 4}, {2, 4}, {2}}, op("x = Gemm a b c", "transB", 1), op("y = Relu x")),
		of(shapes{{3, 4}, {4, 2}, {2}}, op("x = Gemm a b c"), op("r = Relu x"), op("y = Mul r x")),
		of(shapes{{3, 2, 4}, {3, 2, 4}},
			op("q = Transpose a", "perm", []int{1, 0, 2}), op("k = Transpose b", "perm", []int{1, 2, 0}), op("s = Mul q f", "f", 0.5),
			op("p = MatMul s k"), op("d = Div p f", "f", 4.0), op("y = Transpose d", "perm", []int{2, 0, 1})),
		of(shapes{{1, 1, 5, 5}, {2, 1, 2, 2}, {2}},
			op("x = Conv a b c"), op("r = Relu x"), op("y = MaxPool r", "kernel_shape", []int{2, 2}, "strides", []int{2, 2})),
		of(shapes{{3, 2, 2}, {2}, {2}},
			op("x p q = BatchNormalization a b c m v", append(statistics, "training_mode", 1)...), op("s = Add a x"), op("y = Relu s")),
		of(shapes{{3, 4}},
			op("d = Div a k", "k", math.Sqrt2), op("e = Erf d"), op("p = Add e k", "k", 1.0), op("m = Mul a p"), op("y = Mul m k", "k", 0.5)),
	}
}

func body(inputs, outputs string, nodes ...[]*ir.Node) *ir.Graph {
	g := &ir.Graph{Nodes: slices.Concat(nodes...)}
	for name := range strings.FieldsSeq(inputs) {
		g.Inputs = append(g.Inputs, ir.ValueInfo{Name: name})
	}
	for name := range strings.FieldsSeq(outputs) {
		g.Outputs = append(g.Outputs, ir.ValueInfo{Name: name})
	}
	return g
}

func control() []example {
	branches := []any{"then_branch", body("", "s", op("s = Sin a")), "else_branch", body("", "e", op("e = Exp a"))}
	turn := body("i go h", "go next next", op("m = Mul h b"), op("next = Tanh m"))
	return []example{
		of(shapes{{3}}, op("y = If c", append(branches, "c", tensor.Scalar(false))...)),
		of(shapes{{3}}, op("top = ReduceMax a"), op("c = Greater top k", "k", 0.0), op("y = If c", branches...)),
		of(shapes{{3}, {3}}, op("last all = Loop n - a", "n", 3, "body", turn), op("y = Add all last")),
	}
}
