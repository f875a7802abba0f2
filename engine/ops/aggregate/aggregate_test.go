package aggregate_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/aggregate"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(name string, b role.Binding) (*role.Spec, error) {
	c, err := role.Registry(aggregate.Components()).Find(ir.RoleAggregator, name)
	if err != nil {
		return nil, err
	}
	if b.Settings == nil && c.Settings != nil {
		b.Settings = c.Settings()
	}
	return c.Describe(b)
}

func open(t testing.TB, name string, b role.Binding) role.Aggregator {
	t.Helper()
	spec, err := describe(name, b)
	check(t, err)
	instance, err := spec.Open(t.Context(), role.Site{Threads: 2})
	check(t, err)
	return instance.(role.Aggregator)
}

func from(sender int) *role.Call { return &role.Call{Sender: ir.PeerID(fmt.Sprint("peer", sender))} }
func count(n int) ir.Value       { return tensor.Scalar(int64(n)) }

// network is laid out like one with BatchNorm. Its numbers are spread around the centre.
func network(seed uint64, size int, centre float64) ir.Params {
	random := rand.New(rand.NewPCG(seed, 0))
	draw := func(dtype tensor.DType, shape ...int) *tensor.Tensor {
		values := make([]float64, tensor.Count(shape))
		for i := range values {
			values[i] = centre + 3*random.NormFloat64()
		}
		return tensor.Of(values, shape...).Cast(dtype)
	}
	return ir.Params{
		{Name: "weight", Tensor: draw(tensor.F32, size, 1)}, {Name: "bias", Tensor: draw(tensor.F64, 3)},
		{Name: "empty", Tensor: draw(tensor.F32, 0)},
		{Name: "running_mean", Use: ir.Statistic, Tensor: draw(tensor.F32, 3)},
		{Name: "batches", Use: ir.Statistic, Tensor: draw(tensor.I64)},
	}
}

func networks(seed uint64, n, size int) (values []ir.Params) {
	for i := range uint64(n) {
		values = append(values, network(100*seed+i, size, 0))
	}
	return values
}

// combine contributes value i with i+1 examples.
func combine(t testing.TB, a role.Aggregator, values []ir.Params, base ir.Value) (ir.Params, int64) {
	t.Helper()
	for i, value := range values {
		check(t, a.Contribute(from(i), value, count(i+1)))
	}
	result, examples, err := a.Aggregate(from(0), base)
	check(t, err)
	return result.(ir.Params), tensor.Data[int64](examples.(*tensor.Tensor))[0]
}

// expectFormula compares each number with what formula makes of that number of all the values.
func expectFormula(t *testing.T, got ir.Params, values []ir.Params, formula func(param, i int, column []float64) float64) {
	t.Helper()
	if !ir.TypeOf(got).Equal(ir.TypeOf(values[0])) {
		t.Fatalf("the result is %v", ir.TypeOf(got))
	}
	for p, param := range got {
		var rows [][]float64
		for _, value := range values {
			rows = append(rows, tensor.As[float64](value[p].Tensor))
		}
		for i, number := range tensor.As[float64](param.Tensor) {
			var column []float64
			for _, row := range rows {
				column = append(column, row[i])
			}
			want := formula(p, i, column)
			if !param.Tensor.DType().IsFloat() {
				want = math.Round(want)
			}
			if !(math.Abs(number-want) <= 1e-6*(1+math.Abs(want))) {
				t.Fatalf("%s[%d] is %v, want %v, of %v", param.Name, i, number, want, column)
			}
		}
	}
}

func weighted(_, _ int, column []float64) (sum float64) {
	for i, v := range column {
		sum += v * float64(i+1)
	}
	return sum / float64(len(column)*(len(column)+1)/2)
}

func trimmed(cut int) func(_, _ int, column []float64) float64 {
	return func(_, _ int, column []float64) (sum float64) {
		for _, v := range slices.Sorted(slices.Values(column))[cut : len(column)-cut] {
			sum += v
		}
		return sum / float64(len(column)-2*cut)
	}
}

func TestMeansAndMedians(t *testing.T) {
	mean, median, trim := open(t, "fedavg", role.Binding{}), open(t, "median", role.Binding{}), open(t, "trimmed_mean", role.Binding{})
	for n := 1; n <= 19; n++ {
		size := 100
		if n == 5 {
			size = 70_001 // several threads and a short block
		}
		values := networks(uint64(n), n, size)
		for a, formula := range map[role.Aggregator]func(int, int, []float64) float64{mean: weighted, median: trimmed((n - 1) / 2), trim: trimmed(n / 5)} {
			got, examples := combine(t, a, values, nil)
			expectFormula(t, got, values, formula)
			if examples != int64(n*(n+1)/2) {
				t.Errorf("%d contributions have %d examples", n, examples)
			}
		}
	}
}

func TestServerOptimizers(t *testing.T) {
	for name, step := range map[string]func(moments *[2]float64, update float64) float64{
		"fedavgm": func(m *[2]float64, u float64) float64 { m[0] = 0.9*m[0] + u; return m[0] },
		"fedadam": func(m *[2]float64, u float64) float64 {
			m[0], m[1] = 0.9*m[0]+0.1*u, 0.99*m[1]+0.01*u*u
			return 0.01 * m[0] / (math.Sqrt(m[1]) + 1e-3)
		},
	} {
		var state ir.Value = ir.Bytes("another component's")
		var moments [2][3000][2]float64
		base := network(0, 3000, 0)
		for round := range uint64(3) {
			a, values := open(t, name, role.Binding{}), networks(round+1, 3, 3000)
			check(t, a.Restore(state))
			got, _ := combine(t, a, values, base)
			expectFormula(t, got, values, func(p, i int, column []float64) float64 {
				if base[p].Use == ir.Statistic {
					return weighted(p, i, column)
				}
				start := tensor.As[float64](base[p].Tensor)[i]
				return start + step(&moments[p][i], weighted(p, i, column)-start)
			})
			base, state = got, a.State()

			got, _ = combine(t, a, values, nil)
			expectFormula(t, got, values, weighted)
		}
	}
}

// krumChoice is Multi-Krum's choice, straight from its definition.
func krumChoice(values []ir.Params, f int) []ir.Params {
	score := func(a ir.Params) (sum float64) {
		var distances []float64
		for _, b := range values {
			d := 0.0
			for p := range len(a) - 1 { // the last is an integer
				y := tensor.As[float64](b[p].Tensor)
				for i, x := range tensor.As[float64](a[p].Tensor) {
					d += (x - y[i]) * (x - y[i])
				}
			}
			distances = append(distances, d)
		}
		for _, d := range slices.Sorted(slices.Values(distances))[1:][:max(0, len(values)-f-2)] {
			sum += d
		}
		return sum
	}
	return slices.SortedFunc(slices.Values(values), func(a, b ir.Params) int { return int(math.Copysign(1, score(a)-score(b))) })[:len(values)-f]
}

func TestKrum(t *testing.T) {
	for _, test := range []struct{ n, setting, f int }{{10, 2, 2}, {10, 0, 3}, {7, 0, 2}, {6, 2, 1}, {4, 1, 0}, {1, 0, 0}} {
		values := networks(1, test.n, 2500)
		values[0] = network(7, 2500, 1e6)
		got, _ := combine(t, open(t, "krum", role.Binding{Settings: &aggregate.KrumSettings{Byzantine: test.setting}}), values, nil)
		expectFormula(t, got, krumChoice(values, test.f), trimmed(0))
	}
}

func TestRobustAggregatorsGiveASenderOneVote(t *testing.T) {
	for _, name := range []string{"median", "trimmed_mean", "krum"} {
		a := open(t, name, role.Binding{})
		for i := range 10 {
			check(t, a.Contribute(from(i), tensor.Vector[float32](1, 2), count(1)))
			check(t, a.Contribute(from(0), tensor.Vector[float32](3e38, -3e38), count(1e9)))
		}
		if got, _, err := a.Aggregate(from(0), nil); !reflect.DeepEqual(got, tensor.Vector[float32](1, 2)) {
			t.Errorf("%s gave %v, %v", name, tensor.As[float32](got.(*tensor.Tensor)), err)
		}
	}
}

func TestRefusalsLeaveNoTrace(t *testing.T) {
	with := func(p int, t *tensor.Tensor) ir.Params {
		value := network(9, 2, 0)
		value[p].Tensor = t
		return value
	}
	values, base := networks(1, 2, 2), network(2, 2, 0)
	for _, c := range aggregate.Components() {
		want, _ := combine(t, open(t, c.Name, role.Binding{}), values, base)
		a := open(t, c.Name, role.Binding{Needs: map[string]catalog.Description{"model": {Types: map[string]ir.Type{"params": ir.TypeOf(base)}}}})
		check(t, a.Contribute(from(5), base, count(9)))
		a.Discard(from(5))
		for _, bad := range [][2]ir.Value{
			{with(1, tensor.Vector(0, math.NaN(), 0)), count(1)}, {with(3, tensor.Vector(0, 0, float32(math.Inf(-1)))), count(0)},
			{with(0, tensor.New(tensor.F32, 1, 2)), count(1)}, {base[:2], count(1)}, {ir.Trigger{}, count(1)},
			{base, count(-1)}, {base, tensor.Scalar[int64](math.MaxInt64)}, {base, tensor.Scalar(1.0)}, {base, nil},
		} {
			if err := a.Contribute(from(7), bad[0], bad[1]); err == nil || !strings.Contains(err.Error(), "peer7") {
				t.Errorf("%s took %v: %v", c.Name, bad, err)
			}
		}
		check(t, a.Contribute(from(8), network(3, 2, 50), count(0)))
		if got, examples := combine(t, a, nil, base); !reflect.DeepEqual(got, base) || examples != 0 {
			t.Errorf("%s changed the model with no examples", c.Name)
		}
		if got, _ := combine(t, a, values, base); !reflect.DeepEqual(got, want) {
			t.Errorf("%s kept a trace", c.Name)
		}
	}
}

func TestMetrics(t *testing.T) {
	a := open(t, "fedavg", role.Binding{})
	for examples, loss := range []float64{math.NaN(), 4, 1} {
		check(t, a.Contribute(from(examples), ir.Params{{Name: "loss", Tensor: tensor.Scalar(loss)}}, count(examples)))
	}
	if err := a.Contribute(from(3), ir.Params{{Name: "other", Tensor: tensor.Scalar(1.0)}}, count(1)); err == nil {
		t.Error("another layout than the first was taken")
	}
	if got, _ := combine(t, a, nil, nil); tensor.Data[float64](got.Get("loss"))[0] != 2 {
		t.Errorf("the loss is %v", tensor.As[float64](got.Get("loss")))
	}
}

func TestSettingsThatCannotWork(t *testing.T) {
	for _, test := range []struct {
		name, key string
		settings  any
	}{
		{"trimmed_mean", "trim", &aggregate.TrimSettings{Trim: 0.5}},
		{"trimmed_mean", "trim", &aggregate.TrimSettings{Trim: math.NaN()}},
		{"krum", "byzantine", &aggregate.KrumSettings{Byzantine: 2}},
		{"krum", "byzantine", &aggregate.KrumSettings{Byzantine: -1}},
		{"fedavgm", "momentum", &aggregate.MomentumSettings{LearningRate: 1, Momentum: 1}},
		{"fedadam", "tau", &aggregate.AdamSettings{LearningRate: 1}},
	} {
		_, err := describe(test.name, role.Binding{Settings: test.settings, Slot: ir.Slot{Contributors: "quorum"}, Params: map[string]any{"quorum": int64(6)}})
		if blame, ok := errors.AsType[*role.SettingError](err); !ok || blame.Key != test.key {
			t.Errorf("%s with %+v: %v", test.name, test.settings, err)
		}
	}
}

func BenchmarkTenContributions(b *testing.B) {
	const size = 1 << 20
	values := networks(1, 10, size)
	for _, c := range aggregate.Components() {
		b.Run(c.Name, func(b *testing.B) {
			a := open(b, c.Name, role.Binding{})
			b.SetBytes(10 * 4 * size)
			for b.Loop() {
				combine(b, a, values, values[0])
			}
		})
	}
}

func ExampleComponents() {
	spec, _ := aggregate.Components()[0].Describe(role.Binding{})
	instance, _ := spec.Open(context.Background(), role.Site{})
	fedavg, call := instance.(role.Aggregator), &role.Call{}
	_ = fedavg.Contribute(call, tensor.Vector[float32](0, 4), tensor.Scalar[int64](30))
	_ = fedavg.Contribute(call, tensor.Vector[float32](4, 8), tensor.Scalar[int64](10))
	mean, _, _ := fedavg.Aggregate(call, nil)
	fmt.Println(tensor.Data[float32](mean.(*tensor.Tensor)))
	// Output: [1 5]
}
