package infer_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/infer"
	"bbnode/ir/tensor"
)

// f32 makes a tensor type from sizes and symbols.
func f32(dims ...any) ir.Type {
	shape := make([]ir.Dim, len(dims))
	for i, d := range dims {
		switch d := d.(type) {
		case int:
			shape[i] = ir.Dim{Size: d}
		case string:
			shape[i] = ir.Symbol(d)
		}
	}
	return ir.TensorType(tensor.F32, shape)
}

var weights = ir.Type{Kind: ir.KindParams, Fields: []ir.Field{
	{Name: "w", Type: f32(2, 3)}, {Name: "steps", Use: ir.Statistic, Type: ir.TensorType(tensor.I64, ir.Dims())},
}}

// builder names each value after the op that gives it, and its place.
type builder struct {
	ir.Graph
	prefix string
}

func (b *builder) name(what string) string {
	return b.prefix + what + strconv.Itoa(len(b.Inputs)+len(b.Initializers)+len(b.Nodes))
}

func (b *builder) input(t ir.Type) string {
	b.Inputs = append(b.Inputs, ir.ValueInfo{Name: b.name("in"), Type: t})
	return b.Inputs[len(b.Inputs)-1].Name
}

func (b *builder) constant(t *tensor.Tensor) string {
	b.Initializers = append(b.Initializers, ir.Initializer{Name: b.name("const"), Tensor: t})
	return b.Initializers[len(b.Initializers)-1].Name
}

func (b *builder) list(numbers ...int64) string { return b.constant(tensor.Vector(numbers...)) }

func (b *builder) number(n int64) string { return b.constant(tensor.Scalar(n)) }

func (b *builder) op(op string, inputs ...string) string { return b.with(op, nil, inputs...) }

func (b *builder) with(op string, attrs ir.Attrs, inputs ...string) string {
	output := b.name(strings.ToLower(op))
	b.Nodes = append(b.Nodes, &ir.Node{Op: op, Attrs: attrs, Inputs: inputs, Outputs: []string{output}})
	return output
}

func (b *builder) concat(inputs ...string) string {
	return b.with("Concat", ir.Attrs{"axis": int64(0)}, inputs...)
}

func subgraph(prefix string, record func(*builder) []string) *ir.Graph {
	b := &builder{prefix: prefix}
	for _, name := range record(b) {
		b.Outputs = append(b.Outputs, ir.ValueInfo{Name: name})
	}
	return &b.Graph
}

func (b *builder) choose(condition string, then, otherwise func(*builder) string) string {
	return b.with("If", ir.Attrs{
		"then_branch": subgraph("branch.", func(b *builder) []string { return []string{then(b)} }),
		"else_branch": subgraph("branch.", func(b *builder) []string { return []string{otherwise(b)} }),
	}, condition)
}

// loop gives the last carried value, and the carried value as the body sees it.
func (b *builder) loop(initial string, body func(b *builder, turn, carried string) string) (final, inside string) {
	graph := subgraph("body.", func(b *builder) []string {
		turn, condition := b.input(ir.Type{}), b.input(ir.Type{})
		inside = b.input(ir.Type{})
		return []string{condition, body(b, turn, inside)}
	})
	return b.with("Loop", ir.Attrs{"body": graph}, b.constant(tensor.Scalar[int64](3)), "", initial), inside
}

// solved is the type of the value that record returns, or the error.
func solved(record func(*builder) string) string {
	var b builder
	name := record(&b)
	types, err := infer.Solve(&b.Graph, infer.Options{})
	if err != nil {
		return err.Error()
	}
	return types[name].String()
}

var (
	count = ir.ScalarType(tensor.I64)
	flag  = ir.ScalarType(tensor.Bool)
)

func TestSolve(t *testing.T) {
	grow := func(b *builder, _, x string) string { return b.concat(x, x) }
	for want, record := range map[string]func(*builder) string{
		"f32[n,4,3]": func(b *builder) string { return b.op("Add", b.input(f32("n", 1, 3)), b.input(f32(4, 1))) },
		"bool":       func(b *builder) string { return b.op("Less", b.input(count), b.number(2)) },
		"f32[4*n,6]": func(b *builder) string { return b.op("Reshape", b.input(f32("n", 4, 6)), b.list(-1, 6)) },
		"f32[n,2,12]": func(b *builder) string {
			x := b.input(f32("n", 24))
			batch := b.op("Unsqueeze", b.op("Gather", b.op("Shape", x), b.number(0)), b.list(0))
			return b.op("Reshape", x, b.concat(batch, b.list(2, -1)))
		},
		"f32[n,5,8]": func(b *builder) string { // PyTorch's expand
			target := b.concat(b.with("Shape", ir.Attrs{"end": int64(1)}, b.input(f32("n", 3))), b.list(-1, -1))
			ones := b.with("ConstantOfShape", ir.Attrs{"value": tensor.Vector[int64](1)}, b.op("Shape", target))
			keep := b.op("Equal", target, b.op("Mul", ones, b.number(-1)))
			return b.op("Expand", b.input(f32(1, 5, 8)), b.op("Where", keep, ones, target))
		},
		"f32[n,8]": func(b *builder) string { // PyTorch's pad
			pairs := b.op("Reshape", b.concat(b.list(1, 2), b.list(0, 0)), b.list(-1, 2))
			reversed := b.op("Slice", pairs, b.list(-1), b.list(-1<<62), b.list(0), b.list(-1))
			return b.op("Pad", b.input(f32("n", 5)), b.op("Reshape", b.op("Transpose", reversed), b.list(-1)))
		},
		"i64[n]": func(b *builder) string {
			return b.op("Range", b.number(0), b.op("Squeeze", b.op("Shape", b.input(f32("n")))), b.number(1))
		},
		"f32[?,?]": func(b *builder) string { // from its reader
			x := b.input(ir.Type{})
			b.op("Gemm", b.op("Relu", x), b.input(f32(2, 2)))
			return x
		},
		"f32[n,7]": func(b *builder) string { // an exporter's symbol does not displace the input's
			y := b.op("Relu", b.input(f32("n", 7)))
			b.Values = []ir.ValueInfo{{Name: y, Type: f32("unk__1", "unk__2")}}
			return y
		},
		"i64[...]": func(b *builder) string { return b.op("Add", b.input(ir.Type{}), b.input(count)) },

		weights.String(): func(b *builder) string {
			p := b.input(weights)
			return b.op("Mul", b.op("Sub", p, b.op("Neg", p)), b.input(ir.ScalarType(tensor.F64)))
		},
		"params{w: bool[], steps: statistic bool[]}": func(b *builder) string {
			return b.op("Greater", b.with("ReduceSum", ir.Attrs{"keepdims": int64(0)}, b.input(weights)), b.input(count))
		},

		"f32[?,3]": func(b *builder) string {
			x := b.input(f32(2, 3))
			return b.choose(b.input(flag), func(b *builder) string { return b.op("Neg", x) }, func(b *builder) string { return b.concat(x, x) })
		},
		"f32[2,9]": func(b *builder) string { // a branch that the shape rules out may be wrong for it
			x := b.input(f32(2, 9))
			narrow := b.op("Equal", b.op("Gather", b.op("Shape", x), b.number(1)), b.number(1))
			return b.choose(narrow, func(b *builder) string { return b.op("Squeeze", x, b.list(1)) }, func(b *builder) string { return b.op("Identity", x) })
		},
		"i64": func(b *builder) string {
			sum, _ := b.loop(b.input(count), func(b *builder, turn, sum string) string { return b.op("Add", sum, turn) })
			return sum
		},
		"peers": func(b *builder) string {
			final, _ := b.loop(b.input(ir.Type{Kind: ir.KindPeers}), func(b *builder, _, x string) string { return b.op("Identity", x) })
			return final
		},
		"f32[n,6]": func(b *builder) string {
			_, inside := b.loop(b.input(f32("n", 6)), func(b *builder, _, x string) string { return b.op("Relu", x) })
			return inside
		},
		"f32[?,4]": func(b *builder) string { final, _ := b.loop(b.input(f32(1, 4)), grow); return final },
		"f32[?,5]": func(b *builder) string { _, inside := b.loop(b.input(f32(1, 5)), grow); return inside },
	} {
		if got := solved(record); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for want, record := range map[string]func(*builder) string{
		`Add (giving "add2"): the sizes 2 and 3 do not broadcast (given f32[2], f32[3])`: func(b *builder) string {
			return b.op("Relu", b.op("Neg", b.op("Add", b.input(f32(2)), b.input(f32(3)))))
		},
		`Mul (giving "mul2"): input "B": its elements are i64, but must be f32 like the others (given f32[2], i64)`: func(b *builder) string {
			return b.op("Mul", b.input(f32(2)), b.input(count))
		},
		`Sqrt (giving "sqrt1"): input "X": it takes floats, not i64 (given i64)`: func(b *builder) string { return b.op("Sqrt", b.input(count)) },
		`Relu (giving "relu1"): input "X": peers does not match tensor (given peers)`: func(b *builder) string {
			return b.op("Relu", b.input(ir.Type{Kind: ir.KindPeers}))
		},
		`Reshape (giving "reshape4"): 6*n elements do not fit the shape [n,5] (given f32[n,6], i64[2])`: func(b *builder) string {
			x := b.input(f32("n", 6))
			return b.op("Reshape", x, b.concat(b.with("Shape", ir.Attrs{"end": int64(1)}, x), b.list(5)))
		},
		`Conv (giving "conv2"): the input has 3 channels, but the weights are for 1 (given f32[n,3,8,8], f32[4,1,3,3])`: func(b *builder) string {
			return b.op("Conv", b.input(f32("n", 3, 8, 8)), b.input(f32(4, 1, 3, 3)))
		},
		`Add (giving "add2"): input "B": parameters combine only with parameters or with a single number (given ` + weights.String() + `, f32[3])`: func(b *builder) string {
			return b.op("Add", b.input(weights), b.input(f32(3)))
		},
		`Add (giving "add1"): it lacks the input "B"`:                 func(b *builder) string { return b.op("Add", b.input(count)) },
		`Neg (giving "neg2"): it has 2 inputs, but the op has only 1`: func(b *builder) string { return b.op("Neg", b.input(count), b.input(count)) },
		`Softmax (giving "softmax1"): the op has no attribute "axes" (did you mean "axis"?)`: func(b *builder) string {
			return b.with("Softmax", ir.Attrs{"axes": int64(0)}, b.input(f32(2)))
		},
		`Softmax (giving "softmax1"): the attribute "axis" is of type int, but must be of type int64`: func(b *builder) string {
			return b.with("Softmax", ir.Attrs{"axis": 0}, b.input(f32(2)))
		},
		`Gelu (giving "gelu1"): the op Gelu is supported from opset 20 on, not in opset 17; export with a newer opset`: func(b *builder) string {
			y := b.op("Gelu", b.input(f32(2)))
			b.Nodes[0].Version = 17
			return y
		},
		"LSTM (giving \"lstm1\"): the op LSTM is not supported\nDet (giving \"det4\"): the op Det is not supported": func(b *builder) string {
			return b.op("Det", b.op("Relu", b.op("LSTM", b.op("LSTM", b.input(f32(2))))))
		},
		`Cast (giving "cast1"): the element type string is not supported`: func(b *builder) string {
			return b.op("Identity", b.with("Cast", ir.Attrs{"to": int64(8)}, b.input(f32(2))))
		},
		`the value "in0": nothing settles its type; declare it`: func(b *builder) string {
			return b.op("Identity", b.op("Identity", b.input(ir.Type{})))
		},
		`If (giving "if3"): the branches disagree on output 0: f32[...] does not match i64[...] (given bool)`: func(b *builder) string {
			x, n := b.input(f32()), b.input(count)
			return b.choose(b.input(flag), func(b *builder) string { return b.op("Neg", x) }, func(b *builder) string { return b.op("Neg", n) })
		},
		`MatMul (giving "body.matmul3"): the first matrix has 3 columns, but the second has 2 rows (given f32[2,3], f32[2,3])`: func(b *builder) string {
			final, _ := b.loop(b.input(f32(2, 3)), func(b *builder, _, x string) string { return b.op("MatMul", x, x) })
			return final
		},
	} {
		if got := solved(record); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestErrorsAreCollectedByKind(t *testing.T) {
	var b builder
	b.op("Add", b.input(f32(2)), b.input(f32(3)))
	b.op("Relu")
	b.op("LSTM", b.input(ir.Type{}))
	_, err := infer.Solve(&b.Graph, infer.Options{})
	var errs infer.Errors
	if !errors.As(err, &errs) {
		t.Fatalf("got %v", err)
	}
	var kinds []infer.Kind
	for _, e := range errs {
		kinds = append(kinds, e.Kind)
	}
	if !slices.Equal(kinds, []infer.Kind{infer.Unsupported, infer.PortOutOfRange, infer.ConstraintFailed}) {
		t.Errorf("the kinds are %v:\n%v", kinds, err)
	}
}

func TestPermissiveKeepsAPartialSolution(t *testing.T) {
	var b builder
	y := b.op("Relu", b.input(ir.Type{}))
	var first *infer.Error
	if _, err := infer.Solve(&b.Graph, infer.Options{}); !errors.As(err, &first) || first.Kind != infer.UnresolvedType {
		t.Errorf("strict mode gives %v", err)
	}
	if _, err := infer.Solve(&b.Graph, infer.Options{Permissive: true}); err != nil || len(b.Values) != 1 || b.Values[0].Name != y || b.Values[0].Type.String() != "tensor" {
		t.Errorf("permissive mode gives %v and stamps %v", err, b.Values)
	}
}

func TestCycles(t *testing.T) {
	var b builder
	x := b.op("Add", "later", b.input(f32(2)))
	b.Nodes = append(b.Nodes, &ir.Node{Op: "Identity", Inputs: []string{x}, Outputs: []string{"later"}})
	if types, err := infer.Solve(&b.Graph, infer.Options{}); err != nil || types["later"].Elem != tensor.F32 {
		t.Errorf("got %v, %v", types, err)
	}

	wrap := &catalog.Op{Inputs: []catalog.Port{{}}, Outputs: []catalog.Port{{}}, Relations: []catalog.Relation{{
		Kind: catalog.Custom,
		Rule: func(s catalog.Site) error {
			return s.RefineOut(0, ir.Type{Kind: ir.KindBundle, Fields: []ir.Field{{Type: s.In(0)}}})
		},
	}}}
	g := &ir.Graph{Nodes: []*ir.Node{{Op: "Wrap", Inputs: []string{"x"}, Outputs: []string{"x"}}}}
	_, err := infer.Solve(g, infer.Options{Lookup: func(*ir.Node) *catalog.Op { return wrap }})
	if err == nil || !strings.Contains(err.Error(), "does a bundle hold itself?") {
		t.Errorf("got %v", err)
	}
}

func ExampleSolve() {
	g := &ir.Graph{
		Inputs: []ir.ValueInfo{{Name: "x", Type: ir.TensorType(tensor.F32, []ir.Dim{ir.Symbol("batch"), {Size: 4}, {Size: 7}})}},
		Nodes:  []*ir.Node{{Op: "Flatten", Inputs: []string{"x"}, Outputs: []string{"y"}, Attrs: ir.Attrs{"axis": int64(2)}}},
	}
	types, err := infer.Solve(g, infer.Options{})
	fmt.Println(types["y"], err)
	// Output: f32[4*batch,7] <nil>
}

func BenchmarkSolve(b *testing.B) {
	for _, ops := range []int{10_000, 100_000} {
		var g builder
		x, w, bias := g.input(f32("batch", 8)), g.input(f32(8, 8)), g.input(f32(8))
		for range ops / 4 {
			x = g.op("Add", x, g.op("Relu", g.op("Add", g.op("MatMul", x, w), bias)))
		}
		b.Run(strconv.Itoa(ops), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				g.Values = nil
				if _, err := infer.Solve(&g.Graph, infer.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
