package ir_test

import (
	"fmt"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

func f32(sizes ...int) ir.Type { return ir.TensorType(tensor.F32, ir.Dims(sizes...)) }

func paramsOf(fields ...ir.Field) ir.Type { return ir.Type{Kind: ir.KindParams, Fields: fields} }

var (
	batchOf3  = ir.TensorType(tensor.F32, []ir.Dim{ir.Symbol("batch"), {Size: 3}})
	weights   = paramsOf(ir.Field{Name: "w", Type: f32(2, 3)}, ir.Field{Name: "mean", Use: ir.Statistic, Type: f32(3)})
	encoded   = ir.Type{Kind: ir.KindLeaf, Name: "int8", Carrier: &ir.Type{Kind: ir.KindBytes}, Origin: new(f32(4))}
	everyType = []ir.Type{
		{}, {Kind: ir.KindTensor}, {Kind: ir.KindTensor, Shape: ir.Dims(-1, 3)}, ir.TensorType(tensor.BF16, nil), f32(), batchOf3,
		ir.ScalarType(tensor.Undefined), ir.ScalarType(tensor.F32), ir.ScalarType(tensor.Bool),
		{Kind: ir.KindTrigger}, {Kind: ir.KindPeerID}, {Kind: ir.KindPeers}, {Kind: ir.KindRequestID}, {Kind: ir.KindBytes},
		{Kind: ir.KindBundle}, ir.TypeOf(ir.Bundle{}), ir.TypeOf(ir.Bundle{ir.Trigger{}, tensor.Vector[int64](1)}),
		{Kind: ir.KindParams}, weights, encoded,
	}
)

func TestTypesHaveDistinctTexts(t *testing.T) {
	seen := map[string]bool{}
	for _, typ := range everyType {
		if seen[typ.String()] {
			t.Errorf("two types are written %v", typ)
		}
		seen[typ.String()] = true
	}
}

func TestMeetIsCommutativeAndIdempotent(t *testing.T) {
	for _, a := range everyType {
		for _, b := range everyType {
			ab, errAB := ir.Meet(a, b)
			ba, errBA := ir.Meet(b, a)
			if (errAB == nil) != (errBA == nil) || !ab.Equal(ba) {
				t.Errorf("%v and %v meet as %v (%v), but the other way as %v (%v)", a, b, ab, errAB, ba, errBA)
			}
			if again, _ := ir.Meet(ab, a); errAB == nil && !again.Equal(ab) {
				t.Errorf("%v changes to %v on meeting %v again", ab, again, a)
			}
		}
	}
}

func TestMeet(t *testing.T) {
	for _, c := range []struct {
		a, b ir.Type
		want string
	}{
		{batchOf3, f32(5, -1), "f32[5,3]"},
		{f32(-1, -1), batchOf3, "f32[batch,3]"},
		{f32(), ir.ScalarType(tensor.Undefined), "f32"},
		{f32(1), ir.ScalarType(tensor.F32), "f32[1] does not match f32"},
		{f32(2), ir.TensorType(tensor.I64, nil), "f32[2] does not match i64[...]"},
		{ir.Type{Kind: ir.KindParams}, weights, "params{w: f32[2,3], mean: statistic f32[3]}"},
		{encoded, ir.Type{Kind: ir.KindLeaf, Name: "int8", Origin: new(f32(5))}, "in what int8 encodes, f32[4] does not match f32[5]"},
	} {
		met, err := ir.Meet(c.a, c.b)
		got := met.String()
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("Meet(%v, %v) = %s, want %s", c.a, c.b, got, c.want)
		}
	}
}

func TestAdmits(t *testing.T) {
	w, mean := weights.Fields[0], weights.Fields[1]
	for _, c := range []struct {
		typ, actual ir.Type
		want        string
	}{
		{batchOf3, f32(7, 3), "<nil>"},
		{ir.ScalarType(tensor.F32), f32(), "<nil>"},
		{encoded, ir.TypeOf(ir.Bytes{}), "<nil>"},
		{encoded, f32(4), "expected bytes, but got f32[4]"},
		{ir.ScalarType(tensor.F32), f32(1), "expected f32, but got f32[1]"},
		{weights, paramsOf(ir.Field{Name: "w", Type: f32(3, 2)}, mean), `the tensor "w": expected f32[2,3], but got f32[3,2]`},
		{weights, paramsOf(w), `expected 2 parts, but got 1: the tensor "mean" is missing`},
		{weights, paramsOf(mean, w), `expected the tensor "w" in place 0, but got "mean"`},
		{weights, paramsOf(w, ir.Field{Name: "mean", Type: f32(3)}), `expected the tensor "mean" to be statistic, but it is trained`},
	} {
		if got := fmt.Sprint(c.typ.Admits(c.actual)); got != c.want {
			t.Errorf("%v admits %v: %s, want %s", c.typ, c.actual, got, c.want)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { _ = weights.Admits(weights) }); allocations != 0 {
		t.Errorf("admitting a value allocates %v times", allocations)
	}
}

func ExampleMeet() {
	declared := ir.TensorType(tensor.F32, []ir.Dim{ir.Symbol("batch"), ir.Symbol("")})
	fmt.Println(ir.Meet(declared, ir.TensorType(tensor.Undefined, ir.Dims(-1, 10))))
	// Output: f32[batch,10] <nil>
}
