package model_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func ExampleComponents() {
	settings := model.DefaultSettings()
	settings.File, settings.Freeze = "testdata/zoo/batch_norm/training.onnx", []string{"0"}
	spec, err := model.Components()[0].Describe(role.Binding{Settings: settings, ReadFile: readFile})
	if err != nil {
		panic(err)
	}
	fmt.Println(spec.Types["input"], spec.Types["output"], spec.Types["target"], spec.Classes)
	for _, note := range spec.Notes {
		fmt.Println(note)
	}
	// Output:
	// f32[batch,8] f32[batch,3] i64[batch] 3
	// trained (33 numbers): 1.weight[6], 1.bias[6], 3.weight[3,6], 3.bias[3]
	// statistics (12 numbers): 1.running_mean[6], 1.running_var[6]
	// frozen (54 numbers): 0.weight[6,8], 0.bias[6]
	// loss: cross_entropy
	// reset: the running statistics of this untrained network, which the export's sample batch had moved
}

func TestSettingsAreBlamedByKey(t *testing.T) {
	for _, c := range []struct {
		key, words string
		set        option
	}{
		{"file", "name the ONNX", func(s *model.Settings) { s.File = "" }},
		{"file", "x.npy", func(s *model.Settings) { s.File = "testdata/cases/x.npy" }},
		{"optimizer", `did you mean "adam"`, func(s *model.Settings) { s.Optimizer = "adan" }},
		{"learning_rate", "NaN", func(s *model.Settings) { s.LearningRate = math.NaN() }},
		{"momentum", "below 1", func(s *model.Settings) { s.Momentum = 1 }},
		{"momentum", "beta1", func(s *model.Settings) { s.Optimizer, s.Momentum = "adam", 0.9 }},
		{"nesterov", "momentum", func(s *model.Settings) { s.Nesterov = true }},
		{"loss", "cross_entropy", func(s *model.Settings) { s.Loss = "crossentropy" }},
		{"loss", "one logit", func(s *model.Settings) { s.File, s.Loss = role.File(zooFile("logit")), "cross_entropy" }},
		{"class_weights", "3 classes", func(s *model.Settings) { s.ClassWeights = []float64{1, 2} }},
		{"class_weights", "finite", func(s *model.Settings) { s.ClassWeights = []float64{1, -2, 1} }},
		{"freeze", "matches no tensor", func(s *model.Settings) { s.Freeze = []string{"backbone.*"} }},
		{"weights", `lacks "0.weight"`, func(s *model.Settings) { s.Weights = "testdata/zoo/logit/expected.safetensors" }},
	} {
		_, err := describe(zooFile("softmax"), c.set)
		if blamed := new(role.SettingError); !errors.As(err, &blamed) || blamed.Key != c.key {
			t.Errorf("%v does not blame %s", err, c.key)
		}
		refused(t, err, c.words)
	}
}

func TestFittingLoss(t *testing.T) {
	for name, want := range map[string]string{"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy", "logit": "mse"} {
		if got := must(model.Load(role.File(zooFile(name)), readFile)).FittingLoss(); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

func (s *subject) export(path, format string) string {
	var file bytes.Buffer
	succeed(s.spec.Export(&file, s.State(), format))
	succeed(os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func TestExportsRunAndTrainOn(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/zoo/*/*.onnx")) {
		loss := lossOf(filepath.Dir(file))
		spec, err := describe(file, loss)
		if err != nil {
			continue // TestExports knows which are refused
		}
		t.Run(file, func(t *testing.T) {
			x, y := zooData(filepath.Base(filepath.Dir(file)))
			s, dir := openSpec(spec, 1), t.TempDir()
			s.step(x, y)
			exported := s.export(dir+"/net.onnx", "onnx")
			for n := range must(ir.Decode(must(os.ReadFile(exported)), nil)).Graph.AllNodes() {
				if n.Op == "Dropout" || n.Attrs["training_mode"] != nil {
					t.Errorf("%s is in training form", n.Label())
				}
			}
			network := must(model.Load(role.File(exported), readFile))
			outputs := must(network.Run(t.Context(), map[string]*tensor.Tensor{network.Inputs()[0].Name: x}, 1))
			near(t, "output", outputs[0].Tensor, s.predict(x), 1e-6)

			weights := role.File(s.export(dir+"/net.safetensors", "safetensors"))
			again, started := open(exported, loss), open(file, loss, func(s *model.Settings) { s.Weights = weights })
			nearParams(t, started.params(), must(spec.Weights(s.State())), 0)
			again.step(x, y)
			started.step(x, y)
			nearParams(t, again.params(), started.params(), 1e-6)
		})
	}
}

func TestRunNamesItsInputs(t *testing.T) {
	x, y := caseData()
	network := must(model.Load(role.File(caseFile("lenet-default")), readFile))
	want := readTensors("testdata/cases/lenet-default/expected.safetensors").Get("output_before")
	near(t, "output", must(network.Run(t.Context(), map[string]*tensor.Tensor{"input": x}, 1)).Get("linear_2"), want, 1e-4)
	for words, inputs := range map[string]map[string]*tensor.Tensor{
		`did you mean "input"`: {"inputs": x}, "was not given": {}, "must be of type": {"input": y},
	} {
		_, err := network.Run(t.Context(), inputs, 1)
		refused(t, err, words)
	}
}

func TestReportHasTheDescribedTypes(t *testing.T) {
	x, y := zooData("sigmoid")
	s := open(zooFile("sigmoid"))
	succeed(s.Score(s.call, s.predict(x), y))
	metrics, means, err := s.Report(s.call)
	succeed(errors.Join(err, s.spec.Types["metrics"].Admits(ir.TypeOf(metrics)), s.spec.Types["means"].Admits(ir.TypeOf(means))))
	near(t, "loss", means.Get("loss"), tensor.Scalar(s.backward(x, y)), 1e-6)
}
