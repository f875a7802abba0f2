//go:build conformance

package infer_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bbnode/ir"
	"bbnode/ir/infer"
)

// TestNodeSuite solves each model of the ONNX project's node suite without its declared outputs,
// with its inputs as constants, and expects exactly the declared types.
func TestNodeSuite(t *testing.T) {
	var files []string
	for _, suite := range filepath.SplitList(os.Getenv("BBTEST_ONNX_NODE_DIR")) {
		found, _ := filepath.Glob(filepath.Join(suite, "*", "model.onnx"))
		files = append(files, found...)
	}
	if len(files) == 0 {
		t.Fatal("set BBTEST_ONNX_NODE_DIR to the folders of ONNX's node tests, separated by colons")
	}
	solved := 0
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			if solveNodeTest(t, file) {
				solved++
			}
		})
	}
	t.Logf("solved %d of %d models; the others use what the catalog lacks", solved, len(files))
}

func solveNodeTest(t *testing.T, file string) bool {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	m, err := ir.Decode(data, nil)
	if errors.Is(err, errors.ErrUnsupported) {
		return false
	} else if err != nil {
		t.Fatal(err)
	}
	declared := m.Graph.Outputs
	_, err = infer.Solve(m.Graph.Clone(), infer.Options{})
	var first *infer.Error
	isLeaf := func(v ir.ValueInfo) bool { return v.Type.Kind == ir.KindLeaf }
	if errors.As(err, &first) && first.Kind == infer.Unsupported || slices.ContainsFunc(m.Graph.Inputs, isLeaf) {
		return false
	} else if err != nil {
		t.Fatal(err)
	}

	g := &ir.Graph{Nodes: m.Graph.Nodes, Initializers: m.Graph.Initializers}
	for i, in := range m.Graph.Inputs {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(file), "test_data_set_0", fmt.Sprintf("input_%d.pb", i)))
		if err != nil {
			t.Fatal(err)
		}
		value, err := ir.DecodeTensor(data)
		if err != nil {
			t.Fatal(err)
		}
		if in.Type.Admits(ir.TypeOf(value)) == nil {
			g.Initializers = append(g.Initializers, ir.Initializer{Name: in.Name, Tensor: value})
		} else { // older suites store bf16 as u16
			g.Inputs = append(g.Inputs, in)
		}
	}
	types, err := infer.Solve(g, infer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// The turns of a loop, and a range between computed floats, are known only at run time.
	dynamic := slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool {
		return n.Op == "Loop" || n.Op == "Range" && len(g.Nodes) > 1 && types[n.Outputs[0]].Elem.IsFloat()
	})
	for _, want := range declared {
		got := types[want.Name]
		if dynamic {
			err = got.Admits(want.Type)
		} else {
			err = want.Type.Admits(got)
		}
		if err != nil {
			t.Errorf("%s is %v, but is declared as %v", want.Name, got, want.Type)
		}
	}
	return true
}
