package codec_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"bbnode/engine/ops/codec"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/ir/tensor"
)

var (
	call     = &role.Call{Context: context.Background()}
	ofModels = []string{"none", "f16", "bf16", "int8", "topk"}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type opened struct {
	role.Codec
	spec *role.Spec
}

func open(t testing.TB, name string, settings any) opened {
	t.Helper()
	c, err := role.Registry(codec.Components()).Find(ir.RoleCodec, name)
	check(t, err)
	if settings == nil && c.Settings != nil {
		settings = c.Settings()
	}
	spec, err := c.Describe(role.Binding{Settings: settings})
	check(t, err)
	instance, err := spec.Open(t.Context(), role.Site{Threads: 2})
	check(t, err)
	return opened{instance.(role.Codec), spec}
}

// encode also sees that the encoding is of the type that the compiler was told.
func (o opened) encode(t testing.TB, value, base ir.Value) ir.Value {
	t.Helper()
	encoded, err := o.Encode(call, value, base)
	check(t, err)
	leaf, err := o.spec.Encoded(ir.TypeOf(value))
	check(t, err)
	check(t, leaf.Admits(ir.TypeOf(encoded)))
	return encoded
}

func (o opened) decode(t testing.TB, encoded, base, like ir.Value, anyBase bool) ir.Value {
	t.Helper()
	value, err := o.Decode(call, encoded, base, ir.TypeOf(like), anyBase)
	check(t, err)
	return value
}

func normal(seed uint64, shape ...int) *tensor.Tensor {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, tensor.Count(shape))
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return tensor.Of(values, shape...)
}

func floats(v ir.Value) []float32 { return tensor.Data[float32](v.(*tensor.Tensor)) }

// mlp has the layout of a 784-200-200-10 network.
func mlp(seed uint64) (params ir.Params) {
	for i, shape := range [][]int{{200, 784}, {200}, {200, 200}, {200}, {10, 200}, {10}} {
		params = append(params, ir.Param{Name: fmt.Sprint(i, ".weight"), Tensor: normal(10*seed+uint64(i), shape...)})
	}
	return params
}

func mixed(seed uint64) ir.Value {
	return ir.Bundle{ir.PeerID("a"), ir.Params{
		{Name: "variance", Use: ir.Statistic, Tensor: normal(seed, 1100)}, {Name: "steps", Tensor: tensor.Scalar[int64](1<<53 + 1)},
		{Name: "weight", Tensor: normal(seed+1, 103, 10)}, {Name: "empty", Tensor: normal(0, 0, 3)}, {Name: "scale", Tensor: normal(seed)},
		{Name: "zeros", Tensor: tensor.New(tensor.F32, 4)},
	}}
}

func marshal(t testing.TB, v ir.Value) (layout, payload []byte) {
	t.Helper()
	l, segments, err := pack.Split(v)
	check(t, err)
	layout, err = proto.Marshal(l)
	check(t, err)
	return layout, bytes.Join(segments, nil)
}

func TestRoundTripWithoutABase(t *testing.T) {
	const peak = 4 // of the normal numbers
	for name, bound := range map[string]float64{"none": 0, "topk": 0, "f16": peak * 0x1p-12, "bf16": peak * 0x1p-9, "int8": peak / 254.0} {
		c, value := open(t, name, nil), mixed(1)
		got := c.decode(t, c.encode(t, value, nil), nil, value, false)
		if !ir.TypeOf(got).Equal(ir.TypeOf(value)) {
			t.Fatalf("%s gave %v", name, ir.TypeOf(got))
		}
		for i, p := range got.(ir.Bundle)[1].(ir.Params) {
			want := value.(ir.Bundle)[1].(ir.Params)[i].Tensor
			if i < 2 {
				if !reflect.DeepEqual(p.Tensor, want) {
					t.Errorf("%s changed %s", name, p.Name)
				}
				continue
			}
			for j, v := range floats(p.Tensor) {
				if !(math.Abs(float64(v-floats(want)[j])) <= bound) {
					t.Fatalf("%s: %s[%d] is %v, want %v", name, p.Name, j, v, floats(want)[j])
				}
			}
		}
	}
}

func TestTypesOnlyGainAsTheSolverLearns(t *testing.T) {
	steps := []ir.Type{{}, {Kind: ir.KindTensor}, ir.TensorType(tensor.F32, nil), ir.TensorType(tensor.F32, ir.Dims(-1, 8)), ir.TensorType(tensor.F32, ir.Dims(40, 8))}
	for _, c := range codec.Components() {
		var known ir.Type
		for _, origin := range steps {
			leaf, err := open(t, c.Name, nil).spec.Encoded(origin)
			check(t, err)
			known, err = ir.Meet(known, leaf)
			check(t, err)
			if known.Kind != ir.KindLeaf || !known.Origin.Equal(origin) {
				t.Errorf("%s encodes %v as %v", c.Name, origin, known)
			}
		}
	}
}

func TestSavings(t *testing.T) {
	size := func(name string) float64 {
		layout, payload := marshal(t, open(t, name, nil).encode(t, mlp(1), mlp(2)))
		return float64(len(layout) + len(payload))
	}
	for name, want := range map[string]float64{"f16": 1.99, "bf16": 1.99, "int8": 3.8, "topk": 20} {
		got := size("none") / size(name)
		if t.Logf("%s: %.2f times smaller", name, got); got <= want {
			t.Errorf("want over %v", want)
		}
	}
}

func TestNumbersThatCannotBeEncoded(t *testing.T) {
	for name, number := range map[string]float64{"f16": 1e5, "bf16": math.Inf(1), "int8": math.NaN(), "topk": math.NaN()} {
		value := mlp(1)
		floats(value[2].Tensor)[77] = float32(number)
		if _, err := open(t, name, nil).Encode(call, value, mlp(2)); err == nil || !strings.Contains(err.Error(), "2.weight") {
			t.Errorf("%s of %v: %v", name, number, err)
		}
	}
}

func TestTopKSendsTheLargestUpdatesAndOwesTheRest(t *testing.T) {
	const n, k = 4000, 400
	settings := &codec.TopKSettings{Fraction: 0.1}
	receiver, base, value := open(t, "topk", settings), normal(1, n), normal(2, n)
	var sizes []float64
	for i, v := range floats(value) {
		sizes = append(sizes, math.Abs(float64(v-floats(base)[i])))
	}
	order := slices.Sorted(slices.Values(sizes))

	// The update is made once. What was not sent follows in later rounds, each after a restart.
	var state ir.Value
	var current, trained ir.Value = base, value
	for round := 1; round <= n/k; round++ {
		sender := open(t, "topk", settings)
		check(t, sender.Restore(state))
		current = receiver.decode(t, sender.encode(t, trained, current), current, value, false)
		state, trained = sender.State(), current
		for i, got := range floats(current) {
			want := floats(base)[i]
			if sizes[i] >= order[n-round*k] {
				want = floats(value)[i]
			}
			if math.Abs(float64(got-want)) > 1e-6 {
				t.Fatalf("in round %d, number %d is %v, want %v", round, i, got, want)
			}
		}
	}
}

func TestTopKTies(t *testing.T) {
	c, base := open(t, "topk", &codec.TopKSettings{Fraction: 0.25}), tensor.New(tensor.F32, 2000)
	if _, payload := marshal(t, c.encode(t, base, base)); len(payload) != 8 {
		t.Errorf("no change took %d bytes", len(payload))
	}
	ones := tensor.Vector(slices.Repeat([]float32{1}, 2000)...)
	if got := floats(c.decode(t, c.encode(t, ones, base), base, base, false)); slices.Index(got, 0) != 500 || slices.Max(got[500:]) != 0 {
		t.Errorf("of equal changes, the first %d were sent", slices.Index(got, 0))
	}
}

func TestTopKOverAnotherBase(t *testing.T) {
	c, own := open(t, "topk", nil), normal(9, 4000)
	for round := range uint64(3) {
		value := normal(round+1, 4000)
		encoded := c.encode(t, value, normal(round, 4000))
		for _, base := range []ir.Value{own, nil, normal(0, 5)} {
			if _, err := c.Decode(call, encoded, base, ir.TypeOf(own), false); err == nil {
				t.Errorf("the base %v was taken", base)
			}
		}
		sent := 0
		for i, got := range floats(c.decode(t, encoded, own, own, true)) {
			if got == floats(own)[i] {
				continue
			}
			if sent++; math.Abs(float64(got-floats(value)[i])) > 1e-6 {
				t.Fatalf("in round %d, number %d is %v: neither the sender's nor the receiver's", round, i, got)
			}
		}
		if sent < 140 || sent > 141 {
			t.Errorf("%d numbers were sent", sent)
		}
	}
}

// clustered gives vectors that lie close to one of 100 points.
func clustered(seed uint64, n, d int) *tensor.Tensor {
	centres, vectors := floats(normal(0, 100, d)), normal(seed, n, d)
	for i := range floats(vectors) {
		floats(vectors)[i] = floats(vectors)[i]/100 + centres[i%len(centres)]
	}
	return vectors
}

func TestPQ(t *testing.T) {
	for _, send := range []bool{true, false} {
		settings := &codec.PQSettings{Subvectors: 4, Iterations: 8, SendCodebooks: send}
		sender, twin, stranger, vectors := open(t, "pq", settings), open(t, "pq", settings), open(t, "pq", settings), clustered(2, 300, 30)
		if _, err := sender.Encode(call, vectors, nil); err == nil {
			t.Error("it encoded without codebooks")
		}
		check(t, sender.Train(call, clustered(1, 1000, 30)))
		check(t, twin.Restore(sender.State()))
		encoded := sender.encode(t, vectors, nil)
		for i, got := range floats(twin.decode(t, encoded, nil, vectors, false)) {
			if math.Abs(float64(got-floats(vectors)[i])) > 0.1 {
				t.Fatalf("number %d is %v, want %v", i, got, floats(vectors)[i])
			}
		}
		if _, err := stranger.Decode(call, encoded, nil, ir.TypeOf(vectors), false); (err == nil) != send {
			t.Errorf("with send_codebooks %v, an untrained node: %v", send, err)
		}
		if _, payload := marshal(t, encoded); !send && len(payload) != 300*4+8 {
			t.Errorf("the encoding takes %d bytes", len(payload))
		}
	}
	if _, err := open(t, "pq", nil).spec.Encoded(ir.TypeOf(mlp(1))); err == nil {
		t.Error("pq agreed to encode parameters")
	}
}

// FuzzDecode gives each codec whatever the wire could deliver.
func FuzzDecode(f *testing.F) {
	var codecs []opened
	var bases []ir.Value
	for i, name := range append(ofModels, "pq") {
		c, value, base := open(f, name, nil), mixed(1), mixed(2)
		if name == "pq" {
			value, base = normal(1, 3, 4), normal(2, 3, 4)
			check(f, c.Train(call, value))
		}
		codecs, bases = append(codecs, c), append(bases, base)
		layout, payload := marshal(f, c.encode(f, value, base))
		for other := range uint8(len(ofModels) + 1) {
			f.Add(other, layout, payload)
		}
		f.Add(uint8(i), layout, bytes.Repeat([]byte{0xff}, len(payload)))
	}
	f.Fuzz(func(t *testing.T, which uint8, header, payload []byte) {
		layout, i := new(pack.Layout), int(which)%len(codecs)
		if proto.Unmarshal(header, layout) != nil {
			return
		}
		if _, size, err := layout.Check(); err != nil || size > int64(len(payload)) {
			return
		}
		encoded, _ := layout.Read(bytes.NewReader(payload))
		if got, err := codecs[i].Decode(call, encoded, bases[i], ir.TypeOf(bases[i]), true); err == nil {
			check(t, ir.TypeOf(bases[i]).Admits(ir.TypeOf(got)))
		}
	})
}

func BenchmarkCodecs(b *testing.B) {
	const width = 128
	for _, megabytes := range []int{1, 100} {
		rows := megabytes * 1_000_000 / 4 / width
		value, base := normal(1, rows, width), normal(2, rows, width)
		for _, name := range []string{"f16", "bf16", "int8", "topk", "pq"} {
			c := open(b, name, nil)
			check(b, c.Train(call, normal(3, 1000, width)))
			encoded := c.encode(b, value, base)
			measure := func(work string, do func(*testing.B)) {
				b.Run(fmt.Sprintf("%s/%s/%dMB", name, work, megabytes), func(b *testing.B) {
					b.SetBytes(int64(ir.SizeOf(value)))
					for b.Loop() {
						do(b)
					}
				})
			}
			measure("encode", func(b *testing.B) { c.encode(b, value, base) })
			measure("decode", func(b *testing.B) { c.decode(b, encoded, base, value, false) })
		}
	}
}

func ExampleComponents() {
	f16, _ := role.Registry(codec.Components()).Find(ir.RoleCodec, "f16")
	spec, _ := f16.Describe(role.Binding{})
	instance, _ := spec.Open(context.Background(), role.Site{})
	value := tensor.Vector[float32](0.5, 1000.1)
	encoded, _ := instance.(role.Codec).Encode(call, value, nil)
	decoded, _ := instance.(role.Codec).Decode(call, encoded, nil, ir.TypeOf(value), false)
	fmt.Println(encoded, floats(decoded))
	// Output: f16[2] [0.5 1000]
}
