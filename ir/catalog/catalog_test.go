package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"bbnode/ir/catalog"
)

func TestDeclarationsAreWellFormed(t *testing.T) {
	for _, op := range catalog.All() {
		if catalog.Lookup(op.Domain, op.Name) != op {
			t.Errorf("%s is declared twice", op.Name)
		}
		if !strings.HasSuffix(op.Doc, ".") || strings.Contains(op.Doc, "\n") {
			t.Errorf("the doc of %s is not one line of sentences: %q", op.Name, op.Doc)
		}
		if op.Domain == "" && (op.Since < 1 || op.Since > catalog.MaxOpset) {
			t.Errorf("%s is supported since opset %d", op.Name, op.Since)
		}
		for _, ports := range [][]catalog.Port{op.Inputs, op.Outputs} {
			for i, port := range ports {
				if port.Variadic && i != len(ports)-1 {
					t.Errorf("the variadic port %s of %s is not the last", port.Name, op.Name)
				}
			}
		}
		for _, r := range op.Relations {
			if (r.Kind == catalog.Custom) != (r.Rule != nil) {
				t.Errorf("a relation of %s has a rule but is not Custom, or the reverse", op.Name)
			}
		}
	}
}

func ExampleLookup() {
	op := catalog.Lookup("", "Sub")
	fmt.Println(op.Doc, len(op.Inputs), op.Lifts)
	// Output: A minus B. 2 true
}
