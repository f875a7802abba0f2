package cli

import (
	"encoding/json"
	"testing"
)

func TestOutputsHaveALineForEachRow(t *testing.T) {
	got := outputsText(map[string]json.RawMessage{"ids": []byte("[[1,2],[3,4]]"), "owners": []byte(`["a","b"]`)})
	if want := "ids     [[1,2],\n         [3,4]]\nowners  [\"a\",\"b\"]\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
