package npy_test

import (
	"bytes"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

func Example() {
	var file bytes.Buffer
	if err := npy.Write(&file, tensor.Of([]float32{1, 2, 3, 4}, 2, 2)); err != nil {
		log.Fatal(err)
	}
	t, err := npy.Read(file.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Len(), t, tensor.Data[float32](t))
	// Output: 144 f32[2 2] [1 2 3 4]
}

func file(descr, fortran, shape, body string) []byte {
	header := fmt.Sprintf("{'shape': (%s), 'descr': %s, 'fortran_order': %s}\n", shape, descr, fortran)
	return fmt.Appendf(nil, "%s\x02\x00%c\x00\x00\x00%s%s", npy.Magic, len(header), header, body)
}

func TestBigEndianInFortranOrder(t *testing.T) {
	got, err := npy.Read(file("'>i2'", "True", "2, 3", "\x00\x01\x00\x04\x00\x02\x00\x05\x00\x03\x01\x00"))
	if err != nil || !slices.Equal(tensor.Data[int16](got), []int16{1, 2, 3, 4, 5, 256}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a .npy file": []byte("a,b"),
		"cut short":       file("'<f4'", "False", "1,", "")[:20],
		"takes 8 bytes":   file("'<f4'", "False", "2,", "1234"),
		`of type "O"`:     file("'|O'", "False", "1,", ""),
		"named fields":    file("[('a', '<f4')]", "False", "1,", ""),
		"no tensor can":   file("'<f4'", "False", "-1,", ""),
	} {
		if _, err := npy.Read(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(file("'>i2'", "True", "2, 1", "abcd"))
	f.Add(file("'|u1'", "False", "", "a"))
	f.Fuzz(func(t *testing.T, content []byte) {
		first, err := npy.Read(content)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := npy.Write(&again, first); err != nil {
			t.Fatal(err)
		}
		second, err := npy.Read(again.Bytes())
		if err != nil || second.String() != first.String() || !bytes.Equal(second.Bytes(), first.Bytes()) {
			t.Fatalf("%v came back as %v, %v", first, second, err)
		}
	})
}
