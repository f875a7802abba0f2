package admin

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

func TestInputsTakeTheFieldsType(t *testing.T) {
	var file bytes.Buffer
	if err := npy.Write(&file, tensor.Vector(1.5, 2)); err != nil {
		t.Fatal(err)
	}
	matrix, ids := ir.TensorType(tensor.F32, ir.Dims(-1, -1)), ir.TensorType(tensor.I64, ir.Dims(-1))
	for _, c := range []struct {
		input string
		field ir.Type
		want  string
	}{
		{"[1, 2.5]", matrix, "[[1,2.5]]"},
		{file.String(), matrix, "[[1.5,2]]"},
		{`{"npy": "` + base64.StdEncoding.EncodeToString(file.Bytes()) + `"}`, matrix, "[[1.5,2]]"},
		{"1 2", matrix, "neither"},
		{"9007199254740993", ids, "[9007199254740993]"},
		{"[]", ids, "[]"},
		{"true", ir.ScalarType(tensor.Bool), "true"},
		{`"text"`, ir.Type{Kind: ir.KindBytes}, `"text"`},
		{"[1.5]", ids, "1.5 does not fit"},
		{"300", ir.ScalarType(tensor.U8), "300 does not fit"},
		{"[1e300]", matrix, "does not fit"},
		{"[[1, 2], [3]]", matrix, "differ in length"},
		{"[1, [2]]", matrix, "differ in length"},
		{`[1, "two"]`, matrix, "two is not a number"},
		{strings.Repeat("[", 20) + strings.Repeat("]", 20), matrix, "the limit is"},
	} {
		value, err := valueOf(Input(c.input), c.field)
		if err == nil {
			err = c.field.Admits(ir.TypeOf(value))
		}
		got, _ := json.Marshal(Plain(value, nil))
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.input, got, err, c.want)
		}
	}
}

func TestInputsComeAsAFormOrAsJSON(t *testing.T) {
	want := map[string]Input{FirstField: Input("[1]"), "k": Input("2")}
	form, err := formOf(want)
	if err != nil {
		t.Fatal(err)
	}
	read := func(body []byte, contentType string) (map[string]Input, error) {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body))
		r.Header.Set("Content-Type", contentType)
		return inputsOf(r)
	}
	for contentType, body := range map[string][]byte{form.contentType: form.content, "": []byte(`{"": [1], "k": 2}`)} {
		if got, err := read(body, contentType); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %s, %v", contentType, got, err)
		}
	}
	if got, err := read(form.content[:len(form.content)-20], form.contentType); err == nil {
		t.Errorf("a form that is cut short gave %s", got)
	}
}

func TestPlainNamesPeersAndDropsWhatJSONLacks(t *testing.T) {
	names := NamesOf("1", "a", []Peer{{ID: "2", Name: "twin"}, {ID: "3", Name: "twin"}})
	got, err := json.Marshal(Plain(ir.Bundle{ir.Peers{"1", "2"}, tensor.Vector(0.1, float32(math.Inf(1)))}, names))
	if want := `[["a","2"],[0.1,null]]`; string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
