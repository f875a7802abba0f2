//go:build conformance

package model_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// asWritten runs one of ONNX's own test cases with no plan.
func asWritten(t *testing.T, dir string) (inputs map[string]*tensor.Tensor, outputs []ir.Value, err error) {
	m, err := ir.Decode(must(os.ReadFile(dir+"/model.onnx")), nil)
	if err != nil {
		return nil, nil, err
	}
	program, err := eval.Compile(m.Graph, cpu.Bind)
	if err != nil {
		return nil, nil, err
	}
	inputs = map[string]*tensor.Tensor{}
	var values []ir.Value
	for i, in := range m.Graph.Inputs {
		if inputs[in.Name], err = ir.DecodeTensor(must(os.ReadFile(fmt.Sprintf("%s/test_data_set_0/input_%d.pb", dir, i)))); err != nil {
			return nil, nil, err
		}
		if err := in.Type.Admits(ir.TypeOf(inputs[in.Name])); err != nil {
			return nil, nil, err
		}
		values = append(values, inputs[in.Name])
	}
	outputs, err = program.Run(t.Context(), eval.Options{}, values)
	return inputs, outputs, err
}

// TestPlansKeepTheMeaningOfOps shows that lowering and fusion change no result of the backend.
func TestPlansKeepTheMeaningOfOps(t *testing.T) {
	compared := 0
	var files []string
	for _, suite := range filepath.SplitList(os.Getenv("BBTEST_ONNX_NODE_DIR")) {
		files = append(files, must(filepath.Glob(suite+"/*/model.onnx"))...)
	}
	for _, file := range files {
		inputs, want, err := asWritten(t, filepath.Dir(file))
		if err != nil {
			continue // the backend's own suite says what it must support
		}
		got, err := must(model.Load(role.File(file), readFile)).Run(t.Context(), inputs, 1)
		if err != nil {
			t.Error(err)
		}
		for i, output := range got {
			want := want[i].(*tensor.Tensor)
			if output.Tensor.String() != want.String() || !slices.EqualFunc(tensor.As[float64](output.Tensor), tensor.As[float64](want), agree) {
				t.Errorf("%s: the output %s differs", file, output.Name)
			}
		}
		compared++
	}
	if t.Logf("compared %d cases", compared); compared == 0 {
		t.Fatal("set BBTEST_ONNX_NODE_DIR to the folders of ONNX's node tests, separated by colons")
	}
}

func agree(x, y float64) bool {
	return x == y || math.Abs(x-y) <= 1e-4*(1+math.Abs(y)) || math.IsNaN(x) && math.IsNaN(y)
}
