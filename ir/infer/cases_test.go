package infer_test

import (
	"os"
	"path/filepath"
	"testing"

	"bbnode/ir"
	"bbnode/ir/infer"
)

// TestExportedNetworks expects every dimension of every value of PyTorch's exports to be a size or
// a symbol, with and without the types that the exporter declares.
func TestExportedNetworks(t *testing.T) {
	files, _ := filepath.Glob("../../engine/ops/model/testdata/cases/*/model.onnx")
	if len(files) == 0 {
		t.Fatal("the exported networks are missing")
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			read := func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(filepath.Dir(file), name)) }
			data, err := read("model.onnx")
			if err != nil {
				t.Fatal(err)
			}
			m, err := ir.Decode(data, read)
			if err != nil {
				t.Fatal(err)
			}
			bare := m.Graph.Clone()
			bare.Values, bare.Outputs = nil, nil
			expectFullShapes(t, m.Graph)
			expectFullShapes(t, bare)
		})
	}
}

func expectFullShapes(t *testing.T, g *ir.Graph) {
	if _, err := infer.Solve(g, infer.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, v := range g.Values {
		full := v.Type.Shape != nil
		for _, d := range v.Type.Shape {
			full = full && d != ir.Symbol("")
		}
		if !full {
			t.Fatalf("%s is only known as %v", v.Name, v.Type)
		}
	}
}
