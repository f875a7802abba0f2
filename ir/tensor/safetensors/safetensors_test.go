package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
)

func Example() {
	var file bytes.Buffer
	if err := safetensors.Write(&file, ir.Params{{Name: "bias", Tensor: tensor.Vector[float32](1, 2)}}); err != nil {
		panic(err)
	}
	params, err := safetensors.Read(file.Bytes())
	fmt.Println(tensor.Data[float32](params.Get("bias")), err)
	// Output: [1 2] <nil>
}

func TestRoundTrip(t *testing.T) {
	want := ir.Params{
		{Name: "scalar", Tensor: tensor.Scalar[int64](-7)},
		{Name: "empty", Tensor: tensor.New(tensor.F32, 0, 3)},
		{Name: "flags", Tensor: tensor.Vector(true, false, true)},
		{Name: "größe", Tensor: tensor.Of([]float32{1, 2, 3, 4}, 2, 2).Cast(tensor.BF16)},
	}
	var file bytes.Buffer
	if err := safetensors.Write(&file, want); err != nil {
		t.Fatal(err)
	}
	got, err := safetensors.Read(file.Bytes())
	if err != nil || len(got) != len(want) {
		t.Fatalf("read %v, %v", got, err)
	}
	for _, p := range want {
		if g := got.Get(p.Name); g.String() != p.Tensor.String() || !bytes.Equal(g.Bytes(), p.Tensor.Bytes()) {
			t.Errorf("%s came back as %v %v", p.Name, g, g.Bytes())
		}
	}
	if safetensors.Write(io.Discard, append(want, want[0])) == nil {
		t.Error("a name was written twice")
	}
}

func TestRefusesDamagedFiles(t *testing.T) {
	file := func(header string, size int) []byte {
		return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), make([]byte, size)...)
	}
	for name, data := range map[string][]byte{
		"empty":      nil,
		"text":       []byte("label,a,b\n1,2,3\n"),
		"cut short":  file(`{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`, 7),
		"wrong size": file(`{"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}}`, 8),
		"huge":       file(`{"a":{"dtype":"U8","shape":[0,18446744073709551615],"data_offsets":[0,0]}}`, 0),
		"element":    file(`{"a":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]}}`, 1),
	} {
		if _, err := safetensors.Read(data); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
