package index_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/index"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/ir/tensor"
)

var (
	call    = &role.Call{Context: context.Background()}
	kinds   = []string{"flat", "hnsw"}
	metrics = []string{"l2", "cosine", "inner_product"}
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, kind, metric string, threads int) role.Index {
	t.Helper()
	c, err := role.Registry(index.Components()).Find(ir.RoleIndex, kind)
	check(t, err)
	settings := c.Settings()
	reflect.ValueOf(settings).Elem().FieldByName("Metric").SetString(metric)
	spec, err := c.Describe(role.Binding{Settings: settings})
	check(t, err)
	instance, err := spec.Open(t.Context(), role.Site{Threads: threads})
	check(t, err)
	return instance.(role.Index)
}

func normal(seed uint64, n, d int, centre float32) *tensor.Tensor {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, n*d)
	for i := range values {
		values[i] = centre + float32(random.NormFloat64())
	}
	return tensor.Of(values, n, d)
}

func rows(t *tensor.Tensor, lo, hi int) *tensor.Tensor {
	d := t.Shape()[1]
	return tensor.Of(tensor.Data[float32](t)[lo*d:hi*d], hi-lo, d)
}

func numbers(lo, hi int) *tensor.Tensor {
	var ids []int64
	for id := lo; id < hi; id++ {
		ids = append(ids, int64(id))
	}
	return tensor.Vector(ids...)
}

func filled(t testing.TB, x role.Index, vectors *tensor.Tensor) role.Index {
	t.Helper()
	_, err := x.Add(call, vectors, numbers(0, vectors.Shape()[0]))
	check(t, err)
	return x
}

func search(t testing.TB, x role.Index, queries *tensor.Tensor, k int) ([]int64, []float32) {
	t.Helper()
	ids, distances, err := x.Search(call, queries, k)
	check(t, err)
	return tensor.Data[int64](ids), tensor.Data[float32](distances)
}

func recallAt10(got, want []int64) float64 {
	found := 0
	for i, id := range got {
		if slices.Contains(want[i/10*10:][:10], id) {
			found++
		}
	}
	return float64(found) / float64(len(want))
}

func distance(metric string, a, b []float32) float64 {
	var square, ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		square, ab, aa, bb = square+(x-y)*(x-y), ab+x*y, aa+x*x, bb+y*y
	}
	switch metric {
	case "l2":
		return square
	case "cosine":
		return 1 - ab/math.Sqrt(aa*bb)
	}
	return -ab
}

func TestFlatIsExact(t *testing.T) {
	const n, d, k = 1500, 70, 5
	// Far from the origin, a matrix product alone would lose all digits of a distance.
	for _, test := range []struct {
		metric string
		centre float32
	}{{"l2", 0}, {"l2", 5000}, {"cosine", 0}, {"inner_product", 0}} {
		vectors, queries := normal(1, n, d, test.centre), normal(2, 20, d, test.centre)
		x := filled(t, open(t, "flat", test.metric, 3), vectors)
		ids, distances := search(t, x, queries, k)
		for q := range 20 {
			var all []float64
			for vector := range slices.Chunk(tensor.Data[float32](vectors), d) {
				all = append(all, distance(test.metric, tensor.Data[float32](rows(queries, q, q+1)), vector))
			}
			want := tensor.Data[int64](numbers(0, n))
			slices.SortFunc(want, func(a, b int64) int { return cmp.Compare(all[a], all[b]) })
			alone, _ := search(t, x, rows(queries, q, q+1), k)
			if !slices.Equal(ids[q*k:][:k], want[:k]) || !slices.Equal(alone, want[:k]) || math.Abs(float64(distances[q*k])-all[want[0]]) > 1e-4 {
				t.Fatalf("%v, query %d: %v at %v, alone %v; want %v at %v", test, q, ids[q*k:][:k], distances[q*k], alone, want[:k], all[want[0]])
			}
		}
	}
}

func TestHNSWRecall(t *testing.T) {
	vectors, queries := normal(1, 2000, 12, 0), normal(2, 100, 12, 0)
	for _, metric := range metrics {
		exact, x := filled(t, open(t, "flat", metric, 1), vectors), filled(t, open(t, "hnsw", metric, 2), vectors)
		for _, remove := range []int{0, 900, 1500} { // the last builds the graph anew
			var found [2][]int64
			for i, each := range []role.Index{x, exact} {
				_, err := each.Remove(call, numbers(0, remove))
				check(t, err)
				found[i], _ = search(t, each, queries, 10)
			}
			if recall := recallAt10(found[0], found[1]); recall < 0.97 || slices.Min(found[0]) < int64(remove) {
				t.Errorf("%s with %d removed: the recall is %v, the least id %d", metric, remove, recall, slices.Min(found[0]))
			}
		}
	}
}

func TestHNSWAmongCopiesOfOneVector(t *testing.T) {
	vectors := normal(1, 1000, 8, 0)
	clear(tensor.Data[float32](vectors)[:500*8])
	x := filled(t, open(t, "hnsw", "l2", 1), vectors)
	if got, _ := search(t, x, rows(vectors, 500, 1000), 1); !slices.Equal(got, tensor.Data[int64](numbers(500, 1000))) {
		t.Error("the copies hide other vectors")
	}
	if _, distances := search(t, x, rows(vectors, 0, 1), 10); slices.Max(distances) != 0 {
		t.Errorf("the nearest to a copy are at %v", distances)
	}
}

func TestAddReplaceRemove(t *testing.T) {
	line := func(values ...float32) *tensor.Tensor { return tensor.Of(values, len(values), 1) }
	for _, kind := range kinds {
		x := open(t, kind, "l2", 1)
		expect := func(want ...int64) {
			t.Helper()
			if got, distances := search(t, x, line(0), 4); !slices.Equal(got, want) || want[3] < 0 != math.IsInf(float64(distances[3]), 1) {
				t.Errorf("%s found %v at %v, want %v", kind, got, distances, want)
			}
		}
		add := func(vectors, ids *tensor.Tensor) int64 {
			t.Helper()
			ids, err := x.Add(call, vectors, ids)
			check(t, err)
			return tensor.Data[int64](ids)[0]
		}
		expect(-1, -1, -1, -1)
		add(line(1, -1, 9, 2), tensor.Vector[int64](7, 3, 5, 5))
		expect(3, 7, 5, -1)
		first := add(line(3), nil)
		add(line(4, 8), tensor.Vector(first+1, 3))
		second := add(line(0), nil)
		expect(second, 7, 5, first)
		if n, err := x.Remove(call, tensor.Vector(7, 7, 5, 99, first, second)); n != 4 || err != nil {
			t.Errorf("%s removed %d, %v", kind, n, err)
		}
		expect(first+1, 3, -1, -1)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	x := filled(t, open(t, "hnsw", "cosine", 1), normal(1, 5, 2, 0))
	before := x.State()
	for want, args := range map[string][2]*tensor.Tensor{
		"3 dimensions": {normal(1, 1, 3, 0)}, "no dimensions": {normal(1, 1, 0, 0)}, "each row": {tensor.Vector[float32](1, 2)},
		"vector 1 holds": {tensor.Of([]float32{1, 2, 3, float32(math.NaN())}, 2, 2)}, "too large": {normal(1, 1, 2, 1e30)},
		"1 ids for 2": {normal(1, 2, 2, 0), numbers(0, 1)}, "negative": {normal(1, 2, 2, 0), numbers(-1, 1)},
		"integers": {normal(1, 1, 2, 0), tensor.Vector(1.5)},
	} {
		if _, err := x.Add(call, args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, k := range []int{0, -1, math.MaxInt} {
		if _, _, err := x.Search(call, normal(1, 1, 2, 0), k); err == nil {
			t.Errorf("k = %d was taken", k)
		}
	}
	if x.Restore(ir.Bundle{nil, nil, nil}) == nil || !reflect.DeepEqual(x.State(), before) {
		t.Error("a foreign state was taken, or the index changed")
	}
	if _, err := index.Components()[0].Describe(role.Binding{Settings: &index.FlatSettings{Metric: "cosin"}}); !errors.As(err, new(*role.SettingError)) {
		t.Errorf("an unknown metric: %v", err)
	}
}

func segmentsOf(t *testing.T, state ir.Value) [][]byte {
	t.Helper()
	_, segments, err := pack.Split(state)
	check(t, err)
	return segments
}

func TestState(t *testing.T) {
	vectors, queries := normal(1, 1200, 300, 0), normal(2, 10, 300, 0)
	for _, kind := range kinds {
		x := filled(t, open(t, kind, "l2", 1), vectors)
		state := x.State()
		before := segmentsOf(t, state)
		snapshot := bytes.Join(before, nil)
		if other := filled(t, open(t, kind, "l2", 3), vectors); !reflect.DeepEqual(other.State(), state) {
			t.Errorf("%s depends on the threads", kind)
		}

		// A cancelled call would fail if anything had to be built.
		restored := open(t, kind, "l2", 1)
		check(t, restored.Restore(state))
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := restored.Remove(&role.Call{Context: cancelled}, numbers(0, 0))
		check(t, err)

		for _, each := range []role.Index{x, restored} {
			_, err := each.Add(call, rows(queries, 0, 1), nil)
			check(t, err)
			_, err = each.Remove(call, numbers(0, 1))
			check(t, err)
		}
		if !reflect.DeepEqual(x.State(), restored.State()) || !bytes.Equal(bytes.Join(before, nil), snapshot) {
			t.Errorf("a restored %s goes another way, or an earlier state changed", kind)
		}
		fresh := 0
		for _, segment := range segmentsOf(t, x.State()) {
			if !slices.ContainsFunc(before, func(old []byte) bool { return &old[0] == &segment[0] }) {
				fresh += len(segment)
			}
		}
		if fresh > len(snapshot)/3 {
			t.Errorf("after one Add, %d of %s's %d bytes are new", fresh, kind, len(snapshot))
		}
	}
}

func TestRestoreUnderOtherSettings(t *testing.T) {
	vectors, queries := normal(1, 200, 4, 1), normal(2, 10, 4, 1)
	want, _ := search(t, filled(t, open(t, "flat", "cosine", 1), vectors), queries, 3)
	for _, from := range kinds {
		for _, to := range kinds {
			x := open(t, to, "cosine", 1)
			check(t, x.Restore(open(t, from, "l2", 1).State()))
			check(t, x.Restore(filled(t, open(t, from, "l2", 1), vectors).State()))
			if got, _ := search(t, x, queries, 3); !slices.Equal(got, want) {
				t.Errorf("from %s to %s: %v, want %v", from, to, got, want)
			}
		}
	}
}

func ExampleComponents() {
	flat := index.Components()[0]
	spec, _ := flat.Describe(role.Binding{Settings: flat.Settings()})
	instance, _ := spec.Open(context.Background(), role.Site{})
	x := instance.(role.Index)
	_, _ = x.Add(call, tensor.Of([]float32{0, 0, 3, 4}, 2, 2), tensor.Vector[int64](10, 20))
	ids, distances, _ := x.Search(call, tensor.Of([]float32{3, 3}, 1, 2), 3)
	fmt.Println(tensor.Data[int64](ids), tensor.Data[float32](distances))
	// Output: [20 10 -1] [1 18 +Inf]
}
