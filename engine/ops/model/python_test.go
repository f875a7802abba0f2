//go:build python

package model_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
)

// python runs a script of testdata/torch with the interpreter that BBTEST_PYTHON names, which needs
// torch, onnx, onnxscript, onnxruntime and safetensors.
func python(t *testing.T, script string, arguments ...string) {
	t.Helper()
	interpreter := os.Getenv("BBTEST_PYTHON")
	if interpreter == "" {
		t.Fatal("set BBTEST_PYTHON to a Python that has PyTorch")
	}
	command := exec.CommandContext(t.Context(), interpreter, append([]string{"-B", "testdata/torch/" + script}, arguments...)...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func TestOptimizersMatchPyTorch(t *testing.T) {
	dir := t.TempDir()
	python(t, "make_steps.py", "testdata/cases", dir)
	x, y := caseData()
	for name, set := range map[string]option{
		"momentum": func(s *model.Settings) { s.LearningRate, s.Momentum = 0.05, 0.9 },
		"nesterov": func(s *model.Settings) { s.LearningRate, s.Momentum, s.Nesterov, s.WeightDecay = 0.05, 0.9, true, 0.01 },
		"adam":     func(s *model.Settings) { s.Optimizer, s.LearningRate = "adam", 0.001 },
		"adam_decay": func(s *model.Settings) {
			s.Optimizer, s.LearningRate, s.Beta1, s.Beta2, s.Epsilon, s.WeightDecay = "adam", 0.001, 0.8, 0.99, 1e-6, 0.01
		},
		"adamw": func(s *model.Settings) { s.Optimizer, s.LearningRate, s.WeightDecay = "adamw", 0.001, 0.1 },
		"clipped_weighted": func(s *model.Settings) {
			s.Momentum, s.ClipNorm, s.ClassWeights = 0.5, 0.5, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
		},
	} {
		t.Run(name, func(t *testing.T) {
			matches(t, open(caseFile("mlp"), set), x, y, readTensors(dir+"/"+name+".safetensors"), 1e-4, nil)
		})
	}
}

// TestZooMatchesPyTorch takes the exports from BBTEST_ZOO, if make_zoo.py has already filled that.
func TestZooMatchesPyTorch(t *testing.T) {
	zoo, dir := os.Getenv("BBTEST_ZOO"), t.TempDir()
	if zoo == "" {
		zoo = t.TempDir()
		python(t, "make_zoo.py", zoo)
	}
	write := func(name string, s *subject, x *tensor.Tensor) {
		s.export(dir+"/"+name+".onnx", "onnx")
		s.export(dir+"/"+name+".safetensors", "safetensors")
		var io bytes.Buffer
		succeed(safetensors.Write(&io, ir.Params{{Name: "x", Tensor: x}, {Name: "y", Tensor: s.predict(x)}}))
		succeed(os.WriteFile(dir+"/"+name+".io", io.Bytes(), 0o600))
	}
	for name, s := range checkZoo(t, zoo) {
		network, how, _ := strings.Cut(name, "/")
		write(network+"."+how, s, readTensors(zoo+"/"+network+"/expected.safetensors").Get("x"))
	}
	x, y := caseData()
	for _, name := range append([]string{"lenet-default", "transformer-dynamo"}, networks...) {
		s := open(caseFile(name))
		s.step(x, y)
		write(name, s, x)
	}
	python(t, "check_exports.py", dir)
}
