package model_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

var networks = []string{"mlp", "lenet", "cnn", "resnet", "transformer"}

func TestCasesMatchPyTorch(t *testing.T) {
	x, y := caseData()
	for _, name := range append([]string{"lenet-default", "transformer-dynamo"}, networks...) {
		t.Run(name, func(t *testing.T) {
			expected, tolerance := readTensors("testdata/cases/"+name+"/expected.safetensors"), 1e-4
			if name == "resnet" {
				tolerance = 1e-3
			}
			matches(t, open(caseFile(name)), x, y, expected, tolerance, func(gradients ir.Params) {
				for _, want := range expected {
					if name, ok := strings.CutPrefix(want.Name, "grad."); ok {
						compareGradient(t, name, gradients.Get(name), want.Tensor)
					}
				}
			})
		})
	}
}

func compareGradient(t *testing.T, name string, got, want *tensor.Tensor) {
	t.Helper()
	if got == nil {
		t.Fatalf("%s is not trained", name)
	}
	var norm, apart float64
	for i, w := range tensor.Data[float32](want) {
		d := float64(w - tensor.Data[float32](got)[i])
		norm, apart = norm+float64(w*w), apart+d*d
	}
	if norm, apart = math.Sqrt(norm), math.Sqrt(apart); !(apart <= 1e-3*norm+1e-6) {
		t.Errorf("the gradient of %s, of norm %g, is off by %g", name, norm, apart)
	}
}

func TestOptimizedTransformerIsRefusedButPredicts(t *testing.T) {
	file := caseFile("transformer-default")
	_, err := describe(file)
	refused(t, err, "optimizer", "dynamo=False", "do_constant_folding=False")

	x, _ := caseData()
	want := readTensors("testdata/cases/transformer-default/expected.safetensors").Get("output_before")
	near(t, "output", predictFile(t, file, x), want, 1e-4)
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	x, y := caseData()
	for _, name := range []string{"mlp", "lenet", "transformer"} {
		spec := must(describe(caseFile(name)))
		one, three := openSpec(spec, 1), openSpec(spec, 3)
		one.step(x, y)
		three.step(x, y)
		nearParams(t, three.params(), one.params(), 0)
	}
}

// A dense layer's gradient over few rows is kept as two factors, unless clipping needs it whole.
func TestFactoredGradientsActLikeWholeOnes(t *testing.T) {
	x, y := caseData()
	x, y = rows(x, 8), rows(y, 8)
	for _, optimizer := range []option{withMomentum, func(s *model.Settings) { s.Optimizer = "adamw" }} {
		factored, whole := open(caseFile("mlp"), optimizer), open(caseFile("mlp"), optimizer, func(s *model.Settings) { s.ClipNorm = 1e30 })
		for range 2 {
			whole.step(x, y)
			factored.backward(x, y)
			before := must(factored.Gradients(factored.call))
			succeed(factored.Step(factored.call, nil))
			must(factored.Forward(factored.call, x, true))
			nearParams(t, must(factored.Gradients(factored.call)), before, 0)
		}
		nearParams(t, factored.params(), whole.params(), 0)
	}
}

func withMomentum(s *model.Settings) { s.LearningRate, s.Momentum = 0.01, 0.9 }

func BenchmarkStep(b *testing.B) {
	for _, name := range networks {
		for _, batch := range []int{10, 32, 128} {
			b.Run(fmt.Sprintf("%s/%d", name, batch), func(b *testing.B) { timeSteps(b, name, batch, 1) })
		}
	}
}

func BenchmarkThreads(b *testing.B) {
	for _, name := range networks {
		for _, batch := range []int{32, 128} {
			for threads := 1; threads <= 2; threads++ {
				b.Run(fmt.Sprintf("%s/%d/threads=%d", name, batch, threads), func(b *testing.B) { timeSteps(b, name, batch, threads) })
			}
		}
	}
}

func timeSteps(b *testing.B, name string, batch, threads int) {
	x, y := caseData()
	s, x, y := openSpec(must(describe(caseFile(name), withMomentum)), threads), rows(x, batch), rows(y, batch)
	first := s.params()
	s.step(x, y)
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		s.step(x, y)
		if i%500 == 0 { // as a round would; one batch learnt by heart has no gradient left
			succeed(s.LoadParameters(s.call, first, false))
		}
	}
}

// BenchmarkStart is what a node does before its first step ends.
func BenchmarkStart(b *testing.B) {
	x, y := caseData()
	for _, name := range networks {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				open(caseFile(name)).step(rows(x, 2), rows(y, 2))
			}
		})
	}
}
