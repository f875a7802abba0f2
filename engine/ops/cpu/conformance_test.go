//go:build conformance

package cpu_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/infer"
	"bbnode/ir/tensor"
)

const (
	numpyStream = "the mask comes from NumPy's random stream"
	truncated   = "older suites cut off the bits that the standard, and newer suites, round"
)

// excepted are the cases that may fail, with the reason.
var excepted = map[string]string{
	"test_training_dropout":              numpyStream,
	"test_training_dropout_mask":         numpyStream,
	"test_training_dropout_default":      numpyStream,
	"test_training_dropout_default_mask": numpyStream,

	"test_cast_FLOAT_to_BFLOAT16":              truncated,
	"test_castlike_FLOAT_to_BFLOAT16":          truncated,
	"test_castlike_FLOAT_to_BFLOAT16_expanded": truncated,
}

// errNotListed marks a case with an op, an opset or a type that bbnode does not claim.
var errNotListed = errors.New("not listed")

// TestNodeSuite runs the node tests of the ONNX project, from each folder in BBTEST_ONNX_NODE_DIR.
// With -v it prints the counts.
func TestNodeSuite(t *testing.T) {
	suites := filepath.SplitList(os.Getenv("BBTEST_ONNX_NODE_DIR"))
	if len(suites) == 0 {
		t.Fatal("set BBTEST_ONNX_NODE_DIR to the folders of ONNX's node tests, separated by colons")
	}
	for _, suite := range suites {
		models, _ := filepath.Glob(filepath.Join(suite, "*", "model.onnx"))
		var passed, failed, excused int
		for _, model := range models {
			name := filepath.Base(filepath.Dir(model))
			switch err := runNodeTest(t, model); {
			case err == nil:
				passed++
			case errors.Is(err, errNotListed):
			case excepted[name] != "":
				excused++
				t.Logf("%s is excepted: %s", name, excepted[name])
			default:
				failed++
				t.Errorf("%s: %v", name, err)
			}
		}
		t.Logf("%s: %d passed, %d failed, %d excepted; %d of the %d cases use ops or types that are not listed",
			suite, passed, failed, excused, len(models)-passed-failed-excused, len(models))
		if passed == 0 {
			t.Errorf("%s holds no node tests", suite)
		}
	}
}

func runNodeTest(t *testing.T, file string) error {
	g, err := loadNodeTest(file)
	if err != nil {
		return err
	}
	plan, err := eval.Compile(g, cpu.Bind)
	if err != nil {
		return err
	}
	sets, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "test_data_set_*"))
	if len(sets) == 0 {
		return errors.New("it has no data")
	}
	frame := plan.NewFrame()
	for _, set := range sets {
		inputs, inputErr := loadValues(set, "input", g.Inputs)
		wanted, outputErr := loadValues(set, "output", g.Outputs)
		if err := errors.Join(inputErr, outputErr); err != nil {
			return err
		}
		// The second run finds used buffers, which shows a kernel that counts on zeros.
		for range 2 {
			outputs, err := frame.Run(t.Context(), eval.Options{}, inputs)
			if err != nil {
				return err
			}
			for i, want := range wanted {
				if err := compareTensors(outputs[i].(*tensor.Tensor), want.(*tensor.Tensor)); err != nil {
					return fmt.Errorf("the output %s: %w", g.Outputs[i].Name, err)
				}
			}
		}
	}
	return nil
}

func loadNodeTest(file string) (*ir.Graph, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	m, err := ir.Decode(data, nil)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, errNotListed
	} else if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.Graph.Inputs, func(v ir.ValueInfo) bool { return v.Type.Kind == ir.KindLeaf }) {
		return nil, errNotListed
	}
	_, err = infer.Solve(m.Graph, infer.Options{})
	if first, ok := errors.AsType[*infer.Error](err); ok && first.Kind == infer.Unsupported {
		return nil, errNotListed
	}
	return m.Graph, err
}

func loadValues(folder, kind string, declared []ir.ValueInfo) ([]ir.Value, error) {
	values := make([]ir.Value, len(declared))
	for i, info := range declared {
		data, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("%s_%d.pb", kind, i)))
		if err != nil {
			return nil, err
		}
		t, err := ir.DecodeTensor(data)
		if err == nil && info.Type.Elem == tensor.BF16 { // older suites store it as u16
			t, err = tensor.FromBytes(tensor.BF16, t.Shape(), t.Bytes())
		}
		if err != nil {
			return nil, err
		}
		values[i] = t
	}
	return values, nil
}

// compareTensors has the tolerances of the ONNX project's own runner.
func compareTensors(got, want *tensor.Tensor) error {
	if got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	if !want.DType().IsFloat() {
		if !slices.Equal(got.Bytes(), want.Bytes()) {
			return fmt.Errorf("got %v, want %v", tensor.As[int64](got), tensor.As[int64](want))
		}
		return nil
	}
	actual := tensor.As[float64](got)
	for i, w := range tensor.As[float64](want) {
		g := actual[i]
		near := !math.IsInf(w, 0) && math.Abs(g-w) <= 1e-7+1e-3*math.Abs(w)
		if g != w && !near && (!math.IsNaN(g) || !math.IsNaN(w)) {
			return fmt.Errorf("element %d is %v, want %v", i, g, w)
		}
	}
	return nil
}
