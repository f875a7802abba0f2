package pack_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/ir/tensor"
)

func values() []ir.Value {
	weights := tensor.Of([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	simple := []ir.Value{
		nil, weights, tensor.Scalar(int64(-7)), tensor.Vector(true, false), tensor.New(tensor.F16, 0, 3),
		ir.Trigger{}, ir.PeerID("a"), ir.Peers{"b", "", "cd"}, ir.RequestID{Incarnation: 1 << 63, Sequence: 2},
		ir.Bytes("\xff\x00"), ir.Bundle{}, ir.Params{},
		ir.Params{{Name: "w\xff", Tensor: weights}, {Name: "n", Use: ir.Statistic, Tensor: tensor.Vector[int8](1)}},
	}
	return append(simple, ir.Bundle{nil, ir.Bundle(simple)})
}

func split(t testing.TB, v ir.Value) (*pack.Layout, []byte) {
	t.Helper()
	layout, segments, err := pack.Split(v)
	if err != nil {
		t.Fatal(err)
	}
	return layout, bytes.Join(segments, nil)
}

func TestRoundTrip(t *testing.T) {
	for _, v := range values() {
		layout, payload := split(t, v)
		typ, size, err := layout.Check()
		if err != nil || size != int64(len(payload)) || !reflect.DeepEqual(typ, ir.TypeOf(v)) {
			t.Errorf("Check of %v = %v, %d, %v", v, typ, size, err)
		}
		got, err := layout.Read(bytes.NewReader(payload))
		if err != nil {
			t.Fatal(err)
		}
		if again, data := split(t, got); fmt.Sprintf("%T%v", got, got) != fmt.Sprintf("%T%v", v, v) ||
			!proto.Equal(again, layout) || !bytes.Equal(data, payload) {
			t.Errorf("%v came back as %v", v, got)
		}
		for n := range payload {
			if _, err := layout.Read(bytes.NewReader(payload[:n])); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d bytes of %v: %v", n, v, err)
			}
		}
	}
}

func TestSegmentsAreTheTensorsOwnMemory(t *testing.T) {
	x := tensor.Vector[float32](1, 2)
	if _, segments, _ := pack.Split(x); &segments[0][0] != &x.Bytes()[0] {
		t.Error("the tensor was copied")
	}
}

func TestSplitRefuses(t *testing.T) {
	var deep ir.Value
	for range pack.MaxDepth + 1 {
		deep = ir.Bundle{deep}
	}
	for want, v := range map[string]ir.Value{
		"nested": deep, "parts": make(ir.Bundle, pack.MaxParts+1), "Go string": "x", `"w"`: ir.Params{{Name: "w"}},
	} {
		if _, _, err := pack.Split(v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	var deep []uint64
	for range pack.MaxDepth + 1 {
		deep = append(deep, 7, 1)
	}
	for want, words := range map[string][]uint64{
		"too soon": {}, "after its end": {2, 2}, "kind": {9}, "not supported": {1, 8, 0}, "rank": {1, 1, 17},
		"shape": {1, 1, 3, 1 << 30, 1 << 30, 1 << 30}, "count": {7, 1 << 40}, "name length": {3, 1},
		"nested": append(deep, 0), "use": {8, 1, 0, 3, 1, 0},
		"parts": append([]uint64{7, pack.MaxParts + 1}, make([]uint64, pack.MaxParts+1)...),
	} {
		if _, _, err := (&pack.Layout{Words: words}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzLayout(f *testing.F) {
	for _, v := range values() {
		layout, payload := split(f, v)
		encoded, _ := proto.Marshal(layout)
		f.Add(encoded, payload)
	}
	f.Fuzz(func(t *testing.T, encoded, payload []byte) {
		layout := new(pack.Layout)
		if proto.Unmarshal(encoded, layout) != nil {
			return
		}
		typ, size, err := layout.Check()
		if err != nil || size > int64(len(payload)) {
			return
		}
		v, err := layout.Read(bytes.NewReader(payload))
		if err != nil {
			return
		}
		if _, data := split(t, v); !reflect.DeepEqual(ir.TypeOf(v), typ) || !bytes.Equal(data, payload[:size]) {
			t.Errorf("checked as %v of %d bytes, but read as %v", typ, size, v)
		}
	})
}

func ExampleSplit() {
	layout, segments, _ := pack.Split(ir.Bundle{tensor.Vector[float32](1, 2, 3), ir.PeerID("a")})
	_, size, _ := layout.Check()
	value, _ := layout.Read(bytes.NewReader(bytes.Join(segments, nil)))
	fmt.Println(size, value)
	// Output: 12 [f32[3] a]
}
