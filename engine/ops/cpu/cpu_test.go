package cpu_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

func TestEveryTensorOpOfTheCatalogHasAKernel(t *testing.T) {
	for _, op := range catalog.All() {
		if op.Domain != "" && op.Domain != ir.DomainKernel || op.Name == "If" || op.Name == "Loop" {
			continue
		}
		if _, err := cpu.Bind(&ir.Node{Domain: op.Domain, Op: op.Name}); err != nil && strings.Contains(err.Error(), "has no op") {
			t.Error(err)
		}
	}
}

func TestOpsThatLiftApplyTensorByTensor(t *testing.T) {
	params := ir.Params{{Name: "w", Tensor: tensor.Vector[float32](1, 4)}, {Name: "mean", Use: ir.Statistic, Tensor: tensor.Vector[float64](9)}}
	for _, op := range catalog.All() {
		if !op.Lifts {
			continue
		}
		operands := [][]ir.Value{{params}}
		if last := op.Inputs[len(op.Inputs)-1]; last.Variadic || len(op.Inputs) == 2 && !last.Optional {
			operands = [][]ir.Value{{params, params}, {params, list(2)}, {list(2), params}}
		}
		for _, in := range operands {
			outputs, err := useOf(op.Name, nil, in...).outputs(t, eval.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for i, param := range params {
				one := slices.Repeat([]ir.Value{param.Tensor}, len(in))
				for j, v := range in {
					if number, ok := v.(*tensor.Tensor); ok {
						one[j] = number.Cast(param.Tensor.DType())
					}
				}
				got := outputs[0].(ir.Params)[i]
				useOf(op.Name, nil, one...).expect(t, got.Tensor)
				if got.Name != param.Name || got.Use != param.Use {
					t.Errorf("%s turns %v into %v", op.Name, param, got)
				}
			}
		}
	}
}

func TestCornersOfTheElementTypes(t *testing.T) {
	useOf("Add", nil, tensor.Vector[uint8](250), tensor.Vector[uint8](10)).expect(t, tensor.Vector[uint8](4))
	useOf("Less", nil, list(1<<60), list(1<<60+1)).expect(t, tensor.Vector(true))
	useOf("Mod", nil, list(-7, 7), list(3, -3)).expect(t, list(2, -2))
	useOf("Pow", nil, list(3, -1, 2), tensor.Vector[int32](3, -3, -1)).expect(t, list(27, -1, 0))
	useOf("ReduceMax", nil, tensor.New(tensor.I8, 0)).expect(t, tensor.Vector[int8](math.MinInt8))
	useOf("Range", nil, list(5), list(-2), list(-3)).expect(t, list(5, 2, -1))
	useOf("ArgMax", nil, tensor.Vector(1, math.NaN(), 2)).expect(t, list(1))
	useOf("Pad", nil, list(1, 2, 3), list(-1, 1), nil).expect(t, list(2, 3, 0))
}

func TestBadOperandsAreRefused(t *testing.T) {
	x, named := tensor.New(tensor.F32, 2, 3), func(name string) ir.Params { return ir.Params{{Name: name, Tensor: list(1)}} }
	for want, u := range map[string]use{
		"broadcast":                    useOf("Add", nil, x, tensor.New(tensor.F32, 2)),
		"must have f32":                useOf("Add", nil, x, list(1)),
		"divided by zero":              useOf("Div", nil, list(1), list(0)),
		`"a" where another has "b"`:    useOf("Sub", nil, named("a"), named("b")),
		"or with a single number":      useOf("Sub", nil, named("a"), x),
		"must be a tensor":             useOf("Sigmoid", nil, named("a")),
		"the index 2 is out of range":  useOf("Gather", nil, x, list(2)),
		"do not fit f32[2 3]":          useOf("GatherElements", nil, x, tensor.New(tensor.I64, 1, 4)),
		"updates has the shape":        useOf("ScatterElements", nil, x, tensor.New(tensor.I64, 1, 3), x),
		"cannot be joined":             useOf("Concat", nil, x, tensor.New(tensor.F32, 2, 2)),
		"2 starts, 1 ends":             useOf("Slice", nil, x, list(0, 0), list(1)),
		"no size can be negative":      useOf("ConstantOfShape", nil, list(-1)),
		"the limit is 2048 MiB":        useOf("Expand", nil, x, list(1<<30, 1, 1)),
		"no tensor can have the shape": useOf("Tile", nil, x, list(1<<62, 1<<62)),
		"too many elements":            useOf("Range", nil, list(math.MinInt64), list(math.MaxInt64), list(1)),
		"the pads":                     useOf("Pad", nil, x, list(-3, 0, 0, 0)),
		"it takes 4 elements":          useOf("TopK", nil, x, list(4)),
		"the ratio is 1":               useOf("Dropout", nil, x, tensor.Scalar(1.0), tensor.Scalar(true)),
		"lose the precision of f64":    useOf("GlobalAveragePool", nil, tensor.New(tensor.F64, 1, 2, 3)),
		"type 8 is not supported":      useOf("Cast", ir.Attrs{"to": int64(8)}, x),
	} {
		if _, err := u.outputs(t, eval.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", u, err, want)
		}
	}
}

func TestNoOperandsMakeAKernelPanic(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	operand := func() ir.Value {
		shape := make([]int, []int{0, 1, 1, 1, 2, 3}[r.IntN(6)])
		for axis := range shape {
			shape[axis] = r.IntN(4)
		}
		dtype := []tensor.DType{tensor.F32, tensor.F32, tensor.I64, tensor.I64, tensor.I64, tensor.Bool, tensor.F16}[r.IntN(7)]
		return tabulated(dtype, shape, func([]int) float64 { return []float64{0, 0, 1, 1, 2, -1, -2, 1 << 62, -1 << 63}[r.IntN(9)] })
	}
	for _, op := range catalog.All() {
		for try := 0; try < 400 && op.Domain == "" && op.Name != "If" && op.Name != "Loop"; try++ {
			u := useOf(op.Name, ir.Attrs{"axis": int64(r.IntN(4) - 2), "mode": []string{"constant", "reflect"}[r.IntN(2)]})
			for _, port := range op.Inputs {
				if u.in = append(u.in, operand()); port.Optional && r.IntN(2) == 0 {
					u.in[len(u.in)-1] = nil
				} else if port.Variadic {
					u.in = append(u.in, operand())
				}
			}
			if _, err := u.outputs(t, eval.Options{}); err != nil && strings.Contains(err.Error(), "internal error") {
				t.Errorf("%v: %v", u, err)
				break
			}
		}
	}
}

type seeded struct{ r *rand.Rand }

func (s seeded) Random() *rand.Rand { return s.r }

func TestDropoutDrawsFromTheEnvironment(t *testing.T) {
	const n = 100_003
	draw := func(env seeded) []float32 {
		ones := tensor.Vector(slices.Repeat([]float32{1}, n)...)
		outputs, err := useOf("Dropout", nil, ones, tensor.Scalar(0.2), tensor.Scalar(true)).outputs(t, eval.Options{Env: env})
		if err != nil {
			t.Fatal(err)
		}
		y, kept := tensor.Data[float32](outputs[0].(*tensor.Tensor)), 0
		for i, bit := range outputs[1].(*tensor.Tensor).Bytes() {
			if kept += int(bit); y[i] != 1.25*float32(bit) {
				t.Fatalf("element %d is %v under the mask %d", i, y[i], bit)
			}
		}
		if share := float64(kept) / n; math.Abs(share-0.8) > 0.005 {
			t.Errorf("it kept a share of %v", share)
		}
		return y
	}
	env := seeded{rand.New(rand.NewPCG(1, 1))}
	first := draw(env)
	if slices.Equal(first, draw(env)) || !slices.Equal(first, draw(seeded{rand.New(rand.NewPCG(1, 1))})) {
		t.Error("the mask must differ from run to run, and repeat with the seed")
	}
}

// trainingOps are ops as the steps of a transformer use them.
func trainingOps() []use {
	x, row, axis := tensor.New(tensor.F32, 32, 16, 64), tensor.New(tensor.F32, 64), ir.Attrs{"axis": int64(2)}
	return []use{
		useOf("Add", nil, x, x), useOf("Add", nil, x, row), useOf("Mul", nil, x, tensor.Scalar[float32](2)),
		useOf("Div", nil, x, tensor.New(tensor.F32, 32, 16, 1)), useOf("Tanh", nil, x), useOf("Clip", nil, x, tensor.Scalar[float32](0)),
		useOf("Greater", nil, x, row), useOf("Where", nil, tensor.New(tensor.Bool, 16, 64), x, tensor.Scalar[float32](0)),
		useOf("ReduceSum", nil, x, list(0, 1)), useOf("ReduceMean", nil, x, list(1)), useOf("ReduceMean", nil, x, list(2)),
		useOf("Transpose", ir.Attrs{"perm": []int64{0, 2, 1}}, x), useOf("Transpose", ir.Attrs{"perm": []int64{1, 0, 2}}, x),
		useOf("Slice", nil, x, list(0), list(16), list(2)), useOf("Split", axis, x), useOf("Concat", axis, x, x),
		useOf("Gather", nil, x, list(3, 1, 3)), useOf("Expand", nil, row, list(32, 16, 1)), useOf("Pad", nil, x, list(0, 1, 0, 0, 1, 0)),
		useOf("ScatterElements", ir.Attrs{"reduction": "add"}, x, tensor.New(tensor.I64, 32, 16, 64), x),
		useOf("Dropout", nil, x, tensor.Scalar[float32](0.1), tensor.Scalar(true)), useOf("Shape", nil, x),
		useOf("Reshape", nil, x, list(-1, 64)), useOf("Unsqueeze", nil, x, list(0)), useOf("Squeeze", nil, x), useOf("Flatten", nil, x),
	}
}

// repeated gives a function that runs u in one frame.
func repeated(t testing.TB, u use) func() {
	plan, err := u.compile()
	if err != nil {
		t.Fatal(err)
	}
	frame, ctx := plan.NewFrame(), t.Context()
	return func() {
		if _, err := frame.Run(ctx, eval.Options{}, u.in); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTrainingOpsAllocateNothingInAFrame(t *testing.T) {
	for _, u := range trainingOps() {
		// The best run counts, as the race detector makes the kernels' sync.Pool forget at random.
		run, allocations := repeated(t, u), math.Inf(1)
		for try := 0; try < 30 && allocations > 0; try++ {
			allocations = testing.AllocsPerRun(1, run)
		}
		if allocations > 0 {
			t.Errorf("%v allocates %v times", u, allocations)
		}
	}
}

func BenchmarkTrainingOps(b *testing.B) {
	for _, u := range trainingOps() {
		b.Run(u.op, func(b *testing.B) {
			run := repeated(b, u)
			for b.Loop() {
				run()
			}
		})
	}
}
