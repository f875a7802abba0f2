package model_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

// refusals has the exports of testdata/torch/zoo.py that cannot train as their modules would.
// The two default exports are refused alike, unless an empty cause says otherwise.
var refusals = map[string]string{
	"attention/default": `"cls_token"`, "attention/legacy": "folded",
	"autoencoder/default": `folded the parameter "encode.weight"`,
	"batch_norm/default":  `"1.weight"`,
	"conv_norm/default":   `"1.weight"`, "conv_norm/legacy": "folded",
	"dropout/dynamo": "Dropout", "dropout/default": "Dropout", "dropout/default_training": "",
	"dropout_function/dynamo": "Dropout", "dropout_function/default": "Dropout", "dropout_function/default_training": "",
	"encoder/default": "bias", "encoder/legacy": "folded",
	"group_norm/default": `"1.weight"`, "group_norm/legacy": "folded",
	"layer_norms/default": "merged",
	"positions/default":   `"token"`, "positions/legacy": "folded",
	"rows/legacy":         "folded",
	"tied/legacy":         "folded",
	"twice/default":       "merged",
	"zero_biases/default": `"0.bias"`,
}

func refusal(name string) string {
	if cause, ok := refusals[name]; ok {
		return cause
	}
	return refusals[strings.TrimSuffix(name, "_training")]
}

func lossOf(dir string) option {
	return func(s *model.Settings) { s.Loss = string(must(os.ReadFile(dir + "/loss"))) }
}

func predictFile(t *testing.T, file string, x *tensor.Tensor) *tensor.Tensor {
	predictor, err := must(model.Load(role.File(file), readFile)).Predictor(nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return must(predictor.Predict(t.Context(), x))
}

// checkZoo compares each export in the folder with PyTorch, and gives the trained models by export.
func checkZoo(t *testing.T, folder string) map[string]*subject {
	files := must(filepath.Glob(folder + "/*/*.onnx"))
	if len(files) == 0 {
		t.Fatalf("%s holds no export", folder)
	}
	trained := map[string]*subject{}
	for _, file := range files {
		dir := filepath.Dir(file)
		name := filepath.Base(dir) + "/" + strings.TrimSuffix(filepath.Base(file), ".onnx")
		t.Run(name, func(t *testing.T) {
			expected := readTensors(dir + "/expected.safetensors")
			x, y := expected.Get("x"), expected.Get("y")
			near(t, "prediction", predictFile(t, file, x), expected.Get("output_before"), 1e-5)

			spec, err := describe(file, lossOf(dir))
			if cause := refusal(name); cause != "" {
				refused(t, err, cause, "dynamo=False")
				return
			} else if err != nil {
				t.Fatal(err)
			}
			s := openSpec(spec, 1)
			if trained[name] = s; strings.HasPrefix(name, "dropout") {
				s.step(x, y) // PyTorch drew other masks
				return
			}
			matches(t, s, x, y, expected, 1e-4, nil)
		})
	}
	return trained
}

// TestExports runs a sample of the zoo. The suite with the tag python makes and runs all of it.
func TestExports(t *testing.T) { checkZoo(t, "testdata/zoo") }
